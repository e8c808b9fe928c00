from . import baselines as baselines, datasets as datasets, metrics as metrics
from ._audit.auditing import audit as audit
from ._base.errors import (
    DegenerateModelWarning as DegenerateModelWarning,
    FairnessError as FairnessError,
    UnsupportedBoundWarning as UnsupportedBoundWarning,
)
from ._choosing.compare_models import compare as compare
from ._choosing.find_drivers import drivers as drivers
from ._estimators.fair import FairClassifier as FairClassifier
from ._estimators.outputs.regressor import FairRegressor as FairRegressor
from ._export.exporting import export as export
from ._learners.boosting.boosted import Boosted as Boosted
from ._learners.convex.kernel import Kernel as Kernel
from ._learners.convex.linear import Linear as Linear
from ._learners.postprocessing.scores import Scores as Scores
from ._model_file.loading import load as load
from ._model_file.saving import save as save
from ._monitoring.monitoring import monitor as monitor
from ._preference.estimator import PreferenceClassifier as PreferenceClassifier
from ._report.frontier_search import frontier as frontier
from ._report.model_report import report as report
from ._report.planning import plan as plan
from ._reviews.matching import match as match
from ._reviews.regression import regress as regress
from ._searchfair.estimator import SearchFair as SearchFair

__version__: str
