"""What turns features into scores: the encoder, the built-in learners, and adapters for outside estimators."""

from fairbound._learners.adjust import CellChances
from fairbound._learners.boosting import Boosted
from fairbound._learners.convex import ConvexFamily
from fairbound._learners.encoder import Encoder, Layout, fit_encoder
from fairbound._learners.family import Costs, Family, Fit, Rule
from fairbound._learners.forest import Forest
from fairbound._learners.kernel import Kernel, Similarities
from fairbound._learners.learner import Learner, Prepared, Task
from fairbound._learners.linear import ConvexLearner, Linear
from fairbound._learners.membership import JointTrees, OneVersusRest
from fairbound._learners.outside import Predictor, unwrap
from fairbound._learners.reasons import Reasons, contributions, explain
from fairbound._learners.refit import Confidence
from fairbound._learners.similarity import Similarity, check_kernel
from fairbound._learners.strategies import as_learner
from fairbound._learners.trees import EncodedTrees, Trees, as_trees, is_lightgbm
from fairbound._learners.xgb import XGBTrees
