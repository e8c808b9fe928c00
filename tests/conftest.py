"""Settings for the whole suite."""

import gc

# The libraries that the tests import hold millions of objects, which every full collection would visit.
gc.set_threshold(100_000)
