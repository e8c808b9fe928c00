"""What `compare` returns."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from fairbound._audit import ASSUME, ASSUMPTIONS, Origin, Settings, phrases, provenance
from fairbound._choosing.comparison_wording import describe
from fairbound._choosing.contenders import Mask
from fairbound._choosing.standings import Entry, Standing, standing
from fairbound._rates import reads_attribute
from fairbound._render import Report, prose

_UNKNOWN = "The group is unknown"
_UNASSUMED = "A finding must hold for every assignment of people to groups that agrees with the probabilities."


class Comparison(Report):
    """Challengers against an incumbent. Print it, show it in a notebook, or use `to_dict`, `to_html` or `to_excel`.

    Attributes:
        fairer: The names of the challengers whose ratio is higher beyond chance, at the same selection rate.

    Examples:
        Two columns of scores, each cut to select half of the rows:

        >>> from fairbound import compare, datasets
        >>> data = datasets.make_preference(n_samples=1000)
        >>> X, y, group = data.X, data.y, data.sensitive_features
        >>> scores = {"old": X[:, 1], "new": X[:, 0]}
        >>> result = compare(scores, None, y, sensitive_features=group, selection_rate=0.5)
        >>> result.fairer
        ['new']
        >>> result.to_dict()["models"]["new"]["selection_rate"]
        0.5
    """

    def __init__(
        self, entries: Mapping[str, Entry], good: Mask, favourable: Any, settings: Settings, rate: float | None
    ) -> None:
        (incumbent, first), *challengers = entries.items()
        audit, counts = first.audit, first.audit.counts
        tail = None if counts.weighted else (1 - settings.confidence) / 2 / len(challengers)
        models = {name: standing(own, first, good, tail) for name, own in entries.items()}
        self.fairer = [name for name, own in models.items() if own.finding == "fairer"]
        cautions = [*_of_models(entries, models, settings.bound.min_rate), *_of_terms(entries), *_of_audits(entries)]
        cautions += [
            f"{prose.names(words)} in '{column}' was read as an unknown group (--not-missing overrides)."
            for column, words in settings.presumed_missing.items()
            if words
        ]
        if counts.weighted:
            cautions.append("The weights are unequal, so there are no intervals, and nothing is shown beyond chance.")
        if counts.moments:
            cautions.append(
                "The groups are estimated from probabilities, so nothing here is exact. "
                + ("" if settings.assume else f"{_UNASSUMED} {ASSUME} ")
                + " ".join(ASSUMPTIONS.values())
            )
        source = provenance(
            replace(audit, settings=replace(settings, origin=settings.origin or Origin("compare(...)")))
        )
        criterion = audit.settings.criterion
        summary: dict[str, Any] = {
            "kind": "comparison",
            "incumbent": incumbent,
            "fairer": self.fairer,
            **{name: value for name, value in vars(criterion).items() if name != "control"},
            "control_group": dict(criterion.control) or None,
            "columns": counts.groups.columns,
            "strata": counts.strata,
            "assume": settings.assume,
            "trained_here": [name for name, own in entries.items() if own.contender.trained_here],
            "selection_rate": rate,
            "min_rate": settings.bound.min_rate,
            "confidence": settings.confidence,
            "pos_label": favourable,
            "n_rows": counts.n_rows,
            "unknown_rows": round(counts.unknown.total),
            "left_out": counts.omissions,
            "models": models,
            "cautions": cautions,
            "provenance": source,
            "versions": audit.versions,
        }
        super().__init__(summary, describe(models, audit, favourable, cautions, source, summary["trained_here"]))


def _of_models(entries: Mapping[str, Entry], models: Mapping[str, Standing], floor: float | None) -> Iterator[str]:
    """What keeps a finding from meaning what it seems to."""
    incumbent, first = next(iter(models.items()))
    for name, own in models.items():
        contender = entries[name].contender
        if contender.trained_here:
            yield (
                f"'{name}' was trained on these very rows, which makes it look better than it is, so there is no "
                "finding. Compare the models on rows that none of them has seen."
            )
        if not own.same_rate:
            stuck = [each for each in (incumbent, name) if entries[each].contender.scores is None]
            why = f"decisions, as of {prose.names(stuck)}, cannot be moved" if stuck else "tied scores stay together"
            yield (
                f"'{name}' selects {prose.percent(own.selection_rate)} and '{incumbent}' "
                f"{prose.percent(first.selection_rate)}, since {why}. A ratio tends to rise with the share selected, "
                "so there is no finding. Give scores, or a selection rate that both can reach."
            )
        if own.moved and contender.own is not None:
            yield (
                f"'{name}' was moved off its own cut-off, which selects {prose.count(contender.own.sum())} of these "
                f"rows and not {prose.count(entries[name].decisions.sum())}."
                + " Its guarantee does not apply at this one."
                * contender.guaranteed
            )
        if low := [each.group for each in own.groups if floor and not each.too_small and not each.rate >= floor]:
            yield f"Under '{name}', {prose.names(list(dict.fromkeys(low)))} would be below the floor of {floor:g}."


def _of_terms(entries: Mapping[str, Entry]) -> Iterator[str]:
    """What a model was trained for that this comparison does not measure."""
    for name, own in entries.items():
        if (trained := own.contender.guarantee) is None:
            continue
        criterion, counts = own.audit.settings.criterion, own.audit.counts
        control = [str(value) for _, value in trained.control]
        differences = {
            f"on {trained.constraint.replace('_', ' ')} (constraint)": trained.constraint != criterion.constraint,
            f"against {prose.names(control)} alone (control_group)": bool(control)
            and control != [str(value) for _, value in criterion.control],
            "between all groups (no control_group)": bool(criterion.control and not control),
            "within strata (strata)": trained.stratified and counts.strata is None,
            "on pooled rates (no strata)": not trained.stratified and counts.strata is not None,
        }
        if found := [words for words, differs in differences.items() if differs]:
            yield f"The bound of '{name}' is {prose.series(found)}. These figures are not, so they do not test it."
        if trained.read_columns:
            yield f"For '{name}': {reads_attribute(trained.read_columns)}"
        if tiers := [prose.level(share) for share in trained.bound.tiers]:
            yield (
                f"'{name}' also has its bound where {prose.series(tiers)} are selected. To compare there, give each "
                "as the selection rate."
            )
        if trained.counted.gain is not None:
            yield f"'{name}' was trained on gains, which are not compared here. A frontier with an incumbent has them."


def _of_audits(entries: Mapping[str, Entry]) -> Iterator[str]:
    """The audits' cautions, each once, with the names of the models that it is about unless it is about all."""
    owners: dict[str, list[str]] = {}
    for at, (name, own) in enumerate(entries.items()):
        for text in (*phrases.undefined_rates(own.audit.figures), *own.audit.cautions):
            if not (at and text.startswith(_UNKNOWN)):
                owners.setdefault(text, []).append(name)
    for text, names in owners.items():
        yield text if len(names) == len(entries) else f"For {prose.names(names)}: {text}"
