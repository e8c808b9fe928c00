"""Whatever was left out or could not be checked, in the sentences that stand beside the verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairbound._audit import phrases
from fairbound._data import MAX_GROUPS
from fairbound._monitoring.fairness import Fairness
from fairbound._monitoring.findings import Findings
from fairbound._monitoring.obstacles import in_words
from fairbound._rates import reads_attribute
from fairbound._rates.cells import Named
from fairbound._render import count, names, percent, series


def cautions(found: Findings) -> list[str]:
    own = [*_on_bound(found), *(_on_groups(found, found.fairness) if found.fairness else ()), *_on_drift(found)]
    if undated := found.history.undated:
        own.append(f"Left out, for lack of a period: {count(undated)} of the rows.")
    return list(dict.fromkeys([*found.obstacles, *own, *filter(None, [found.history.calendar.caution])]))


def _on_bound(found: Findings) -> Iterator[str]:
    watched, fairness, guarantee = found.watched, found.fairness, found.watched.guarantee
    if guarantee is None:
        yield f"What a {type(watched.model).__name__} promises is no bound on the gap, and was not checked."
    elif found.settings.drift_only:
        yield f"The bound ({watched.bound}) was not checked, because only drift was asked for."
    if guarantee and guarantee.read_columns:
        yield reads_attribute(guarantee.read_columns)
    if guarantee is None or fairness is None:
        return
    if given := found.settings.comparison:
        typed = series([f"{name}={value!r}" for name, value in given.items()])
        yield f"The test is of {typed}, as given. The model's own bound is {watched.bound}."
    if rest := replace(watched.bound.without_fairness, tiers=()):
        yield f"This part of the model's bound was not checked: {rest}."
    if guarantee.estimated:
        yield (
            "The model's bound is on estimated groups, and the groups given are taken as the true ones. If each is "
            "only a row's likeliest group, the gap is understated."
        )
    if found.history.stratified and not guarantee.stratified:
        yield "The rates are taken within strata, as given. The model's own bound is on pooled rates."


def _on_groups(found: Findings, fairness: Fairness) -> Iterator[str]:
    history, criterion, cases = found.history, fairness.criterion, found.history.cases
    assert history.groups is not None
    columns = history.groups.columns
    if history.given != columns and not any(name.startswith("group") for name in (*history.given, *columns)):
        yield f"{names(history.given)} was taken for the model's {names(columns)}."
    if "min_group_size" in found.settings.comparison:
        yield from phrases.too_small(criterion)
    elif small := [each for each in criterion.small if each[0] in criterion.views(history.groups)]:
        yield f"Shown, but not covered by the bound, for having had too few rows in training: {_groups(small)}."
    if fairness.new:
        yield f"Shown, but not covered by the bound, for having had no rows in training: {_groups(fairness.new)}."
    if not criterion.crossed and len(columns) > 1:
        yield f"The intersection, {phrases.crossing(columns)}, is not bounded, and was not checked."
    if unknown := cases[:, [None in values for values in history.groups.values]].sum():
        yield f"Of unknown group in some sensitive column, and so in no gap across it: {_rows(unknown, found)}."
    if lacking := cases[:, :, -1].sum():
        yield f"In no stratum, and so in no gap: {_rows(lacking, found)}."
    lapses = fairness.coverage.lapses
    yield from (in_words(each, history) for each in lapses if history.labelled or each.code != "waiting")
    if criterion.needs_labels and (unlabelled := (found.rows - found.labelled)[~fairness.coverage.waiting].sum()):
        yield (
            f"In the periods compared, {_rows(unlabelled, found)} have no label. They are taken to be like the "
            "labelled rows with the same group and decision."
        )


def _on_drift(found: Findings) -> Iterator[str]:
    if (profile := found.watched.profile) is None:
        yield (
            "The features were not checked for drift, because the model keeps no aggregates of its training rows. "
            "A FairClassifier or PreferenceClassifier keeps them if it is fitted with this release, on a table of "
            "at least 200 rows."
        )
    else:
        if len(profile.names) < profile.width:
            yield f"Only {count(len(profile.names))} of the {count(profile.width)} features were checked for drift."
        if bare := [name for name, bins in zip(profile.names, profile.n_bins, strict=True) if bins == 2]:
            yield (
                f"Checked for missing values only, as dates or for lack of common values in training: {names(bare)}."
            )
    if found.drift.trained_rate is None:
        why = "was trained on weighted rows" if found.watched.weighted else "keeps none from training"
        yield f"The selection rate was not checked for drift, because the model {why}."


def _groups(groups: Sequence[Named]) -> str:
    views: dict[tuple[str, ...], list[str]] = {}
    for columns, name in groups:
        views.setdefault(columns, []).append(name)
    return "; ".join(f"{names(own, most=MAX_GROUPS)} in {phrases.crossing(key)}" for key, own in views.items())


def _rows(rows: float, found: Findings) -> str:
    return f"{count(rows)} of the rows ({percent(rows / found.rows.sum())})"
