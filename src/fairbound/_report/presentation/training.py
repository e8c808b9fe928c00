"""The sections on how a model was trained: its data, its features and its settings."""

from fairbound._data.features.near_copies import SCREENED_ROWS
from fairbound._rates import Guarantee
from fairbound._render import Bullets, Cell, Element, Facts, Paragraph, Section, Table, count, names, percent
from fairbound._report.diagnostics import feature_leaks
from fairbound._report.features import FEWEST_ROWS, MOST_COLUMNS, FeatureSummary
from fairbound._report.training import TrainingData, TrainingSettings
from fairbound._reporting import phrases, sentences

_MOST_NAMED = 50  # of the strata
_TYPES = {"number": "Numbers", "category": "Categories", "date": "Dates", None: "Columns"}
_DIRECTIONS = {"rising": "Rising", "falling": "Falling", "mixed": "Mixed", "flat": "No effect"}
_ABOUT_DIRECTIONS = (
    "A higher value of a rising feature makes the favourable decision more likely, and a higher value of a falling "
    "feature makes it less likely. A mixed feature does either, depending on its value and on the other features. For "
    "trees this is tested on made-up people, so only a monotone constraint guarantees a direction for everyone."
)


def data_section(data: TrainingData, guarantee: Guarantee, n_held_out: int | None) -> Section:
    """Where the rows came from, what each part of them was for, and what was left out."""
    size = "Weight" if guarantee.weighted else "Rows"
    facts: list[tuple[str, Cell]] = [
        ("File", f"{name}, SHA-256 {digest or 'unknown'}") for name, digest in data.files.items()
    ]
    facts.append((f"{size} given to fit", count(data.rows)))
    if data.unknown_rows:
        facts.append(("Of unknown group", f"{count(data.unknown_rows)}, which were learned from"))
    if strata := guarantee.counted.strata:
        facts.append((f"Strata ({len(strata):,})", names(strata, _MOST_NAMED)))
    use = "Validation rows" if guarantee.counted_on == "held_out" else f"{guarantee.counted_on.capitalize()} rows"
    apart = ". The learner was not trained on them" * (guarantee.counted_on != "training" and not guarantee.pretrained)
    apart += ". The model is cross-fitted, so its margin was tuned on out-of-fold decisions" * guarantee.cross_fitted
    facts.append((use, f"{count(guarantee.n_rows)}, on which the bound is met{apart}"))
    if guarantee.n_people:
        facts.append(("People in those rows", count(guarantee.n_people)))
    if guarantee.certificate:
        facts.append(("Certification rows", count(guarantee.certificate.n_rows)))
    if n_held_out is not None:
        facts.append(("Test rows", f"{count(n_held_out)}, for this report only"))
    left_out = [*data.exclusions, *["Rows of weight 0, if there were any, are left out."] * guarantee.weighted]
    unseen = (
        f"Whatever was left out before the {'file was written' if data.files else 'call of fit'} is not known here."
    )
    several = len({each.columns for each in data.groups}) > 1
    rows: list[list[Cell]] = [
        [
            f"{phrases.intersection(each.columns)}: " * several + each.group,
            count(each.rows),
            percent(each.base_rate),
        ]
        for each in data.groups
    ]
    elements: list[Element] = [Facts(facts), Bullets([*(left_out or ["No row that was given was left out."]), unseen])]
    header = ["Group", f"{size} expected"] if guarantee.estimated else ["Group", size, "Favourable labels"]
    table = Table("Rows given to fit", header, [row[: len(header)] for row in rows])
    return Section("Data and exclusions", [*elements, table])


def settings_section(settings: TrainingSettings) -> Section:
    """Every setting, defaults included."""

    def listed(values: dict[str, str]) -> str:
        return ", ".join(f"{name}={text}" for name, text in values.items() if text != "None") or "none"

    facts = [
        ("Learner", settings.learner),
        ("Its settings", listed(settings.learner_settings)),
        ("Fairness settings", listed(settings.settings)),
    ]
    return Section(
        "Learner and settings",
        [Facts(facts), Paragraph("Any setting not listed is None, or does not apply.", aside=True)],
    )


def features_section(features: FeatureSummary) -> Section:
    """Every column by its type, and what the screen for leaks found."""
    listed: dict[str, list[str]] = {}
    for name, kind in zip(features.names, features.types or [None] * len(features.names), strict=True):
        listed.setdefault(_TYPES[kind], []).append(name)
    facts = [(f"{kind} ({len(own):,})", names(own, MOST_COLUMNS)) for kind, own in listed.items()]
    for why in dict.fromkeys(features.left_out.values()):
        own = [column for column, reason in features.left_out.items() if reason == why]
        facts.append(("Left out", f"{names(own, MOST_COLUMNS)} ({why})"))
    elements: list[Element] = [Facts(facts or [("Columns", "None: the estimator reads the rows in its own way.")])]
    elements += [Bullets(sentences(feature_leaks(features)))] * bool(features.leaks)
    text = (
        f"The features were not screened for leaks. That needs {FEWEST_ROWS} new rows or more, in a dense table of "
        f"at most {MOST_COLUMNS} columns."
    )
    if features.screened_on:
        rows = features.screened_on.replace("held_out", "test")
        text = (
            f"Each feature was screened on its own, on up to {SCREENED_ROWS:,} {rows} rows, "
            "for being a near copy of the label or of a sensitive column. "
            f"{'No other' if features.leaks else 'None'} was found. Features may still stand in for a group in part, "
            "or together, and the rows cannot show whether a feature is known before the decision."
        )
    return Section("Features and leak warnings", [*elements, Paragraph(text), *_directions(features.directions)])


def _directions(directions: list[dict[str, str]] | None) -> list[Element]:
    if not directions:
        return []
    named = {
        word: [each["column"] for each in directions if each["direction"] == key] for key, word in _DIRECTIONS.items()
    }
    facts = [(word, names(own, MOST_COLUMNS)) for word, own in named.items() if own]
    return [Paragraph(_ABOUT_DIRECTIONS), Facts(facts)]
