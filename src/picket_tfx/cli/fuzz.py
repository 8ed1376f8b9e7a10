"""`picket fuzz`."""

import argparse
import contextlib
import json
import sys

from picket_tfx.cli import options, terminal


def add_parser(subparsers: options.Subparsers) -> None:
    parser = subparsers.add_parser(
        "fuzz",
        help="find inputs that a schema allows and a model's code cannot take",
        description="Drive training code or a model with examples at the edges of a schema. Exits 1 if any breaks it.",
    )
    parser.add_argument("schema", metavar="SCHEMA", help="a schema.pbtxt file")
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--module-file", metavar="F", help="a Trainer's module, with a run_fn that reads raw examples")
    target.add_argument("--model", metavar="DIR", help="a SavedModel")
    parser.add_argument("--label", metavar="L", help="a feature that stays ordinary in training, and is not served")
    parser.add_argument("--custom-config", type=json.loads, metavar="JSON", help="the Trainer's custom_config")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="fixes the examples (default 0)")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    options.require_tfx("fuzz")
    from picket_tfx.workflows.fuzz import fuzz

    # Training code prints its own progress, which is not a result.
    with contextlib.redirect_stdout(sys.stderr):
        failures = fuzz(
            arguments.schema,
            module_file=arguments.module_file,
            model=arguments.model,
            label=arguments.label,
            custom_config=arguments.custom_config,
            seed=arguments.seed,
        )
    terminal.show("\n".join(f"Broken by {failure}" for failure in failures) or "No example broke the code.")
    return 1 if failures else 0
