"""Beam transforms that sample, score and partition rows."""
