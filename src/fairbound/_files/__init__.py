"""The one way in and out for every command's tables.

A file becomes a ``Table`` of uninterpreted cells (``opening``, from ``delimited``, ``workbook`` or
``parquet``). ``kinds`` decides what each column holds, and ``convert`` turns cells into values of that kind.
``training``, ``decisions`` and ``streaming`` put these together for fitting, auditing and predicting, and
``folder`` runs those on the workers of a Dask cluster, one Parquet file at a time.

Every guess is passed to the caller's ``note`` function, and ``Options`` overrides it. What cannot be guessed
is a ``ValueError`` that names the row and the flag.
"""
