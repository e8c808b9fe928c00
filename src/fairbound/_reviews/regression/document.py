"""A regression in plain words."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
import statsmodels

from fairbound._data import Coded
from fairbound._rates import share_of
from fairbound._render import (
    Bullets,
    Cell,
    Document,
    Dot,
    DotChart,
    Facts,
    Number,
    Scope,
    Section,
    Table,
    Verdict,
    amount,
    count,
    fixed,
    level,
    names,
    number,
    p_value,
    percent,
    points,
    series,
)
from fairbound._reporting import Source, got, phrases, record_section
from fairbound._reviews.people import Control
from fairbound._reviews.regression.differences import Difference, Estimate, Regression
from fairbound._reviews.regression.findings import RegressionFindings, Scale

_NAMES: dict[Scale, str] = {"difference": "difference", "log_difference": "difference", "odds_ratio": "odds ratio"}
_AXES: dict[Scale, Literal["number", "change", "odds"]] = {
    "difference": "number",
    "log_difference": "change",
    "odds_ratio": "odds",
}
_MODELS: dict[Scale, str] = {
    "difference": "Least-squares regression of {}",
    "log_difference": "Least-squares regression of the logarithm of {}",
    "odds_ratio": "Logistic regression of {}",
}
_LIMITS = (
    "A difference that remains may come from unequal treatment, or from something that is not among the controls. A "
    "control that is itself unfair hides unequal treatment. The result does not show whether any law is met."
)


def describe(found: RegressionFindings, source: Source) -> Document:
    tables = [_differences(found, each) for each in found.regressions]
    sections = [
        Section(
            f"Differences by {phrases.intersection(each.columns)}",
            [
                table,
                *(_explained(found, each, own) for own in _in_order(found, each) if not math.isnan(own.adjusted.value)),
            ],
        )
        for each, table in zip(found.regressions, tables, strict=True)
    ]
    sections.append(Section("Controls", [Facts([(each.name, _kind(each)) for each in found.people.controls])]))
    record = record_section(source, {"Fitted with": f"statsmodels {statsmodels.__version__}"}, {})
    sections += [Section("How to read this", [Bullets(list(_method(found)))]), record]
    main = next(table for each, table in zip(found.regressions, tables, strict=True) if each is found.worst[0])
    subtitle = f"{_outcome(found)} by {series(found.people.counts.groups.columns)}"
    return Document(
        "Differences after controls", subtitle, _finding(found), _verdict(found), main, _scope(found, source), sections
    )


def _outcome(found: RegressionFindings) -> str:
    name = found.people.settings.outcome
    return f"'{name}'" if name else "the decision" if found.scale == "odds_ratio" else "the amount"


def _written(found: RegressionFindings, estimate: Estimate) -> Number:
    """A coefficient and its interval, as an amount, a percentage or an odds ratio."""

    def write(value: float) -> Number:
        if found.scale == "odds_ratio":
            return number(found.reported(value))
        if found.scale == "difference":
            return _amount(found, value)
        with np.errstate(over="ignore"):
            shown = percent(float(np.expm1(value)))
        return replace(shown, format=shown.format._replace(signed=True, places=1))

    return write(estimate.value).with_interval(estimate.interval, write).or_text("none")


def _amount(found: RegressionFindings, value: float, *, signed: bool = True) -> Number:
    """An amount, to the decimal places that suit the outcome's spread."""
    return fixed(value, amount(found.people.outcome.std()).format.places, signed=signed, grouped=True)


def _gap(found: RegressionFindings, value: float) -> Number:
    """A difference on the scale on which the controls' parts add up."""
    return _amount(found, value) if found.scale == "difference" else points(value)


def _size(found: RegressionFindings, own: Difference, *, adjusted: bool) -> str:
    """A difference in words, such as ``4.2% lower``."""
    if found.scale == "odds_ratio":
        gap = own.adjusted_gap if adjusted else own.raw_gap
        return f"{abs(100 * gap):.1f} percentage points {'less' if gap < 0 else 'more'} often"
    estimate = own.adjusted if adjusted else own.raw
    return f"{str(_written(found, estimate)).lstrip('+-')} {'lower' if estimate.value < 0 else 'higher'}"


def _finding(found: RegressionFindings) -> str:
    each, own = found.worst
    settings, reference = found.people.settings, each.reference
    if (found.direction or 0) * own.adjusted.value > 0:  # the reference group is the one that is worse off
        own, reference = own.reversed(reference), own.group
    who = phrases.people(each.columns, own.group)
    after, before = (_size(found, own, adjusted=adjusted) for adjusted in (True, False))
    if found.scale == "odds_ratio":
        event = got(found.people.counts.favourable, settings.outcome)
        for view, none in found.never_selected[:1]:
            return (
                f"None of the {count(none.rows)} {phrases.people(view.columns, none.group)} {event}, against "
                f"{percent(none.mean - none.raw_gap)} for '{view.reference}'. No odds ratio can express that "
                "difference."
            )
        return (
            f"After the controls, {who} {event} {after} than '{reference}', an odds ratio of "
            f"{_written(found, own.adjusted)}. Before the controls, it was {before.replace(' percentage', '')}."
        )
    opposite = [
        other for view, other in found.significant if view is each and other.adjusted.value * own.adjusted.value < 0
    ]
    also = ""
    if opposite and found.direction is None:  # either end could be the one that is worse off
        other = max(opposite, key=lambda other: abs(other.adjusted.value))
        also = f", and {_size(found, other, adjusted=True)} for '{other.group}'"
    return (
        f"After the controls, {_outcome(found)} is {after} for {who} than for '{reference}'{also}. Before the "
        f"controls, it was {before}{f' for {own.group!r}' * bool(also)}."
    )


def _verdict(found: RegressionFindings) -> Verdict:
    _, own = found.worst
    confidence, n_tested = found.people.settings.confidence, len(found.tested)
    allowing = f", after allowing for the {n_tested} comparisons" * (n_tested > 1)
    verdict = Verdict(
        "neutral",
        "No difference shown",
        f"No adjusted difference is statistically significant at {level(1 - confidence)}{allowing}. That does not "
        "prove that there is none.",
    )
    if found.verdict == "inconclusive":
        verdict = Verdict(
            "caution", "Inconclusive", "The data do not settle whether a difference remains, for the reason below."
        )
    if found.verdict == "difference":
        groups = names(list(dict.fromkeys([own.group, *(each.group for _, each in found.established)])), most=3)
        headline = f"The adjusted difference is statistically significant at {level(1 - confidence)} for {groups}."
        verdict = Verdict("bad", "Difference remains", headline)
    name, share = _NAMES[found.scale], _share(own.raw_gap - own.adjusted_gap, own)
    tiles: list[tuple[str, Cell]] = [
        (f"Raw {name}", _written(found, own.raw).with_note(f"{level(confidence)} interval")),
        (f"Adjusted {name}", _written(found, own.adjusted).with_note(f"{level(confidence)} interval")),
        ("Explained by the controls", share.with_note("of the raw difference")),
    ]
    return replace(verdict, metrics=tiles)


def _share(part: float, own: Difference) -> Number:
    return _in_percent(float(share_of(part * np.sign(own.raw_gap), abs(own.raw_gap))))


def _in_percent(share: float) -> Number:
    """To one decimal place, however near 0 it is."""
    return replace(percent(0), value=share).or_text()


def _in_order(found: RegressionFindings, each: Regression) -> list[Difference]:
    """The worst off first, or else the lowest, and those without an estimate last."""
    return sorted(
        each.differences, key=lambda own: np.nan_to_num((found.direction or 1) * own.adjusted.value, nan=np.inf)
    )


def _scope(found: RegressionFindings, source: Source) -> Scope:
    counts, settings = found.people.counts, found.people.settings
    people = f" of {count(counts.n_people)} people" if counts.n_people else ""
    data = source.about(f"{count(counts.n_rows)} {'weighted ' * counts.weighted}rows{people}")
    if found.scale == "odds_ratio":
        data += f" {phrases.favourable(counts.favourable, settings.outcome)}"
    controls = series(
        [f"'{name}'" + " (as categories)" * isinstance(own, Coded) for name, own in found.people.controls]
    )
    errors = "robust standard errors" + ", clustered by person" * bool(counts.n_people)
    model = _MODELS[found.scale].format(_outcome(found))
    return Scope(data, f"{model} on the group and on {controls}, with {errors}. {_LIMITS}")


def _differences(found: RegressionFindings, each: Regression) -> Table:
    is_decision, name = found.scale == "odds_ratio", _NAMES[found.scale]

    def mean(value: float) -> Number:
        if is_decision:
            return percent(value)
        return _amount(found, math.exp(value) if found.scale == "log_difference" else value, signed=False)

    rows, dots = list[list[Cell]](), []
    for own in _in_order(found, each):
        before, after = _written(found, own.raw), _written(found, own.adjusted)
        rows.append([own.group, count(own.rows), mean(own.mean), before, after, p_value(own.adjusted.p_value)])
        ends = after.interval and (after.interval[0].value, after.interval[1].value)
        dots.append(Dot(own.group, after.value, ends, before.value))
    size, usual = each.view.sizes[each.view.reference], each.means[each.view.reference]
    rows.append([f"{each.reference} (reference)", count(size), mean(usual), "", "", ""])
    average = {"difference": "Mean", "log_difference": "Geometric mean", "odds_ratio": "Selected"}[found.scale]
    legend = "Adjusted", f"{level(found.people.settings.confidence)} interval", "Raw"
    axis = f"{name.capitalize()} {'against' if is_decision else 'from'} the reference group"
    chart = DotChart(axis, dots, legend, _AXES[found.scale], mark=float(is_decision))
    by = f"by {phrases.intersection(each.columns)}"
    header = [
        "Group",
        "Rows" if found.people.counts.n_people else "People",
        average,
        f"Raw {name}",
        f"Adjusted {name}",
        "p",
    ]
    return Table(f"Each group against '{each.reference}', {by}", header, rows, chart, f"Differences {by}")


def _explained(found: RegressionFindings, each: Regression, own: Difference) -> Table:
    parts = sorted(own.explained, key=lambda part: -abs(part.amount))
    rows: list[list[Cell]] = [
        [part.control, _gap(found, part.amount), _share(part.amount, own), _in_percent(part.proxy_strength)]
        for part in parts
    ]
    totals = {"All the controls": own.raw_gap - own.adjusted_gap, "Not explained": own.adjusted_gap}
    rows += [[name, _gap(found, value), _share(value, own), ""] for name, value in totals.items()]
    rows.append(["Raw difference", _gap(found, own.raw_gap), "", ""])
    unit = {"difference": "", "log_difference": " (log points)", "odds_ratio": " (percentage points)"}[found.scale]
    header = ["Control", f"Explains{unit}", "Share of the raw difference", "Predicts the group (R squared)"]
    caption = f"What explains the difference between '{own.group}' and '{each.reference}'"
    return Table(caption, header, rows, label=f"Explained, {own.group}")


def _kind(control: Control) -> str:
    if isinstance(control.values, Coded):
        return f"{count(len(control.values.values))} categories"
    return "a number, with a straight-line effect"


def _method(found: RegressionFindings) -> Iterator[str]:
    yield (
        "The raw difference compares the groups as they are. The adjusted difference compares people who have the same "
        "controls. It supposes that each control has the same effect in every group."
    )
    if found.scale == "odds_ratio":
        yield (
            "An odds ratio below 1 means lower odds of the favourable decision. The difference in percentage points "
            "is the group's selection rate, minus the rate that people with its controls would have in the reference "
            "group."
        )
    if found.scale == "log_difference":
        yield "Percentages compare geometric means. Log points are close to percentages, and unlike them they add up."
    yield (
        "A control explains a difference if it affects the outcome and the groups differ in it. A share is negative if "
        "the control favours the group that is behind, and the shares of the others can then exceed 100%."
    )
    yield (
        f"Each {level(found.people.settings.confidence)} interval and each p-value is for one group, and is "
        "approximate. The verdict allows for the number of groups. They assume "
        f"{phrases.independent(found.people.counts.n_people)}."
    )
