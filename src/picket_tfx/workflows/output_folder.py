"""The folder that `picket audit` and `picket run` leave: report, summary, findings, and the kept and flagged rows."""

import contextlib
import fcntl
import json
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from picket_tfx.core import progress
from picket_tfx.core.errors import InputError
from picket_tfx.formats.tables import Table, is_remote
from picket_tfx.report import page
from picket_tfx.report.records import Summary
from picket_tfx.report.summary import to_json
from picket_tfx.table.spec import TableSpec
from picket_tfx.workflows.findings_csv import finding_lines, label_lines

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


@contextlib.contextmanager
def claim_output(folder: str, table: Table, spec: TableSpec) -> Iterator["Output"]:
    """The folder, for this run alone. Its earlier results stay until `Output.finish` replaces them."""
    check_output(folder, table.path)
    target = Path(folder)
    with contextlib.ExitStack() as stack:
        with _writing_to(folder):
            if not target.exists():
                target.mkdir(parents=True, exist_ok=True)
                stack.callback(_remove_if_empty, target)
            stack.callback(os.close, handle := os.open(target, os.O_RDONLY))
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(
                    f"another run is writing to {folder}; wait for it, or choose another --output"
                ) from None
            staging = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".picket-", dir=target)))
        yield Output(target, staging, table, spec)


class Output:
    """Takes the findings batch by batch, in the table's order. Each has its rows' `number`."""

    def __init__(self, target: Path, staging: Path, table: Table, spec: TableSpec) -> None:
        self._target, self._staging, self._table, self._spec = target, staging, table, spec
        self._flagged = np.zeros(len(table), bool)

    def add_findings(self, findings: pd.DataFrame) -> None:
        self._flagged[findings["number"].to_numpy()] = findings["flagged"].to_numpy(bool)
        self._append(_FINDINGS, finding_lines(self._table, findings, self._spec.key))

    def add_label_findings(self, findings: pd.DataFrame) -> None:
        self._append(_LABELS, label_lines(self._table, findings, self._spec.label, self._spec.key))

    def finish(self, summary: Summary) -> Summary:
        """Write the rest, and put all in place. Returns the summary as written, with the `files`' names."""
        progress.report("Writing the results")
        staging, target = self._staging, self._target
        kept, flagged = f"kept{self._table.suffix}", f"flagged{self._table.suffix}"
        names = [_REPORT, _FINDINGS, kept, flagged, *([_LABELS] if (staging / _LABELS).exists() else []), _SUMMARY]
        summary = {**summary, "files": names}
        if blocked := [name for name in names if (target / name).is_dir()]:
            raise InputError(f"cannot write {target / blocked[0]}: it is a folder")
        with _writing_to(target):
            stale = _earlier_files(target) - set(names)
            (staging / _REPORT).write_text(page.render(summary), encoding="utf-8")
            (staging / _SUMMARY).write_text(to_json(summary), encoding="utf-8")
            self._table.write(~self._flagged, staging / kept)
            self._table.write(self._flagged, staging / flagged)
            for name in names:
                (staging / name).replace(target / name)
            for name in stale:
                (target / name).unlink(missing_ok=True)
        return summary

    def _append(self, name: str, lines: pa.Table) -> None:
        with _writing_to(self._target), (self._staging / name).open("ab") as file:
            pyarrow.csv.write_csv(lines, file, pyarrow.csv.WriteOptions(include_header=not file.tell()))


@contextlib.contextmanager
def _writing_to(folder: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror or error}") from error


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


def _earlier_files(folder: Path) -> set[str]:
    """The files of the last run that depend on its format or its label, and must not outlive it."""
    try:
        return set(filter(_VARYING.fullmatch, json.loads((folder / _SUMMARY).read_bytes())["files"]))
    except (OSError, ValueError, KeyError, TypeError):
        return set()
