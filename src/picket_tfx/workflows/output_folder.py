"""The folder that `picket audit` and `picket run` leave: report, summary, findings, and the kept and flagged rows."""

import json
import os
import re
import tempfile
from pathlib import Path

import pandas as pd

from picket_tfx.core import progress
from picket_tfx.core.errors import InputError
from picket_tfx.formats.tables import Table, is_remote
from picket_tfx.report import page
from picket_tfx.report.summary import Summary, to_json
from picket_tfx.workflows.findings_csv import write_findings, write_label_findings

_REPORT, _FINDINGS, _SUMMARY, _LABELS = "report.html", "findings.csv", "summary.json", "label_findings.csv"
_VARYING = re.compile(r"(kept|flagged)\.\w+(\.gz)?|label_findings\.csv")


def check_output(folder: str, *inputs: str) -> None:
    """Refuse a folder that cannot be written, or whose results would replace or join any of `inputs`."""
    if is_remote(folder):
        raise InputError(f"--output must be a local folder, got {folder}")
    target = Path(folder).resolve()
    for given in inputs:
        source = Path(given).resolve()
        if source.is_dir() and target.is_relative_to(source):
            raise InputError(f"--output {folder} lies in the input folder {given}; choose a folder outside it")
        for file in map(Path.resolve, source.rglob("*") if source.is_dir() else [source]):
            name = file.name.lower()
            if file.parent == target and (name in (_REPORT, _FINDINGS, _SUMMARY) or _VARYING.fullmatch(name)):
                raise InputError(f"--output {folder} would overwrite the input {given}; choose another folder")
    nearest = next(path for path in (target, *target.parents) if os.path.exists(path))
    if not nearest.is_dir():
        raise InputError(f"--output {folder} cannot be a folder: {nearest} is a file")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"--output {folder} cannot be written: no permission in {nearest}")


def write_output(
    folder: str,
    table: Table,
    findings: pd.DataFrame,
    summary: Summary,
    key: str | None,
    label: str | None = None,
    label_findings: pd.DataFrame | None = None,
) -> Summary:
    """Write the results, replacing an earlier run's only once all are complete. Other files are left alone.

    Args:
        findings: a findings table for every row of `table`, in its order.
        key: the column that names rows in findings.csv, or None to number them.
        label, label_findings: the label column, and its audit on an index of row numbers: `score`, `flagged`,
            `suggested` and perhaps `value`. The report lists only the worst, so pass them whenever there is an audit.

    Returns:
        The summary as written: with `files`, the names of the results.
    """
    check_output(folder, table.path)
    progress.report("Writing the results")
    target, kept, flagged = Path(folder), f"kept{table.suffix}", f"flagged{table.suffix}"
    names = [_REPORT, _FINDINGS, kept, flagged, *([] if label_findings is None else [_LABELS]), _SUMMARY]
    summary = {**summary, "files": names}
    if blocked := [name for name in names if (target / name).is_dir()]:
        raise InputError(f"cannot write {target / blocked[0]}: it is a folder")
    try:
        target.mkdir(parents=True, exist_ok=True)
        stale = _earlier_files(target) - set(names)
        with tempfile.TemporaryDirectory(prefix=".picket-", dir=target) as staging:
            Path(staging, _REPORT).write_text(page.render(summary), encoding="utf-8")
            Path(staging, _SUMMARY).write_text(to_json(summary), encoding="utf-8")
            write_findings(table, findings, key, Path(staging, _FINDINGS))
            if label_findings is not None:
                write_label_findings(table, label_findings, str(label), key, Path(staging, _LABELS))
            table.write(~findings["flagged"].to_numpy(dtype=bool), Path(staging, kept))
            table.write(findings["flagged"].to_numpy(dtype=bool), Path(staging, flagged))
            for name in names:
                Path(staging, name).replace(target / name)
        for name in stale:
            (target / name).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror or error}") from error
    return summary


def _earlier_files(folder: Path) -> set[str]:
    """The files of the last run that depend on its format or its label, and must not outlive it."""
    try:
        return set(filter(_VARYING.fullmatch, json.loads((folder / _SUMMARY).read_bytes())["files"]))
    except (OSError, ValueError, KeyError, TypeError):
        return set()
