"""Counts, rates, bounds and exact intervals: fairness as arithmetic on counts."""

from fairbound._rates.arithmetic import regroup, share_of
from fairbound._rates.binned_cells import by_bin
from fairbound._rates.bound import FAR_FROM_SHARE, GROUP_ARGUMENTS, RATE_ARGUMENTS, RATE_METRICS, Bound
from fairbound._rates.cells import Cells, RateComparison, make_cells
from fairbound._rates.conflict import refuse_conflict
from fairbound._rates.counts import Counts, count_decisions
from fairbound._rates.criterion import Criterion
from fairbound._rates.decision_costs import DecisionCosts
from fairbound._rates.degeneracy import ADVICE, FEW, cause_of_degeneracy, is_degenerate, warn_if_degenerate
from fairbound._rates.guarantee import (
    ASSUMPTIONS,
    AT_TIERS,
    BY_PERSON,
    ESTIMATED,
    PRETRAINED,
    UNSUPPORTED,
    WITHIN_STRATA,
    Certificate,
    Guarantee,
    reads_attribute,
)
from fairbound._rates.inference.estimated_groups import LEAST_WORTH, Moments
from fairbound._rates.inference.evidence import Binomial, Evidence, lower_limit, upper_limit
from fairbound._rates.inference.intervals import (
    at_best,
    at_worst,
    claims,
    is_proven,
    proves,
    refutes,
    upper_limits_by_pair,
    worst_case,
)
from fairbound._rates.inference.people import People, PersonTables, loadings
from fairbound._rates.inference.sequential_test import (
    Periods,
    SequentialEvidence,
    Window,
    count_constraints,
    sequential_test,
    spending,
    windowed_test,
)
from fairbound._rates.inference.strata import MOST_SET_ASIDE, Stratified, comparable_strata
from fairbound._rates.linear_constraints import ROUNDING, System
from fairbound._rates.new_data.assumed_model import assumed_estimates
from fairbound._rates.new_data.estimates import RateEstimates
from fairbound._rates.new_data.forecast import Forecast, SmallGroup, forecast_of
from fairbound._rates.new_data.margin import Margin, calibrated_margin
from fairbound._rates.notions import (
    FALSE_POSITIVE_RATE,
    PERFORMANCE,
    PRECISION,
    RATES,
    SELECTION_RATE,
    TRUE_POSITIVE_RATE,
    Rate,
    rates_of,
)
from fairbound._rates.rate_map import RateMap
