"""The options that several subcommands share."""

import argparse
import dataclasses
import importlib.util
from typing import TYPE_CHECKING, Any

from picket_tfx.core.errors import InputError

if TYPE_CHECKING:
    from picket_tfx.workflows.request import PipelineRequest, Request

type Subparsers = argparse._SubParsersAction[Any]


def add_request(
    parser: argparse.ArgumentParser, output: str = "DIR", output_help: str = "folder for the results"
) -> None:
    """TABLE, --output, the roles of columns and the cut-offs: all that `request` reads."""
    parser.add_argument(
        "table", metavar="TABLE", help="a CSV, TSV, Parquet, JSON Lines, xlsx or TFRecord file or folder"
    )
    parser.add_argument("--output", metavar=output, required=True, help=output_help)
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="one seed gives one result (default: 0)")

    add = parser.add_argument_group("columns (--exclude, --kind and --sensitive may be repeated)").add_argument
    add("--label", metavar="NAME", help="the column that a model will predict")
    add("--regression", action="store_true", help="the label is a quantity, though its values may look like classes")
    add("--key", metavar="NAME", help="the column that names each row (default: the row's number from 0)")
    add("--exclude", metavar="NAME", action="append", default=[], help="a column not to check")
    add(
        "--kind",
        metavar="NAME=KIND",
        dest="kinds",
        type=_kind,
        action="append",
        default=[],
        help="read a column as numeric, categorical, text or timestamp",
    )
    add("--sensitive", metavar="NAME", action="append", default=[], help="warn if one of its groups loses many rows")

    add = parser.add_argument_group("cut-offs (automatic by default)").add_argument
    add("--share", metavar="SHARE", type=float, help="flag this share of the rows, such as 0.05")
    add("--low", metavar="SCORE", type=float, help="flag rows that score below this")
    add("--high", metavar="SCORE", type=float, help="flag rows that score above this")
    add("--max-removed", metavar="SHARE", type=float, help="the most to withhold from training, overall and per class")


def add_pipeline(parser: argparse.ArgumentParser) -> None:
    """The options that `pipeline_request` reads beyond those of `add_request`."""
    add = parser.add_argument_group("pipeline (--fail, --warn and --beam-arg may be repeated)").add_argument
    add("--serving", metavar="TABLE", help="rows logged at serving time, to check for skew and for victims")
    add("--schema", metavar="FILE", help="a curated Schema as a text proto, in place of an inferred one")
    add("--module-file", metavar="FILE", help="a Trainer module with run_fn, in place of the default classifier")
    add("--eval-config", metavar="FILE", help="a TFMA EvalConfig as a text proto; its blessing decides the push")
    add("--action", choices=["drop", "repair", "mark"], help="what happens to flagged training rows (default: drop)")
    add("--false-alarm-rate", metavar="SHARE", type=float, help="of clean queries, to flag at most (default: 0.01)")
    add("--fail", metavar="CHECK", action="append", help="stop on any anomaly of this check, such as skew")
    add("--warn", metavar="CHECK", action="append", help="never stop on this check")
    add("--device", metavar="NAME", help="auto, cpu, gpu, mirrored, workers or tpu (default: auto)")
    add("--beam-arg", metavar="ARG", dest="beam_args", action="append", help="as in --beam-arg=--direct_num_workers=4")


def request(arguments: argparse.Namespace) -> "Request":
    """What the options of `add_request` ask for."""
    from picket_tfx.workflows.request import Request

    return Request(**_given(arguments, Request))


def pipeline_request(arguments: argparse.Namespace) -> "PipelineRequest":
    """What the options of `add_request` and `add_pipeline` ask for."""
    from picket_tfx.workflows.request import PipelineRequest

    return PipelineRequest(**_given(arguments, PipelineRequest))


def require_tfx(command: str) -> None:
    """Say what to install when `picket COMMAND` is run without TFX."""
    if importlib.util.find_spec("tfx") is None:
        raise InputError(
            f"picket {command} needs TFX, which needs Python 3.13. In a clone of Picket, run `make setup` and then "
            f"`.venv-tfx/bin/picket {command}`; its README installs '.[tfx]' elsewhere"
        )


def _given(arguments: argparse.Namespace, kind: type["Request"]) -> dict[str, Any]:
    given = {field.name: getattr(arguments, field.name) for field in dataclasses.fields(kind)}
    return {name: value for name, value in given.items() if value is not None} | {"kinds": dict(arguments.kinds)}


def _kind(text: str) -> tuple[str, str]:
    name, _, kind = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"expected NAME=KIND, got {text!r}")
    return name, kind
