"""Tables that the tests of specs, readers and Examples share."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

from picket_tfx.table.spec import ColumnSpec, Kind, Role, TableSpec

ORDERS_SPEC = TableSpec(
    {
        column.name: column
        for column in [
            ColumnSpec("order", Kind.NUMERIC, Role.IDENTIFIER, is_quantity=True),
            ColumnSpec("receipt", Kind.TEXT, Role.IDENTIFIER),
            ColumnSpec("heat_index", Kind.NUMERIC, is_quantity=True),
            ColumnSpec("price", Kind.NUMERIC, is_quantity=True),
            ColumnSpec("km", Kind.NUMERIC, is_quantity=True),
            ColumnSpec("stars", Kind.NUMERIC),
            ColumnSpec("children", Kind.CATEGORICAL),
            ColumnSpec("city", Kind.CATEGORICAL),
            ColumnSpec("paid", Kind.CATEGORICAL),
            ColumnSpec("note", Kind.TEXT),
            ColumnSpec("until", Kind.TIMESTAMP),
            ColumnSpec("sent_at", Kind.TIMESTAMP, is_quantity=True, ticks_per_second=1000),
            ColumnSpec("unused", Kind.CATEGORICAL, Role.EMPTY),
        ]
    }
)


def orders(rows=400):
    """A column of each kind and role, with gap words, a level that is a word, and open-ended dates."""
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D")
    return pd.DataFrame(
        {
            "order": 5000 + np.arange(rows),
            "receipt": [f"R-{code:08x}" for code in rng.integers(2**32, size=rows)],
            "heat_index": rng.normal(30, 4, rows).round(5),
            "price": rng.integers(20, 300, rows),
            "km": np.where(np.arange(rows) % 9, rng.gamma(3, 9, rows).round(1).astype(str), "-"),
            "stars": np.where(np.arange(rows) % 7, rng.integers(1, 6, rows), np.nan),
            "children": rng.choice(["1", "2", "3", "4+"], rows),
            "city": rng.choice(["Oslo", "São Paulo, SP", "Forli'"], rows),
            "paid": rng.random(rows) < 0.7,
            "note": [" ".join(words) for words in rng.choice(["ring", "twice", "back", "door", "dog"], (rows, 5))],
            "until": np.where(np.arange(rows) % 5, days.strftime("%Y-%m-%d"), "infinity"),
            "sent_at": 1_700_000_000_000 + rng.integers(0, 10**10, rows),
            "unused": None,
        }
    )


def every_type(steps):
    """A column of each type that pandas has. Every cell follows from its row's step, a small whole number."""
    steps = np.asarray(steps)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(steps, "D")
    words = np.array(["low", "middle", "high"])[steps % 3]
    amounts = [Decimal(f"{step}.25") for step in steps]

    def backed(values, kind=None):
        return pd.arrays.ArrowExtensionArray(pa.array(values, kind))

    return pd.DataFrame(
        {
            "int8": steps.astype(np.int8),
            "float32": (steps / 4).astype(np.float32),
            "bool": steps % 2 == 0,
            "nullable int": pd.array(steps, "Int64"),
            "nullable float": pd.array(steps / 4, "Float64"),
            "nullable bool": pd.array(steps % 2 == 0, "boolean"),
            "nullable text": pd.array(words, "string"),
            "text": words,
            "bytes": pd.Series([word.encode() for word in words], dtype=object),
            "levels": np.array([1, 2, "3+"], object)[steps % 3],
            "Decimal": amounts,
            "date": days.date,
            "datetime": pd.Series([day.to_pydatetime() for day in days], dtype=object),
            "time": [datetime.time(step % 3) for step in steps],
            "seconds": days.as_unit("s"),
            "zoned": days.tz_localize("Europe/Oslo"),
            "duration": pd.to_timedelta(steps, "min"),
            "period": days.to_period("D"),
            "interval": pd.arrays.IntervalArray.from_arrays(steps % 3, steps % 3 + 1),
            "bins": pd.cut(steps % 3, [-1, 0, 1, 2]),
            "categories": pd.Categorical(words),
            "numbered categories": pd.Categorical(steps % 3),
            "ordered": pd.Categorical(words, ["low", "middle", "high"], ordered=True),
            "sparse": pd.arrays.SparseArray(steps / 4, fill_value=0.0),
            "arrow int": backed(steps, pa.int16()),
            "arrow float": backed(steps / 4, pa.float32()),
            "arrow bool": backed(steps % 2 == 0),
            "arrow text": backed(words),
            "arrow decimal": backed(amounts, pa.decimal128(9, 2)),
            "arrow date": backed(days.date),
            "arrow zoned": backed(days.tz_localize("Asia/Tokyo")),
            "arrow duration": backed(pd.to_timedelta(steps, "min")),
            "arrow dictionary": pd.arrays.ArrowExtensionArray(pa.array(words).dictionary_encode()),
        }
    )
