"""Excel workbooks: the largest visible sheet of each."""

import itertools
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import python_calamine
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

from picket_tfx.core.errors import InputError
from picket_tfx.formats.readers.header import HEAD_RECORDS, Line, find_header
from picket_tfx.formats.readers.source import Cells, InputFile, Source, check_same_names
from picket_tfx.table.cells import as_text

_LOGGER = logging.getLogger(__name__)


def read(files: Sequence[InputFile]) -> Source:
    """Read workbooks that share their columns. A formula is read as the value that Excel last stored for it."""
    parts: list[dict[str, list[object]]] = []
    written: list[list[object]] = []
    sizes: list[int] = []
    names: list[list[object]] = []
    for file in files:
        records = {at: cells for at, cells in enumerate(_largest_sheet(file.path), 1) if any(map(_text, cells))}
        head = [Line(at, list(map(_text, cells))) for at, cells in itertools.islice(records.items(), HEAD_RECORDS)]
        header = find_header(head, file.path)
        rows = [cells for at, cells in records.items() if at >= header.first_row_line]
        columns = {name: [_value(cells[at]) for cells in rows] for at, name in enumerate(header.columns)}
        parts.append(
            {
                name: own
                for (name, own), given in zip(columns.items(), header.names, strict=True)
                if given or any(map(_text, own))
            }
        )
        check_same_names(list(parts[-1]), file.path, list(parts[0]), files[0].path)
        added = file.added_cells(parts[-1])
        names = names or ([] if header.line is None else [[*added, *records[header.line]]])
        written += [[*added.values(), *cells] for cells in rows]
        sizes.append(len(rows))

    def write(numbers: np.ndarray, target: Path) -> None:
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet(target.stem)
        for record in names + [written[number] for number in numbers]:
            sheet.append([_cell(sheet, value) for value in record])
        book.save(target)

    joined: dict[str, Cells] = {
        name: np.array([cell for part in parts for cell in part[name]], object) for name in parts[0]
    }
    return Source(joined, sizes, {}, write, text_is_a_type=False)


def _largest_sheet(path: Path) -> list[list[Any]]:
    """Its cells from the first row on, so that a record's place is its row's number."""
    try:
        with python_calamine.CalamineWorkbook.from_path(path) as book:
            visible = python_calamine.SheetVisibleEnum.Visible
            sheets = [
                book.get_sheet_by_name(each.name, load_merged_cells=False)
                for each in book.sheets_metadata
                if each.visible == visible and each.typ == python_calamine.SheetTypeEnum.WorkSheet
            ]
            if not sheets:
                raise InputError(f"{path.name} has no visible sheet")
            sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
            if sum(other.height > 0 for other in sheets) > 1:
                _LOGGER.warning("%s has several sheets; reading the largest, %r", path.name, sheet.name)
            return [[]] * (sheet.start[0] if sheet.start else 0) + sheet.to_python()
    except python_calamine.CalamineError as error:
        raise InputError(f"{path.name} is not a readable workbook: {error}") from error


def _text(cell: object) -> str:
    return as_text(cell).strip()


def _value(cell: object) -> object:
    """Numbers and dates keep their types. A truth value is a word, since it would otherwise count as a number."""
    return str(cell) if isinstance(cell, bool) else cell


def _cell(sheet: object, value: object) -> object:
    if not isinstance(value, str):
        return value
    if not value:
        return None
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(lambda found: f"_x{ord(found[0]):04X}_", value))
    cell.data_type = "s"  # openpyxl would store text that starts with "=" as a formula
    return cell
