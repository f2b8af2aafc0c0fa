"""Running tasks, in this process or on Dask."""
