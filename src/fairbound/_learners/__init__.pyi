from .adapter import as_learner as as_learner
from .adjust import CellChances as CellChances
from .boosting import Boosted as Boosted
from .convex import ConvexFamily as ConvexFamily
from .directions import Directions as Directions
from .encoder import Encoder as Encoder, Layout as Layout, fit_encoder as fit_encoder
from .family import Rule as Rule
from .forest import Forest as Forest
from .kernel import Kernel as Kernel, RowKernel as RowKernel, Similarities as Similarities
from .learner import (
    Learner as Learner,
    Mask as Mask,
    Prepared as Prepared,
    Task as Task,
    stating_reads as stating_reads,
)
from .linear import ConvexLearner as ConvexLearner, Linear as Linear
from .membership import JointTrees as JointTrees, OneVersusRest as OneVersusRest
from .oracle import Costs as Costs, Fit as Fit, Oracle as Oracle
from .outside import Predictor as Predictor, unwrap as unwrap
from .reasons import Reasons as Reasons, contributions as contributions, explain as explain
from .refit import Confidence as Confidence
from .similarity import Similarity as Similarity, check_kernel as check_kernel
from .trees import EncodedTrees as EncodedTrees, Trees as Trees, as_trees as as_trees, is_lightgbm as is_lightgbm
from .xgb import XGBTrees as XGBTrees
