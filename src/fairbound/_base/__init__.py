"""Errors, progress and safe writing: what every layer may use. Nothing here imports NumPy."""

from fairbound._base.arguments import FLAGS, argument, calling, using_flags
from fairbound._base.atomic import atomic_folder, atomic_write
from fairbound._base.errors import (
    MOST_LISTED,
    DegenerateModelWarning,
    FairnessError,
    UnsupportedBoundWarning,
    check_choice,
    check_count,
    check_positive,
    check_share,
    import_extra,
    listing,
)
from fairbound._base.overwriting import (
    CHART_FILE,
    EXPORT_FILE,
    MODEL_FILE,
    REPORT_FILE,
    OutputKind,
    check_overwrite,
)
from fairbound._base.progress import announce, progress_bar
from fairbound._base.text import tidied
