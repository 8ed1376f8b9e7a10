"""For Beam's `--setup_file`, which ships this package to workers. The metadata is in pyproject.toml."""

from setuptools import setup

setup()
