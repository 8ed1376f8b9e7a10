"""findings.csv and label_findings.csv: a line for each row, safe to open in a spreadsheet."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from picket_tfx.formats.tables import Table
from picket_tfx.table import cells

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[-+](\d[\d.,]*|\.\d+)([eE][-+]?\d+)?$"


def write_findings(table: Table, findings: pd.DataFrame, key: str | None, path: Path) -> None:
    """Write the findings of every row of `table`, with keys and blamed values as the input spelled them."""
    blamed = findings["column"].to_numpy()
    values = findings["value"].to_numpy(dtype=object, copy=True)
    for name in set(blamed) & set(table.frame.columns):
        rows = np.flatnonzero(blamed == name)
        values[rows] = table.text(name, rows)
    columns = {
        "row": np.arange(len(table)) if key is None else _inert(table.text(key)),
        "score": findings["score"].to_numpy(dtype=float).round(6),
        "flagged": findings["flagged"].to_numpy(dtype=bool),
        "reason": _inert(findings["reason"].to_numpy()),
        "column": _inert(blamed),
        "value": _inert(values),
        "suggestion": _inert(findings["suggestion"].to_numpy()),
    }
    pyarrow.csv.write_csv(pa.table(columns), str(path))


def write_label_findings(table: Table, findings: pd.DataFrame, label: str, key: str | None, path: Path) -> None:
    """Write the label findings of the rows of `table` that the index of `findings` numbers, in the table's order."""
    findings = findings.sort_index()
    rows, flagged = findings.index.to_numpy(), findings["flagged"].to_numpy(dtype=bool)
    suggested = np.full(len(rows), "", object)
    suggested[flagged] = findings["suggested"][flagged].map(cells.as_text)
    columns = {
        "row": rows if key is None else _inert(table.text(key, rows)),
        "score": findings["score"].to_numpy(dtype=float).round(6),
        "flagged": flagged,
        "label": _inert(table.text(label, rows)),
        "suggested": _inert(suggested),
    }
    if "value" in findings:
        columns["value"] = pa.array(findings["value"].to_numpy(dtype=np.float32), from_pandas=True)
    pyarrow.csv.write_csv(pa.table(columns), str(path))


def _inert(texts: np.ndarray) -> pa.Array:
    """An apostrophe before whatever a spreadsheet would run as a formula. Signed numbers stay numbers."""
    column = pa.array(texts, pa.string(), from_pandas=True)
    live = pc.and_not(pc.match_substring_regex(column, _FORMULA), pc.match_substring_regex(column, _NUMBER))
    return pc.if_else(live, pc.binary_join_element_wise("'", column, ""), column)
