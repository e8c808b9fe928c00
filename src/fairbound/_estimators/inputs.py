"""Completing the description of a model's input, once it is known which categories the model uses."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from fairbound._data import DAY, Column, Schema
from fairbound._data.features.frames import category_text
from fairbound._data.features.spelling import MISSING
from fairbound._drift import Profile
from fairbound._learners import Layout, Rule, folds_of
from fairbound._learners.adapters.library_input import NO_CATEGORY


def completed(
    schema: Schema, rules: list[Rule], profile: Profile | None, source: dict[str, Any], read: Sequence[Column] = ()
) -> Schema:
    """The schema with a description of each column, which names only the categories that the model uses.

    If the command has just trained the model, its reader's description, ``read``, takes the place of the schema's.
    """
    if hasattr(rules[0].features, "steps"):  # the earlier steps of a Pipeline read the cells in their own way
        return schema
    rules = [rule.base for rule in rules]
    layout = rules[0].features.encoder
    inputs: Iterable[Column] | None = read or schema.inputs
    layouts: list[Layout | Profile] = [each for rule in rules for each in _layouts(rule.features)]
    layouts += [profile] if profile else []
    used = defaultdict[str, list[str]](list)
    for each in layouts:
        for name, known in zip(_category_names(each), each.categories, strict=True):
            used[name] += [value for value in known if value is not None]
    for column in schema.inputs if schema.inputs and read else ():  # a cluster's reader sees a sample
        used[column.name] += column.categories or ()
    if layout is None and not schema.checked:
        outcomes = [each.outcome for each in folds_of(rules[0].features)]
        schema = replace(schema, needs_names=outcomes[0].reorders(schema.names))
        held = {name for each in layouts for name in _category_names(each)} if layouts else None
        by_fold = [each.categories(schema.names, held) for each in outcomes]
        if (own := by_fold[0]) is None or schema.width is None:
            return schema
        for name, levels in (pair for each in by_fold for pair in each.items()):
            used[name] += [category_text(level) for level in levels if level != NO_CATEGORY]
        if inputs is None:  # LightGBM and XGBoost know no words for a missing value, and tell upper case from lower
            columns = (Column(name, "category", match="trimmed", not_missing=(*MISSING, "none")) for name in own)
            inputs = [replace(each.with_categories(dict.fromkeys(used[each.name])), complete=False) for each in columns]
            inputs += [Column(name, "boolean") for name in schema.booleans]
    elif inputs is None:
        assert layout is not None
        inputs = _of_earlier_release(layout, source)
    inputs = (each.restricted_to(used[each.name]) if each.kind == "category" else each for each in inputs)
    return replace(schema, inputs=tuple(inputs))


def _layouts(features: Any) -> Iterator[Layout]:
    """The encoder of a rule's features, and those of its models of group membership."""
    for fold in folds_of(features):
        if fold.encoder is not None:
            yield fold.encoder
        for model in getattr(fold, "memberships", ()):
            if hasattr(model, "layout"):
                yield model.layout
            elif hasattr(model, "rule"):
                yield from _layouts(model.rule.features)


def _category_names(layout: Layout | Profile) -> list[str]:
    return [name for name, kind in zip(layout.names, layout.types, strict=True) if kind == "category"]


def _of_earlier_release(layout: Layout, source: dict[str, Any]) -> Iterator[Column]:
    """Releases 1.0 and 1.1 stored no description. Their models read cells as the program that trained them did.

    Python matched categories exactly, and read durations in days. The command cleaned cells up by the flags in
    ``source``, and read durations in seconds.
    """
    categories = iter(layout.categories)
    for name, kind in zip(layout.names, layout.types, strict=True):
        column = Column(name, kind, match="exact", seconds=DAY if kind == "number" else None)
        if source:
            own_missing, own_real = (_declared(name, source.get(key, ())) for key in ("missing", "not_missing"))
            missing = (*(word for word in source.get("missing", ()) if word not in own_real), *own_missing)
            real = (*(word for word in source.get("not_missing", ()) if word not in own_missing), *own_real)
            match: Any = "trimmed" if source.get("keep_spellings") else "folded"
            column = Column(name, kind, match=match, missing=missing, not_missing=real)
        if source and kind == "number":
            numbers = tuple(_numbers(column.missing, source.get("decimal")))
            column = replace(column, missing_numbers=numbers, seconds=1.0, **source.get("numbers", {}).get(name, {}))
        if kind == "category":
            yield replace(
                column.with_categories(value for value in next(categories) if value is not None),
                form=None,
                complete=False,
            )
        elif source or kind != "number" or layout.names[0] != "x0":  # the columns of a wide array need no record each
            yield column


def _declared(name: str, words: list[str]) -> list[str]:
    """The words that were declared for one column, as in ``age=-1``."""
    pairs = ((word[:at], word[at + 1 :]) for word in words for at, mark in enumerate(word) if mark == "=")
    return [word for column, word in pairs if column.strip().casefold() == name.strip().casefold()]


def _numbers(words: tuple[str, ...], decimal: str | None) -> Iterator[float]:
    for word in words:
        with suppress(ValueError):
            yield float(word.replace(",", "." if decimal == "comma" else ""))
