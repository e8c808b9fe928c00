"""LightGBM's text format, checked.

LightGBM trusts its text: a wrong count or index aborts the process, loops for ever or reads stray memory. So it
is given a text written afresh, from the parts that prediction needs, once they are known to agree.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._learners.trees.tree_shape import is_tree, pruned

MOST_LEAVES = 131_072  # LightGBM's own limit
_FIELD = re.compile(r"^(\w+)=(.*)$", re.MULTILINE)
_TREE = re.compile(r"^Tree=\d+\n((?:.+\n){1,30}+)", re.MULTILINE)
_WHOLE = re.compile(r"(?: *+-?[0-9]{1,10}+(?![^ ]))*+ *")
_REAL = re.compile(r"(?: *+-?(?:[0-9]++(?:\.[0-9]++)?(?:e[-+]?[0-9]++)?|inf|nan)(?![^ ]))*+ *")
_ONE_OUTPUT = re.compile(r"(?!multiclass)[a-z_0-9]*( sqrt| sigmoid:[-+.e0-9]+)?")
_SEVERAL_OUTPUTS = re.compile(r"multiclass(?:ova)? num_class:([2-9]|[1-9][0-9])(?: sigmoid:[-+.e0-9]+)?")


def header(text: str) -> dict[str, str]:
    """The fields before the first tree."""
    return {found[1]: found[2] for found in _FIELD.finditer(text, 0, max(text.find("\nTree="), 0))}


def trees(text: str) -> Iterator[dict[str, str]]:
    """Each tree's fields."""
    return (dict(_FIELD.findall(found[1])) for found in _TREE.finditer(text))


def pandas_categories(text: str) -> list[list[Any]]:
    """The values of each pandas category column, in the order of their codes."""
    _, found, last = text.rpartition("\npandas_categorical:")
    categories = (json.loads(last) if found else None) or []
    require(isinstance(categories, list) and all(isinstance(each, list) for each in categories), "categories")
    return categories


def feature_names(text: str) -> tuple[str, ...]:
    return tuple(header(text).get("feature_names", "").split(" "))


def members(tree: dict[str, str], threshold: float) -> list[int]:
    """The codes that go left at the categorical split with this threshold, which is the number of a bit set."""
    starts, words = (numbers(tree, name, np.int64) for name in ("cat_boundaries", "cat_threshold"))
    bits = words[starts[int(threshold)] : starts[int(threshold) + 1], None] >> np.arange(32) & 1
    return np.flatnonzero(bits).tolist()


def used_codes(text: str) -> dict[int, set[int] | None]:
    """For each column that a tree reads, the codes that its categorical splits name, or None if it is a number."""
    used: dict[int, set[int] | None] = {}
    for tree in trees(text):
        splits = numbers(tree, "split_feature"), numbers(tree, "decision_type"), numbers(tree, "threshold", float)
        for column, kind, threshold in zip(*(each.tolist() for each in splits), strict=True):
            used[column] = (used.get(column) or set()) | set(members(tree, threshold)) if kind % 2 else None
    return used


def without_ranges(text: str) -> str:
    """The text without each column's lowest and highest value, which are people's own, unless those are 0 and 1."""
    infos = header(text)["feature_infos"]
    hidden = re.sub(r"\[(?![01]:[01]\])[^\]]*\]", "[-inf:inf]", infos)
    return text.replace(f"\nfeature_infos={infos}\n", f"\nfeature_infos={hidden}\n", 1)


def joined(texts: list[str]) -> str:
    """One text with the trees of several, which must have the same header but for the trees' sizes."""
    bodies = [found[1] for text in texts for found in _TREE.finditer(text)]
    own = [f"Tree={number}\n{body}\n\n" for number, body in enumerate(bodies)]
    head, tail = texts[0][: texts[0].index("\ntree_sizes=")], texts[0][texts[0].index("end of trees") :]
    return f"{head}\ntree_sizes={spelt(np.array(list(map(len, own))))}\n\n{''.join(own)}{tail}"


def with_leaf_counts(text: str, counts: list[NDArray[np.intp]]) -> str:
    """The text with these numbers of rows in each tree's leaves, and their sums at the splits below each root."""
    remaining = iter(counts)

    def recounted(found: re.Match[str]) -> str:
        tree, leaves = dict(_FIELD.findall(found[1])), next(remaining)
        sizes, pairs = np.append(numbers(tree, "internal_count"), leaves), children(tree)
        for split in range(len(leaves) - 2, 0, -1):  # a split's children come after it
            sizes[split] = sizes[pairs[split]].sum()
        tree |= {"leaf_count": spelt(leaves), "internal_count": spelt(sizes[: len(leaves) - 1])}
        return found[0].replace(found[1], "".join(f"{name}={value}\n" for name, value in tree.items()))

    return joined([_TREE.sub(recounted, text)])


def with_pandas_categories(text: str, categories: list[list[Any]]) -> str:
    head, found, _ = text.rpartition("\npandas_categorical:")
    return f"{head}{found}{json.dumps(categories)}\n" if found and categories else text


def numbers(tree: dict[str, str], name: str, kind: type = np.intp) -> NDArray[Any]:
    return np.array(tree.get(name, "").split(), kind)


def spelt(values: NDArray[Any]) -> str:
    return " ".join(map(str, values.tolist()))


def children(tree: dict[str, str]) -> NDArray[np.intp]:
    """The tree's shape, with the leaves numbered after the splits."""
    pairs = np.column_stack([numbers(tree, "left_child"), numbers(tree, "right_child")])
    return np.vstack([np.where(pairs < 0, len(pairs) + ~pairs, pairs), np.full((len(pairs) + 1, 2), -1)])


def with_fixed(tree: dict[str, str], column: int, value: float) -> dict[str, str]:
    """A checked tree for rows that hold this number in a column, without its splits on that column."""
    on = np.flatnonzero(numbers(tree, "split_feature") == column)
    if not len(on):
        return tree
    pairs, cover = children(tree), np.append(numbers(tree, "internal_count"), numbers(tree, "leaf_count"))
    taken = np.full(len(pairs), -1)
    taken[on] = np.where(value <= numbers(tree, "threshold", float)[on], *pairs[on].T)
    kept, pairs, counts = pruned(pairs, cover, taken)
    leaf = pairs[:, 0] < 0
    left, right = np.where(leaf, np.cumsum(-1 * leaf), np.cumsum(~leaf) - 1)[pairs[~leaf]].T
    new = {name: numbers(tree, name, str)[kept[~leaf]] for name in ("split_feature", "threshold", "decision_type")}
    new |= {"left_child": left, "right_child": right, "internal_count": counts[~leaf], "leaf_count": counts[leaf]}
    new["leaf_value"] = numbers(tree, "leaf_value", str)[kept[leaf] - len(taken) // 2]
    return tree | {name: spelt(values) for name, values in new.items()} | {"num_leaves": str(leaf.sum())}


def checked(text: str, counted: Iterable[dict[str, str]] | None = None) -> str:
    """A text that predicts as this one does, and that LightGBM can safely read.

    ``counted`` trees take the place of the text's own, and keep the row counts that contributions need.
    """
    head = header(text)
    outputs, objective, width = head["num_class"], head.get("objective", ""), int(head["max_feature_idx"]) + 1
    several = _SEVERAL_OUTPUTS.fullmatch(objective)
    require(several or _ONE_OUTPUT.fullmatch(objective), "objective")
    require(outputs == head["num_tree_per_iteration"] == (several[1] if several else "1"), "objective")
    require(width == head["feature_infos"].count(" ") + 1, "feature_infos")
    own = enumerate(trees(text) if counted is None else counted)
    body = [f"Tree={number}\n{_checked_tree(tree, width, counted is not None)}\n" for number, tree in own]
    require(len(body) == head["tree_sizes"].count(" ") + 1 and not len(body) % int(outputs), "tree_sizes")
    lines = [
        f"tree\nversion=v4\nnum_class={outputs}\nnum_tree_per_iteration={outputs}\nlabel_index=0",
        f"max_feature_idx={width - 1}",
        *[f"objective={objective}"] * bool(objective),
        *["average_output"] * ("\naverage_output\n" in text),
        f"feature_names={' '.join(['x'] * width)}\nfeature_infos={' '.join(['none'] * width)}\n",
        *body,
        f"end of trees\n\npandas_categorical:{json.dumps(pandas_categories(text))}\n",
    ]
    return "\n".join(lines)


def _checked_tree(tree: dict[str, str], width: int, counted: bool) -> str:
    kept = []

    def field(name: str, count: int, low: int | None = None, high: float = 2**32) -> NDArray[Any]:
        """``count`` numbers; with ``low``, whole ones from there to under ``high``."""
        text = tree[name].strip(" ")
        require(
            text.count(" ") <= 2 * (count + MOST_LEAVES) and (_REAL if low is None else _WHOLE).fullmatch(text), name
        )
        values = np.fromstring(text, float if low is None else np.int64, sep=" ")
        require(len(values) == count, name)
        require(low is None or not count or (low <= values.min() and values.max() < high), name)
        kept.append(f"{name}={text}\n")
        return values

    (leaves,), (n_sets,) = field("num_leaves", 1, 1, MOST_LEAVES + 1), field("num_cat", 1, 0, MOST_LEAVES)
    splits = leaves - 1
    field("leaf_value", leaves)
    field("split_feature", splits, 0, width)
    for side in ("left_child", "right_child"):  # a leaf, or a later split: so every path ends
        child = field(side, splits, -leaves, splits)
        require(np.all((child < 0) | (child > np.arange(splits))), side)
    if counted and splits:
        require(is_tree(children(tree)), "shape")
        field("leaf_count", leaves, 0, 2**31)
        field("internal_count", splits, 0, 2**31)
    sets = field("threshold", splits)[field("decision_type", splits, 0, 16) % 2 == 1]
    require(np.all((sets >= 0) & (sets < n_sets)), "threshold")
    if n_sets:
        starts = field("cat_boundaries", n_sets + 1, 0)
        require(np.all(np.diff(starts) >= 0), "cat_boundaries")
        field("cat_threshold", starts[-1], 0)
    if "is_linear" in tree and field("is_linear", 1, 0, 2)[0]:
        field("leaf_const", leaves)
        terms = field("num_features", leaves, 0, width + 1).sum()
        field("leaf_features", terms, 0, width)
        field("leaf_coeff", terms)
    return "".join(kept)


def require(holds: Any, name: str) -> None:
    if not holds:
        raise ValueError(f"the trees' {name} is damaged")
