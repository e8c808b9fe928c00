"""The reports on a model and on a frontier, as documents and as JSON. Nothing here measures anything."""
