"""How a model was made: its rows, its learner and settings, and the command or the call that repeats it."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from fairbound._audit import in_order, phrases, whole
from fairbound._estimators import FairClassifier, Fitted
from fairbound._learners import Learner, Linear
from fairbound._rates import Guarantee, regroup, share_of
from fairbound._render import Block, Bullets, Facts, Paragraph, Section, Table, prose

_MOST_NAMED = 50  # of the strata
_LONGEST = 4000  # characters of one setting: any real estimator's, but not a whole model or table given as one


@dataclass(frozen=True)
class GivenGroup:
    """One group's rows, or their weight, among all those given to ``fit``, and its share of favourable labels.

    An estimated group has its expected rows, and no share: weighted counts would pull it towards the others'.
    """

    columns: tuple[str, ...]
    group: str
    rows: float
    base_rate: float


@dataclass(frozen=True)
class Data:
    """The rows given to ``fit``. Only the command line knows of ``files`` and ``exclusions``."""

    files: list[dict[str, str | None]]
    exclusions: list[str]
    rows: float
    groups: list[GivenGroup]
    unknown_rows: float


@dataclass(frozen=True)
class Recipe:
    """Each setting as Python writes it. A model from the command line has its ``command``."""

    learner: str
    learner_settings: dict[str, str]
    settings: dict[str, str]
    call: str
    command: str | None


def data_of(fitted: Fitted[Guarantee]) -> Data:
    """From the sums that the model keeps."""
    guarantee, population, source = fitted.guarantee, fitted.population, fitted.source or {}
    weight = population.kinds.by_group(population.weight)
    if not guarantee.weighted:  # equal weights, whatever their size, count as rows
        weight = weight * guarantee.n_rows / guarantee.tally.sum()
        weight = weight if guarantee.estimated else np.round(weight)
    found = []
    for columns in population.groups.views(guarantee.crossed):
        groups, places = in_order(population.groups, columns)
        for name, own in zip(groups.names, regroup(weight, places, len(groups)), strict=True):
            base_rate = np.nan if guarantee.estimated else float(share_of(own[1], own.sum()))
            found.append(GivenGroup(columns, name, whole(own.sum()), base_rate))
    unknown = whole(weight[population.groups.unknown].sum())
    files = [{"file": name, "sha256": digest} for name, digest in source.get("files", {}).items()]
    return Data(files, source.get("exclusions", []), whole(weight.sum().round(6)), found, unknown)


def recipe_of(model: FairClassifier) -> Recipe:
    """What the fit recorded overrules a setting, which may have been left open, or changed since."""
    fitted, guarantee, given = model.fitted_, model.guarantee_, model.get_params(deep=False)
    certificate = guarantee.certificate
    recorded = {"constraint": guarantee.constraint} | vars(guarantee.bound) | vars(fitted.aim)
    recorded |= {"confidence": certificate and certificate.confidence, "random_state": guarantee.provenance.seed}
    control = guarantee.control[0][1] if len(guarantee.control) == 1 else dict(guarantee.control) or None
    recorded |= {"pos_label": fitted.favourable, "tiers": guarantee.bound.tiers or None, "control_group": control}
    recorded |= {"crossed": guarantee.crossed, "min_group_size": guarantee.min_group_size}
    if guarantee.grouping.unknown.any():
        recorded["unknown_groups"] = "keep"
    settings = {name: _written(recorded.get(name, value)) for name, value in given.items()}
    usual = FairClassifier().get_params(deep=False)
    arguments = [f"{name}={text}" for name, text in settings.items() if text != _written(usual.get(name))]
    rows = {
        "sensitive_features": not (fitted.schema.sensitive or guarantee.estimated),
        "group_probabilities": guarantee.estimated,
        "strata": guarantee.stratified,
        "gain": guarantee.counted.gain is not None,
        "sample_weight": guarantee.weighted,
        "certification": _supplied(fitted),
    }
    data = ["X", "y", *(f"{name}={name}" for name, used in rows.items() if used)]
    learner = Linear() if model.estimator is None else model.estimator
    own = learner.get_params(deep=False) if hasattr(learner, "get_params") else {}
    del settings["estimator"], settings["verbose"]
    if isinstance(learner, Learner):
        del settings["strategy"]
    return Recipe(
        type(learner).__name__,
        {name: _written(value) for name, value in own.items()},
        settings,
        f"FairClassifier({', '.join(arguments)}).fit({', '.join(data)})",
        (fitted.source or {}).get("command"),
    )


def _supplied(fitted: Fitted[Guarantee]) -> bool:
    """Whether the certification rows came apart from the others. Those split off on Dask have no positions either."""
    guarantee = fitted.guarantee
    if guarantee.certificate is None or guarantee.certificate.rows is not None:
        return False
    return guarantee.counted_on == "held_out" or bool(np.isclose(guarantee.tally.sum(), fitted.population.weight.sum()))


def _written(value: Any) -> str:
    value = value.tolist() if isinstance(value, np.generic) else value
    text = BaseEstimator.__repr__(value, _LONGEST) if isinstance(value, BaseEstimator) else repr(value)
    text = re.sub(r"\n\s*", " ", text)
    return text if len(text) <= _LONGEST else f"<{type(value).__name__}>"


def data_section(data: Data, guarantee: Guarantee, n_held_out: int | None) -> Section:
    """Where the rows came from, what each part of them was for, and what was left out."""
    size = "Weight" if guarantee.weighted else "Rows"
    facts = [("File", f"{each['file']}, SHA-256 {each['sha256'] or 'unknown'}") for each in data.files]
    facts.append((f"{size} given to fit", prose.count(data.rows)))
    if data.unknown_rows:
        facts.append(("Of unknown group", f"{prose.count(data.unknown_rows)}, which were learned from"))
    if strata := guarantee.counted.strata:
        facts.append((f"Strata ({len(strata.names):,})", prose.names(strata.names, _MOST_NAMED)))
    use = "Training rows" if guarantee.counted_on == "training" else "Tuning rows"
    apart = ". The learner was not trained on them" * (guarantee.counted_on == "held_out" and not guarantee.pretrained)
    facts.append((use, f"{prose.count(guarantee.n_rows)}, on which the bound is counted{apart}"))
    if guarantee.certificate:
        facts.append(("Certification rows", prose.count(guarantee.certificate.n_rows)))
    if n_held_out is not None:
        facts.append(("Held-out rows", f"{prose.count(n_held_out)}, for this report only"))
    left_out = [*data.exclusions, *["Rows of weight 0, if there were any, are left out."] * guarantee.weighted]
    unseen = (
        f"Whatever was left out before the {'file was written' if data.files else 'call of fit'} is not known here."
    )
    several = len({each.columns for each in data.groups}) > 1
    rows = [
        [
            f"{phrases.crossing(each.columns)}: " * several + each.group,
            prose.count(each.rows),
            prose.percent(each.base_rate),
        ]
        for each in data.groups
    ]
    blocks: list[Block] = [Facts(facts), Bullets([*(left_out or ["No row that was given was left out."]), unseen])]
    header = ["Group", f"{size} expected"] if guarantee.estimated else ["Group", size, "Favourable labels"]
    table = Table("Rows given to fit", header, [row[: len(header)] for row in rows])
    return Section("Data and exclusions", [*blocks, table])


def recipe_section(recipe: Recipe) -> Section:
    """Every setting, defaults included."""

    def listed(settings: dict[str, str]) -> str:
        return ", ".join(f"{name}={text}" for name, text in settings.items() if text != "None") or "none"

    facts = [
        ("Learner", recipe.learner),
        ("Its settings", listed(recipe.learner_settings)),
        ("Fairness settings", listed(recipe.settings)),
    ]
    return Section(
        "Learner and settings",
        [Facts(facts), Paragraph("Any setting not listed is None, or does not apply.", aside=True)],
    )
