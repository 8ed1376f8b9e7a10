"""A reader for each format of table, behind `formats.tables.read_table`."""
