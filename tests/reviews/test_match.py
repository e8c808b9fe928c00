"""`match` against a search of every pair."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from fairbound import match

RNG = np.random.default_rng(0)
N = 400
DATA = pd.DataFrame(
    {
        "income": RNG.lognormal(11, 0.5, N),
        "debt": np.where(RNG.random(N) < 0.1, np.nan, RNG.uniform(0, 0.6, N)),
        "product": RNG.choice(["fixed", "floating", "=rare()"], N, p=[0.6, 0.39, 0.01]),
    },
    index=pd.Index([f"{at:05}" for at in range(N)], name="loan"),
)
RACE = RNG.choice(["White", "Black", "Asian", None], N, p=[0.5, 0.25, 0.2, 0.05])
APPROVED = RNG.random(N) < np.where(RACE == "Black", 0.5, 0.8)


def distance(one, other):
    squares = 4 * (one["product"] != other["product"])
    for name in ("income", "debt"):
        spread = (DATA[name].quantile(0.75) - DATA[name].quantile(0.25)) / 1.34898
        values = np.nan_to_num([one[name], other[name]], nan=DATA[name].median())
        squares += (np.ptp(values) / spread) ** 2 + 4 * (np.isnan(one[name]) != np.isnan(other[name]))
    return squares**0.5


@pytest.mark.parametrize("exact", [[], ["product"]])
def test_each_rejected_applicant_gets_the_nearest_approved_one(exact):
    pairs = match(APPROVED, DATA, sensitive_features=RACE, exact=exact).to_frame()
    assert sorted(pairs.rejected_id) == list(DATA.index[~APPROVED & np.isin(RACE, ["Black", "Asian"])])
    assert pairs.distance.dropna().is_monotonic_increasing
    candidates = DATA[APPROVED & (RACE == "White")].to_dict("index")
    for pair in pairs.iloc[::6].itertuples():
        own = DATA.loc[pair.rejected_id]
        allowed = {name: each for name, each in candidates.items() if not exact or each["product"] == own["product"]}
        nearest = min(allowed, key=lambda name: distance(own, allowed[name]))
        assert (pair.approved_id, pair.income_approved) == (nearest, DATA.income[nearest])
        assert pair.distance == pytest.approx(distance(own, allowed[nearest]), rel=1e-4)


def test_an_applicant_without_a_counterpart_is_listed_alone():
    data = {"product": ["a", "b", "a", "b"], "income": [1, 2, 3, 4]}
    result = match([0, 0, 1, 0], data, sensitive_features=list("FFMM"), reference="M", exact="product")
    pairs = result.to_dict()["pairs"]
    assert [(each["rejected_id"], each["approved_id"], each["income_approved"]) for each in pairs] == [
        (0, 2, 3),
        (1, None, None),
    ]
    assert result.to_dict()["diagnostics"][0]["code"] == "no_counterpart"


def test_the_workbook_has_every_pair_side_by_side_and_keeps_text_as_text(tmp_path):
    result = match(APPROVED, DATA, sensitive_features=RACE)
    result.to_excel(tmp_path / "pairs.xlsx")
    sheet, pairs = openpyxl.load_workbook(tmp_path / "pairs.xlsx")["Pairs"], result.to_frame()
    _, header, *rows = sheet.values
    assert header[:2] == ("Rejected (loan)", "Approved (loan)") and header[6:8] == (
        "income (rejected)",
        "income (approved)",
    )
    assert [row[0] for row in rows] == list(pairs.rejected_id)
    assert [row[7] for row in rows] == pytest.approx(list(pairs.income_approved))
    assert all(cell.data_type != "f" for row in sheet for cell in row)
    assert "'Black' are worst off" in result.finding and pairs.rejected_id.iloc[-1] not in str(result)


@pytest.mark.parametrize(
    ("decisions", "options", "words"),
    [
        (pd.Series(~APPROVED, DATA.index, name="denied"), {}, "pos_label"),
        (APPROVED | (RACE != "White"), {}, "No one outside 'White'"),
        (APPROVED & (RACE != "White"), {}, "No one in 'White'"),
        (APPROVED, {"exact": ["products"]}, "Did you mean 'product'"),
        (APPROVED, {"ids": [1, 2]}, "ids has 2 rows"),
        (DATA.income, {}, "different values"),
    ],
)
def test_bad_input_is_named(decisions, options, words):
    with pytest.raises(ValueError, match=words):
        match(decisions, DATA, sensitive_features=RACE, **options)
