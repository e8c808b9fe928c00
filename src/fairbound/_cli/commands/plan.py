"""``fairbound plan``."""

from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter

from fairbound._cli.flags.bound import NO_BOUND, BoundFlags
from fairbound._cli.flags.columns import TrainingColumnFlags
from fairbound._cli.flags.common import BOUND, DETECT, MODEL, TEXT_REPORT, Data, Reading, ReportFlags
from fairbound._cli.flags.learner import DEFAULT_LEARNER, LearnerFlags
from fairbound._cli.inputs import working_on
from fairbound._cli.terminal import ExitCode, Notes


def plan(
    data: Data,
    /,
    *,
    columns: TrainingColumnFlags,
    bound: BoundFlags = NO_BOUND,
    max_selection_rate: Annotated[float | None, Parameter(group=BOUND)] = None,
    selection_rate: Annotated[float | None, Parameter(group=BOUND)] = None,
    tier: Annotated[Sequence[float], Parameter(group=BOUND)] = (),
    test_size: Annotated[float, Parameter(group=MODEL)] = DEFAULT_LEARNER.test_size,
    output: ReportFlags = TEXT_REPORT,
    reading: Reading = DETECT,
) -> int:
    """Check, before training, whether a file has enough rows for a fairness bound.

    ```
    fairbound plan loans.csv --target repaid --sensitive sex --max-gap 0.05
    ```

    - `--target` names the column of true labels.
    - `--sensitive` names the column of groups, such as sex or race.
    - `--max-gap` is the largest difference allowed between two groups' rates.

    Give the same columns and bound that you would give to fit. The command exits with 3 if the rows are too few.

    Args:
        max_selection_rate: The largest share of all rows that may get the favourable decision.
        selection_rate: The share of all rows that will get the favourable decision, such as 0.85.
        tier: A further share at which the bound must hold, such as 0.5. Repeat for more.
        test_size: The share of rows that fit will keep as a test set. They do not count as training rows.
    """
    roles = columns.roles()
    output.check(data)
    learner = LearnerFlags(
        max_selection_rate=max_selection_rate, selection_rate=selection_rate, tier=tier, test_size=test_size
    )
    from fairbound._data import FitArguments
    from fairbound._files.loading.labelled import SplitSizes
    from fairbound._files.loading.training import read_training
    from fairbound._report import plan_for

    notes, model = Notes(), learner.classifier(columns, **bound.arguments())
    with working_on(data) as file:
        labelled = read_training(file.path, roles, reading, notes, SplitSizes(test_size, 0, learner.seed))
        control = bound.control_argument(columns, labelled.layout.known.group_values())
        model.set_params(pos_label=columns.pos_label(labelled.labels()), **control)
        result = plan_for(model, FitArguments(**labelled.train_test()[0].arguments()), test_size)
    output.deliver(result, notes)
    return ExitCode.DONE if result.supported else ExitCode.INCONCLUSIVE
