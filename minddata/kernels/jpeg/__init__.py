"""Decode a window of a JPEG to the bytes that libjpeg-turbo gives.

Opening a file takes headers, unstuff, lookups (tables) and entries, which says where each row of MCUs starts: from the
index, or by locate and walk. Reading a row takes coefficients, idct (or reduced) and colour. Others call `decoder`.

A progressive file's coefficients come from `progressive` instead, and go through the same last stages.
"""
