"""Decode a window of a progressive JPEG, whose scans each hold a band of the coefficients, or one more bit of them.

libjpeg reads scan after scan into the coefficients of the whole image. Here all scans advance together, one row of MCUs
at a time, so only that row's coefficients exist, and they stay in the cache until they are transformed.

`scans` lists the scans, and `first` and `refine` read their two kinds. `entries` notes where each can be entered.
`rows` reads a row of MCUs from all of them, `samples` transforms it, and `decoder` puts these together.
"""
