"""Loading the file that a model is trained or certified on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairbound._base import listing
from fairbound._data import MAX_GROUPS, group_name
from fairbound._files.loading.labelled import NO_SPLIT, TRAINING, LabelledData, SplitSizes, TrainingLayout
from fairbound._files.loading.model_input import converter_for
from fairbound._files.messages import Caution, Note, counted
from fairbound._files.options import Options
from fairbound._files.readers.opening import Source, open_table
from fairbound._files.roles.declaration import Roles
from fairbound._files.roles.features import select_features
from fairbound._files.roles.repeats import check_repeats, columns_to_screen
from fairbound._files.roles.screening import warn_of_copies, warn_of_protected
from fairbound._files.roles.values import RoleValues, columns_in, missing_value_reasons, parse_roles, read_role_cells
from fairbound._files.roles.where import rows_where
from fairbound._files.table import CellBatch, TableReader

_KEEP_UNKNOWN = " To train on rows of unknown group without comparing them, give --unknown-groups keep."


def read_training(
    source: Source, roles: Roles, options: Options, note: Note, split: SplitSizes | NDArray[np.int8] = NO_SPLIT
) -> LabelledData:
    """Read a file in which every usable column without a role is a feature. The strata are a feature too.

    The features are selected, and their types inferred, on the training set alone. ``split`` gives the sizes of the
    sets, or else each row's set.
    """
    with open_table(source, [*roles.columns, *roles.drop], options, note) as table:
        roles = roles.resolved(table)
        roles.check_one_role_each()
        excluded = [name for name in roles.role_columns if name not in roles.strata] + list(roles.drop)
        excluded += [later for name in excluded for later in table.repeats.get(name, ())]
        candidates = [name for name in table.columns if name not in excluded]
        batch = read_role_cells(table, roles, candidates, sampled=columns_to_screen(table, roles))
    batch, kept = rows_where(roles.where, batch, table)
    values, complete = _parse_labelled(roles, batch, table)
    if isinstance(split, SplitSizes):
        subset = np.full(len(complete), TRAINING, np.int8)
        subset[complete] = split.draw(int(complete.sum()), person_id=values.only(complete).person_id)
    else:
        subset = split[kept]
    features, columns, record = select_features(candidates, batch, pl.Series(subset == TRAINING), table)
    known = values.only(complete).distinct(roles)._replace(features=features[:0])
    layout = TrainingLayout(columns, record, known, roles.independent)
    data = LabelledData(values._replace(features=features), subset, layout, np.flatnonzero(kept))

    training = data.only(complete & (subset == TRAINING)).values
    sensitive = {} if training.groups is None else training.groups.to_dict()
    record["copies"] = list(map(list, warn_of_copies(training.features, training.target, sensitive)))
    record["left_out"] = dict.fromkeys(roles.drop, "dropped by name") | record["left_out"]
    record["cuts"], record["indicators"] = roles.cuts, roles.indicators
    record |= {name: own for name, own in (("where", roles.where), ("group_labels", list(roles.labels))) if own}
    warn_of_protected(training.features, {name: sensitive[name] for name in roles.indicators}, note)
    return data if complete.all() else data.only(complete)


def read_like(
    source: Source,
    layout: TrainingLayout,
    roles: Roles,
    options: Options,
    note: Note,
    split: SplitSizes = NO_SPLIT,
    salt: Sequence[int] = (),
) -> LabelledData:
    """Read another labelled file, with the features, labels, groups and strata of the training file."""
    with open_table(source, [*roles.columns, *(column.name for column in layout.columns)], options, note) as table:
        roles = replace(roles, drop=()).resolved(table)
        converter, unique = converter_for(table, layout.columns, layout.source)
        batch = read_role_cells(table, roles, converter.columns, unique, columns_to_screen(table, roles))
    batch, _ = rows_where(roles.where, batch, table)
    features, (values, complete) = converter.convert(batch), _parse_labelled(roles, batch, table)
    converter.report()
    values = values.respelt(layout.known, options)._replace(features=features)
    return LabelledData(values, split.draw(len(complete), *salt, person_id=values.person_id), layout).only(complete)


def _parse_labelled(roles: Roles, batch: CellBatch, table: TableReader) -> tuple[RoleValues, NDArray[np.bool_]]:
    """The values of the roles, and which rows have all those that training needs."""
    values = parse_roles(roles, batch, table)
    if roles.keep_unknown:
        groups = []
    elif values.probabilities is None:
        groups = values.groups.get_columns()
    else:  # an estimated group is unknown only if all its probabilities are blank, and it has no known group
        known = [] if values.groups is None else [column.is_not_null().replace(False, None) for column in values.groups]
        given = pl.DataFrame([*values.probabilities, *known]).cast(pl.Float64)
        groups = [given.max_horizontal().rename(", ".join(values.probabilities.columns))]
    needed = columns_in(values.target, *groups, values.weight, values.gain, values.strata, values.person_id)
    advice = _KEEP_UNKNOWN if any(column.has_nulls() for column in groups) else ""
    reasons = missing_value_reasons(needed, batch, roles, advice)
    if reasons.count():
        _note_left_out(reasons, values.groups, table)
    check_repeats(batch, values, complete := reasons.is_null().to_numpy())
    return values, complete


def _note_left_out(reasons: pl.Series, groups: pl.DataFrame | None, table: TableReader) -> None:
    why = ", ".join(f"{size:,} {reason}" for reason, size in sorted(reasons.drop_nulls().value_counts().rows()))
    if not reasons.has_nulls() and table.whole:
        raise ValueError(f"Every row has a missing value ({why}). Check the column names.")
    lost = set()
    if groups is not None:
        lost = set(groups.drop_nulls().unique().rows()) - set(groups.filter(reasons.is_null()).unique().rows())
    gone = f" That leaves no row of {listing(sorted(map(group_name, lost)), most=MAX_GROUPS)}." if lost else ""
    table.note(Caution(f"Left out {counted(reasons.count(), 'row')} with a missing value: {why}.{gone}"))
