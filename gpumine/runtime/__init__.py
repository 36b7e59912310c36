"""Where work runs: the scheduler, threads, the GPU and Dask. It knows no algorithm."""
