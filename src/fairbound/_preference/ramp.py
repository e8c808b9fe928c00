"""Preference-based fairness as Zafar et al. (2017) train it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations, product
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fairbound._base import announce, check_choice, check_positive
from fairbound._data import (
    Block,
    CheckedData,
    FitArguments,
    Floats,
    GroupLabelCoding,
    Groups,
    by_code,
    dense,
    refuse_dask,
)
from fairbound._estimators import Fitted, open_rows, seed_of
from fairbound._learners import ConvexOracle, Linear, RowKernel, fit_encoder
from fairbound._preference.estimator import PREFERENCES
from fairbound._preference.groupwise import GroupwiseClassifier, by_group
from fairbound._preference.ramp_dual import DualProgram
from fairbound._preference.ramp_primal import (
    FEASIBLE,
    GroupData,
    PrimalProgram,
    RampConstraint,
    RampProgram,
    convex_concave,
    max_violation,
    ramp,
    unconstrained,
)
from fairbound._preference.search import shortfalls

_VALIDATION_SHARE = 0.3  # the paper's 70/30 split
_MIN_SHARE, _MAX_SHORTFALL = 0.9, 0.03  # the tolerance that the paper allows on real data
_NOTICEABLE_VIOLATION = 0.05  # a ramp seldom meets the true benefit exactly, so only a larger miss is warned of


class RampClassifier(GroupwiseClassifier):
    """A baseline that trains one classifier for each group, by the method of Zafar et al. (2017).

    **It uses the sensitive attribute in each decision, which some laws forbid in hiring and lending.**

    A group's *benefit* is the share of its members who get the favourable decision. This method constrains a surrogate
    for the benefit, called the *ramp*, which is the group's mean of `max(0, score)`. The ramp grows with the scale of
    the scores, so a model can meet the constraints without selecting more people. `fit` therefore warns if a true
    benefit on the training rows is more than 0.05 below its target. `PreferenceClassifier` constrains the benefits
    themselves.

    The features are not scaled for you.

    Args:
        preference: `"impact"`, `"treatment"` or `"both"`, as for `PreferenceClassifier`. Two more values give the
            paper's reference models. `"parity"` trains a single classifier whose score has no covariance with the
            group. `None` trains each group's classifier separately, without constraints.
        loss_name: `"logistic"` or `"hinge"`.
        reg_beta: The strength of the ridge penalty. Give a number, a mapping from each group to its own number, or a
            list of candidates. With a list, every combination of candidates for the groups is trained on 70% of the
            rows and validated on the other 30%. The most accurate combination whose true benefits meet the preference
            on the validation set is then refitted on all the rows.
        baseline_reg_beta: The ridge penalty of the parity classifier, or a list of candidates. The default is
            `reg_beta`, or its smallest value if it is a mapping. With a list, the candidate with the lowest validation
            loss is used. The paper chooses by accuracy instead, but accuracy ignores the scale of the scores, on which
            the ramp constraints depend.
        tolerant: Whether to allow a small shortfall when choosing from a list of penalties, as the paper does on real
            data. A benefit may then fall below its target by 10% of the target or by 0.03, whichever is smaller.
        kernel: `"linear"`, `"rbf"`, `"poly"` or a function, as in `Kernel`.
        gamma: The kernel coefficient, as in `Kernel`.
        landmarks: The number of training rows that are used to approximate the kernel. If all the rows are used, the
            kernel is exact.
        dual: Whether to solve the dual support vector machine from the paper's supplement, whose score has no
            intercept. This needs the hinge loss. The running time grows with the number of rows times the square of
            `landmarks`.
        pos_label: The favourable label. The default is `classes_[1]`.
        random_state: The seed for the landmarks and the split.

    Attributes:
        benefits_: The share of each group that each group's classifier selects, on the training rows. The matrix has
            one row for each group of people, and one column for each group's classifier.
        baseline_benefits_: Each group's benefit under the parity classifier, or None if that classifier is not used.
        reg_beta_: The penalty used for each group.
        baseline_reg_beta_: The penalty used for the parity classifier, or None if that classifier is not used.
        feasible_: Whether the ramp constraints are met.
        violation_: The largest amount by which a true benefit falls below its target on the training rows.

    Examples:
        The ramp constraints are met, and yet group 0 is accepted far less often than under parity, so `fit` warns:

        >>> from fairbound import datasets
        >>> from fairbound.baselines import RampClassifier
        >>> data = datasets.make_preference(n_samples=1000)
        >>> X, y, group = data.X, data.y, data.sensitive_features
        >>> model = RampClassifier("impact").fit(X, y, sensitive_features=group)
        >>> print(model.feasible_, model.violation_ > 0.1)
        True True
        >>> print(model.benefits_[0, 0] < model.baseline_benefits_[0])
        True
    """

    sensitive_columns = None

    def __init__(
        self,
        preference: str | None = "impact",
        *,
        loss_name: str = "logistic",
        reg_beta: Any = 0.01,
        baseline_reg_beta: Any = None,
        tolerant: bool = True,
        kernel: Any = "linear",
        gamma: float | None = None,
        landmarks: int = 300,
        dual: bool = False,
        pos_label: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.preference = preference
        self.loss_name = loss_name
        self.reg_beta = reg_beta
        self.baseline_reg_beta = baseline_reg_beta
        self.tolerant = tolerant
        self.kernel = kernel
        self.gamma = gamma
        self.landmarks = landmarks
        self.dual = dual
        self.pos_label = pos_label
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sensitive_features: Any = None) -> Self:
        """Train a classifier for each group.

        Args:
            X: The features, which must be in memory.
            y: The labels, which must have two values. They may be of any type.
            sensitive_features: Each row's group.
        """
        check_choice("preference", self.preference, (*PREFERENCES, "parity", None))
        check_choice("loss_name", self.loss_name, ("logistic", "hinge"))
        if self.dual and self.loss_name != "hinge":
            raise ValueError("The dual is the SVM's. Set loss_name='hinge', or dual=False.")
        refuse_dask(type(self).__name__, X, y, sensitive_features)
        schema, population, intake = open_rows(self, FitArguments(X, y, sensitive_features))
        choices, shared = self._candidates(population.groups)
        seed = seed_of(self.random_state)
        oracle = self._family(intake, seed)
        whole, training, validation = _split(oracle, population.groups, seed, len(choices) > 1 or len(shared) > 1)
        trainer = _RampTrainer(self.preference, self.loss_name, bool(self.dual), bool(self.tolerant))
        baseline_beta, betas = trainer.choose(training, validation, shared, choices)
        baseline = trainer.baseline(whole, baseline_beta)
        coef = trainer.train(whole, betas, baseline)

        self.fitted_ = Fitted(schema, population, oracle.rule(coef.T), guarantee=None)
        self.reg_beta_, self.benefits_ = np.array(betas), _benefits(whole, coef)
        self.baseline_benefits_ = None if baseline is None else _benefits(whole, baseline)
        self.baseline_reg_beta_ = None if baseline is None else baseline_beta
        self.feasible_ = max_violation(whole, trainer.constraints(whole, baseline), coef) <= FEASIBLE
        self.violation_ = float(shortfalls(self.preference, self.benefits_, self.baseline_benefits_).max())
        if not self.feasible_ or self.violation_ > _NOTICEABLE_VIOLATION:
            message = (
                f"The ramp constraints are {'met' if self.feasible_ else 'not met'}, and a true benefit on the "
                f"training rows is {self.violation_:.3f} short. PreferenceClassifier constrains the true benefits."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _candidates(self, groups: Groups) -> tuple[list[tuple[float, ...]], list[float]]:
        """The penalties to try: combinations for the groups, and single ones for the parity classifier."""
        if np.ndim(self.reg_beta) == 1 and not hasattr(self.reg_beta, "to_dict"):
            own = list(self.reg_beta)
            choices = list(product(own, repeat=len(groups)))
        else:
            own = by_group("reg_beta", self.reg_beta, groups)
            choices = [tuple(own)]
        for beta in own or [self.reg_beta]:
            check_positive("reg_beta", beta)
        if self.baseline_reg_beta is None:
            return choices, own if len(choices) > 1 else [min(own)]
        shared = np.ravel(self.baseline_reg_beta).tolist()
        for beta in shared or [self.baseline_reg_beta]:
            check_positive("baseline_reg_beta", beta)
        return choices, shared

    def _family(self, intake: CheckedData, seed: int) -> ConvexOracle:
        """The built-in learners' features, from columns that are left unscaled."""
        encoder, rows = fit_encoder(intake)
        unscaled = replace(encoder, mean=np.zeros(encoder.width), scale=np.ones(encoder.width))
        learner = (
            Linear() if self.kernel == "linear" else RowKernel(self.kernel, gamma=self.gamma, landmarks=self.landmarks)
        )
        return learner.on_features(unscaled, rows, 1.0, seed)


@dataclass(frozen=True)
class _RampTrainer:
    """The paper's problems and its validation, on rows that are already features."""

    preference: str | None
    loss: str
    dual: bool
    tolerant: bool

    def baseline(self, groups: Sequence[GroupData], beta: float) -> Floats | None:
        """The parity classifier, if it plays a part. Zero covariance means equal mean scores."""
        if self.preference in ("treatment", None):
            return None
        pooled = GroupData(np.vstack([rows.features for rows in groups]), np.hstack([rows.labels for rows in groups]))
        means = np.array([rows.features.mean(axis=0) for rows in groups])
        return self._program([pooled], [beta]).parity(means[1:] - means[0])

    def constraints(self, groups: Sequence[GroupData], baseline: Floats | None) -> list[RampConstraint]:
        pairs = permutations(range(len(groups)), 2) if self.preference in ("treatment", "both") else ()
        return _floors(groups, baseline) + [RampConstraint(group, rival=rival) for group, rival in pairs]

    def train(self, groups: Sequence[GroupData], betas: Sequence[float], baseline: Floats | None) -> Floats:
        """Each group's coefficients, one a row."""
        if self.preference == "parity" and baseline is not None:
            return np.tile(baseline, (len(groups), 1))
        if self.preference is None:
            return np.array([self._alone(rows, beta) for rows, beta in zip(groups, betas, strict=True)])
        return self._jointly(groups, betas, baseline, self._separately(groups, betas, baseline))

    def choose(
        self,
        training: Sequence[GroupData],
        validation: Sequence[GroupData],
        shared: list[float],
        choices: list[tuple[float, ...]],
    ) -> tuple[float, tuple[float, ...]]:
        """The parity classifier's penalty, and the groups'."""
        if len(shared) == len(choices) == 1:
            return shared[0], choices[0] if self.preference != "parity" else (shared[0],) * len(training)
        beta, baseline = self._choose_baseline(training, validation, shared)
        if self.preference == "parity":
            return beta, (beta,) * len(training)
        if self.preference is None:
            options = map(sorted, map(set, zip(*choices, strict=True)))
            return beta, tuple(map(self._best_alone, training, validation, options))
        # A group's separate solution does not depend on the others' penalties, so one fit serves every combination.
        separate = {own: self._separately(training, [own] * len(training), baseline) for own in set().union(*choices)}
        scores: list[tuple[float, int]] = []
        for betas in choices:
            announce("Choosing the penalties", len(scores), len(choices))
            start = np.array([separate[own][group] for group, own in enumerate(betas)])
            scores.append(self._validation_score(validation, self._jointly(training, betas, baseline, start), baseline))
        if max(scores)[0] < 0:
            message = "No penalties meet the preference on the validation rows; taking the nearest. Widen reg_beta."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return beta, choices[scores.index(max(scores))]

    def _choose_baseline(
        self, training: Sequence[GroupData], validation: Sequence[GroupData], betas: list[float]
    ) -> tuple[float, Floats | None]:
        """The penalty with the lowest validation loss, and its classifier.

        The paper takes the best validation accuracy. But the baseline's ramps become the other models' floors, and
        they depend on the scale of its scores, which accuracy ignores. A large penalty can win by a slight shift of
        the threshold while it shrinks the floors toward 0. The loss depends on the scale too.
        """
        fits = {beta: coef for beta in betas if (coef := self.baseline(training, beta)) is not None}
        if not fits:
            return min(betas), None
        unpenalised = PrimalProgram(validation, [0] * len(validation), self.loss)
        return min(fits.items(), key=lambda fit: unpenalised.risk(np.tile(fit[1], (len(validation), 1)))[0])

    def _separately(self, groups: Sequence[GroupData], betas: Sequence[float], baseline: Floats | None) -> Floats:
        """The solution without preferred treatment, whose constraints are the only ones that link the groups."""
        program = self._program(groups, betas)
        return convex_concave(program, _floors(groups, baseline), unconstrained(program))

    def _jointly(
        self, groups: Sequence[GroupData], betas: Sequence[float], baseline: Floats | None, separate: Floats
    ) -> Floats:
        """The solution under all the constraints, starting from the ``separate`` one."""
        if max_violation(groups, self.constraints(groups, None), separate) <= FEASIBLE:  # it has no envy to remove
            return separate
        return convex_concave(self._program(groups, betas), self.constraints(groups, baseline), separate)

    def _validation_score(
        self, validation: Sequence[GroupData], coef: Floats, baseline: Floats | None
    ) -> tuple[float, int]:
        """Minus the violation, or 0 if the true benefits meet the preference; then the correct decisions."""
        benefits = _benefits(validation, coef)
        short = shortfalls(self.preference, benefits, None if baseline is None else _benefits(validation, baseline))
        allowed = self.tolerant * np.minimum((1 - _MIN_SHARE) * (benefits.diagonal() + short), _MAX_SHORTFALL)
        return 0 if (short <= allowed).all() else -short.max(), sum(map(_n_correct, validation, coef))

    def _best_alone(self, training: GroupData, validation: GroupData, options: list[float]) -> float:
        return max(options, key=lambda beta: _n_correct(validation, self._alone(training, beta)))

    def _alone(self, rows: GroupData, beta: float) -> Floats:
        return unconstrained(self._program([rows], [beta]))[0]

    def _program(self, groups: Sequence[GroupData], betas: Sequence[float]) -> RampProgram:
        return DualProgram(groups, betas) if self.dual else PrimalProgram(groups, betas, self.loss)


def _split(oracle: ConvexOracle, groups: Groups, seed: int, validating: bool) -> list[list[GroupData]]:
    """Each group's rows: all of them, those to try penalties on, and those to validate them on."""
    blocks = oracle.rows.parts
    X = np.vstack([dense(block.X) for block in blocks])
    X, code = np.column_stack([X, np.ones(len(X))]), np.concatenate([block.code for block in blocks])
    held = by_code(_VALIDATION_SHARE, Block(X, code, np.ones(len(X))), np.random.default_rng(seed))
    coding = GroupLabelCoding(len(groups))
    sign = np.where(coding.favourable[code], 1.0, -1.0)
    members = [coding.group[code] == group for group in range(len(groups))]
    for name, member in zip(groups.names, members, strict=True):
        if validating and held[member].all():
            raise ValueError(f"Group {name!r} has too few rows to split for validation. Give one reg_beta, not a list.")
    parts = [np.ones(len(X), bool), ~held & validating, held & validating]
    return [[GroupData(X[part & each], sign[part & each]) for each in members] for part in parts]


def _floors(groups: Sequence[GroupData], baseline: Floats | None) -> list[RampConstraint]:
    """The constraints of preferred impact."""
    return [] if baseline is None else [RampConstraint(at, ramp(rows, baseline)) for at, rows in enumerate(groups)]


def _benefits(groups: Sequence[GroupData], coef: Floats) -> Floats:
    return np.array([np.mean(rows.features @ coef.T > 0, axis=0) for rows in groups])


def _n_correct(rows: GroupData, coef: Floats) -> int:
    return int(np.count_nonzero((rows.features @ coef > 0) == (rows.labels > 0)))
