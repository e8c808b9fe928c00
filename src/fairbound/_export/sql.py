"""A plan as one SELECT, in four layers: the raw columns, their codes, the score, and the decision."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import isfinite

from fairbound._base import listing
from fairbound._export.columns import NANS, UNSEEN, Input
from fairbound._export.plan import Plan, apart
from fairbound._export.sql_text import case, days, double, listed, literal, malformed, name, total
from fairbound._export.terms import Lines, Split, Tree
from fairbound._learners.moments import LARGEST

# No table is so long. It keeps an engine from pasting a layer into the next at every use of a column, and PostgreSQL
# from sharing the rows among workers, which would shuffle them.
_FENCE = f"LIMIT {10**18} OFFSET 0"
_NO_JIT = "-- In PostgreSQL, SET jit = off first: compiling these trees takes longer than running them.\n"
_NOT_NUMBERS = "", *NANS  # the first is a blank that SQLite imported
_TRUTHS = ("'true'", "1"), ("'false'", "0")


def query(plan: Plan, table: str, keep: Sequence[str]) -> str:
    """The users' texts appear only as quoted names and values. A row that Python would refuse gets NULL."""
    names = [column.name for column in plan.coded]
    spellings = Counter(each.encode().lower() for each in names)
    if alike := [each for each in names if spellings[each.encode().lower()] > 1]:
        raise ValueError(f"Databases cannot tell the columns {listing(alike)} apart. Rename them and train again.")
    kept = [f"k{at}" for at in range(len(keep))]
    aliases = [*kept, *(f"r{at}" for at in range(len(names)))]
    # Without the table's alias, SQLite would take the name of an absent column for a text.
    raw = [f"t.{name(each)} AS {alias}" for each, alias in zip([*keep, *names], aliases, strict=True)]
    read = [_read(column, f"r{at}", at in plan.binary) for at, column in enumerate(plan.coded)]
    coded = [f"{value} AS c{at}" for at, (value, _) in enumerate(read)]
    coded.append(f"{case(((unreadable, 'NULL') for _, unreadable in read if unreadable), '0')} AS readable")
    terms = _lines(plan.terms) if isinstance(plan.terms, Lines) else map(_tree, plan.terms)
    score = total([*map(double, terms), double(literal(plan.intercept)), "readable"])
    labels = zip(("score <= 0", "score > 0"), map(literal, plan.labels), strict=True)
    shown = [f"{alias} AS {name(each)}" for alias, each in zip(kept, apart(keep), strict=True)]
    text = f"{name(table)} AS t"
    for alias, columns in {"given": raw, "coded": [*kept, *coded], "scored": [*kept, f"{score} AS score"]}.items():
        text = f"(\n{_select(columns, text)} {_FENCE}\n) AS {alias}"
    notes = "".join(f"-- Tier {share!r}: score > {literal(cut)}\n" for share, cut in plan.tiers.items())
    notes += "" if isinstance(plan.terms, Lines) else _NO_JIT
    return notes + _select([*shown, f"{case(labels, 'NULL')} AS prediction", "score"], text) + "\n"


def _select(columns: list[str], source: str) -> str:
    return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM {source}"


def _read(column: Input, raw: str, binary: bool) -> tuple[str, str | None]:
    """A raw column's code, and when it is unreadable: SQLite makes a number of any text, where the others stop."""
    text = f"CAST({raw} AS TEXT)"
    if column.kind == "category":
        spellings = defaultdict[int, list[str]](list)
        for spelling, code in column.codes.items():
            spellings[code].append(spelling)
        known = ((f"{text} IN {listed(spellings[code])}", str(code)) for code in sorted(spellings))
        return case([(f"{raw} IS NULL", str(column.missing)), *known], str(UNSEEN)), None
    blanks = listed(dict.fromkeys((*_NOT_NUMBERS, *column.blanks)))
    if column.kind == "date":
        dated = f"{text} LIKE '____-__-__%'"
        return case([(dated, days(text))], "NULL"), f"NOT {dated} AND {text} NOT IN {blanks}"
    # PostgreSQL makes no double of a boolean, except through text.
    value = case(_TRUTHS, double(text), f"LOWER({text})") if binary else double(raw)
    missing = [f"{text} IN {blanks}", *[f"{value} IN {listed(column.sentinels)}"] * bool(column.sentinels)]
    odd = f"{malformed(text, value)} AND {text} NOT IN {blanks}"
    odd += f" AND LOWER({text}) NOT IN ('true', 'false')" * binary
    return case(((each, "NULL") for each in missing), value), odd


def _lines(lines: Lines) -> Iterator[str]:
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
