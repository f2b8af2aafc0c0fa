"""Jobs, and their stages as tasks that run in this process or on a Dask cluster."""
