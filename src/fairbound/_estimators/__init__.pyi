from .base import (
    BinaryClassifier as BinaryClassifier,
    TableClassifier as TableClassifier,
    TableEstimator as TableEstimator,
    confirm_read_columns as confirm_read_columns,
    open_rows as open_rows,
    seed_of as seed_of,
)
from .fair import FairClassifier as FairClassifier
from .fitted import Fitted as Fitted, fitted_through as fitted_through
from .further_rows import CERTIFICATION_SHARE as CERTIFICATION_SHARE
from .outputs.fitted import PostProcessed as PostProcessed
from .outputs.guarantee import OutputBound as OutputBound, OutputGuarantee as OutputGuarantee
from .outputs.outside import OutsideModel as OutsideModel
from .outputs.regressor import FairRegressor as FairRegressor
from .outputs.rule import (
    BaseModels as BaseModels,
    BuiltInModel as BuiltInModel,
    CorrectedRule as CorrectedRule,
    Correction as Correction,
    FoldModels as FoldModels,
)
from .problem import DEFAULT_GAP as DEFAULT_GAP, Problem as Problem, has_people as has_people
from .reranking import reranked as reranked
from .risk import Risk as Risk
from .searches import searches_on as searches_on
from .settings import open_problem as open_problem, problem_of as problem_of
from .splits import one_row_each as one_row_each, people_of as people_of, random_split as random_split
from .training_rows import (
    has_training_counts as has_training_counts,
    has_training_hash as has_training_hash,
    is_training_data as is_training_data,
)
