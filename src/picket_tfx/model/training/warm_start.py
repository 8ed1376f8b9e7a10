"""Start a new span's network from the last one's weights, wherever the columns and values are the same."""

import numpy as np
import pandas as pd

from picket_tfx.model.encoding.codebook import STATES
from picket_tfx.model.network.network import PicketNet
from picket_tfx.model.scoring.scorer import Scorer


def inherit(model: Scorer, earlier: Scorer) -> bool:
    """Copy what carries over, and say whether that is most columns. New columns and values keep their first weights."""
    new, old = model.network, earlier.network
    if not (isinstance(new, PicketNet) and isinstance(old, PicketNet) and new.settings.streams == old.settings.streams):
        return False
    places = {(entry.name, entry.kind): place for place, entry in enumerate(old.codebook.entries)}
    columns = np.array([places.get((entry.name, entry.kind), -1) for entry in new.codebook.entries])
    if np.mean(columns >= 0) <= 0.5:
        return False
    tokens = np.full(new.codebook.offsets[-1], -1)
    for column, was in enumerate(columns):
        if was >= 0:
            values = pd.Index(old.codebook.entries[was].values).get_indexer(new.codebook.entries[column].values)
            own = np.r_[np.arange(STATES), np.where(values < 0, -1, STATES + values)]
            tokens[slice(*new.codebook.offsets[column : column + 2])] = np.where(
                own < 0, -1, old.codebook.offsets[was] + own
            )
    old_slots = np.append(np.argsort(old.groups.ravel()), -1)
    slots = old_slots[np.append(columns, -1)[new.groups.ravel()]]

    # Subword vectors are found anew for each span, so their projections do not carry over.
    numeric = columns[: new.codebook.numeric]
    pairs = [
        (new.embedding.tokens, old.embedding.tokens, tokens),
        (new.embedding.numbers, old.embedding.numbers, numeric),
        (new.number_head.kernel, old.number_head.kernel, numeric),
        (new.token_head.kernel, old.token_head.kernel, columns),
        (new.start, old.start, slots),
    ]
    for layer, was in zip(new.stack, old.stack, strict=True):
        for weight, source in zip(layer.trainable_weights, was.trainable_weights, strict=True):
            if weight.name.endswith("schema_values"):
                weight.assign(_pair_weights(weight.numpy(), source.numpy(), slots.reshape(new.groups.shape)))
            else:
                pairs.append(
                    (weight, source, np.arange(weight.shape[0]) if weight.name.endswith("position_qk") else slots)
                )
    for weight, source, origins in pairs:
        value = weight.numpy()
        value[np.flatnonzero(origins >= 0)] = source.numpy()[origins[origins >= 0]]
        weight.assign(value)
    return True


def _pair_weights(value: np.ndarray, source: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """[groups, size, width, size, cell width], from `source` for the pairs of columns that shared a group there."""
    was_group, was_place = np.divmod(slots, source.shape[1])
    group, reader, read = np.nonzero((was_group[:, :, None] == was_group[:, None]) & (slots >= 0)[:, None])
    value[group, reader, :, read] = source[
        was_group[group, reader], was_place[group, reader], :, was_place[group, read]
    ]
    return value
