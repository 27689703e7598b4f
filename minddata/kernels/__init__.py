"""Compiled code, which knows nothing of ops.

Python calls a `jit.kernel`, which is built from `parts`, whose inner loops are `vectors.vector_code`. The two that do
the work each take a run of rows: `fetch` reads files, and `execute` runs a `Program`. Others import only `calls`,
`program`, `seek_index`, `jpeg.statuses` and `png.facts`, which do without Numba.
"""
