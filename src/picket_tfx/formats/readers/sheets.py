"""Excel workbooks: the largest sheet of each."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa
import python_calamine
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

from picket_tfx.core.errors import InputError
from picket_tfx.formats.readers import grid
from picket_tfx.formats.readers.source import Source, check_same_names
from picket_tfx.table.cells import as_text

LOGGER = logging.getLogger(__name__)


def read(paths: Sequence[Path]) -> Source:
    """Read workbooks that share their columns. A formula is read as the value that Excel last stored for it."""
    tables: list[pa.Table] = []
    rows: list[list[Any]] = []
    for path in paths:
        records = _largest_sheet(path)
        found = grid.find_table(pa.array([list(map(as_text, record)) for record in records], grid.RECORDS), path)
        if tables:
            check_same_names(found.cells.column_names, path, tables[0].column_names, paths[0])
        else:
            header = [] if found.header is None else [records[found.header]]
        tables.append(found.cells)
        rows += [records[number] for number in found.rows]

    def write(numbers: np.ndarray, target: Path) -> None:
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet(target.stem)
        for record in header + [rows[number] for number in numbers]:
            sheet.append([_cell(sheet, value) for value in record])
        book.save(target)

    return Source(pa.concat_tables(tables), {}, write)


def _largest_sheet(path: Path) -> list[list[Any]]:
    try:
        with python_calamine.CalamineWorkbook.from_path(path) as book:
            sheets = [book.get_sheet_by_name(name) for name in book.sheet_names]
            sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
            if sum(other.height > 0 for other in sheets) > 1:
                LOGGER.warning("%s has several sheets; reading the largest, %r", path.name, sheet.name)
            return sheet.to_python()
    except python_calamine.CalamineError as error:
        raise InputError(f"{path.name} is not a readable workbook: {error}") from error


def _cell(sheet: Any, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not value:
        return None
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(lambda found: f"_x{ord(found[0]):04X}_", value))
    cell.data_type = "s"  # openpyxl would store text that starts with "=" as a formula
    return cell
