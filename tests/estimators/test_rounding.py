"""Rounding error differs between processors and between partitions of the rows. It must not change a decision."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fairbound import FairClassifier


def tied_rows():
    """Twelve categories, so that many different models have exactly the same errors and rates."""
    rng = np.random.default_rng(0)
    level = rng.integers(0, 12, 400)
    group = (level % 3 == 0) + 0.6 * rng.normal(size=400) > 0.5
    return np.eye(12)[level], (level % 3 == 0) + 0.4 * group + 0.5 * rng.normal(size=400) > 0.6, group


def refitted(model, X, y, group, seed):
    """Fit with weights that differ from 1 only in their last digit, which changes the rounding of every sum."""
    weight = 1 + np.finfo(float).eps * np.random.default_rng(seed).integers(-2, 3, len(y))
    return model.fit(X, y, sensitive_features=group, sample_weight=weight)


def test_rounding_error_does_not_break_ties_between_models():
    X, y, group = tied_rows()
    model = FairClassifier(max_gap=0.05)
    expected = model.fit(X, y, sensitive_features=group).predict(X)
    for seed in range(3):
        np.testing.assert_array_equal(refitted(model, X, y, group, seed).predict(X), expected)


def many_groups():
    """Eight groups of about a hundred people. Meeting a bound among them takes hundreds of line searches."""
    rng = np.random.default_rng(1)
    group = rng.integers(0, 8, 800)
    X = rng.normal(size=(800, 6)) + 0.5 * rng.normal(size=(8, 6))[group]
    return X, X[:, 0] + X[:, 1] + rng.normal(size=800) > 0, group


def test_rounding_error_does_not_grow_during_the_search():
    X, y, group = many_groups()
    first, second = (refitted(FairClassifier(max_gap=0.1), X, y, group, each).decision_function(X) for each in range(2))
    np.testing.assert_allclose(first, second, rtol=0, atol=1e-6)


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="chooses among x86 instruction sets")
def test_boosted_trees_are_the_same_with_other_instruction_sets():
    pytest.importorskip("lightgbm")
    script = (
        "from helpers import *; from fairbound import *; X, y, group, constraint = seeded_problem(2);"
        "model = FairClassifier(Boosted(n_estimators=40), constraint=constraint, max_gap=0.05);"
        "print(*model.fit(X, y, sensitive_features=group).decision_function(X))"
    )
    older = {"OPENBLAS_CORETYPE": "Nehalem", "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL AVX512_SPR"}
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[1], env=os.environ | own)
        for own in ({}, older)
    )
    np.testing.assert_allclose(np.array(first.split(), float), np.array(second.split(), float), atol=1e-8)
