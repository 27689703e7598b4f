"""Decode a window of a JPEG to the bytes that libjpeg-turbo gives. Code outside this package calls `decoder`.

The decoder takes only *regular* files. At anything unusual or damaged it gives up, and OpenCV decodes the file.

Opening a file parses its `headers`, copies out its scan (`unstuff`) and builds Huffman lookup tables (`lookups`). Then
`entries` finds the bit at which each row of MCUs enters the window. It recalls those bits from the seek `index`, or
*walks* the scan, which is to skip over the symbols without decoding them (`locate`, `walk`, `steps`).

Reading rows decodes four rows of MCUs side by side (`chunks`, `coefficients`), transforms their blocks to samples
(`idct` or `reduced`), and converts those to RGB (`colour`). `layout` has the records that all these stages share.

A progressive file's coefficients come from `progressive` instead, and go through the same last stages.
"""
