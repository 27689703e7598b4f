"""Numba kernels, which know nothing of ops. Importing any module, but for `program` and `cache`, imports Numba.

Python calls a `jit.kernel`, which is built from `parts`, whose inner loops are `vectors.vector_code`. The two that do
the work each take a run of rows: `fetch` reads files, and `execute` runs a `Program`.
"""
