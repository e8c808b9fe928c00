"""`FairClassifier`, and the fitted model that it holds.

The names are in ``__init__.pyi``. They load on first use, since a `Fitted` needs no scikit-learn.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
