"""What `drivers` found, in words and tables."""

from fairbound._choosing.attribution import PAIRS, Drivers, GroupDrivers
from fairbound._render import (
    Bullets,
    Cell,
    Document,
    Dot,
    DotChart,
    Number,
    Scope,
    Section,
    Table,
    Verdict,
    count,
    fixed,
    number,
    percent,
    series,
)
from fairbound._reporting import phrases

_SHOWN = 15  # features with the largest parts; the JSON has them all
_NAMED = 3  # in a sentence
_PROXY_AUC = 0.55  # an AUC below this is too near chance to call a feature a proxy
_EXACT = "The split is exact: it is the mean of parts that add up to each row's score."
_ESTIMATE = (
    f"The split is an estimate: Shapley values sampled from {PAIRS:,} pairs of rows a group, with their standard "
    "errors. It asks the model about mixtures of two people, which may be unlike anyone."
)


def describe(found: Drivers) -> Document:
    groups, reference, scale, exact = found.groups, found.reference, found.scale, found.exact
    others = [each for each in groups if each.features]
    finding, *details = (_difference(each, found) for each in others[:_NAMED])
    headline, *causes = (_causes(each) for each in others[:_NAMED])
    details = [f"{difference} {cause}" for difference, cause in zip(details, causes, strict=True)]
    data = (
        f"{count(sum(each.rows for each in groups))} rows. A higher {scale} points to the label '{found.favourable}'."
    )
    tables = [_table(each, reference, exact) for each in others]
    means: list[list[Cell]] = [
        [each.group, count(each.rows), number(each.mean_score), _signed(each.difference)] for each in groups
    ]
    notes = [
        "A part says how this model uses a feature. It is not what dropping the feature would gain: others may take "
        "its place. Retrain without it, and use compare.",
        "A share is above 100% or below 0% where features pull in opposite directions. Mean scores are not "
        "selection rates, which depend on the threshold.",
        "Proxy strength is how well one feature alone predicts a person's group, as an AUC: 0.5 is no better than "
        "chance, and 1 is perfect. Several features together can predict it better.",
    ]
    sections = [
        Section("The groups", [Table(f"Mean {scale}", ["Group", "Rows", "Mean", "Difference"], means)]),
        Section("The features", tables),
        Section("How to read this", [Bullets(notes)]),
    ]
    verdict = Verdict("neutral", "Drivers" if exact else "Estimated drivers", headline, details)
    subtitle, scope = f"by {phrases.intersection(found.columns)}", Scope(data, _EXACT if exact else _ESTIMATE)
    return Document("Drivers of disparity", subtitle, finding, verdict, tables[0], scope, sections)


def _signed(value: float) -> Number:
    return fixed(value, 3, signed=True)


def _difference(own: GroupDrivers, found: Drivers) -> str:
    side, who = "below" if own.difference < 0 else "above", phrases.people(found.columns, own.group)
    return f"The mean {found.scale} of {who} is {abs(own.difference):.3f} {side} that of '{found.reference}'."


def _causes(own: GroupDrivers) -> str:
    text = "No feature adds to the difference."
    if main := [f"'{each.feature}' ({each.share:.0%})" for each in own.features if each.share > 0][:_NAMED]:
        text = f"The largest parts come from {series(main)}."
    if proxies := [each for each in own.features if each.proxy_auc >= _PROXY_AUC]:
        best = max(proxies, key=lambda each: each.proxy_auc)
        text += f" The strongest proxy for the group is '{best.feature}' (AUC {best.proxy_auc:.2f})."
    return text


def _table(own: GroupDrivers, reference: str, exact: bool) -> Table:
    """The largest parts, and the strongest proxies even if the model makes little of them."""
    proxies = sorted(own.features, key=lambda each: -each.proxy_auc)[:_NAMED]
    shown = [each for at, each in enumerate(own.features) if at < _SHOWN or each in proxies]
    rows: list[list[Cell]] = [
        [
            each.feature,
            _signed(each.contribution),
            *[number(each.standard_error)] * (not exact),
            percent(each.share),
            number(each.proxy_auc),
        ]
        for each in shown
    ]
    if rest := [each.contribution for each in own.features if each not in shown]:
        rows.append([f"({len(rest):,} others)", _signed(sum(rest)), *[""] * (3 - exact)])
    header = ["Feature", "Adds", *["Standard error"] * (not exact), "Share", "Proxy strength (AUC)"]
    chart = DotChart("Proxy strength (AUC); 50% is chance", [Dot(each.feature, each.proxy_auc) for each in shown])
    return Table(f"'{own.group}' against '{reference}': {_signed(own.difference)} in all", header, rows, chart)
