"""``fairbound compare``."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from fairbound._base import progress_bar
from fairbound._cli.audit import Members
from fairbound._cli.flags import (
    BOUND,
    COLUMNS,
    DETECT,
    AnyConstraint,
    Data,
    Indicators,
    Json,
    MinGroupSize,
    MinRate,
    Overwrite,
    Reading,
    Report,
)
from fairbound._cli.naming import indicator_columns, named_groups
from fairbound._cli.outputs import REPORT, check_outputs
from fairbound._cli.terminal import COMMAND, ExitCode, Notes, deliver

_NO_ONE = Members()


def compare(
    data: Data,
    /,
    *,
    incumbent: Annotated[str, Parameter(group=COLUMNS)],
    challenger: Annotated[list[str], Parameter(group=COLUMNS)],
    target: Annotated[str, Parameter(group=COLUMNS)],
    favorable: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    favorable_side: Annotated[Sequence[str], Parameter(group=COLUMNS)] = (),
    people: Members = _NO_ONE,
    indicators: Indicators = (),
    strata: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    where: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    selection_rate: Annotated[float | None, Parameter(group=BOUND)] = None,
    constraint: AnyConstraint = "demographic_parity",
    control_group: Annotated[Sequence[str], Parameter(group=BOUND)] = (),
    min_group_size: MinGroupSize = None,
    min_rate: MinRate = None,
    confidence: Annotated[float, Parameter(group=BOUND)] = 0.95,
    report: Report = (),
    json: Json = False,
    overwrite: Overwrite = False,
    reading: Reading = DETECT,
) -> int:
    """Say whether a challenger is fairer than the incumbent at the same selection rate, and at what cost.

    Args:
        incumbent: The model to beat: a model file, or a column of scores or decisions.
        challenger: Another such model. Repeat for more.
        target: The column of true labels.
        favorable: The favourable label. Left out, it is that of a model file, or else 1, true or yes.
        favorable_side: Whether high or low values of the columns are favourable, or COLUMN=low for one. Repeat for
            more. Left out, it is high, but a column that runs against --target is refused.
        strata: A column, such as the product, within whose values like is compared with like.
        where: Keep the rows that meet this SQL condition, and count the rest.
        selection_rate: The share of all rows that each model selects. Left out, it is that of the first model
            with decisions of its own.
        control_group: Hold each group against this one alone; only a shortfall counts. With several sensitive
            columns, give COLUMN=GROUP for each.
        confidence: The level of the intervals.
    """
    names = [incumbent, *challenger]
    if bool(people.sensitive) == bool(people.group_probability):
        raise ValueError("Name the groups with --sensitive, or else their estimates with --group-probability.")
    if len(set(names)) < len(names):
        raise ValueError("--incumbent and --challenger name a model twice. Give each once.")
    check_outputs({REPORT: report}, data, *map(Path, names), overwrite=overwrite)
    import polars as pl

    from fairbound._audit import Audited, Naming, Origin, Settings
    from fairbound._choosing import Contender, compare_rows, guarantee_of
    from fairbound._data import Given
    from fairbound._data.probabilities import estimated_groups
    from fairbound._estimators import is_training_data
    from fairbound._files.contenders import read_contender, read_features, rereadable
    from fairbound._files.decisions import Question, presumed_missing, read_decisions
    from fairbound._files.fingerprint import fingerprinted
    from fairbound._files.outcomes import Codes
    from fairbound._files.people import spell
    from fairbound._model_file import load
    from fairbound._rates import Criterion

    notes, criterion = (
        Notes(),
        Criterion.of(
            constraint=constraint, min_rate=min_rate, crossed=not people.no_crossed, min_group_size=min_group_size
        ),
    )
    columns = target, people.sensitive, None, people.sample_weight, None, False, Codes(), people.cuts()
    question = Question(*columns, people.drop_missing, strata, where, probabilities=people.group_probability)
    question = replace(question, indicators=indicator_columns(indicators, people.sensitive))
    with progress_bar(), rereadable(data) as table, fingerprinted(table) as fingerprint:
        read = read_decisions(table, question, reading, notes)
        y, groups, left_out = read.prediction, read.groups, read.left_out
        answers = {name: read_contender(table, name, y, reading, notes) for name in names}

        def seen(model: Any) -> bool:
            if not hasattr(model, "fitted_"):
                return False
            if model.fitted_.has_read(digest):
                return True
            X = read_features(model, table, reading, lambda _: None)
            return is_training_data(model.fitted_, Given(X, y, groups, read.weight, None, read.strata))

        digest = fingerprint()
        for name, own in answers.items():
            if isinstance(own, Contender):
                answers[name] = replace(own, guarantee=guarantee_of(model := load(name)), trained_here=seen(model))
            elif (blank := own.is_null() & left_out.is_null()).any():
                if not people.drop_missing:
                    raise ValueError(
                        f"{name!r} is blank in {blank.sum():,} rows. Fill them in, or leave them out for every model "
                        "with --drop-missing."
                    )
                left_out = left_out.set(blank, f"with no value in {name!r}")
        rows = Audited(*read)._replace(y_true=y, left_out=left_out)
        if read.probabilities is not None:
            estimated = estimated_groups(read.probabilities.columns)
            groups, rows = pl.DataFrame({estimated.columns[0]: estimated.names}), rows._replace(sensitive_features=None)
        settings = Settings(
            criterion.updated(control_group=named_groups("--control-group", control_group, Naming(), groups)),
            confidence,
            None if favorable is None else spell(favorable, y.drop_nulls().unique()),
            presumed_missing=presumed_missing(read.groups, reading),
            origin=Origin(COMMAND.get(), "standard input" if str(data) == "-" else str(data), digest, where),
            assume=people.assume,
        )
        result = compare_rows(answers, rows, settings, selection_rate, _sides(favorable_side))
    deliver(result, notes, report, json)
    return ExitCode.INCONCLUSIVE if result.to_dict()["trained_here"] and not result.fairer else ExitCode.DONE


def _sides(typed: Sequence[str]) -> Any:
    """One side for all the columns, or a side by column."""
    sides = {name: side for name, _, side in (text.rpartition("=") for text in typed)}
    if len(sides) < len(typed) or ("" in sides and len(sides) > 1):
        raise ValueError("--favorable-side takes high or low once, or else COLUMN=high or COLUMN=low once a column.")
    return sides.get("", sides)
