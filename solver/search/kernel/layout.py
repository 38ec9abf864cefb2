"""The memory that Python and the kernels share. Offsets are in bytes; every field is an int64."""

# A thread's context, which kernels take as `context`.
NODES = 0  # positions expanded so far
NODE_LIMIT = 8  # the search gives up once NODES passes this; another thread lowers it to stop the search
RESULT = 16  # address of the current job's result: the search stops once another thread fills it
BUSY = 24  # address of the marks that threads leave for each other, or 0 for a thread alone
WEIGHTS = 32  # address of the move-ordering weights
ROOT = 40  # empty cells at the root of the current search
ORDER = 64  # scratch: one ordering weight per column
TABLES = ORDER + 8 * 8  # by empty cells: a table's address and its number of buckets
KILLERS = TABLES + 16 * 64  # by empty cells: the last move that ended a search
PATH = KILLERS + 8 * 64  # by empty cells: the code of the node being searched
ANSWERS = PATH + 8 * 64  # by player and the opponent's last cell (64 for none): the same
CONTEXT_BYTES = ANSWERS + 8 * 2 * 65 + 128  # the gap keeps two threads off one cache line

BUSY_SLOTS = 1 << 12
BUCKET_BYTES = 16
TAG_BITS = 47

# A job: one position, and the range to which its score is clamped.
JOB_KEY, JOB_LOW, JOB_HIGH, JOB_RESULT, JOB_BYTES = 0, 8, 16, 24, 32
UNSOLVED = -128

# The move-ordering weights: the windows through each cell, then one block for each situation.
WINDOW_MASKS_BYTES = 8 * 64
SITUATIONS = 12
FEATURES = 24
CELL_WEIGHTS = 8 * FEATURES  # in a block, after the features: by the cell played
THREAT_WEIGHTS = CELL_WEIGHTS + 8 * 64  # by the cell of the move's first new threat (63 for none)
SITUATION_BYTES = THREAT_WEIGHTS + 8 * 64
