"""How the network is built and trained."""

import numbers
from dataclasses import dataclass
from enum import StrEnum

from picket_tfx.core import limits
from picket_tfx.core.choices import check_choice
from picket_tfx.core.errors import InputError


class PresetName(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"


class Streams(StrEnum):
    BOTH = "both"
    SCHEMA = "schema"
    VALUE = "value"


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    GPU = "gpu"
    MIRRORED = "mirrored"
    WORKERS = "workers"
    TPU = "tpu"


@dataclass(frozen=True)
class Settings:
    """The defaults are the same for every table.

    Attributes:
        preset: "default" predicts every cell in one pass; "paper" masks one column a pass.
        streams: which of the two attention streams are on.
        steps: training steps; None follows the size of the table.
        sample_rows: the most rows to learn from, holdout included.
        batch_size: rows a step on each replica; None suits the device.
        group_size: the most columns that attend to each other.
    """

    preset: str = "default"
    streams: str = "both"
    seed: int = 0
    steps: int | None = None
    sample_rows: int = 40_000
    batch_size: int | None = None
    group_size: int = 25
    layers: int = 1
    heads: int = 1
    cell_width: int = 12
    width: int = 20
    hidden: int = 32
    key_width: int = 4
    dropout: float = 0.0

    def __post_init__(self) -> None:
        check_choice("preset", self.preset, PresetName)
        check_choice("streams", self.streams, Streams)
        for name, least in (("seed", 0), ("steps", 1), ("sample_rows", limits.MIN_ROWS), ("batch_size", 2)):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, numbers.Integral) and int(value) >= least):
                raise InputError(f"{name} must be a whole number of at least {least}; got {value!r}.")
