"""findings.csv and label_findings.csv: a line for each row, safe to open in a spreadsheet."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from picket_tfx.formats.tables import Table

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[-+](\d[\d.,]*|\.\d+)([eE][-+]?\d+)?$"


def finding_lines(table: Table, findings: pd.DataFrame, key: str) -> pa.Table:
    """The lines of the rows that `findings` numbers, with keys and blamed values as the input spelled them."""
    rows, blamed = findings["number"].to_numpy(), findings["column"].to_numpy(object)
    values = findings["value"].to_numpy(dtype=object, copy=True)
    for name in set(blamed) & set(table.names):
        values[blamed == name] = table.text(name, rows[blamed == name])
    return pa.table(
        {
            **_common_columns(table, findings, key),
            "reason": _inert(findings["reason"].to_numpy(object)),
            "column": _inert(blamed),
            "value": _inert(values),
            "suggestion": _inert(findings["suggestion"].to_numpy(object)),
        }
    )


def label_lines(table: Table, findings: pd.DataFrame, label: str, key: str) -> pa.Table:
    """From a label check's `number`, `score`, `flagged`, `suggested` and perhaps `value`."""
    suggested = np.where(findings["flagged"], findings["suggested"].to_numpy(object), "")
    columns = {
        **_common_columns(table, findings, key),
        "label": _inert(table.text(label, findings["number"].to_numpy())),
        "suggested": _inert(suggested),
    }
    if "value" in findings:
        columns["value"] = pa.array(findings["value"].to_numpy(dtype=np.float32), from_pandas=True)
    return pa.table(columns)


def _common_columns(table: Table, findings: pd.DataFrame, key: str) -> dict[str, np.ndarray | pa.Array]:
    rows = findings["number"].to_numpy()
    return {
        "row": _inert(table.text(key, rows)) if key else rows,
        "score": findings["score"].to_numpy(dtype=float).round(6),
        "flagged": findings["flagged"].to_numpy(dtype=bool),
    }


def _inert(texts: np.ndarray) -> pa.Array:
    """An apostrophe before whatever a spreadsheet would run as a formula. Signed numbers stay numbers."""
    column = pa.array(texts, pa.string(), from_pandas=True)
    live = pc.and_not(pc.match_substring_regex(column, _FORMULA), pc.match_substring_regex(column, _NUMBER))
    return pc.if_else(live, pc.binary_join_element_wise("'", column, ""), column)
