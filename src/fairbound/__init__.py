"""Binary classifiers whose group fairness is guaranteed, and audits of any model's decisions.

The public names are listed in ``__init__.pyi``. They load on first use, because scikit-learn takes a second to import.
"""

import lazy_loader

__version__ = "2.0.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
