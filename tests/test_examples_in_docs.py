"""The notebooks and the docs' examples run. A block marked `py`, and not `python`, is a fragment."""

import os
import re
import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from tests.tables import people, well_paid
from tests.test_docs import PAGES, ROOT


def examples(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_a_pages_examples_run(page, tmp_path):
    (tmp_path / "data").mkdir()
    people(600).assign(paid=well_paid).to_csv(tmp_path / "data/people.csv", index_label="id")
    subprocess.run([sys.executable, "-c", examples(page)], cwd=tmp_path, check=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "shown"),
    [("quick_start", "salary is suspect"), ("components", "Picket report"), ("lineage", "trained_without")],
)
def test_a_notebook_runs_and_shows_its_findings(name, shown, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    notebook = nbformat.read(ROOT / f"notebooks/{name}.ipynb", 4)
    NotebookClient(notebook, timeout=600).execute()
    assert shown in str([cell.get("outputs") for cell in notebook.cells])
