"""The largest input that Picket accepts, and the least it needs."""

MIN_ROWS = 10
MAX_COLUMNS = 5_000
MAX_CELL_LENGTH = 1_000_000
MAX_LIST_LENGTH = 100_000
