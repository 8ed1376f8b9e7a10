"""Records of text cells as columns, a chunk at a time."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from picket_tfx.core.text import counted
from picket_tfx.formats.readers.header import Header


class Grid:
    """The rows under a header. A short row is null where it ends.

    Args:
        usual_length: the cells in most rows, which is more than the header's where a delimiter ends every line.
    """

    def __init__(self, header: Header, usual_length: int) -> None:
        self._header, self._usual_length = header, usual_length
        self._chunks: list[list[pa.Array]] = [[] for _ in header.names]

    def add(self, records: list[list[str]]) -> dict[int, str]:
        """Take these rows, and say by position how the length of each ragged one differs from the header's."""
        lists = pa.array(records, pa.list_(pa.string()))
        values, offsets, width = pc.utf8_trim_whitespace(lists.values), lists.offsets.to_numpy(), len(self._chunks)
        starts, lengths = offsets[:-1], np.diff(offsets)
        for at, chunks in enumerate(self._chunks):
            chunks.append(values.take(pa.array(starts + at, mask=lengths <= at)))
        return {
            row: f"has {counted(len(records[row]), 'cell')} where the header has {width}"
            for row in np.flatnonzero(lengths != width).tolist()
            if not self._is_padded(records[row])
        }

    def columns(self) -> dict[str, pa.ChunkedArray]:
        """All but the margins: columns with neither a name nor a cell."""
        return {
            column: pa.chunked_array(chunks, pa.string())
            for name, column, chunks in zip(self._header.names, self._header.columns, self._chunks, strict=True)
            if name or any(pc.any(pc.not_equal(chunk, "")).as_py() for chunk in chunks)
        }

    def _is_padded(self, cells: list[str]) -> bool:
        """A delimiter that ends every line is a habit of the writer; on one line it means that cells have shifted."""
        width = len(self._chunks)
        return width < len(cells) == self._usual_length and not "".join(cells[width:]).strip()
