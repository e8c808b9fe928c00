"""A plan as one SELECT, in layers: the raw columns, their clean-up, their codes, the score, and the decision."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import copysign, isfinite
from sys import float_info

from fairbound._base import listing
from fairbound._data.features.description import MOST_DAYS
from fairbound._data.features.spelling import SPACES
from fairbound._export.columns import UNSEEN, InputColumn, capitals
from fairbound._export.formulas import Formula, Operation
from fairbound._export.plan import CorrectedPlan, Plan, Sum, without_output_names
from fairbound._export.sql_text import (
    case,
    days,
    double,
    duration,
    grouped_by_point,
    is_among,
    listed,
    literal,
    malformed,
    name,
    total,
    whole_number,
)
from fairbound._export.terms import LinearTerms, Split, Tree
from fairbound._learners import Interval
from fairbound._learners.encoding.moments import LARGEST

# No table is so long. It keeps an engine from pasting a layer into the next at every use of a column, and PostgreSQL
# from sharing the rows among workers, which would shuffle them.
_FENCE = f"LIMIT {10**18} OFFSET 0"
_NO_JIT = "-- In PostgreSQL, SET jit = off first: compiling these trees takes longer than running them.\n"
_FOLDING = (
    "-- The folded steps tidy the spelling of categories. They name invisible spaces, so keep this file in UTF-8.\n"
)
_NANS = "nan", "-nan"  # as databases turn NaN into text
_NESTED = 16  # calls of REPLACE in one layer: SQLite's parser overflows at about 30
# Each run of spaces becomes one space. The two markers are kinds of space that have been replaced by then.
_ONE_SPACE = (" ", "\xa0\u3000"), ("\u3000\xa0", ""), ("\xa0\u3000", " ")


def query(plan: Plan | CorrectedPlan, table: str, keep: Sequence[str]) -> str:
    """The users' texts appear only as quoted names and values. A row that Python would reject gets NULL."""
    names = [column.name for column in plan.coded]
    spellings = Counter(each.encode().lower() for each in names)
    if alike := [each for each in names if spellings[each.encode().lower()] > 1]:
        raise ValueError(f"Databases cannot tell the columns {listing(alike)} apart. Rename them and train again.")
    kept = [f"k{at}" for at in range(len(keep))]
    carried = [*kept, *(f"r{at}" for at in range(len(names)))]
    # Without the table's alias, SQLite would take the name of an absent column for a text.
    layers = {"given": [f"t.{name(each)} AS {alias}" for each, alias in zip([*keep, *names], carried, strict=True)]}
    for number, folding in enumerate(_folding(plan.coded), 1):
        layers[f"folded_{number}"] = [*carried, *folding]
    if keys := [key for at, column in enumerate(plan.coded) for key in _keys(column, at)]:
        layers["cleaned"] = [*carried, *keys]
    read = [_read(column, at) for at, column in enumerate(plan.coded)]
    layers["coded"] = [*kept, *(f"{value} AS c{at}" for at, (value, _) in enumerate(read))]
    layers["coded"].append(f"{case(((unreadable, 'NULL') for _, unreadable in read if unreadable), '0')} AS readable")
    further, results, prediction = _corrected(plan) if isinstance(plan, CorrectedPlan) else _binary(plan)
    layers |= {alias: [*kept, *columns] for alias, columns in further.items()}
    source, steps = f"{name(table)} AS t", []
    for alias, columns in layers.items():
        alias += "_rows" * (alias == table.lower())
        steps.append(f"{alias} AS (\n{_select(columns, source)} {_FENCE}\n)")
        source = alias
    shown = [f"{alias} AS {name(each)}" for alias, each in zip(kept, without_output_names(keep), strict=True)]
    notes = "".join(f"-- Tier {share!r}: score > {literal(cut)}\n" for share, cut in plan.tiers.items())
    notes += _FOLDING * ("folded_1" in layers)
    notes += (
        ""
        if isinstance((plan.sums[0] if isinstance(plan, CorrectedPlan) else plan.decision).terms, LinearTerms)
        else _NO_JIT
    )
    scored = f"(\nWITH {', '.join(steps)}\n{_select([*kept, *results], source)} {_FENCE}\n) AS scored"
    return notes + _select([*shown, f"{prediction} AS prediction", "score"], scored) + "\n"


def _binary(plan: Plan) -> tuple[dict[str, list[str]], list[str], str]:
    """The layers after the codes, the columns of the last SELECT but one, and the prediction from those columns."""
    score, layers = _sum(plan.decision), {}
    if plan.unconstrained:
        layers["summed"] = [f"{score} AS decision", f"{_sum(plan.unconstrained)} AS unconstrained"]
        score = case(map(_ranked, plan.intervals), "decision")
    labels = zip(("score <= 0", "score > 0"), map(literal, plan.labels), strict=True)
    return layers, [f"{score} AS score"], case(labels, "NULL")


def _corrected(plan: CorrectedPlan) -> tuple[dict[str, list[str]], list[str], str]:
    """As `_binary`. The first class whose score is at least that of every later one has the highest."""
    steps = [list(map(_sum, plan.sums)), *(list(map(_formula, step)) for step in plan.steps)]
    layers = {f"step_{number}": [f"{each} AS v{at}" for at, each in enumerate(own)] for number, own in enumerate(steps)}
    if not plan.labels:
        return layers, ["v0 AS score"], "score"
    scores = [f"v{at}" for at in range(len(plan.labels))]
    wins = [" AND ".join(f"{own} >= {other}" for other in scores[at:]) for at, own in enumerate(scores)]
    best, label = (case(zip(wins, each, strict=True), "NULL") for each in (scores, map(literal, plan.labels)))
    return layers, [f"{best} AS score", f"{label} AS predicted"], "predicted"


def _formula(formula: Formula) -> str:
    if not isinstance(formula, Operation):
        return double(literal(formula)) if isinstance(formula, float) else f"v{formula}"
    operands = list(map(_formula, formula.operands))
    match formula.operator:
        case "Sum":
            return f"({total(operands)})"
        case "Exp":
            return f"EXP({operands[0]})"
        case "Min" | "Max":
            value, end = operands
            return case([(f"{value} {'>' if formula.operator == 'Min' else '<'} {end}", end)], value)
    return f"({(' * ' if formula.operator == 'Mul' else ' / ').join(operands)})"


def _sum(score: Sum) -> str:
    terms = _lines(score.terms) if isinstance(score.terms, LinearTerms) else map(_tree, score.terms)
    return total([*map(double, terms), double(literal(score.intercept)), "readable"])


def _ranked(interval: Interval) -> tuple[str, str]:
    """The condition that a row is in an interval, and its score there. The engines share no name for a maximum."""
    line = f"{double(literal(interval.offset))} + {double(literal(interval.slope))} * unconstrained"
    ends = [(sign, double(literal(end))) for sign, end in ((">", interval.low), ("<", interval.high)) if isfinite(end)]
    inside = " AND ".join(f"decision {sign} {end}" for sign, end in ends)
    return inside, case(((f"{end} {sign} {line}", end) for sign, end in ends), line)


def _select(columns: list[str], source: str) -> str:
    return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM {source}"


def _folding(columns: list[InputColumn]) -> Iterator[list[str]]:
    """The layers that compute `spelling.folded` of each category column, but for its last step, which `_keys` takes.

    SQLite lowers only ASCII letters, so any other capital that could make a known category is replaced by name.
    """
    pending = {
        at: [*((space, " ") for space in SPACES[1:]), *_ONE_SPACE, *capitals(column.lookups.get("folded", ())).items()]
        for at, column in enumerate(columns)
        if column.lookups.keys() & {"folded", "whole_number"}
    }
    for start in range(0, max(map(len, pending.values()), default=0), _NESTED):
        layer = []
        for at, replacements in pending.items():
            text = f"f{at}" if start else f"CAST(r{at} AS TEXT)"
            for old, new in replacements[start : start + _NESTED]:
                text = f"REPLACE({text}, {literal(old)}, {literal(new)})"
            layer.append(f"{text} AS f{at}")
        yield layer


def _keys(column: InputColumn, at: int) -> list[str]:
    """A category column's text after each step that it is looked up by."""
    text, spaces = f"CAST(r{at} AS TEXT)", literal(SPACES)
    after = {
        "exact": text,
        "trimmed": f"LTRIM(RTRIM({text}, {spaces}), {spaces})",
        "folded": f"LOWER(TRIM(f{at}))",
        "whole_number": whole_number(f"TRIM(f{at})"),
    }
    return [f"{after[step]} AS {step}{at}" for step in column.lookups]


def _category(column: InputColumn, at: int) -> str:
    code = str(UNSEEN)
    for step, codes in reversed(column.lookups.items()):
        code = case(((literal(key), str(own)) for key, own in codes.items()), code, f"{step}{at}")
    return case([(f"r{at} IS NULL", str(column.missing))], code)


def _read(column: InputColumn, at: int) -> tuple[str, str | None]:
    """A raw column's code, and when it is unreadable: SQLite makes a number of any text, where the others stop."""
    described, raw, text = column.described, f"r{at}", f"CAST(r{at} AS TEXT)"
    if described.kind == "category":
        return _category(column, at), None
    word = f"LOWER(TRIM({text}))"
    blank = is_among(word, dict.fromkeys((*described.missing_words, *_NANS)))
    if described.kind == "date":
        dated = f"TRIM({text}) LIKE '____-__-__%'"
        return case([(dated, days(f"TRIM({text})"))], "NULL"), f"NOT {dated} AND NOT {blank}"
    # PostgreSQL makes no double of a boolean or an interval, except through text.
    value, other_forms = double(raw), []
    if described.kind == "duration":
        is_duration, length = duration(f"TRIM({text})")
        # SQLite's text keeps only 15 digits of a number of days, so the whole microseconds are restored.
        value, other_forms = case([(is_duration, length)], f"ROUND({double(text)} * 864e8) / 864e8"), [is_duration]
    elif column.binary:
        value = case(((literal(each), str(truth)) for each, truth in described.truths.items()), double(text), word)
        other_forms = [is_among(word, described.truths)]
    missing = [blank]
    faults = [" AND ".join([malformed(text, value), *(f"NOT {each}" for each in other_forms)])]
    for number in described.missing_numbers:  # the engines share no way to write infinity
        beyond = f"{'>' if number > 0 else '<'} {literal(copysign(float_info.max, number))}"
        missing.append(f"{value} {f'= {literal(number)}' if isfinite(number) else beyond}")
    if described.decimal_comma:
        faults.append(grouped_by_point(word))
    if described.kind == "duration":
        faults.append(f"ABS({value}) > {MOST_DAYS}")
    return case(((each, "NULL") for each in missing), value), case([(blank, "FALSE")], " OR ".join(faults))


def _lines(lines: LinearTerms) -> Iterator[str]:
    for at, (low, high) in enumerate(lines.limits.T):
        value, absent = f"c{at}", literal(lines.absent[at])
        branches = [(f"{value} IS NULL", absent), (f"ABS({value}) > {literal(LARGEST)}", "NULL")]
        if isfinite(high):
            branches.insert(1, (f"{value} NOT BETWEEN {literal(low)} AND {literal(high)}", absent))
        shifted = f"({value} - {literal(lines.shift[at])})" if lines.shift[at] else value
        yield case(branches, f"{shifted} * {literal(lines.slope[at])}")
    for at, table in enumerate(lines.tables, len(lines.slope)):
        yield case(((str(code), literal(weight)) for code, weight in enumerate(table)), "0", f"c{at}")


def _tree(tree: Tree) -> str:
    """Only the smaller side of a split is nested, since SQLite's parser overflows at about fifteen levels."""
    splits = tree.splits
    leaves = [0] * len(splits) + [1] * len(tree.leaves)
    for at in reversed(range(len(splits))):
        leaves[at] = leaves[splits[at].left] + leaves[splits[at].right]

    def written(node: int) -> str:
        branches = []
        while node < len(splits):
            split = splits[node]
            nested, node = sorted((split.left, split.right), key=leaves.__getitem__)
            branches.append((_goes(split, left=nested == split.left), written(nested)))
        return case(branches, literal(tree.leaves[node - len(splits)]))

    return written(0)


def _goes(split: Split, *, left: bool) -> str:
    value = f"c{split.column}"
    if split.members is not None:
        return f"{value} {'IN' if left else 'NOT IN'} {listed(split.members)}"
    bound = literal(split.threshold) if isfinite(split.threshold) else value  # infinity, which no number is above
    return f"{value} {'<=' if left else '>'} {bound}" + f" OR {value} IS NULL" * (left == split.missing_left)
