"""Taking in frames, labels, groups and weights, in memory or on Dask, once for every entry point."""

from fairbound._data.alignment import check_aligned
from fairbound._data.blocks import (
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
from fairbound._data.chosen_groups import chosen_values, control_of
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
    single_column,
)
from fairbound._data.description import DAY, Column
from fairbound._data.frames import (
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
from fairbound._data.intake import Intake, SetAside, apply, at_random, by_kind, take_in, take_in_more
from fairbound._data.kinds import Kinds
from fairbound._data.labels import (
    check_outcome_name,
    conventional_favourable,
    names_a_harm,
    settle_favourable,
    sorted_classes,
    words_of,
)
from fairbound._data.partitions import over_rows
from fairbound._data.population import Population
from fairbound._data.sample import representative
from fairbound._data.schema import Schema, only_columns
from fairbound._data.sorts import Means, Sorts, renumbered
from fairbound._data.spelling import trimmed
from fairbound._data.spread import is_dask, refuse_dask
from fairbound._data.survey import EVERYONE, Given, Survey, Surveyed, merge_surveys, survey_rows
