"""Execution on dask.distributed. Importing these modules loads Dask, which is an optional dependency."""
