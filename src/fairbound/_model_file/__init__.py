"""The model file: versioned, and holding data but no code.

The names are in ``__init__.pyi``. They load on first use, since loading needs less than saving.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
