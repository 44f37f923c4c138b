"""One way to run every command: in this process, on dask, or on HTCondor."""
