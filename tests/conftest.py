import importlib.util
import os
import sys
from pathlib import Path

import pytest

# Google's clients otherwise probe for cloud credentials.
os.environ["NO_GCE_CHECK"] = "true"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

# These import TFX or a library that comes with it, so they are told apart before they are imported.
NEED_TFX = [
    Path(__file__).parent / name
    for name in (
        "beam",
        "checks/test_drift.py",
        "checks/test_feature_skew.py",
        "checks/test_fuzz.py",
        "checks/test_range_bins.py",
        "checks/test_schema.py",
        "checks/test_skew.py",
        "checks/test_value_bins.py",
        "components",
        "formats/test_anomalies.py",
        "formats/test_examples.py",
        "orchestrators",
        "pipeline",
        "serving",
        "test_examples_in_docs.py",
        "workflows/test_fuzz.py",
        "workflows/test_run.py",
    )
]


def pytest_addoption(parser):
    parser.addoption(
        "--needs",
        choices=["library", "tfx"],
        help="only the tests that need the library alone, or only those that need TFX (default: all that can run here)",
    )


def pytest_ignore_collect(collection_path, config):
    needs = config.getoption("needs") or (None if importlib.util.find_spec("tfx") else "library")
    if any(map(collection_path.is_relative_to, NEED_TFX)):
        return needs == "library" or None
    return (needs == "tfx" and collection_path.is_file()) or None


@pytest.fixture(scope="session", autouse=True)
def no_arguments():
    """TFX's executors parse `sys.argv` as absl's flags, and would take pytest's -v for their own."""
    del sys.argv[1:]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to one worker: a file's, or a folder's where it has a conftest."""
    for item in items:
        if item.get_closest_marker("xdist_group"):
            continue
        shared = item.path.parent.name != "tests" and item.path.with_name("conftest.py").exists()
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name + ("" if shared else item.path.stem)))
