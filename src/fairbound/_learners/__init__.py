"""What turns features into scores: the encoder, the built-in learners, and adapters for outside estimators."""

from fairbound._learners.adjust import CellChances, OneVersusRest, prepare_adjust
from fairbound._learners.convex import ConvexFamily
from fairbound._learners.encoder import Encoder, fit_encoder
from fairbound._learners.family import Costs, Family, Fit, Rule
from fairbound._learners.kernel import Kernel, Similarities
from fairbound._learners.linear import Learner, Linear
from fairbound._learners.outside import Predictor, Trainer, has_frozen_part, has_frozen_predictor, is_frozen, unwrap
from fairbound._learners.reasons import Reasons, explain
from fairbound._learners.refit import Confidence, RefitFamily
from fairbound._learners.similarity import Similarity, check_kernel
from fairbound._learners.trees import Boosted, Trees, as_trees, boosted, is_lightgbm
