"""A file whose guarantee disagrees with itself, or with its model, is refused."""

import numpy as np
import pytest
from helpers import base_data
from saved_models import FIXTURES, skip_without_library

from fairbound import FairClassifier, load, save
from fairbound._model_file.archive import Archive, pack
from fairbound._model_file.encoding import FileEncoder
from fairbound._serialization import Stored, decode_model


class Verbatim(FileEncoder):
    def fields(self, name, value):
        return value.fields


def changed(part, path, change):
    """A copy of a stored record or a tuple, with what lies at the end of the path changed."""
    if not path:
        return change(part)
    step, *rest = path
    if step.isdigit():
        return tuple(changed(each, rest, change) if at == int(step) else each for at, each in enumerate(part))
    return Stored(part.record, **part.fields | {step: changed(part.fields[step], rest, change)})


def shorter(values):
    return values[:-1]


def flipped(weights):
    return weights[..., ::-1].copy()


DAMAGE = [
    ("lending", "rule.tiers", shorter, "thresholds"),
    ("lending", "rule.tiers.0", lambda _: np.nan, "thresholds"),
    ("lending", "rule.tiers.0", str, "thresholds"),
    ("lending", "unconstrained.tiers", list, "thresholds"),
    ("linear", "rule.tiers", lambda _: (1.0,), "thresholds"),
    ("lending", "guarantee.bound", lambda _: None, "bound"),
    ("lending", "guarantee.bound.tiers", shorter, "counts"),
    ("lending", "guarantee.counts", lambda _: (), "counts"),
    ("lending", "guarantee.unconstrained_counts", shorter, "counts"),
    ("lending", "guarantee.counts.1", lambda counted: counted.tally, "counts"),
    ("lending", "guarantee.counts.0.tally.weights", flipped, "counts"),
    ("lending", "guarantee.counts.2.tally.weights", lambda weights: weights + 1, "counts"),
    ("lending", "guarantee.counts.2.tally.weights", lambda weights: weights * np.nan, "counts"),
    ("lending", "guarantee.counts.1.tally.weights", shorter, "shape"),
    ("lending", "guarantee.control.0.0", str.upper, "control group"),
    ("lending", "guarantee.control.0.1", str.upper, "control group"),
    ("lending", "guarantee.control", list, "control group"),
    ("strata", "population.strata", lambda _: None, "strata"),
    ("strata", "population.strata", lambda _: "north", "groups"),
    ("strata", "population.strata.values", shorter, "strata"),
    ("strata", "guarantee.counts.0.strata", lambda _: None, "strata"),
    ("strata", "guarantee.counts.0.strata.weights", flipped, "strata"),
    ("strata", "guarantee.counts.0.strata.sizes", flipped, "strata"),
    ("strata", "guarantee.counts.0.strata.sizes", shorter, "shape"),
    ("strata", "guarantee.counts.0.gain", str, "gain"),
    ("strata", "guarantee.certificate", lambda _: 0.9, "certificate"),
    ("strata", "guarantee.certificate.counts", shorter, "counts"),
    ("strata", "guarantee.certificate.tally", flipped, "counts"),
    ("strata", "guarantee.certificate.counts.0.strata.names", shorter, "strata"),
    ("probabilities", "population.estimated", lambda _: False, "groups"),
    ("probabilities", "guarantee.counts.0.moments", lambda _: None, "groups"),
    ("probabilities", "guarantee.counts.0.moments.products", shorter, "shape"),
    ("probabilities", "guarantee.unconstrained_counts.0.moments.products", flipped, "counts"),
]


@pytest.mark.parametrize(("kind", "path", "change", "named"), DAMAGE)
def test_damage_is_refused_and_named(kind, path, change, named, tmp_path):
    skip_without_library(kind)
    with (FIXTURES / "version-2" / f"{kind}.fairbound").open("rb") as stream:
        (archive := Archive(stream)).fill()
    (settings, fitted), arrays = decode_model(archive.tree, archive.arrays), []
    fitted["fitted"] = changed(fitted["fitted"], path.split("."), change)
    tree = Verbatim(arrays).estimator("FairClassifier", settings, fitted)
    (tmp_path / "model").write_bytes(pack(tree, arrays).getvalue())
    with pytest.raises(ValueError, match=f"Cannot load.*{named} and the rest disagree"):
        load(tmp_path / "model")


def test_certification_rows_may_lie_in_further_strata(tmp_path):
    def rows(seed, n_strata):
        X, y, group = base_data(3000, seed)
        return {"X": X, "y": y, "sensitive_features": group, "strata": np.arange(len(y)) % n_strata}

    model = FairClassifier(max_gap=0.4, confidence=0.9).fit(**rows(0, 2), certification=rows(1, 3))
    save(model, tmp_path / "model")
    assert len(load(tmp_path / "model").guarantee_.certificate.counted.strata) == 3
