"""The Python API over frames."""
