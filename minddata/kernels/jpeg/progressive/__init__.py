"""Decode a window of a progressive JPEG, whose scans each hold a band of the coefficients, or one more bit of them.

libjpeg reads scan after scan into the coefficients of the whole image. Here all scans advance together, one row of MCUs
at a time, so only that row's coefficients exist, and they stay in the cache until they are transformed.

`scans` lists the scans. `first` reads those that give coefficients their first bits, and `refine` those that add a bit.
`entries` notes where each scan can be entered. `rows` reads a row of MCUs from all scans, `samples` transforms that
row, and `decoder` puts these together.
"""
