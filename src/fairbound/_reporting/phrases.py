"""The phrases about groups, rates and assumptions that several reports use."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from fairbound._data import MAX_GROUPS
from fairbound._rates import RATES, Criterion
from fairbound._rates.guarantee import KNOWN_ROWS
from fairbound._render import count, names, percent, reading_order, series

LIMITS = (
    "A gap between rates is one measure of fairness. It does not show why groups differ, whether the labels "
    "are themselves fair, or whether any law is met."
)
WITHIN_STRATA = "A group's rate is the mean of its rates within strata, weighted by their sizes in each set of rows."
ASSUMPTIONS = {
    "regression": (
        "The regression of decisions on the probabilities is right if the probabilities are calibrated, and if "
        "decisions (and labels, where the rate needs them) depend on the probabilities only through the true group. "
        "It can be far off, in either direction, if place or name also sways decisions within a group."
    ),
    "weighted_counts": (
        "The weighted counts share each row out by its probabilities. They are right if those are calibrated, and if "
        "people with the same probabilities are decided alike whatever their true group. Otherwise they tend to "
        "understate a gap."
    ),
}
UNCONFIRMED = (
    "The data cannot confirm either assumption, and the truth need not lie between the two estimates. A model that was "
    "trained to meet a bound on one of them tends to break its assumption."
)
ASSUME = "To accept one estimator's assumption, give assume='regression' or 'weighted' (--assume)."

_MOST_PERIODS_NAMED = 4


def group_label(name: str, too_small: bool) -> str:
    """A group's name in a table, marked if the group is too small to compare."""
    return f"{name} (too small)" if too_small else name


def intersection(columns: Sequence[str]) -> str:
    """Sensitive columns taken together, such as ``race x sex``."""
    return " x ".join(columns)


def people(columns: Sequence[str], group: str) -> str:
    """The members of a group, in the user's own column names: ``people whose sex is 'F'``."""
    return f"people whose {series(columns)} {'is' if len(columns) == 1 else 'are'} '{group}'"


def sentence(text: str) -> str:
    """The text with a capital first letter, and the rest as it is."""
    return text[:1].upper() + text[1:]


def decisions(n_rows: float, n_people: int | None = None) -> str:
    """How many decisions were counted, and about how many people if that is known."""
    return f"{count(n_rows)} decisions" + ("" if n_people is None else f" about {count(n_people)} people")


def constraint(name: str) -> str:
    """A constraint's name as words."""
    return name.replace("_", " ")


def across(criterion: Criterion, columns: Sequence[str], *, estimated: bool = False) -> str:
    """A constraint and what it is across, such as ``equal opportunity across race x sex``."""
    groups = intersection(columns) if criterion.crossed or len(columns) == 1 else f"{series(columns)}, each on its own"
    return f"{constraint(criterion.constraint)} across {'estimated groups' if estimated else groups}"


def control_names(control: Sequence[tuple[str, Any]]) -> list[str]:
    """The control group's name in each sensitive column."""
    return [str(value) for _, value in control]


def held_against(groups: Sequence[str]) -> str:
    """A sentence on the control group."""
    return (
        f"Each group is compared with the control group alone, {names(groups)}. A rate above the control group's does "
        "not count as a gap."
    )


def groups_by_column(groups: Sequence[Mapping[str, Any]]) -> str:
    """Records of ``columns`` and ``group`` as a list, such as ``'a' and 'b' in race; 'x' in sex``."""
    views: dict[str, list[str]] = {}
    for each in groups:
        views.setdefault(intersection(each["columns"]), []).append(each["group"])
    return "; ".join(f"{names(own, most=MAX_GROUPS)} in {view}" for view, own in views.items())


def rows_by_group(records: Sequence[Mapping[str, Any]]) -> str:
    """Records of ``group`` and ``rows``, added up by group: ``12 of 'F' and 3 of unknown group``."""
    sizes = Counter[str]()
    for each in records:
        sizes["unknown group" if each["group"] is None else f"'{each['group']}'"] += each["rows"]
    return series([f"{count(sizes[name])} of {name}" for name in sorted(sizes, key=reading_order)])


def periods(items: Sequence[str]) -> str:
    """A few periods by name, or many by their number and range."""
    if len(items) <= _MOST_PERIODS_NAMED:
        return names(items)
    return f"{len(items)} periods between '{items[0]}' and '{items[-1]}'"


def decision(is_favourable: bool) -> str:
    return "favourable" if is_favourable else "unfavourable"


def favourable(label: object, column: str | None = None) -> str:
    """The sentence that names the outcome which a report counts."""
    where = f" in {column!r}" if column else ""
    return f"The favourable decision, which counts as selected, is '{label}'{where}."


def selected_scores(threshold: float | None, *, low: bool) -> str:
    """The scores on the favourable side of a threshold."""
    return f"scores below {threshold:.6g}" if low else f"scores of {threshold:.6g} or more"


def selection_rule(threshold: float, low: bool, is_median: bool, *, in_sentence: bool = False) -> str:
    """Which score gets the favourable decision. Inside a sentence, the median's value is set off by commas."""
    if is_median:
        return f"a score {'below' if low else 'above'} the median, {threshold:.10g}{',' if in_sentence else ''}"
    return f"a score below {threshold}" if low else f"a score of {threshold} or more"


def rate_name(rate: str, outcome: str | None) -> str:
    """A rate, and the class that it is about if there are several."""
    return RATES[rate].title + ("" if outcome is None else f" of class '{outcome}'")


def rate_by(rate: str, columns: Sequence[str]) -> str:
    """A caption such as ``Selection rate by sex``."""
    return f"{RATES[rate].title.capitalize()} by {intersection(columns)}"


def by_estimator(basis: str | None) -> str:
    """How the main results about estimated groups are made, given `Moments.basis`."""
    return {"weighted": "by weighted counts", "known": "as corrected by known groups"}.get(basis or "", "by regression")


def assumptions(basis: str | None, given: str) -> dict[str, str]:
    """What each estimate assumes. ``given`` is what known rows were matched on, beside probabilities and labels."""
    return {"known_rows": KNOWN_ROWS.format(given=given)} if basis == "known" else ASSUMPTIONS


def known_rows(share: float, given: str) -> str:
    """The sentences that stand beside a finding about estimated groups, if some are known."""
    return (
        f"The groups are estimated from probabilities, and corrected by the {percent(share)} of people whose group is "
        f"known. {KNOWN_ROWS.format(given=given)}"
    )


def if_assumed(basis: str | None) -> str:
    """The condition that ends a finding about estimated groups."""
    if basis == "known":
        return ", if the people of known group are typical of those like them"
    return f", if the assumption of the {basis} estimator holds" if basis else ""


def independent(n_people: int | None) -> str:
    """What the intervals take to be independent, as it follows "assume"."""
    return "independent rows" if n_people is None else f"independent people, of whom there are {n_people:,}"
