"""Data values: what each training row is worth to a model."""
