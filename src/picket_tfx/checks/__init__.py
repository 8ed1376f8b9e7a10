"""Checks on a batch as a whole: skew, drift, slices and examples from a Schema."""
