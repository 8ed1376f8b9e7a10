"""`picket audit`."""

import argparse

from picket_tfx.cli import options, terminal


def add_parser(subparsers: options.Subparsers) -> None:
    parser = subparsers.add_parser(
        "audit",
        help="find a table's corrupted rows, without TFX",
        description="Score every row of a table, and write a report, the findings, and the kept and flagged rows.",
    )
    options.add_request(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from picket_tfx.workflows.audit import audit

    terminal.show_summary(audit(options.request(arguments)), arguments.output)
    return 0
