"""A model with several classes, or a regressor, in plain words and as JSON."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fairbound._data import FitArguments
from fairbound._estimators import PostProcessed
from fairbound._rates import RateComparison
from fairbound._rates.new_data import wording
from fairbound._render import (
    Bullets,
    Cell,
    Document,
    Dot,
    DotChart,
    Element,
    Facts,
    Paragraph,
    Report,
    Scope,
    Section,
    Table,
    Verdict,
    amount,
    count,
    fixed,
    level,
    names,
    number,
    percent,
)
from fairbound._report.outputs.splits import OutputSplit, counted_split, held_out_split
from fairbound._report.presentation.model import HELD_OUT_VERDICTS
from fairbound._report.presentation.schema import verdict_code
from fairbound._report.training import written
from fairbound._reporting import advisory, input_notes, model_sections, phrases, schema, with_diagnostics


def post_processed_report(model: Any, given: FitArguments | None) -> Report:
    """The finding and the main table are about the test rows, if there are any."""
    fitted: PostProcessed = model.fitted_
    guarantee, source, splits = fitted.guarantee, fitted.source or {}, [counted_split(fitted)]
    diagnostics = input_notes(source.get("exclusions", [])) + [advisory("pretrained_estimator")] * guarantee.pretrained
    diagnostics += [advisory("feature_leak", feature=own, sensitive=of) for own, of in source.get("copies", [])]
    if given:
        held_out, found = held_out_split(fitted, given)
        splits, diagnostics = [*splits, held_out], diagnostics + found
    main, learner = splits[-1], "Linear" if model.estimator is None else type(model.estimator).__name__
    settings = {name: written(value) for name, value in model.get_params(deep=False).items()}
    usual = {name: written(value) for name, value in type(model)().get_params(deep=False).items()}
    changed = (f"{name}={text}" for name, text in settings.items() if text != usual[name])
    call = f"{type(model).__name__}({', '.join(changed)})"

    tables = [list(_tables(fitted, each)) for each in splits]
    sections = [
        Section(f"On the {count(each.n_rows)} {each.name} rows", own) for each, own in zip(splits, tables, strict=True)
    ]
    features = fitted.schema.names and [
        Facts([("Features", names(fitted.schema.names, most=len(fitted.schema.names)))])
    ]
    promise: list[Element] = [Paragraph(str(guarantee))]
    if guarantee.certificate:
        promise += [Paragraph("The certificate assumes:"), Bullets(guarantee.certificate.assumptions)]
    promise.append(Paragraph(f"The bound holds for the output of predict only. {phrases.LIMITS}"))
    facts = [("Command that repeats it", source["command"]) if "command" in source else ("Model", call)]
    sections += [Section("Features", features)] if features else []
    sections += model_sections(promise, guarantee.sensitive_use, facts, guarantee.provenance)

    data = " and ".join(f"{count(each.n_rows)} {each.name} rows" for each in splits)
    method = (
        f"The predictions of a model ({learner}) were corrected to meet a bound on "
        f"{phrases.constraint(guarantee.constraint)} ({guarantee.bound}), and are compared with the uncorrected ones."
    )
    files = f", from {names(list(source['files']))}" if source.get("files") else ""
    scope = Scope(f"{data}{files}.", " ".join(filter(None, [method, HELD_OUT_VERDICTS.get(main.verdict or "")])))
    across = phrases.across(guarantee.criterion, guarantee.grouping.columns)
    finding, at = _finding(fitted, main)
    document = Document("Fairness report", across, finding, _verdict(fitted, splits), tables[-1][at], scope, sections)
    record = {
        "kind": "model",
        "task": "multiclass" if fitted.population.classes else "regression",
        "verdict": verdict_code(guarantee),
        **schema.who_is_compared(guarantee.criterion),
        **{name: getattr(guarantee.bound, name) for name in ("max_gap", "min_ratio", "max_mean_gap")},
        "columns": guarantee.grouping.columns,
        "classes": fitted.population.classes or None,
        **{name: values[0] for name, values in splits[0].metrics.items()},
        "guarantee": {"text": str(guarantee), "confidence": guarantee.certificate and guarantee.certificate.confidence}
        | {name: getattr(guarantee, name) for name in _GUARANTEE_KEYS},
        "counted": _json(fitted, splits[0]),
        "held_out": _json(fitted, main) if given else None,
        "held_out_verdict": main.verdict,
        "learner": learner,
        "settings": settings,
        "command": source.get("command"),
        **schema.fit_provenance(guarantee.provenance),
    }
    return Report(*with_diagnostics(record, document, diagnostics), _records(fitted, main))


_GUARANTEE_KEYS = (
    *("scope", "counted_on", "n_rows", "margin", "cross_fitted", "supported", "degenerate", "sensitive_use"),
    *("expected_gap", "expected_gap_interval", "expected_mean_gap", "expected_mean_gap_interval"),
)


def _worst(split: OutputSplit, rates: Any, by_ratio: bool = False) -> tuple[int, int, int, int]:
    """The output and the comparison with the worst disparity, and its lowest and its highest cell."""
    found = []
    for at, each in enumerate(split.cells.comparisons):
        for output, own in enumerate(rates):
            if len(cells := each.cells[~np.isnan(own[each.cells])]):
                low, high = cells[own[cells].argmin()], cells[own[cells].argmax()]
                size = 1 - own[low] / own[high] if by_ratio and own[high] else own[high] - own[low]
                found.append((size, output, at, low, high))
    return max(found, key=lambda each: each[0])[1:]


def _finding(fitted: PostProcessed, split: OutputSplit) -> tuple[str, int]:
    """Two sentences, and the position of the comparison that they are about."""
    bound, classes = fitted.guarantee.bound, fitted.population.classes
    rates = split.rates[0] if split.means is None else split.means[:1]
    output, at, low, high = _worst(split, rates, by_ratio=bound.max_gap is None and bool(classes))
    each, own = split.cells.comparisons[at], rates[output]
    lowest, highest = (each.names[cell - each.cells[0]] for cell in (low, high))
    opening = f"On the {split.name} rows, {phrases.people(each.columns, lowest)}"
    if not classes:
        gap = fixed(100 * split.metrics["gap"][0], 1)
        return (
            f"{opening} have the lowest predictions: {amount(own[low])} on average, against {amount(own[high])} for "
            f"'{highest}'. That is a mean gap of {amount(own[high] - own[low])}, and the gap at the worst threshold is "
            f"{gap} percentage points."
        ), at
    among = " of those who are in it" * fitted.guarantee.criterion.needs_labels
    size = f"a gap of {fixed(100 * (own[high] - own[low]), 1)} percentage points"
    size = size if bound.max_gap is not None else f"a ratio of {number(own[low] / (own[high] or np.nan))}"
    return (
        f"{opening} are the least often given the class '{classes[output]}': {percent(own[low])}{among}, against "
        f"{percent(own[high])} for '{highest}'. That is {size}, and no class has a worse one."
    ), at


def _tables(fitted: PostProcessed, split: OutputSplit) -> Iterator[Table]:
    """Each comparison's groups, and then the gaps and the error."""
    classes, size = fitted.population.classes, "Weight" if fitted.guarantee.weighted else "Rows"
    values = split.rates if split.means is None else split.means[:, None]
    write: Any = percent if classes else amount
    what = "Share given each class" if classes else "Mean prediction"
    what += ", among those who are in it" * fitted.guarantee.criterion.needs_labels
    for each in split.cells.comparisons:
        rows: list[list[Cell]] = [
            [
                name,
                count(split.sizes[cell]),
                *(write(new).with_note(str(write(old))) for new, old in values[..., cell].T),
            ]
            for name, cell in zip(each.names, each.cells, strict=True)
        ]
        header = [phrases.intersection(each.columns), size, *map(str, classes or ["Mean prediction"])]
        note = "Beside each value is the one without a bound."
        yield Table(f"{what}, on the {split.name} rows", header, rows, _chart(values, each, classes), note=note)
    rows = [
        [name, new, old, "" if name != _error_name(fitted) else write(split.errors[2])]
        for name, new, old in _metrics(fitted, split)
    ]
    yield Table("What the bound changes", ["", "This model", "Without a bound", "One prediction for everyone"], rows)


def _chart(values: Any, comparison: RateComparison, classes: list[Any]) -> DotChart:
    output = int(np.nan_to_num(np.ptp(values[0][:, comparison.cells], axis=1)).argmax())
    new, old = values[:, output][:, comparison.cells].tolist()
    dots = [Dot(name, now, None, before) for name, now, before in zip(comparison.names, new, old, strict=True)]
    axis = f"Share given the class '{classes[output]}'" if classes else "Mean prediction"
    return DotChart(axis, dots, ("This model", "", "Without a bound"), "share" if classes else "number")


def _error_name(fitted: PostProcessed) -> str:
    return "Error rate" if fitted.population.classes else "Root mean squared error"


def _metrics(fitted: PostProcessed, split: OutputSplit) -> Iterator[tuple[str, Any, Any]]:
    """Each metric's name, and its value with and without the bound."""
    bound, found, has_classes = fitted.guarantee.bound, split.metrics, bool(fitted.population.classes)
    name = "Gap in the worst class" if has_classes else "Gap at the worst threshold"
    yield name, number(found["gap"][0], at_most=bound.max_gap), number(found["gap"][1])
    if bound.min_ratio is not None:
        yield "Ratio in the worst class", number(found["ratio"][0], at_least=bound.min_ratio), number(found["ratio"][1])
    if not has_classes:
        yield "Mean gap", amount(found["mean_gap"][0]), amount(found["mean_gap"][1])
    write: Any = percent if has_classes else amount
    yield _error_name(fitted), write(split.errors[0]), write(split.errors[1])


def _verdict(fitted: PostProcessed, splits: list[OutputSplit]) -> Verdict:
    guarantee, counted, main = fitted.guarantee, splits[0], splits[-1]
    met = f"The model meets the bound ({guarantee.bound}) on its {count(counted.n_rows)} {counted.name} rows"
    verdict = Verdict("good", "Bound met", f"{met}{', with a margin for new data' * guarantee.margin}.")
    reasons = [guarantee.outlook]
    if reason := guarantee.why_unsupported:
        verdict = Verdict("caution", "Bound not supported", reason)
        reasons += (
            [f"{met}. {wording.advice(guarantee.forecast)}"] if guarantee.forecast and not guarantee.repeats else []
        )
    if guarantee.certificate:
        sure, reasons = level(guarantee.certificate.confidence), [guarantee.expectation]
        headline = f"The model meets the bound ({guarantee.bound}) on the population, with {sure} confidence."
        verdict = Verdict("good", "Certified", headline)
    if main.verdict == "fail":
        word = f"{verdict.word}, {'and' if reason else 'but'} broken on test rows"
        verdict = replace(verdict, tone="caution", word=word)
    if guarantee.degenerate:
        headline = "The model gives nearly everyone the same prediction, so its fairness says little."
        verdict = Verdict("bad", "Degenerate model", headline)
    metrics = [(name, new.with_note(f"{old} without a bound")) for name, new, old in _metrics(fitted, main)]
    return replace(verdict, reasons=reasons, metrics=metrics)


def _records(fitted: PostProcessed, split: OutputSplit) -> list[dict[str, Any]]:
    """One for each group and class, or for each group's mean."""
    key, values = ("rate", split.rates) if split.means is None else ("mean", split.means[:, None])
    return [
        {"attribute": phrases.intersection(each.columns), "group": name, "rows": float(split.sizes[cell])}
        | ({"class": fitted.population.classes[output]} if split.means is None else {})
        | {key: new, f"unconstrained_{key}": old}
        for each in split.cells.comparisons
        for name, cell in zip(each.names, each.cells, strict=True)
        for output, (new, old) in enumerate(values[..., cell].T.tolist())
    ]


def _json(fitted: PostProcessed, split: OutputSplit) -> dict[str, Any]:
    metrics = split.metrics | {"error": np.array(split.errors)}
    found = {
        f"{prefix}{name}": own[at] for at, prefix in enumerate(("", "unconstrained_")) for name, own in metrics.items()
    }
    return {"n_rows": split.n_rows, **found, "constant_error": split.errors[2], "groups": _records(fitted, split)}
