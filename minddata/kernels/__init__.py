"""Numba kernels: arrays in, arrays out. Importing a module of this package, except `cache`, imports Numba.

Python calls a `jit.kernel`, which is built from `parts`, whose inner loops are `vectors.vector_code`.
"""
