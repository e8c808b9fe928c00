"""Finding the parts of a model that would copy people's values into its file.

scikit-learn's objects need every category and word that they learned in order to predict. So these cannot be left out
of the file, as they are for the built-in learners, and the user is asked first.
"""

import re
from collections.abc import Iterator
from typing import Any

from fairbound._learners import MAX_CATEGORIES
from fairbound._serialization.outside import scikit_learn_parts

_MANY_CATEGORIES, _ROWS_PER_CATEGORY = 20, 4  # a column with so many categories, of so few rows each, holds identifiers
_FEWEST_DOCUMENTS = 10  # a word that so many rows share describes no one person
_EMAIL = re.compile(r"[^@\s]@[^@\s]+\.\w")
_TRAINING_ROWS = "_fit_X", "X_fit_", "X_train_", "X_", "support_vectors_", "component_indices_"


def looks_like_identifiers(n_categories: int, n_rows: float) -> bool:
    """Whether a column has a category for a large share of its rows."""
    return n_categories > max(_MANY_CATEGORIES, n_rows / _ROWS_PER_CATEGORY)


def personal_data_in(model: Any, n_rows: float) -> Iterator[str]:
    """For each of scikit-learn's objects in a model that may identify people, what it stores and how to avoid that."""
    for part in scikit_learn_parts(model):
        name, own = type(part).__name__, getattr(part, "__dict__", {})
        if own.keys() & _TRAINING_ROWS:
            yield f"{name} holds training rows, and anyone who has the file could read them."
        elif "min_df" in own and "vocabulary_" in own:
            fewest = part.min_df * (n_rows if isinstance(part.min_df, float) else 1)
            if not part.fixed_vocabulary_ and fewest < _FEWEST_DOCUMENTS:
                yield (
                    f"{name} stores every word of the training texts, including any names. "
                    f"Set min_df={_FEWEST_DOCUMENTS} to keep only the words that many people share."
                )
        elif any(_may_identify(each, n_rows) for each in own.get("categories_", [own.get("vocabulary_", ())])):
            yield (
                f"{name} stores categories that may identify people, as names or addresses would. "
                "Leave that column out, or combine its rare values before you train."
            )


def _may_identify(categories: Any, n_rows: float) -> bool:
    """The fixed limit and the pattern find identifiers in a column that is mostly blank."""
    if len(categories) > MAX_CATEGORIES or looks_like_identifiers(len(categories), n_rows):
        return True
    return any(isinstance(each, str) and _EMAIL.search(each) for each in categories)
