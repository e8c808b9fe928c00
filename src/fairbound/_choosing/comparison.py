"""What `compare` returns."""

from collections.abc import Mapping
from typing import Any

from fairbound._audit import AuditSettings, source_of
from fairbound._choosing.diagnostics import diagnose_comparison
from fairbound._choosing.outputs import Mask
from fairbound._choosing.presentation.comparison import describe
from fairbound._choosing.presentation.schema import comparison_json, comparison_records
from fairbound._choosing.results import AuditedModel, result_of
from fairbound._render import Report
from fairbound._reporting import with_diagnostics


class Comparison(Report):
    """The result of `compare`: how each alternative model (challenger) compares with the model in use (incumbent).

    Print it, show it in a notebook, or use its `to_dict`, `to_html` or `to_excel`.

    Attributes:
        fairer: The names of the challengers whose ratio is significantly higher than the incumbent's, at the same
            selection rate.

    Examples:
        Here two columns of scores are compared, and each selects half of the rows:

        >>> from fairbound import compare, datasets
        >>> data = datasets.make_preference(n_samples=1000)
        >>> X, y, group = data.X, data.y, data.sensitive_features
        >>> scores = {"old": X[:, 1], "new": X[:, 0]}
        >>> result = compare(scores, None, y, sensitive_features=group, selection_rate=0.5)
        >>> result.fairer
        ['new']
        >>> result.to_dict()["models"]["new"]["selection_rate"]
        0.5
    """

    def __init__(
        self,
        entries: Mapping[str, AuditedModel],
        good: Mask,
        person: Any,
        favourable: Any,
        settings: AuditSettings,
        rate: float | None,
    ) -> None:
        first, *challengers = entries.values()
        audit, counts = first.audit, first.audit.counts
        tail = None if counts.weighted else (1 - settings.confidence) / 2 / len(challengers)
        models = {name: result_of(own, first, good, person, tail) for name, own in entries.items()}
        self.fairer = [name for name, own in models.items() if own.finding == "fairer"]
        source = source_of(counts, settings.origin, "compare(...)")
        trained_here = [name for name, own in entries.items() if own.output.trained_here]
        record = comparison_json(models, audit, favourable, source, trained_here, rate, settings.bound)
        document = describe(models, audit, favourable, source, trained_here)
        diagnostics = list(diagnose_comparison(entries, models, settings))
        super().__init__(*with_diagnostics(record, document, diagnostics), comparison_records(models))
