"""The tuned Connect-4 search: its memory, its threads, and in `kernel` the part that Numba compiles."""
