"""The `picket` command: arguments and terminal output only.

Each subcommand is a module with `add_parser(subparsers)`, which sets `run` to a function from the parsed arguments to
the exit status. That function imports its workflow, so that `picket --help` waits for no library.
"""

import argparse
import traceback
from collections.abc import Sequence
from typing import NoReturn, override

from picket_tfx.cli import audit, compile, fuzz, lineage, run, terminal
from picket_tfx.core.errors import ExitStatus, InputError

SUBCOMMANDS = [run, audit, compile, lineage, fuzz]


class _Parser(argparse.ArgumentParser):
    @override
    def error(self, message: str) -> NoReturn:
        terminal.complain(f"{message} (see {self.prog} --help)")
        self.exit(ExitStatus.BAD_INPUT)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand. Returns an `ExitStatus`."""
    parser = _Parser(
        prog="picket",
        description="Catch corrupted rows, poison and victim queries that a schema lets through.",
        epilog="Exit status: 0 done, 1 a gate failed, 2 bad input or usage, 3 Picket crashed.",
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for subcommand in SUBCOMMANDS:
        subcommand.add_parser(subparsers)
    for subparser in subparsers.choices.values():
        subparser.add_argument("--verbose", action="store_true", help="show the logs of Picket and its libraries")
    arguments = parser.parse_args(argv)
    try:
        with terminal.reporting(arguments.verbose):
            return arguments.run(arguments)
    except InputError as error:
        terminal.complain(str(error))
        return ExitStatus.BAD_INPUT
    except KeyboardInterrupt:
        terminal.complain("interrupted")
        return ExitStatus.INTERRUPTED
    except Exception:
        traceback.print_exc()
        return ExitStatus.CRASHED
