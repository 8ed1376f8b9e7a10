"""A fitted model as a folder: `picket.json` and `arrays.npz`. Neither holds a pickle."""

import dataclasses
import io
import json
import os
import zipfile
import zlib
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from picket_tfx.core.errors import InputError
from picket_tfx.model import migration
from picket_tfx.model.encoding.axis import Axis
from picket_tfx.model.encoding.codebook import Codebook, Entry
from picket_tfx.model.encoding.encoder import Encoder
from picket_tfx.model.model import PicketModel
from picket_tfx.model.presets import PRESETS
from picket_tfx.model.settings import Settings
from picket_tfx.table.spec import TableSpec

FORMAT_VERSION = 2
_DESCRIPTION, _ARRAYS = "picket.json", "arrays.npz"
_DAMAGE = (tf.errors.NotFoundError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error)


def save(fitted: PicketModel, extras: dict[str, Any], folder: str | os.PathLike[str]) -> None:
    """Write the model, with `extras`, which are JSON values."""
    model = fitted.scorer
    arrays: dict[str, Any] = {"groups": model.groups, "trained_on": fitted.trained_on}
    arrays |= {f"weight/{name}": weight.numpy() for name, weight in model.weights.items()}
    entries = []
    for index, entry in enumerate(model.codebook.entries):
        described: dict[str, Any] = {"axis": entry.axis and {k: float(v) for k, v in entry.axis._asdict().items()}}
        for name in ("name", "distinct", "values", "rare", "table", "barred"):
            value = getattr(entry, name)
            if isinstance(value, np.ndarray) and value.dtype != object:
                arrays[f"column/{index}/{name}"] = value
            else:
                described[name] = [word.decode() for word in value] if isinstance(value, np.ndarray) else value
        entries.append(described)
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    description = {
        "format_version": FORMAT_VERSION,
        "arrays_crc32": zlib.crc32(buffer.getvalue()),
        **extras,
        "settings": dataclasses.asdict(model.settings),
        "table": fitted.spec.to_json(),
        "history": fitted.history,
        "dependencies": fitted.dependencies.to_dict("list"),
        "codebook": entries,
    }
    tf.io.gfile.makedirs(os.fspath(folder))
    # The description goes last, and names the arrays' checksum, so a half-written folder never loads.
    for name, content in (
        (_ARRAYS, buffer.getvalue()),
        (_DESCRIPTION, json.dumps(description, default=np.generic.item)),
    ):
        with tf.io.gfile.GFile(os.path.join(folder, name), "wb") as file:
            file.write(content)


def load(folder: str | os.PathLike[str]) -> tuple[PicketModel, dict[str, Any]]:
    """The model, and its description, which holds the extras."""
    folder = os.fspath(folder)
    if not tf.io.gfile.exists(os.path.join(folder, _DESCRIPTION)):
        raise InputError(f"{folder} holds no Picket model: it has no {_DESCRIPTION}.")
    try:
        description = json.loads(_read(folder, _DESCRIPTION))
        if (version := description["format_version"]) <= FORMAT_VERSION:
            return _rebuild(description, _read(folder, _ARRAYS)), description
    except _DAMAGE as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise InputError(f"The Picket model in {folder} is damaged ({cause}).") from error
    raise InputError(
        f"The Picket model in {folder} has format {version}, and this release reads up to {FORMAT_VERSION}; "
        "upgrade picket-tfx."
    )


def _read(folder: str, name: str) -> bytes:
    with tf.io.gfile.GFile(os.path.join(folder, name), "rb") as file:
        return file.read()


def _rebuild(description: dict[str, Any], content: bytes) -> PicketModel:
    if zlib.crc32(content) != description["arrays_crc32"]:
        raise ValueError(f"{_ARRAYS} is not the file that was saved")
    arrays = dict(np.load(io.BytesIO(content), allow_pickle=False))
    if description["format_version"] == 1:
        description, arrays = migration.from_format_1(description, arrays)
    spec, entries = TableSpec.from_json(description["table"]), []
    for index, described in enumerate(description["codebook"]):
        fields: dict[str, Any] = dict(described, axis=described["axis"] and Axis(**described["axis"]))
        for name in ("values", "rare", "table", "barred"):
            if name not in fields:
                fields[name] = arrays[f"column/{index}/{name}"]
            elif fields[name] is not None:
                fields[name] = np.array([word.encode() for word in fields[name]], object)
        entries.append(Entry(spec.columns[fields.pop("name")], **fields))
    settings = Settings(**description["settings"])
    scorer = PRESETS[settings.preset].build(Encoder(Codebook(tuple(entries))), arrays["groups"], settings)
    for name, weight in scorer.weights.items():
        weight.assign(arrays[f"weight/{name}"])
    dependencies = pd.DataFrame(description["dependencies"])
    return PicketModel(spec, scorer, arrays["trained_on"], dependencies, description["history"])
