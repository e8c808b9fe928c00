"""A plan as an ONNX graph, in double precision throughout."""

import json
import warnings
from collections.abc import Iterator
from functools import partial, reduce
from typing import Any

import numpy as np

from fairbound import __version__
from fairbound._base import import_extra
from fairbound._data.features.description import MOST_DAYS
from fairbound._data.features.spelling import SPACES, Step
from fairbound._export.columns import UNSEEN, InputColumn, capitals
from fairbound._export.formulas import Formula, Operation
from fairbound._export.plan import OUTPUTS, CorrectedPlan, Plan, Sum, without_output_names
from fairbound._export.terms import LinearTerms, Split, Tree
from fairbound._learners.encoding.moments import LARGEST

_ML = "ai.onnx.ml"
_OPSETS, _IR_VERSION = {"": 21, _ML: 5}, 10  # the first whose tree ensembles give doubles
_AT_MOST, _MEMBER = 0, 6  # the modes of a tree's nodes
_UNMATCHED = UNSEEN - 1  # the code of a text that no step has found yet
_ALTERNATIVES = 256  # texts in one regular expression, which keeps it within RE2's limit on memory


class _Graph:
    """Collects nodes, whose values get names that no column has."""

    def __init__(self, names: list[str]) -> None:
        self.onnx = import_extra("onnx", "onnx", "Exporting to ONNX")
        self.nodes: list[Any] = []
        self.stem = "_" * (1 + max(len(name) - len(name.lstrip("_")) for name in names))

    def __call__(self, operator: str, *given: Any, out: str = "", **attributes: Any) -> str:
        """Add a node. Whatever is given that is no value's name becomes a constant."""
        names = [each if isinstance(each, str) else self("Constant", value=np.asarray(each)) for each in given]
        for key, value in attributes.items():
            attributes[key] = self.onnx.numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
        out = out or f"{self.stem}{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [out], **attributes))
        return out

    def declared(self, name: str, kind: Any, *shape: int) -> Any:
        element = self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(kind))
        return self.onnx.helper.make_tensor_value_info(name, element, ["rows", *shape])


def graph(plan: Plan | CorrectedPlan) -> bytes:
    """The file's bytes. A row that Python would reject stops the run."""
    names = dict(
        zip((each.name for each in plan.inputs), without_output_names([each.name for each in plan.inputs]), strict=True)
    )
    for old, new in names.items():
        if old != new:
            message = f"An ONNX input cannot be called {old!r} here, so that column's is {new!r}."
            warnings.warn(message, UserWarning, stacklevel=3)
    node = _Graph(list(names.values()))
    coded = [_read(node, column, names[column.name]) for column in plan.coded]
    score, side = _corrected(node, plan, coded) if isinstance(plan, CorrectedPlan) else _binary(node, plan, coded)
    labels = np.array(plan.labels or [0.0], object if plan.labels and isinstance(plan.labels[0], str) else None)
    side = node("Where", node("IsNaN", node("Identity", score, out="score")), len(labels), side)
    label = node("Gather", labels, side, name="a row holds infinity or too long a duration, so it has no score")
    node(*(("Identity", label) if plan.labels else ("Add", label, score)), out="prediction")
    helper = node.onnx.helper
    given = [
        node.declared(names[each.name], object if each.described.kind == "category" else float, 1)
        for each in plan.inputs
    ]
    results = list(map(node.declared, OUTPUTS, (labels.dtype, float)))
    model = helper.make_model(
        helper.make_graph(node.nodes, "fairbound", given, results),
        opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="fairbound",
        producer_version=__version__,
    )
    if plan.tiers:
        shares, cuts = map(json.dumps, zip(*plan.tiers.items(), strict=True))
        helper.set_model_props(model, {"tiers": shares, "tier_cutoffs": cuts})
    return model.SerializeToString()


def _faults(node: _Graph, plan: Plan | CorrectedPlan, coded: list[str]) -> list[str]:
    return [
        node("Where", node("Greater", node("Abs", value), float(MOST_DAYS)), np.nan, 0.0)
        for column, value in zip(plan.coded, coded, strict=True)
        if column.described.kind == "duration"
    ]


def _binary(node: _Graph, plan: Plan, coded: list[str]) -> tuple[str, Any]:
    """The score, and the position of the label."""
    faults = _faults(node, plan, coded)
    score = decision = _sum(node, plan.decision, coded, faults)
    if plan.unconstrained:
        unconstrained = _sum(node, plan.unconstrained, coded, faults)
        for low, high, offset, slope in plan.intervals:
            inside = node("And", node("Greater", decision, low), node("Less", decision, high))
            line = node("Add", node("Mul", unconstrained, slope), offset)
            score = node("Where", inside, node("Min", node("Max", line, low), high), score)
    return score, node("Where", node("Greater", score, 0.0), 1, 0)


def _corrected(node: _Graph, plan: CorrectedPlan, coded: list[str]) -> tuple[str, Any]:
    """As `_binary`. Min and Max need not keep a NaN, so the sums' are added again at the end."""
    faults = _faults(node, plan, coded)
    values = sums = [_sum(node, each, coded, faults) for each in plan.sums]
    for step in plan.steps:
        values = [_formula(node, values, each) for each in step]
    best, side = values[0], node("Constant", value=np.array(0))
    for at, score in enumerate(values[1:], 1):
        is_higher = node("Greater", score, best)
        best, side = node("Where", is_higher, score, best), node("Where", is_higher, at, side)
    return node("Where", node("IsNaN", reduce(partial(node, "Add"), sums)), np.nan, best), side


def _formula(node: _Graph, values: list[str], formula: Formula) -> Any:
    if not isinstance(formula, Operation):
        return formula if isinstance(formula, float) else values[formula]
    return node(formula.operator, *(_formula(node, values, each) for each in formula.operands))


def _sum(node: _Graph, score: Sum, coded: list[str], faults: list[str]) -> str:
    """The ``faults`` add NaN to a row that has no score, and 0 to any other."""
    own = score.terms
    terms = _lines(node, own, coded) if isinstance(own, LinearTerms) else _trees(node, own, coded)
    return node("Add", node("ReduceSum", node("Concat", *terms, *faults, axis=1), [1], keepdims=0), score.intercept)


def _read(node: _Graph, column: InputColumn, value: str) -> str:
    if column.described.kind == "category":
        return _category(node, column, value)
    for number in column.described.missing_numbers:
        value = node("Where", node("Equal", value, number), np.nan, value)
    return value


def _category(node: _Graph, column: InputColumn, value: str) -> str:
    """The code of each text. The lookups run once for each distinct text of the batch."""
    if "" in (column.described.categories or ()):
        raise ValueError(
            f"Column {column.name!r} has the empty text as a category, and ONNX cannot tell that from a missing value. "
            "Train the model again, which treats both as missing, or export to .sql."
        )
    texts, places = (f"{node.stem}{len(node.nodes)}_{part}" for part in ("texts", "places"))
    node.nodes.append(node.onnx.helper.make_node("Unique", [value], [texts, "", places]))
    exact = {"": column.missing} | column.lookups.get("exact", {})
    table: dict[str, Any] = {"keys_strings": list(exact), "values_int64s": list(exact.values())}
    code = node("LabelEncoder", texts, domain=_ML, default_int64=_UNMATCHED, **table)
    for step, codes in column.lookups.items():
        if step != "exact":
            code = node("Where", node("Equal", code, _UNMATCHED), _matched(node, texts, step, codes), code)
    return node("Unsqueeze", node("Gather", node("Max", code, UNSEEN), places), [1])


def _matched(node: _Graph, texts: str, step: Step, codes: dict[str, int]) -> str:
    """The code of each text after a step, or `_UNMATCHED`.

    ONNX cannot change a text, but it can match one against a regular expression. A text matches at most one key, so
    the code is the sum of its binary digits, and one expression for each digit lists the keys that have it.
    """
    patterns = dict(zip(codes, _patterns(step, list(codes)), strict=True))
    found: Any = _UNMATCHED
    for bit in (1 << at for at in range((max(codes.values()) - _UNMATCHED).bit_length())):
        own = [patterns[key] for key, code in codes.items() if (code - _UNMATCHED) & bit]
        for start in range(0, len(own), _ALTERNATIVES):
            pattern = f"{_one_of(SPACES)}*(?:{'|'.join(own[start : start + _ALTERNATIVES])}){_one_of(SPACES)}*"
            found = node("Add", found, node("Where", node("RegexFullMatch", texts, pattern=pattern), bit, 0))
    return found


def _patterns(step: Step, keys: list[str]) -> Iterator[str]:
    """For each key, the trimmed texts that the step turns into it."""
    if step == "whole_number":
        for key in keys:
            yield f"{'-' if key.startswith('-') else '[+]?'}0*{key.lstrip('-') or '0'}(?:[.,]0*)?"
        return
    classes = {}
    if step == "folded":
        letters = {letter: letter + letter.upper() * letter.isascii() for key in keys for letter in key}
        for capital, letter in capitals(keys).items():
            letters[letter] += capital
        classes = {letter: _one_of(own) for letter, own in letters.items()} | {" ": f"{_one_of(SPACES)}+"}
    for key in keys:
        yield "".join(classes.get(letter) or _one_of(letter) for letter in key)


def _one_of(characters: str) -> str:
    own = (each if each.isalnum() else f"\\x{{{ord(each):x}}}" for each in dict.fromkeys(characters))
    return f"[{''.join(own)}]"


def _lines(node: _Graph, lines: LinearTerms, coded: list[str]) -> list[str]:
    numbers, categories = coded[: len(lines.slope)], coded[len(lines.slope) :]
    # An unseen category's position counts from the end, where it finds a 0.
    terms = [node("Gather", np.append(table, 0), code) for table, code in zip(lines.tables, categories, strict=True)]
    if not numbers:
        return terms
    value, (low, high) = node("Concat", *numbers, axis=1), lines.limits
    usual = node("And", node("GreaterOrEqual", value, low), node("LessOrEqual", value, high))
    held = node("Where", node("Greater", node("Abs", value), LARGEST), np.nan, value)
    return [node("Where", usual, node("Mul", node("Sub", held, lines.shift), lines.slope), lines.absent), *terms]


def _trees(node: _Graph, trees: list[Tree], coded: list[str]) -> list[str]:
    """ONNX numbers all the trees' splits together, and likewise their leaves.

    Older onnxruntimes misread a root whose children share a number, even if only one is a leaf. So unused leaves
    take the splits' numbers, and a lone leaf becomes a split with two equal ones.
    """
    trees = [each if each.splits else Tree([Split(0, 0, None, False, 1, 2)], each.leaves.repeat(2)) for each in trees]
    roots, splits, sides = [], list[Split](), list[Any]()
    leaves = [0.0] * sum(len(tree.splits) for tree in trees)
    for own, values in trees:
        pairs = np.array([(split.left, split.right) for split in own])
        is_leaf = pairs >= len(own)
        sides.append(np.c_[pairs + np.where(is_leaf, len(leaves) - len(own), len(splits)), is_leaf])
        roots.append(len(splits))
        splits += own
        leaves += values.tolist()
    fields = "nodes_truenodeids", "nodes_falsenodeids", "nodes_trueleafs", "nodes_falseleafs"
    shape: dict[str, Any] = dict(zip(fields, np.vstack(sides).T.tolist(), strict=True))
    if members := [code for split in splits if split.members is not None for code in (*split.members, np.nan)]:
        shape["membership_values"] = np.array(members)
    ensemble = node(
        "TreeEnsemble",
        node("Concat", *(node("Cast", each, to=node.onnx.TensorProto.DOUBLE) for each in coded), axis=1),
        domain=_ML,
        n_targets=1,
        tree_roots=roots,
        nodes_featureids=[split.column for split in splits],
        nodes_modes=np.array([_AT_MOST if split.members is None else _MEMBER for split in splits], np.uint8),
        nodes_splits=np.array([split.threshold for split in splits], float),
        nodes_missing_value_tracks_true=[int(split.missing_left) for split in splits],
        leaf_targetids=[0] * len(leaves),
        leaf_weights=np.array(leaves),
        **shape,
    )
    return [ensemble]
