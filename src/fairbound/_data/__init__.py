"""Taking in frames, labels, groups and weights, in memory or on Dask, once for every entry point."""

from fairbound._data.backends.alignment import check_aligned
from fairbound._data.backends.blocks import (
    NO_DETAILS,
    Block,
    Blocks,
    Details,
    Floats,
    add,
    dense,
    in_memory,
    itself,
    row_slices,
    stacked,
)
from fairbound._data.backends.dask_detection import is_dask, refuse_dask
from fairbound._data.backends.engines import Query
from fairbound._data.backends.named_columns import columns_of_data
from fairbound._data.backends.partitions import over_rows
from fairbound._data.bins import BinMeans, Bins, renumbered
from fairbound._data.checked_data import CheckedData, SetAside, apply, at_random, by_code, check_data, check_more_data
from fairbound._data.chosen_groups import chosen_values, control_of
from fairbound._data.coding import GroupLabelCoding
from fairbound._data.columns import (
    Coded,
    as_floats,
    check_length,
    check_weights,
    cross_tabulate,
    factorize,
    factorize_named,
    name_of,
    named_columns,
    refuse_missing,
    rows_of,
    single_column,
)
from fairbound._data.features.description import DAY, Column
from fairbound._data.features.frames import (
    ColumnType,
    Kind,
    Parsed,
    check_table,
    column_names,
    column_types,
    n_rows,
    parse,
    take,
    take_rows,
)
from fairbound._data.features.repeats import find_repeats, refuse_repeats, repeats_message, screened_columns
from fairbound._data.features.schema import Schema, only_columns
from fairbound._data.features.spelling import trimmed
from fairbound._data.groups import (
    FEW_VALUES,
    MAX_GROUPS,
    Groups,
    check_groups,
    check_strata,
    code_groups,
    group_name,
    merge_groups,
)
from fairbound._data.hashing import Provenance, features_hash, provenance, refuse_reuse
from fairbound._data.labels import (
    check_outcome_name,
    conventional_favourable,
    names_a_harm,
    settle_favourable,
    sorted_classes,
    words_of,
)
from fairbound._data.population import Population
from fairbound._data.sample import representative
from fairbound._data.survey import (
    EVERYONE,
    FitArguments,
    Survey,
    Surveyed,
    check_known_in_memory,
    merge_surveys,
    person_hashes,
    survey_rows,
)
from fairbound._data.totals import Totals
