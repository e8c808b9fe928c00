"""Made-up people for the demo's reviews of hiring, pay and lending. Each data set has one disparity built in."""

import numpy as np
import polars as pl


def hiring(n: int = 12_000) -> pl.DataFrame:
    """Applicants who pass through three steps. Black applicants pass the interview less often."""
    rng = np.random.default_rng(0)
    race = rng.choice(["White", "Black", "Asian", "Pacific Islander", ""], n, p=[0.55, 0.2, 0.16, 0.01, 0.08])
    score = rng.normal(60, 15, n).round()
    screened = rng.random(n) < 0.7
    tested = screened & (score > 55)
    withdrew = rng.random(n) < 0.03
    hired = tested & ~withdrew & (rng.random(n) < np.where(race == "Black", 0.3, 0.5))
    columns = {
        "job": rng.choice(["Driver", "Office"], n),
        "sex": rng.choice([1, 2], n),
        "race": race,
        "score": score,
        "screening": np.where(screened, "pass", "fail"),
        "test": np.select([tested, screened], ["pass", "fail"], ""),
        "interview": np.select([hired, tested & withdrew, tested], ["pass", "withdrew", "fail"], ""),
        "hired": hired,
    }
    return pl.DataFrame(columns).with_columns(pl.col(pl.String).replace("", None))


def staff(n: int = 2500) -> pl.DataFrame:
    """Employees. Women are in lower grades, and are also paid 3.5% less within a grade."""
    rng = np.random.default_rng(0)
    sex = rng.choice(["Female", "Male"], n, p=[0.45, 0.55])
    grade, tenure = rng.poisson(np.where(sex == "Male", 2.5, 2)).clip(0, 5), rng.gamma(2, 3, n).round(1)
    pay = np.exp(10.5 + 0.12 * grade + 0.01 * tenure - 0.035 * (sex == "Female") + rng.normal(0, 0.1, n))
    return pl.DataFrame({"sex": sex, "grade": [f"G{each}" for each in grade], "tenure": tenure, "pay": pay.round()})


def loans(n: int = 20_000) -> pl.DataFrame:
    """Applications, whose action is 1 if approved, 3 if denied and 4 if withdrawn.

    Black applicants have lower incomes, and are also approved less often at the same income.
    """
    rng = np.random.default_rng(0)
    race = rng.choice(["White", "Black", "Asian"], n, p=[0.7, 0.15, 0.15])
    income, debt = rng.lognormal(11 - 0.2 * (race == "Black"), 0.4).round(-2), rng.uniform(0.1, 0.6, n).round(2)
    approved = rng.logistic(2 * np.log(income / 30_000) - 4 * debt + 1.5 - 0.5 * (race == "Black")) > 0
    return pl.DataFrame(
        {
            "loan": np.arange(n) + 10_000,
            "race": race,
            "income": income,
            "debt": debt,
            "product": rng.choice(["conventional", "insured"], n),
            "action": np.where(rng.random(n) < 0.1, 4, np.where(approved, 1, 3)),
        }
    )
