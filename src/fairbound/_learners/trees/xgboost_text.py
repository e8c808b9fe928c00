"""XGBoost's JSON format, checked. Like LightGBM it trusts its indexes, and a wrong one reads stray memory."""

import json
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._learners.trees.lightgbm_text import require
from fairbound._learners.trees.tree_shape import is_tree, pruned

LEVELS = "fairbound_categories"
"""The attribute of a model trained here that holds its categories' names."""

_BY_NODE = (
    *("base_weights", "default_left", "left_children", "loss_changes", "parents", "right_children"),
    *("split_conditions", "split_indices", "split_type", "sum_hessian"),
)
_NO_PARENT = 2**31 - 1
_MOST_CODES = 2**24  # XGBoost's own limit on a category's code
_MOST_COLUMNS, _MOST_OUTPUTS = 2**24, 99  # it sets memory aside for each; the second is as for LightGBM


def n_outputs(model: dict[str, Any]) -> int:
    return max(int(model["learner"]["learner_model_param"]["num_class"]), 1)


def trees(model: dict[str, Any]) -> list[dict[str, Any]]:
    return _ensemble(model).get("trees", [])


def checked(text: str) -> dict[str, Any]:
    """The model, once its counts and indexes are known to agree."""
    model = json.loads(text)
    sizes, booster = model["learner"]["learner_model_param"], model["learner"]["gradient_booster"]
    width, outputs, ensemble = int(sizes["num_feature"]), n_outputs(model), _ensemble(model)
    require(0 < width <= _MOST_COLUMNS and outputs <= _MOST_OUTPUTS and int(sizes.get("num_target", 1)) == 1, "size")
    if booster["name"] == "gblinear":
        require(len(ensemble["weights"]) == (width + 1) * outputs, "weights")
        return model
    count = len(ensemble["trees"])
    require(int(ensemble["gbtree_model_param"]["num_trees"]) == count, "num_trees")
    require(len(booster.get("weight_drop", ensemble["trees"])) == count, "weight_drop")
    require(len(_whole(ensemble, "tree_info", outputs)) == count, "tree_info")
    _offsets(ensemble, "iteration_indptr", count)
    for column in ensemble.get("cats", {}).get("enc", ()):
        if column.get("offsets"):
            _offsets(column, "offsets", len(column["values"]))
    if ensemble.get("cats", {}).get("enc"):
        _check_names(ensemble["cats"], width)
    for number, tree in enumerate(ensemble["trees"]):
        require(tree["id"] == number, "id")
        _check_tree(tree, width)
    return model


def category_levels(model: dict[str, Any]) -> dict[int, list[Any]] | None:
    """The categories of each category column, in the order of their codes. None if their names are not all known.

    XGBoost counts the characters of a name and stores that many bytes, so it loses names that are not ASCII.
    """
    if recorded := model["learner"].get("attributes", {}).get(LEVELS):
        return {int(at): levels for at, levels in json.loads(recorded).items()}
    found: dict[int, list[Any]] = {}
    for at, column in enumerate(_ensemble(model).get("cats", {}).get("enc", ())):
        if column.get("offsets"):
            if not all(0 <= byte < 128 for byte in column["values"]):
                return None
            found[at] = [bytes(column["values"][start:end]).decode() for start, end in pairwise(column["offsets"])]
        elif column["values"]:
            found[at] = column["values"]
    return found


def most_categories(model: dict[str, Any]) -> int:
    """The most categories that the model names in any one column."""
    return int(np.diff(_ensemble(model).get("cats", {}).get("feature_segments") or [0]).max(initial=0))


def training_rows(model: dict[str, Any]) -> float:
    """About how many rows a binary model was trained on: each adds p (1 - p) to the Hessian of the first tree."""
    chance = float(model["learner"]["learner_model_param"]["base_score"].strip("[]").partition(",")[0])
    return trees(model)[0]["sum_hessian"][0] / (chance * (1 - chance) if 0 < chance < 1 else 1)


def with_names(text: str, whole: str) -> str:
    """Some rounds of a ``whole`` model, with its categories' names, which XGBoost drops when it slices."""
    if not (cats := _ensemble(json.loads(whole)).get("cats", {})).get("enc"):
        return text
    _ensemble(model := json.loads(text))["cats"] = cats
    if levels := json.loads(whole)["learner"]["attributes"].get(LEVELS):
        model["learner"]["attributes"][LEVELS] = levels
    return json.dumps(model, ensure_ascii=False)


def with_last(text: str, value: float) -> dict[str, Any]:
    """The model for rows whose last column holds this number, without its splits on that column."""
    model = checked(text)
    last = int(model["learner"]["learner_model_param"]["num_feature"]) - 1
    for tree in trees(model):
        children = _children(tree)
        side = np.where(value < np.array(tree["split_conditions"], float), *children.T)
        taken = np.where(np.array(tree["split_indices"]) == last, side, -1)
        kept, children, counts = pruned(children, np.array(tree["sum_hessian"]), taken)
        parents, inner = np.full(len(kept), _NO_PARENT), np.flatnonzero(children[:, 0] >= 0)
        parents[children[inner]] = inner[:, None]
        new = dict(zip(("left_children", "right_children"), children.T, strict=True))
        new |= {"parents": parents, "sum_hessian": counts.astype(float)}
        tree |= {name: new.get(name, np.array(tree[name])[kept]).tolist() for name in _BY_NODE}
        sets = {node: at for at, node in enumerate(tree["categories_nodes"])}
        tree["categories_nodes"] = [at for at, node in enumerate(kept) if node in sets]
        for name in ("categories_segments", "categories_sizes"):
            tree[name] = [tree[name][sets[node]] for node in kept if node in sets]
        tree["tree_param"] |= {"num_nodes": str(len(kept)), "num_deleted": "0"}
    return model


def _ensemble(model: dict[str, Any]) -> dict[str, Any]:
    booster = model["learner"]["gradient_booster"]
    return (booster["gbtree"] if booster["name"] == "dart" else booster)["model"]


def _children(tree: dict[str, Any]) -> NDArray[np.intp]:
    return np.column_stack([tree["left_children"], tree["right_children"]])


def _check_tree(tree: dict[str, Any], width: int) -> None:
    if int(tree["tree_param"]["size_leaf_vector"]) > 1:
        raise ValueError("its leaves hold several values; train it without XGBoost's multi_strategy")
    size = int(tree["tree_param"]["num_nodes"])
    require(size > 0 and all(len(tree[name]) == size for name in _BY_NODE), "num_nodes")
    require(is_tree(children := _children(tree)), "shape")
    require(np.all(np.isin(tree["parents"][1:], np.arange(size))), "parents")
    columns = np.array(tree["split_indices"])[children[:, 0] != -1]
    require(np.all((columns >= 0) & (columns < width)), "split_indices")
    n_codes = len(_whole(tree, "categories", _MOST_CODES))
    starts, sizes = (_whole(tree, name, n_codes + 1) for name in ("categories_segments", "categories_sizes"))
    nodes = np.flatnonzero(_whole(tree, "split_type", 2)).tolist()
    require(tree["categories_nodes"] == nodes and len(starts) == len(sizes) == len(nodes), "categories")
    require(np.all((sizes > 0) & (starts + sizes <= n_codes)), "categories")


def _check_names(cats: dict[str, Any], width: int) -> None:
    """The categories' names, by which XGBoost gives a new frame the codes of training."""
    sizes = [max(len(each["offsets"]) - 1, 0) if "offsets" in each else len(each["values"]) for each in cats["enc"]]
    require(len(sizes) == width and cats["feature_segments"] == np.cumsum([0, *sizes]).tolist(), "categories")
    order = np.array(cats["sorted_idx"])
    require(len(order) == sum(sizes) and np.all((order >= 0) & (order < np.repeat(sizes, sizes))), "categories")


def _whole(part: dict[str, Any], name: str, end: int) -> NDArray[np.int64]:
    values = np.array(part[name], np.int64)
    require(values.ndim == 1 and np.all((values >= 0) & (values < end)), name)
    return values


def _offsets(part: dict[str, Any], name: str, total: int) -> None:
    values = _whole(part, name, total + 1)
    require(values[0] == 0 and np.all(np.diff(values) >= 0), name)
