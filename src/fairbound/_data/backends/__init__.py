"""Rows in blocks, held in memory or on Dask."""
