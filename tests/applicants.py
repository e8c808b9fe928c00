"""A lender's table, with a column for each role that training knows."""

import numpy as np
import polars as pl


def applicants(n, seed=0):
    """Race is known in ``race``. It is blank for a tenth in ``said``, the indicators and the probabilities."""
    rng = np.random.default_rng(seed)
    chance = rng.beta(0.5, 0.5, n).round(3)
    race = np.where(rng.random(n) < chance, "white", rng.choice(["black", "asian"], n))
    income = (rng.normal(size=n) + 0.6 * (race == "white") - 0.4 * (race == "black")).round(3)
    debt, term = rng.normal(size=n).round(3), rng.choice(["short", "long"], n)
    repaid = (income - debt + 0.5 * (term == "short") + rng.logistic(size=n) > 0).astype(int)
    table = pl.DataFrame({"income": income, "debt": debt, "term": term, "repaid": repaid, "race": race})
    optional = {"said": race, "p_white": chance, "p_other": (1 - chance).round(3)}
    optional |= {name: (race == name).astype(int) for name in ("white", "black", "asian")}
    told = pl.Series(rng.random(n) > 0.1)
    return table.with_columns(
        *(pl.when(told).then(pl.Series(values)).alias(name) for name, values in optional.items()),
        profit=(rng.uniform(1, 9, n) * np.where(repaid, 1, -2)).round(2),
    )
