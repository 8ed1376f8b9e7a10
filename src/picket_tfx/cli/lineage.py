"""`picket lineage`."""

import argparse

from picket_tfx.cli import options, terminal


def add_parser(subparsers: options.Subparsers) -> None:
    parser = subparsers.add_parser(
        "lineage",
        help="show what stands behind each pushed model, or one row's story",
        description="Read ML Metadata: the span, schema, Picket model, thresholds and counts behind each pushed model.",
    )
    parser.add_argument(
        "source",
        metavar="DIR",
        help="picket run's output, a pipeline's root, a SQLite file, or a .pbtxt connection config",
    )
    parser.add_argument("--row", metavar="KEY", help="tell this row's story; without a key column, its number from 0")
    parser.add_argument("--graph", metavar="FILE.svg", help="draw the steps behind the latest model")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    options.require_tfx("lineage")
    from picket_tfx.workflows.lineage import lineage

    terminal.show(lineage(arguments.source, arguments.row, arguments.graph))
    return 0
