"""Decode a window of a PNG. A library inflates the pixel data, and these kernels do the rest.

`chunks` checks a file and gathers what is to be inflated. `filters` undoes the filters of the inflated rows, and
`reader` hands the window's rows on.
"""
