"""The checks of a regression: why a group has no estimate, and what limits the estimates that there are."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairbound._data import Coded
from fairbound._reporting import Diagnostic, advisory, blocking
from fairbound._reviews.people import People
from fairbound._reviews.regression.design import GROUP
from fairbound._reviews.regression.differences import Regression

_NEARLY_COLLINEAR = 0.01  # of a control's variance that the earlier ones leave: a variance inflation factor of 100
# The share of the variance in group membership that one control explains. Occupation explains about a third of it for
# sex. Above the second value, a comparison rests on the few people who are exceptions.
_PROXY, _STRONG_PROXY = 0.3, 0.8


def diagnose(people: People, regressions: Sequence[Regression]) -> list[Diagnostic]:
    """Each is given once, although several regressions may show it."""
    names = [each.name for each in people.controls]
    found = [own for each in regressions for own in _without_estimate(each, names, people)]
    found += [own for each in regressions for own in _proxies(each)]
    found += [own for each in regressions for own in _of_controls(each, names)]
    blanks = {each.name: _blanks(each.values, people) for each in people.controls}
    if blanks := {name: rows for name, rows in blanks.items() if rows}:
        found.append(advisory("blank_controls", rows=blanks))
    return [each for at, each in enumerate(found) if each not in found[:at]] + list(people.diagnostics())


def _blanks(values: np.ndarray | Coded, people: People) -> int:
    blank = values.codes < 0 if isinstance(values, Coded) else np.isnan(values)
    return int(blank.sum() if people.rows.people is None else blank @ people.rows.people)


def _without_estimate(found: Regression, names: Sequence[str], people: People) -> Iterator[Diagnostic]:
    owner, dependence, view = found.design.owner, found.dependence, found.view
    causes: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    if not people.settings.has_scores and found.means[view.reference] in (0, 1):
        yield blocking("group_has_one_decision", groups=[found.reference], controls=())
        return
    for own, column in zip(found.differences, np.flatnonzero(owner == GROUP), strict=True):
        if own.adjusted.interval:
            continue
        cause: tuple[str, tuple[str, ...]] = "too_few_for_interval", ()
        if np.isnan(own.raw.value):
            cause = "group_has_one_decision", ()
        elif not dependence.estimable[column]:
            related = (owner[each] for at, each in dependence.involves.items() if column == at or column in each)
            cause = "control_determines_group", _named(np.concatenate(list(related)), names)
        elif np.isnan(own.adjusted.value):
            cause = (
                "separation_leaves_no_estimate",
                _named(found.adjusted.separated_by[found.adjusted.separated], names),
            )
        causes.setdefault(cause, []).append(own.group)
    for (code, controls), groups in causes.items():
        yield blocking(code, groups=groups, controls=controls)


def _named(owners: np.ndarray, names: Sequence[str]) -> tuple[str, ...]:
    return tuple(names[at] for at in np.unique(owners) if at >= 0)


def _proxies(found: Regression) -> Iterator[Diagnostic]:
    """Each control that largely tells some group from the reference, with the group that it tells best."""
    estimated = [each for each in found.differences if each.adjusted.interval]
    for parts in zip(*(each.explained for each in estimated), strict=True):
        at = int(np.argmax(np.nan_to_num([part.proxy_strength for part in parts])))
        if (strength := parts[at].proxy_strength) >= _PROXY:
            values = {"control": parts[at].control, "group": estimated[at].group, "reference": found.reference}
            yield Diagnostic("control_stands_in_for_group", strength >= _STRONG_PROXY, values | {"share": strength})


def _of_controls(found: Regression, names: Sequence[str]) -> Iterator[Diagnostic]:
    owner, dependence, fitted = found.design.owner, found.dependence, found.adjusted
    for control, name in enumerate(names):
        own = np.flatnonzero(owner == control)
        involved = [owner[dependence.involves[at]] for at in own.tolist() if at in dependence.involves]
        if not len(own):
            yield advisory("constant_control", control=name)
        elif others := [each for each in _named(np.concatenate([[-1], *involved]), names) if each != name]:
            yield advisory("collinear_controls", control=name, others=others, wholly=len(involved) == len(own))
        elif len(own) == 1 and dependence.unexplained[own[0]] < _NEARLY_COLLINEAR:
            yield advisory("nearly_collinear_control", control=name)
    if (determined := fitted.separated & (fitted.separated_by >= 0)).any():
        rows, controls = int(found.sample.copies[determined].sum()), _named(fitted.separated_by[determined], names)
        yield advisory("separation", rows=rows, controls=controls, columns=found.columns)
    if found.is_exact:
        yield blocking("exact_fit")
