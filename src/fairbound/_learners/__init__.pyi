from .adjust import CellChances as CellChances
from .boosting import Boosted as Boosted
from .convex import ConvexFamily as ConvexFamily
from .directions import Directions as Directions
from .encoder import Encoder as Encoder, Layout as Layout, fit_encoder as fit_encoder
from .family import Costs as Costs, Family as Family, Fit as Fit, Rule as Rule
from .forest import Forest as Forest
from .kernel import Kernel as Kernel, RowKernel as RowKernel, Similarities as Similarities
from .learner import Learner as Learner, Prepared as Prepared, Task as Task, stating_reads as stating_reads
from .linear import ConvexLearner as ConvexLearner, Linear as Linear
from .membership import JointTrees as JointTrees, OneVersusRest as OneVersusRest
from .outside import Predictor as Predictor, has_frozen_part as has_frozen_part, unwrap as unwrap
from .reasons import Reasons as Reasons, contributions as contributions, explain as explain
from .refit import Confidence as Confidence
from .similarity import Similarity as Similarity, check_kernel as check_kernel
from .strategies import as_learner as as_learner
from .trees import EncodedTrees as EncodedTrees, Trees as Trees, as_trees as as_trees, is_lightgbm as is_lightgbm
from .xgb import XGBTrees as XGBTrees
