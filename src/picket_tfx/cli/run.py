"""`picket run`."""

import argparse

from picket_tfx.cli import options, terminal
from picket_tfx.core.errors import ExitStatus


def add_parser(subparsers: options.Subparsers) -> None:
    parser = subparsers.add_parser(
        "run",
        help="check a table, train on its clean rows and guard the model, as a TFX pipeline",
        description="Run the TFX pipeline on this machine. Steps whose input has not changed are not run again.",
    )
    options.add_request(parser)
    options.add_pipeline(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    options.require_tfx("run")
    from picket_tfx.workflows.run import run as run_pipeline

    summary = run_pipeline(options.pipeline_request(arguments))
    terminal.show_summary(summary, arguments.output)
    if pushed := summary["pipeline"]["pushed_model"]:
        terminal.show(f"Model pushed to {pushed}")
    if summary["gate"]["passed"]:
        return ExitStatus.DONE
    terminal.complain(summary["gate"]["message"])
    return ExitStatus.GATE_FAILED
