"""The compiled search. Importing any module here but `layout` and `features` imports Numba.

    The search      jobs -> search -> bounds, ordering (features), table, cooperation
    `mcts`          rollouts
    Bitboards       lines, bits
    Numba types     geometry (a board size), vectors (eight lanes), views (of the records in layout)
    Compiling       cache, intrinsics

Every integer in a kernel is an int64: Numba turns a mix of signed and unsigned ones into floats.
"""
