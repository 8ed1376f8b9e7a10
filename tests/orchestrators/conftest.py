import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.tables import people, well_paid

PIPELINES = Path(__file__).parents[2] / "pipelines"


@pytest.fixture(scope="session")
def local(tmp_path_factory):
    """The definition in pipelines/, with spans and both halves, and its run under LocalDagRunner."""
    folder = tmp_path_factory.mktemp("orchestrators")
    rows = people(900).assign(paid=well_paid, id=[f"r{n}" for n in range(900)])
    served = rows.drop(columns="paid")[:300].copy()
    served.loc[7, ["salary", "tax"]] *= 0.1 if rows["paid"][7] else 10
    served.to_csv(folder / "served.csv", index=False)
    rows.loc[::30, "state"] = rows["state"][::30].map({"MA": "TX", "TX": "CO", "CO": "CA", "CA": "FL", "FL": "MA"})
    (folder / "in/span-1").mkdir(parents=True)
    rows.to_csv(folder / "in/span-1/rows.csv", index=False)
    settings = {"TABLE": folder / "in", "PATTERN": "span-{SPAN}/*", "LABEL": "paid", "KEY": "id"}
    settings |= {"SERVING_TABLE": folder / "served.csv", "ROOT": folder / "local"}
    environment = os.environ | {f"PICKET_{name}": str(value) for name, value in settings.items()}
    subprocess.run([sys.executable, PIPELINES / "run_local.py"], env=environment, check=True)
    return SimpleNamespace(folder=folder, root=folder / "local", environment=environment, pipelines=PIPELINES)
