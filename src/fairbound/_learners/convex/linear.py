"""The linear learner, and the settings that the built-in learners share."""

import warnings
from functools import partial

from fairbound._base import check_choice, check_count, check_positive, listing
from fairbound._data import Block, Blocks, CheckedData
from fairbound._learners.convex.oracle import ConvexOracle
from fairbound._learners.convex.sparse_storage import with_sparse_storage
from fairbound._learners.convex.validated import ValidatedOracle
from fairbound._learners.encoding.encoder import Encoder, fit_encoder
from fairbound._learners.learner import Learner, Prepared, Task
from fairbound._learners.rule import Rule
from fairbound._solver import LOSSES

_RIDGE = 5  # over the rows: scikit-learn's C = 0.1, which suits small data and is negligible on large data
_LEAST_RIDGE = 1e-7  # keeps collinear columns solvable on large data


class ConvexLearner(Learner):
    """A convex loss on fixed features. Its overfitting can be measured, so it needs no validation set."""

    loss: str
    reg_beta: float | None
    max_iter: int

    def prepare(self, task: Task) -> Prepared:
        if task.held_out is None:
            return Prepared(self.oracle(task.data, task.seed))
        return Prepared(ValidatedOracle.of(self._on_all_rows(task.data, task.seed, task.training), task.held_out))

    def oracle(self, intake: CheckedData, seed: int) -> ConvexOracle:
        """Encode the rows of checked data, ready to be fitted at any costs."""
        return with_sparse_storage(self._on_all_rows(intake, seed, intake).sampled(len(intake)), len(intake))

    def _on_all_rows(self, intake: CheckedData, seed: int, training: CheckedData) -> ConvexOracle:
        """The ridge penalty suits the number of ``training`` rows."""
        check_choice("loss", self.loss, LOSSES)
        check_count("max_iter", self.max_iter)
        if self.reg_beta is not None:
            check_positive("reg_beta", self.reg_beta)
        encoder, encoded = fit_encoder(intake)
        if pooled := encoder.mostly_pooled():
            message = (
                f"Most values of column {listing(pooled)} are too rare to learn from, and are pooled as one. If they "
                "are numbers or dates written as text, convert them; if they are identifiers, drop the column."
            )
            warnings.warn(message, UserWarning, stacklevel=2)
        # Whole weights count as repeated rows; weights that add up to 1 must not count as one row.
        beta = self.reg_beta or max(_RIDGE / max(training.totals.weights.sum(), len(training)), _LEAST_RIDGE)
        return self.on_features(encoder, encoded, beta, seed)

    def on_features(self, encoder: Encoder, rows: Blocks[Block], beta: float, seed: int) -> ConvexOracle:
        raise NotImplementedError


class Linear(ConvexLearner):
    """The default learner, which trains a linear model on the scaled and encoded columns.

    Args:
        loss: `"logistic"`, `"hinge"`, `"squared"` or `"exponential"`.
        reg_beta: The strength of the ridge penalty in `mean loss + reg_beta |w|^2`. The default is 5 divided by the
            number of rows, or by their total weight if that is larger. The default is never below 1e-7.
        max_iter: The maximum number of Newton steps each time the solver runs. Too few steps can lower the accuracy,
            but the model still meets the bound on the rows that were used to tune it.

    Examples:
        >>> from fairbound import FairClassifier, Linear, datasets
        >>> toy = datasets.make_toy()
        >>> X, y, group = toy.X, toy.y, toy.sensitive_features
        >>> model = FairClassifier(Linear(loss="squared"), min_ratio=0.8).fit(X, y, sensitive_features=group)
        >>> model.guarantee_.ratio >= 0.8
        True
    """

    __module__ = "fairbound"  # so that a pickle names the public class

    def __init__(self, *, loss: str = "logistic", reg_beta: float | None = None, max_iter: int = 500) -> None:
        self.loss = loss
        self.reg_beta = reg_beta
        self.max_iter = max_iter

    def on_features(self, encoder: Encoder, rows: Blocks[Block], beta: float, seed: int) -> ConvexOracle:
        return ConvexOracle(rows, beta * encoder.scale**2, partial(Rule, encoder), self.loss, self.max_iter)
