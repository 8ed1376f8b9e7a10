"""Which columns predict which, read off the schema stream."""

import numpy as np
import pandas as pd

from picket_tfx.model.encoding.encoder import Encoded
from picket_tfx.model.network.network import by_column
from picket_tfx.model.scoring.scorer import Scorer
from picket_tfx.model.settings import Streams

_ROWS = 512
_MOST = 3


def no_dependencies() -> pd.DataFrame:
    return pd.DataFrame({"column": np.zeros(0, object), "predictor": np.zeros(0, object), "strength": np.zeros(0)})


def dependencies(model: Scorer, trusted: Encoded) -> pd.DataFrame:
    """Each column's strongest predictors: `column`, `predictor` and `strength`, from 0 to 1.

    The strength is the predictor's share of the variance that the schema stream brings to the column, times how
    well the column is predicted at all (1 - exp(-2 x the nats that its row saves), which is R² for normal numbers).
    """
    network, names = model.network, np.array([*model.codebook.names, ""], object)
    if model.settings.streams == Streams.VALUE:
        return no_dependencies()
    rows = trusted.take(slice(_ROWS))
    blind = rows._replace(tokens=np.zeros_like(rows.tokens))
    alone = np.asarray(network(by_column(rows), by_column(blind)).loss).T
    explained = np.append(-np.expm1(-2 * np.maximum((alone - model.judge_all(rows).loss).mean(axis=0), 0)), 0)

    groups, size = model.groups.shape
    cells = np.asarray(network.to_slots(network.embed(by_column(rows)))).reshape(groups, size, -1, len(rows.tokens))
    cells = cells - cells.mean(axis=-1, keepdims=True)
    kernel = np.asarray(network.stack[0].schema_kernel()).transpose(0, 3, 1, 2, 4)
    variance = np.einsum("gjihe,gjihe->gij", kernel @ (cells @ cells.swapaxes(-1, -2))[:, :, None], kernel)
    strength = variance / (variance.sum(axis=2, keepdims=True) + 1e-9) * explained[model.groups][:, :, None]
    column, predictor = np.broadcast_arrays(names[model.groups][:, :, None], names[model.groups][:, None])
    table = pd.DataFrame({"column": column.ravel(), "predictor": predictor.ravel(), "strength": strength.ravel()})
    table = table[table["strength"] > 0.02].sort_values("strength", ascending=False, kind="stable")
    return table.groupby("column").head(_MOST).reset_index(drop=True)
