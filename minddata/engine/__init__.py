"""Running ops: what to fuse, the worker threads, and where the time goes."""
