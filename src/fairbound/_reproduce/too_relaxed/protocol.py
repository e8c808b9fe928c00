"""How much of the paper's protocol each setting runs."""

from dataclasses import dataclass

from fairbound.baselines import paper_grid


@dataclass(frozen=True)
class ComparisonProtocol:
    """The defaults are the paper's. A limit of None is no limit.

    Attributes:
        splits: The random splits into training and test rows.
        rule_splits: How many of them Figures 12 and 13 use.
        train_rows: The most training rows.
        test_rows: The most test rows.
        landmarks: The most landmarks, which are otherwise 70% of the training rows.
        tune_once: Whether the first split's hyperparameters serve for all.
        folds: The folds of the cross-validation.
        tuning_rows: The most rows in it.
        tuning_landmarks: The most landmarks in it.
        betas: The ridge penalties tried; None for the paper's five.
        narrow: Whether to try only 1/d, for d features, and the power of ten on each side of it.
        stop_criterion: The gap at which SearchFair may stop early, in the cross-validation only.
        game_steps: The steps of Cotter's game.
        surface_rows: The training rows of Figures 3 and 4, and as many test rows.
        surface_points: The values on each of their axes.
    """

    splits: int = 10
    rule_splits: int = 10
    train_rows: int | None = None
    test_rows: int | None = None
    landmarks: int = 1000
    tune_once: bool = False
    folds: int = 5
    tuning_rows: int | None = None
    tuning_landmarks: int = 1000
    betas: tuple[float, ...] | None = None
    narrow: bool = False
    stop_criterion: float = 0
    game_steps: int = 3000
    surface_rows: int = 1000
    surface_points: int = 21

    def grid(self, kernel: str, n_features: int) -> tuple[tuple[float, ...], tuple[float | None, ...]]:
        """The ridge penalties and the widths to try."""
        grid = paper_grid(kernel, n_features)
        betas = self.betas or tuple(grid["reg_beta"])
        if kernel == "linear":
            return betas, (None,)
        widths = grid["gamma"]
        return betas, tuple(each for each in widths if not self.narrow or 0.1 < each * n_features <= 10)


PROTOCOLS = {
    "quick": ComparisonProtocol(
        splits=2,
        rule_splits=2,
        train_rows=1500,
        test_rows=5000,
        landmarks=100,
        tune_once=True,
        folds=2,
        tuning_rows=1000,
        tuning_landmarks=50,
        betas=(1e-5, 1e-2),
        narrow=True,
        stop_criterion=0.01,
        game_steps=600,
        surface_rows=400,
        surface_points=6,
    ),
    "trimmed": ComparisonProtocol(
        rule_splits=3,
        test_rows=40_000,
        tune_once=True,
        folds=3,
        tuning_rows=4500,
        tuning_landmarks=200,
        betas=(1e-6, 1e-4, 1e-2),
        narrow=True,
        stop_criterion=0.01,
        surface_points=11,
    ),
    "full": ComparisonProtocol(),
}
