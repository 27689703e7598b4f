"""Numba kernels: arrays in, arrays out. Importing a module of this package, except `cache`, imports Numba."""
