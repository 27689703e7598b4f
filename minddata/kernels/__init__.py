"""Compiled code, which knows nothing of ops.

A *kernel* is a compiled function that Python calls (`compiler.jit`). It is built from *parts*, which only compiled code
can call (`compiler.parts`), and their inner loops are explicit SIMD (`compiler.vectors`). Two kernels do most of the
work, each for many images in one call: `fetch` reads files, and `execute` runs a `Program`.

Other packages import only modules that need no Numba: `calls`, `program`, `seek_index`, `compiler.native`,
`jpeg.statuses` and `png.facts`.
"""
