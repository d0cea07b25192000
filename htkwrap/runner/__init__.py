"""Job keys, the run folder, and local and Dask execution."""
