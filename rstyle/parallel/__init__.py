"""One ordered map over threads, a pool of processes or Dask."""
