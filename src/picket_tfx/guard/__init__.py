"""Victim detection (section 5): queries that a classifier would have got right but for corruption."""
