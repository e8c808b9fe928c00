"""Which of two labels is the favourable one."""

import re
import warnings
from collections.abc import Sequence
from typing import Any, Literal

from fairbound._base import argument, listing

Target = Literal["binary", "classes", "amount"]
"""What a caller can learn: exactly two labels, from two to `MOST_CLASSES` labels, or a number."""

MOST_CLASSES = 50
_CONVENTIONS = (("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"))
_HARMS = (
    r"reject\w*|den(y|ied|ials?)|declin\w*|refus\w*|ineligible|disqualif\w*|unfavou?rable|adverse|bad|fail(s|ed|ure)?|"
    r"default(s|ed|er)?|delinq\w*|charged?_?off|overdue|bankrupt\w*|foreclos\w*|fraud\w*|flagged|high_?risk|"
    r"risky|recid\w*|re_?offend\w*|(re)?arrest\w*|convict\w*|detain\w*|terminated|fired|dismissed|laid_off|layoff|"
    r"suspended|evict\w*|attrition|churn(ed)?|drop(ped)?_?out|died|death|mortality|readmi\w*"
)
_ENDINGS = r"rejected|denied|declined|defaulted|disapproved|turned_down"  # also without a space, as in loandenied
_BENEFITS = r"approved|accepted|hired|selected|promoted|admitted|eligible|granted|passed|(re)?paid"
_NOT_NEGATED = "(?<!not)(?<!not_)(?<!no_)(?<!non_)(?<!never_)"
_HARM = re.compile(
    rf"((?<![a-z]){_NOT_NEGATED}({_HARMS})|{_NOT_NEGATED}({_ENDINGS})|(?<![a-z])(not_?|un)({_BENEFITS}))(?![a-z])"
)


def conventional_favourable(labels: Sequence[Any]) -> Any | None:
    """The favourable label among 0/1, -1/1, true/false or yes/no labels; None for any others.

    Given only the unfavourable label, the answer is the convention's other word, which equals no label.
    """
    words = {str(label).strip().lower().removesuffix(".0").removeprefix("+"): label for label in labels}
    for pair in _CONVENTIONS:
        if len(words) == len(labels) and set(words) <= set(pair):
            return words.get(pair[1], pair[1])
    return None


def words_of(name: str) -> str:
    """A column's name in lower case with underscores, whether it was written isRejected or "Is rejected"."""
    return "_".join(re.findall(r"[A-Z]?[^\W_A-Z]+|[A-Z]+(?![a-z])", name)).lower()


def names_a_harm(name: object) -> bool:
    """Whether a column's name, such as "rejected" or "not_hired", says that 1, true or yes is the bad outcome."""
    return isinstance(name, str) and bool(_HARM.search(words_of(name)))


def check_outcome_name(name: object, labels: Sequence[Any]) -> None:
    """Raise an error if convention would take as favourable what the column's name calls a harm."""
    if names_a_harm(name) and (usual := conventional_favourable(labels)) is not None:
        raise ValueError(
            f"The name {name!r} suggests that {usual!r} is the unfavourable outcome, although that label usually means "
            f"the favourable one. Say which is favourable with {argument('pos_label')}: one of "
            f"{listing(sorted(labels, key=str))}."
        )


def settle_favourable(classes: Sequence[Any], name: object, *, matters: bool, fix: str, stacklevel: int) -> bool:
    """Whether the favourable label has to be guessed. If it ``matters`` to the model, that is an error instead."""
    if conventional_favourable(classes) is not None and not names_a_harm(name):
        return False
    if matters:
        check_outcome_name(name, classes)
        raise ValueError(f"The model depends on which of {listing(classes)} is the favourable label. {fix}")
    taken = conventional_favourable(classes) or classes[1]
    message = f"Taking {taken!r} as the favourable label. The decisions do not depend on that, but reports do. {fix}"
    warnings.warn(message, UserWarning, stacklevel=stacklevel + 1)
    return True


def sorted_classes(labels: Sequence[Any], most: int = 2) -> list[Any]:
    """The training labels in scikit-learn's order, or an error if there are fewer than two or too many."""
    is_continuous = any(isinstance(label, float) and not label.is_integer() for label in labels)
    if len(labels) == 2 or (2 < len(labels) <= most and not is_continuous):
        try:
            return sorted(labels)
        except TypeError:
            return sorted(labels, key=str)
    if len(labels) < 2:
        raise ValueError(
            f"y holds only one class ({listing(labels)}), so there is nothing to learn. Give rows of both labels."
        )
    if is_continuous:
        raise ValueError(
            "Unknown label type: y is continuous. Cut it into a favourable and an unfavourable label, or predict the "
            "amount with FairRegressor (fit --task regression)."
        )
    if most > 2:
        raise ValueError(
            f"y holds {len(labels):,} labels ({listing(labels)}), and the limit is {most}. Merge some of them, or if "
            "they are amounts, use FairRegressor (fit --task regression)."
        )
    raise ValueError(
        f"Only binary classification is supported. y holds {len(labels)} labels ({listing(labels)}): "
        "merge them into a favourable and an unfavourable one."
    )
