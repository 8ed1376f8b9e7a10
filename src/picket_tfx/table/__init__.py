"""What a table is: its TableSpec, its cells and its labels."""
