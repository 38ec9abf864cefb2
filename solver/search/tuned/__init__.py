"""The search that is tuned for Connect 4. Any module here but `layout`, `features` and `weights` imports Numba.

    Python's side   engine, weights
    The search      jobs -> search -> bounds, ordering (features), table, cooperation
    Bitboards       lines, bits
    Numba types     geometry (a board size), vectors (eight lanes), views (of the records in layout)
    Compiling       cache, intrinsics

Every integer in a kernel is an int64: Numba turns a mix of signed and unsigned ones into floats.
"""
