"""Raw values to arrays, in ops that a SavedModel carries."""
