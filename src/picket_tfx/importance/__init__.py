"""Label errors and data values: a score per row."""
