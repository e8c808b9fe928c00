from .base import (
    BinaryClassifier as BinaryClassifier,
    TableClassifier as TableClassifier,
    confirm_read_columns as confirm_read_columns,
    open_rows as open_rows,
    seed_of as seed_of,
)
from .certification_rows import CERTIFICATION_SHARE as CERTIFICATION_SHARE
from .fair import FairClassifier as FairClassifier, problem_of as problem_of
from .fitted import Fitted as Fitted
from .problem import DEFAULT_GAP as DEFAULT_GAP, Problem as Problem
from .risk import Risk as Risk
from .selection import single_split_search as single_split_search
from .splits import random_split as random_split
from .training_rows import (
    has_training_counts as has_training_counts,
    has_training_hash as has_training_hash,
    is_training_data as is_training_data,
)
