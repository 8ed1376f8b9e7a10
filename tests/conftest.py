import os

import pytest

# Google's clients otherwise probe for cloud credentials.
os.environ["NO_GCE_CHECK"] = "true"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to one worker: a file's, or a folder's where it has a conftest."""
    for item in items:
        shared = item.path.parent.name != "tests" and item.path.with_name("conftest.py").exists()
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name + ("" if shared else item.path.stem)))
