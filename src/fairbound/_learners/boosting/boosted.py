"""The boosted learner: its settings, and the steps from a task to its oracle."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar

from fairbound._base import check_choice, check_count, check_positive, check_share
from fairbound._base.threads import one_blas_thread
from fairbound._learners.boosting.forest import Forest
from fairbound._learners.boosting.leaf_oracle import LeafOracle, leaf_oracle
from fairbound._learners.boosting.training import train_in_process, train_on_cluster
from fairbound._learners.encoding.encoder import Layout, fit_layout
from fairbound._learners.learner import Learner, Prepared, Task
from fairbound._learners.trees.lightgbm_text import MOST_LEAVES
from fairbound._learners.trees.lightgbm_trees import REPEATABLE, lightgbm_module


class Boosted(Learner):
    """A learner that trains gradient-boosted trees, with a penalty that moves the groups' rates towards the bound.

    It uses LightGBM, and needs the `boosting` extra. With two classes, the decisions come from one ensemble of trees
    and one threshold, and no model of the groups takes part in them. The trees use categories and missing values
    directly.

    The bound is tuned on rows that the trees were not trained on. With plenty of data, about a quarter of the rows
    become a validation set for that purpose. With less data, the model is *cross-fitted*, which means that it is the
    average of three ensembles. Each of those is trained on two thirds of the rows, with half as many trees and twice
    the learning rate. On a Dask cluster, LightGBM's distributed training grows the trees on the workers.

    Args:
        n_estimators: The maximum number of trees. A cross-fitted model can have more, because each of its three
            ensembles may have half this number. Up to half of the trees learn only the label, without the penalty. That
            first stage ends early if it stops improving the model.
        learning_rate: The factor by which each tree's contribution is multiplied.
        num_leaves: The maximum number of leaves in a tree.
        monotone_constraints: A mapping from column names (or positions, for an array) to +1 or -1. With +1, a higher
            value never makes the score less favourable. With -1, it never makes the score more favourable.
        max_depth: The maximum number of splits between a tree's root and a leaf.
        min_child_samples: The minimum number of rows in a leaf.
        reg_lambda: The ridge penalty on the leaves' values.
        colsample_bytree: The share of the columns that each tree may use.
        n_jobs: The number of threads for growing trees. The default is OpenMP's number of threads. On a Dask cluster,
            this is the number of threads on each worker, and the default is the worker's own number.

    Examples:
        >>> from fairbound import Boosted, FairClassifier, datasets
        >>> toy = datasets.make_toy()
        >>> X, y, group = toy.X, toy.y, toy.sensitive_features
        >>> trees = Boosted(n_estimators=20, monotone_constraints={1: +1})
        >>> model = FairClassifier(trees, max_gap=0.1).fit(X, y, sensitive_features=group)
        >>> model.guarantee_.gap <= 0.1, model.guarantee_.cross_fitted
        (True, True)
        >>> scores = model.decision_function([[2, value] for value in range(-4, 5)]).tolist()
        >>> scores == sorted(scores)
        True
    """

    __module__ = "fairbound"  # so that a pickle names the public class

    strategies: ClassVar = ("adjust",)  # the default, which says nothing

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        num_leaves: int = 31,
        monotone_constraints: Mapping[Any, int] | None = None,
        max_depth: int | None = None,
        min_child_samples: int = 20,
        reg_lambda: float = 0.0,
        colsample_bytree: float = 1.0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.num_leaves = num_leaves
        self.monotone_constraints = monotone_constraints
        self.max_depth = max_depth
        self.min_child_samples = min_child_samples
        self.reg_lambda = reg_lambda
        self.colsample_bytree = colsample_bytree
        self.n_jobs = n_jobs

    @property
    def needs_validation(self) -> bool:
        return True

    @property
    def can_cross_fit(self) -> bool:
        return True

    @property
    def can_rerank(self) -> bool:
        return True

    def prepare(self, task: Task) -> Prepared:
        return Prepared(self._oracles([task])[0][0])

    def cross_fit(self, tasks: Sequence[Task]) -> tuple[list[Prepared], Forest]:
        oracles, layout = self._oracles(tasks)
        return list(map(Prepared, oracles)), Forest.joined([each.forest for each in oracles], layout)

    def _oracles(self, tasks: Sequence[Task]) -> tuple[list[LeafOracle], Layout]:
        """An oracle for each task. The tasks differ only in their validation sets, so the data are coded once."""
        task = tasks[0]
        lightgbm_module()  # a missing extra is named before any work is done
        settings, (layout, coded) = self._settings(task.seed), fit_layout(task.data)
        signs = self._signs(layout)
        settings |= {"monotone_constraints": signs} if any(signs) else {}
        train = train_in_process if coded.in_process else train_on_cluster
        with one_blas_thread():  # between trees, idle BLAS threads would spin on the cores that LightGBM needs
            error, trained = train(tasks, coded, layout, settings, self.n_estimators)
        oracles, cells = [], task.cells.spanning()
        for ensemble, chosen, near, validation in trained:
            forest = Forest.of(ensemble.text, layout)
            oracles.append(
                leaf_oracle(forest, ensemble, chosen, near, validation, cells, error, any(signs), bool(task.margin))
            )
        if not coded.in_process:  # the directions come from samples, but the search counts every validation row
            oracles = [oracle.on(each.validation.rows) for oracle, each in zip(oracles, tasks, strict=True)]
        return oracles, layout

    def _settings(self, seed: int) -> dict[str, Any]:
        check_count("n_estimators", self.n_estimators, least=2)
        check_positive("learning_rate", self.learning_rate)
        check_count("num_leaves", self.num_leaves, least=2)
        if self.num_leaves > MOST_LEAVES:
            raise ValueError(f"num_leaves must be at most {MOST_LEAVES:,}, but got {self.num_leaves:,}.")
        check_count("min_child_samples", self.min_child_samples)
        check_positive("colsample_bytree", self.colsample_bytree)
        check_share("colsample_bytree", self.colsample_bytree)
        if self.reg_lambda != 0:
            check_positive("reg_lambda", self.reg_lambda)
        for name in ("max_depth", "n_jobs"):
            if getattr(self, name) not in (None, -1):  # LightGBM's own spelling of "no limit"
                check_count(name, getattr(self, name))
        given = {name: value for name, value in self.get_params().items() if value is not None}
        del given["n_estimators"]
        given.pop("monotone_constraints", None)
        return (
            REPEATABLE
            | given
            | {"objective": "binary", "metric": "none", "feature_pre_filter": False, "random_state": seed % 2**31}
        )

    def _signs(self, layout: Layout) -> list[int]:
        """Each coded column's constraint."""
        given, signs = self.monotone_constraints, dict.fromkeys(layout.names, 0)
        if not isinstance(given, Mapping | None):
            raise ValueError(f"monotone_constraints must be a dict such as {{'income': +1}}, not {given!r}.")
        for column, sign in (given or {}).items():
            name = f"x{column}" if isinstance(column, Integral) and f"x{column}" in signs else column
            check_choice("column in monotone_constraints", name, signs)
            check_choice(f"monotone constraint on {column!r}", sign, (1, -1, 0))
            if sign and layout.types[layout.names.index(name)] == "category":
                raise ValueError(
                    f"Column {name!r} holds categories, which have no order to be monotone in. Give it as numbers, "
                    "or leave it out of monotone_constraints."
                )
            signs[name] = int(sign)
        numbers = [sign for sign, kind in zip(signs.values(), layout.types, strict=True) if kind != "category"]
        return numbers + [0] * len(layout.categories)
