"""The results of `compare` and `drivers`, as documents and as JSON. Nothing here measures anything."""
