"""Saved models of earlier formats, brought to the current one."""

from typing import Any

import numpy as np

from picket_tfx.model.settings import PresetName, Streams
from picket_tfx.table.profile import ticks_per_second
from picket_tfx.table.spec import ColumnSpec, Kind, Role, TableSpec

type Description = dict[str, Any]
type Arrays = dict[str, np.ndarray]


def from_format_1(description: Description, arrays: Arrays) -> tuple[Description, Arrays]:
    """Format 1 numbered its weights, and gave each column a kind or a reason in place of a TableSpec."""
    centers = {entry["name"]: entry["axis"]["center"] for entry in description["codebook"] if entry["axis"]}
    features = {
        name: ColumnSpec(name, Kind(kind), ticks_per_second=ticks_per_second(centers.get(name, 0)))
        for name, kind in description["columns"]["kinds"].items()
    }
    spec = TableSpec(features).with_roles({name: Role(why) for name, why in description["columns"]["left_out"].items()})
    entries = [{field: value for field, value in entry.items() if field != "kind"} for entry in description["codebook"]]
    names = _weights_of_format_1(description["settings"], set(spec.kinds.values()))
    named = {f"weight/{name}": arrays[f"weight/{index}"] for index, name in enumerate(names)}
    return description | {"table": spec.to_json(), "codebook": entries}, arrays | named


def _weights_of_format_1(settings: dict[str, Any], kinds: set[Kind]) -> list[str]:
    """Today's name of each weight, in the order in which format 1 numbered them."""
    paper = settings["preset"] == PresetName.PAPER
    negatives = ["tokens"]
    negatives += ["numbers"] if any(kind.is_measure for kind in kinds) else []
    negatives += ["text"] if Kind.TEXT in kinds else []
    layer = ["positions", "position_qk", "schema_values"] if settings["streams"] != Streams.VALUE else []
    layer += ["queries", "keys_values", "output"] if settings["streams"] != Streams.SCHEMA else []
    return [
        "network.decoder" if paper else "network.start",
        "network.marginals",
        *(f"network.negative_{name}" for name in (*negatives, "log_mass")),
        *(f"embedding.{name}" for name in ("tokens", "numbers", "text", "support")),
        *(
            f"layer{index}.{name}"
            for index in range(settings["layers"])
            for name in (*layer, "expand", "bias", "contract")
        ),
        *([] if paper else ["token_head.kernel", "number_head.kernel"]),
        "positions.sketch",
        "judge.confidence",
        "judge.log_priors",
        *(f"outlyingness.{name}" for name in ("references", "bandwidth", "center", "whitening")),
        *(f"planted.{name}" for name in ("centers", "reach", "token_log_odds")),
        "outlyingness.scales",
        *(["judge.medians", "judge.loss_scale"] if paper else []),
    ]
