"""Reading and writing the data files of every command.

A file passes through four packages:

1. ``readers`` opens any format as a `TableReader`, which yields the cells in batches, uninterpreted.
2. ``parsing`` infers each column's type, and converts its cells to values of that type.
3. ``roles`` reads the columns that the user named, such as the label and the groups, and selects the features.
4. ``loading`` combines these steps for training, auditing and prediction, in memory or on a Dask cluster.

Whatever is detected is reported to the caller's ``note`` function, and `Options` overrides it. Ambiguous input raises a
``ValueError`` that names the row and the flag that resolves it.
"""
