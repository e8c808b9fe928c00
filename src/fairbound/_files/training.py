"""Reading the table that a model is trained or certified on."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairbound._files.examples import Examples, Pattern
from fairbound._files.features import choose_features
from fairbound._files.opening import Source, open_table
from fairbound._files.options import Note, Options
from fairbound._files.people import respell, respell_groups
from fairbound._files.roles import Roles, read_people
from fairbound._files.screening import warn_of_copies, warn_of_protected
from fairbound._files.sides import TRAINING
from fairbound._files.streaming import converter_for


def read_training(
    path: Source, roles: Roles, options: Options, note: Note, side: NDArray[np.int8] | None = None
) -> Examples:
    """Read a table, of which every usable column that is not set apart by its role is a feature.

    Which columns those are, and their kinds, is judged on the training rows alone. ``side`` takes the place of a draw.
    """
    with open_table(path, [*roles.needed, *roles.drop], options, note) as table:
        drop = [name for typed in roles.drop for name in ([typed] if table.find(typed) else typed.split(","))]
        roles = replace(roles.resolved(table), drop=list(map(table.require, drop)))
        apart = [*roles.apart, *roles.drop]
        apart += [later for name in apart for later in table.repeats.get(name, ())]
        candidates = [name for name in table.columns if name not in apart]
        rows = table.read([*roles.needed, *candidates], single=roles.needed)
    people, complete = read_people(roles, rows, table)
    if side is None:
        side = people.side
        side[complete] = roles.shares.sides(int(complete.sum()))
    X, inputs, source = choose_features(candidates, rows, pl.Series(side == TRAINING), table)
    examples = replace(people, X=X, side=side, source=source, inputs=inputs)
    learned = examples.only(complete & (side == TRAINING))
    sensitive = {} if learned.estimated else learned.groups.to_dict()
    source["copies"] = list(map(list, warn_of_copies(learned.X, learned.y, sensitive)))
    source["left_out"] = dict.fromkeys(roles.drop, "dropped by name") | source["left_out"]
    source["cuts"], source["indicators"] = roles.cuts, roles.indicators
    warn_of_protected(learned.X, {name: sensitive[name] for name in roles.indicators}, note)
    return examples if complete.all() else examples.only(complete)


def read_more(path: Source, like: Pattern, roles: Roles, options: Options, note: Note, *salt: int) -> Examples:
    """Read another labelled table, with the features, labels, groups and strata of the first."""
    with open_table(path, [*roles.needed, *(column.name for column in like.columns)], options, note) as table:
        roles = roles.resolved(table)
        converter, single = converter_for(table, like.columns, like.source)
        rows = table.read([*roles.needed, *converter.columns], single=[*roles.needed, *single])
    X, (more, complete) = converter.convert(rows), read_people(roles, rows, table)
    converter.report()
    if like.estimated:
        groups = pl.DataFrame([new.rename(old.name) for new, old in zip(more.groups, like.groups, strict=True)])
    else:
        groups = respell_groups(more.groups, like.groups, options)
    strata = None if more.strata is None or like.strata is None else respell(more.strata, like.strata, options)
    y, side = respell(more.y, like.labels, options), roles.shares.sides(len(complete), *salt)
    return replace(more, X=X, y=y, groups=groups, strata=strata, side=side, source=like.source).only(complete)
