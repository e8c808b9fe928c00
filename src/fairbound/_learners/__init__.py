"""What turns features into scores: the encoder, the built-in learners, and adapters for outside estimators.

The names are in ``__init__.pyi``. They load on first use, since a linear model decides without scikit-learn.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
