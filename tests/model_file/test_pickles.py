"""A pickle holds the schema and names only public classes. Those of earlier releases open through `load`."""

import copy
import io
import pickle
import pickletools
import warnings
import zlib
from pathlib import Path

import joblib
import pytest
from release_models import answers, fitted, people
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from fairbound import FairClassifier, Kernel, load

PINNED = Path(__file__).parents[1] / "release" / "pinned" / "1.1.0"
PYTHON_MODELS = [file for file in sorted(PINNED.glob("*.joblib")) if not file.name.startswith("command")]


class Tagged(FairClassifier):
    """A user's subclass, with a setting of its own."""

    def __init__(self, tag=None, max_gap=0.1):
        super().__init__(max_gap=max_gap)
        self.tag = tag


def round_trip(value):
    """A copy made by pickle, and the names of the fairbound classes and functions in the pickle."""
    named = set()

    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    found = Watching(io.BytesIO(pickle.dumps(value))).load()
    return found, {name for name in named if name.startswith("fairbound")}


def public_name(model, kind):
    return f"fairbound{'.baselines' * kind.startswith('baseline')}.{type(model).__name__}"


@pytest.mark.parametrize("file", [*PYTHON_MODELS, PINNED / "lightgbm-frozen.fairbound"], ids=lambda file: file.name)
def test_every_estimator_comes_back_whole_and_names_one_public_class(file):
    if "lightgbm" in file.name:
        pytest.importorskip("lightgbm")
    model = load(file, pickle=True)
    found, named = round_trip(model)
    assert named == {public_name(model, file.stem)}
    for each in (found, copy.deepcopy(model)):
        assert vars(each).keys() == vars(model).keys()
        assert answers(file.stem, each) == answers(file.stem, model)


@pytest.mark.parametrize("kind", ["linear", "outside-adjust", "lightgbm-several-columns", "baseline-ramp"])
def test_a_newly_fitted_model_does_too(kind, tmp_path):
    if "lightgbm" in kind:
        pytest.importorskip("lightgbm")
    with warnings.catch_warnings(action="ignore"):
        model = fitted(kind)
    assert round_trip(model)[1] == {public_name(model, kind)}
    joblib.dump(model, tmp_path / "model")
    for found in (joblib.load(tmp_path / "model"), load(tmp_path / "model", pickle=True)):
        assert answers(kind, found) == answers(kind, model)
        assert repr(clone(found)) == repr(clone(model))


def test_an_unfitted_model_keeps_its_settings_and_its_requests_for_metadata():
    with config_context(enable_metadata_routing=True):
        model = FairClassifier(Kernel(max, landmarks=5), tiers=[0.5]).set_fit_request(sensitive_features="sex")
        found, named = round_trip(model)
        assert found.get_metadata_routing().fit.requests["sensitive_features"] == "sex"
    assert named == {"fairbound.FairClassifier"}
    assert repr(found) == repr(model) and not hasattr(found, "fitted_")


def test_a_subclass_keeps_its_class_and_its_own_attributes():
    X, y, groups = people(200)
    model = Tagged({frozenset("a"): 1.5}).fit(X, y, sensitive_features=groups["sex"])
    model.checked_ = True
    found, named = round_trip(model)
    assert (type(found), found.tag, found.checked_, named) == (Tagged, model.tag, True, set())
    assert found.predict(X).tolist() == model.predict(X).tolist()


@pytest.mark.parametrize("release", ["1.0.0", "1.1.0"])
def test_an_old_model_opens_inside_other_objects(release, tmp_path):
    file, (X, *_) = PINNED.parent / release / "linear.joblib", people(20)
    # The old pickle, without its closing opcode, takes the place of a step. Then a Bound follows outside any model.
    model_opcodes = zlib.decompress(file.read_bytes()).removesuffix(pickle.STOP)
    bound_opcodes = b"cfairbound._rates.constraints\nBound\n)\x81}Vmax_gap\nF0.25\nsb"
    outer = pickletools.optimize(
        pickle.dumps({"pipeline": Pipeline([("last", "MODEL")]), "bound": "BOUND"}, 0, fix_imports=False)
    )
    # joblib pads arrays by lengths that the file states, so the model's opcodes may start anywhere.
    content = outer.replace(b"VMODEL\n", model_opcodes).replace(b"VBOUND\n", bound_opcodes)
    (tmp_path / "bundle").write_bytes(b"\x80\x04" + content)
    bundle, model = load(tmp_path / "bundle", pickle=True), load(file, pickle=True)
    assert bundle["pipeline"].predict(X).tolist() == model.predict(X).tolist()
    assert (type(bundle["bound"]), bundle["bound"].max_gap) == (type(model.guarantee_.bound), 0.25)


def test_a_state_without_a_version_or_from_a_newer_release_is_refused():
    model = FairClassifier()
    with pytest.raises(ValueError, match="pickle=True"):
        model.__setstate__(vars(model))
    with pytest.raises(ValueError, match="newer release"):
        model.__setstate__(model.__getstate__() | {"format_version": 99})


def test_an_old_pickle_of_something_else_is_refused_by_name(tmp_path):
    (tmp_path / "result").write_bytes(b"\x80\x02cfairbound._report.frontier\nFrontier\n)\x81.")
    with pytest.raises(ValueError, match="Frontier.*no part of a model"):
        load(tmp_path / "result", pickle=True)
