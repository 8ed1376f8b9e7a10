"""The options that several subcommands share."""

import argparse
import dataclasses
import importlib.util
from typing import TYPE_CHECKING

from picket_tfx.core.errors import InputError

if TYPE_CHECKING:
    from picket_tfx.workflows.request import Request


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


def request(arguments: argparse.Namespace) -> "Request":
    """What the options of `add_request` ask for."""
    from picket_tfx.workflows.request import Request

    given = {field.name: getattr(arguments, field.name) for field in dataclasses.fields(Request)}
    return Request(
        **{name: value for name, value in given.items() if value is not None} | {"kinds": dict(given["kinds"])}
    )


def require_tfx(command: str) -> None:
    """Say what to install when `picket COMMAND` is run without TFX."""
    if importlib.util.find_spec("tfx") is None:
        raise InputError(f"picket {command} needs TFX: pip install 'picket-tfx[tfx]'. picket audit works without it")


def _kind(text: str) -> tuple[str, str]:
    name, _, kind = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"expected NAME=KIND, got {text!r}")
    return name, kind
