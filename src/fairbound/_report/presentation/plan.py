"""A plan as a document and as JSON."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from fairbound._data import Floats, Population
from fairbound._rates import UNSUPPORTED, Criterion, RateEstimates, SmallGroup
from fairbound._rates.guarantee import KNOWN_ROWS
from fairbound._rates.new_data import wording
from fairbound._rates.new_data.assumed_model import ASSUMED_AUC
from fairbound._rates.new_data.forecast import rounded_up
from fairbound._render import Cell, Document, Scope, Section, Table, Verdict, count, number, percent
from fairbound._reporting import Diagnostic, phrases, schema
from fairbound._reporting.schema import Json

_METHOD = (
    "A bound is supported if a model that aims well inside it would keep it on new data from the same population at "
    "least nine times in ten. No model has been trained, so the rates above are those of a typical one. It has an "
    f"AUC of {ASSUMED_AUC}, and selects as many people as have the favourable label, unless the bound says how many. "
    "It is assumed not to overfit. With many features and few rows, training may find that the data support less."
)


@dataclass(frozen=True)
class PlanSummary:
    """All that a plan reports. ``has_enough_rows`` does not consider whether the groups are only estimated."""

    criterion: Criterion
    population: Population
    n_rows: int
    estimates: RateEstimates
    rows_by_group: Floats
    has_enough_rows: bool
    smallest_gap: float
    largest_ratio: float
    rows_needed: int | None
    small_groups: tuple[SmallGroup, ...]
    diagnostics: list[Diagnostic]
    test_size: float

    @property
    def lacks_assumption(self) -> bool:
        return self.population.estimated and self.population.assume is None and not self.population.partly_known

    @property
    def supported(self) -> bool:
        return self.has_enough_rows and not self.lacks_assumption

    def cells(self) -> Iterator[Json]:
        """Each compared rate of each group."""
        own, needed = self.estimates, {each.name: each.rows_needed for each in self.small_groups}
        rows = own.cells.groups @ self.rows_by_group
        for each in own.cells.comparisons:
            for name, cell in sorted(zip(each.names, each.cells, strict=True)):
                yield {
                    "rate": each.rate.name,
                    "columns": each.columns,
                    "group": name,
                    "rows": round(rows[cell]),
                    "assumed_rate": own.rates[0, cell],
                    "standard_error": own.errors[0, cell],
                    "rows_needed": needed.get(name),
                }


def plan_records(summary: PlanSummary) -> list[Json]:
    """The rows of a data frame."""
    return [
        {"attribute": phrases.intersection(each.pop("columns")), "metric": each.pop("rate"), **each}
        for each in summary.cells()
    ]


def plan_json(summary: PlanSummary) -> Json:
    return {
        "kind": "plan",
        "verdict": "supported" if summary.supported else "inconclusive",
        "supported": summary.supported,
        **schema.who_is_compared(summary.criterion),
        **schema.fairness_bound(summary.criterion.bound),
        **schema.selection_bound(summary.criterion.bound),
        "columns": summary.population.groups.columns,
        "n_rows": summary.n_rows,
        "test_size": summary.test_size,
        "smallest_gap": summary.smallest_gap,
        "largest_ratio": summary.largest_ratio,
        "rows_needed": summary.rows_needed,
        "groups": list(summary.cells()),
    }


def describe(summary: PlanSummary) -> Document:
    population, cells = summary.population, list(summary.cells())
    header = ["Group", "Rows", "Assumed rate", "Standard error", *["Rows needed"] * bool(summary.small_groups)]
    tables = []
    for each in summary.estimates.cells.comparisons:
        own = (cell for cell in cells if (cell["rate"], cell["columns"]) == (each.rate.name, each.columns))
        tables.append(
            Table(phrases.rate_by(each.rate.name, each.columns), header, [_row(cell)[: len(header)] for cell in own])
        )
    sections = [Section("How precisely each rate would be known", tables)]
    least = max(cells, key=lambda cell: cell["standard_error"])
    main = next(each for each in tables if each.caption == phrases.rate_by(least["rate"], least["columns"]))
    finding = (
        f"The data say least about {phrases.people(least['columns'], least['group'])}, of whom there are "
        f"{count(least['rows'])}. Their {phrases.rate_name(least['rate'], None)} would have a standard error of "
        f"{100 * least['standard_error']:.1f} percentage points."
    )
    scope = Scope(f"The labels and groups of {count(summary.n_rows)} training rows.", _METHOD)
    subtitle = phrases.across(summary.criterion, population.groups.columns, estimated=population.estimated)
    verdict = _verdict(summary)
    verdict = replace(verdict, reasons=verdict.details, details=())  # all are advice that the reader needs at once
    return Document("Plan", subtitle, finding, verdict, main, scope, sections)


def _row(cell: Json) -> list[Cell]:
    needed = count(cell["rows_needed"]) if cell["rows_needed"] else "enough"
    return [cell["group"], count(cell["rows"]), percent(cell["assumed_rate"]), number(cell["standard_error"]), needed]


def _verdict(summary: PlanSummary) -> Verdict:
    subject, bound = (
        f"These {count(summary.n_rows)} {'training ' * bool(summary.test_size)}rows",
        f"the bound ({summary.criterion.bound})",
    )
    metrics: list[tuple[str, Cell]] = [
        ("Smallest gap supported", f"{summary.smallest_gap:g}"),
        ("Largest ratio supported", f"{summary.largest_ratio:g}"),
        (
            "Rows needed, with this mix of groups",
            count(summary.rows_needed) if summary.rows_needed else "no number is enough",
        ),
    ]
    details = [KNOWN_ROWS.format(given="features")] * summary.population.partly_known
    if summary.test_size and summary.rows_needed:
        in_file = rounded_up(summary.rows_needed / (1 - summary.test_size))
        details.append(
            f"All these counts are of training rows. With {100 * summary.test_size:g}% held out for testing "
            f"(--test-size), the file needs about {count(in_file)} rows."
        )
    if summary.supported:
        details.append("This plan does not cover a certificate, which needs several times as many rows.")
        return Verdict(
            "good",
            "Supported",
            f"{subject} are enough to train a model that keeps {bound} on new data.",
            details,
            metrics,
        )
    details += [f"{UNSUPPORTED} {phrases.ASSUME}"] * summary.lacks_assumption
    if summary.has_enough_rows:
        return Verdict("caution", "Not supported", details[-1], details[:-1], metrics)
    if summary.rows_needed is None:
        headline = f"No number of rows is enough for {bound} to hold on new data."
        return Verdict("caution", "Not supported", headline, [*details, "Loosen the bound."], metrics)
    lacking = f" {wording.lacking_rows(summary.small_groups)}" if summary.small_groups else ""
    details.append("Add rows, merge small groups, or loosen the bound.")
    return Verdict(
        "caution", "Not supported", f"{subject} are too few for {bound} to hold on new data.{lacking}", details, metrics
    )
