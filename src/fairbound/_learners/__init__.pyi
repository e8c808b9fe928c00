from .adapters.adapter import as_learner as as_learner
from .adapters.adjust import (
    FoldProbabilities as FoldProbabilities,
    GroupProbabilities as GroupProbabilities,
)
from .adapters.membership import JointTrees as JointTrees, OneVsRestModel as OneVsRestModel
from .adapters.predictor import Predictor as Predictor, TreesInPipeline as TreesInPipeline, unwrap as unwrap
from .adapters.refit import LabelProbability as LabelProbability
from .boosting.boosted import Boosted as Boosted
from .boosting.forest import Forest as Forest
from .calibration import Curve as Curve, calibration_curve as calibration_curve
from .convex.kernel import Kernel as Kernel, RowKernel as RowKernel, Similarities as Similarities
from .convex.linear import ConvexLearner as ConvexLearner, Linear as Linear
from .convex.oracle import ConvexOracle as ConvexOracle
from .convex.similarity import Similarity as Similarity, check_kernel as check_kernel
from .cross_fitting import (
    CrossFittedOracle as CrossFittedOracle,
    FixedFeaturesOracle as FixedFeaturesOracle,
    Projection as Projection,
)
from .encoding.encoder import (
    MAX_CATEGORIES as MAX_CATEGORIES,
    Encoder as Encoder,
    Layout as Layout,
    fit_encoder as fit_encoder,
)
from .explanations.directions import Directions as Directions
from .explanations.origins import origins_of as origins_of
from .explanations.reasons import Reasons as Reasons, contributions as contributions, explain as explain
from .explanations.transformed import Transformed as Transformed
from .learner import (
    Learner as Learner,
    Mask as Mask,
    Prepared as Prepared,
    Task as Task,
    stating_reads as stating_reads,
)
from .oracle import Costs as Costs, Fit as Fit, Oracle as Oracle
from .postprocessing.scores import (
    CalibratedScore as CalibratedScore,
    ScoreColumn as ScoreColumn,
    Scores as Scores,
    score_quantiles as score_quantiles,
)
from .postprocessing.thresholds import GroupThresholds as GroupThresholds, Thresholds as Thresholds
from .postprocessing.unlabelled import own_decisions as own_decisions
from .ranking import Interval as Interval, Ranking as Ranking
from .rule import Grouped as Grouped, Rule as Rule, folds_of as folds_of
from .trees.lightgbm_trees import (
    EncodedTrees as EncodedTrees,
    Trees as Trees,
    as_trees as as_trees,
    is_lightgbm as is_lightgbm,
)
from .trees.xgboost_trees import XGBTrees as XGBTrees
