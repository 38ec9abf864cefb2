"""The compiled search. Importing any module here but `layout` imports Numba.

Every integer in a kernel is an int64: Numba turns a mix of signed and unsigned ones into floats.
"""
