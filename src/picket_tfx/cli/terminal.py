"""What the terminal shows: progress and warnings on stderr, results on stdout, and no library noise."""

import contextlib
import logging
import os
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from picket_tfx.report.records import Summary

_SECONDS_BETWEEN_LINES = 10


def show(text: str) -> None:
    """Print a result, below the progress bar's last state. Nothing in it can steer the terminal."""
    for handler in logging.getLogger("picket_tfx").handlers:
        if isinstance(handler, _Bar):
            handler.bar.stop()
    lines = "\n".join(map(_escaped, text.split("\n")))
    print(lines.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding), flush=True)


def show_summary(summary: "Summary", folder: str) -> None:
    """Close a run with its findings and where its files are."""
    from picket_tfx.report.terminal import render

    show(f"{render(summary)}\n\nWritten to {folder}: {', '.join(summary['files'])}")


def complain(message: str) -> None:
    """Print an error as one line."""
    print(f"picket: error: {_escaped(message)}", file=sys.stderr)


@contextlib.contextmanager
def reporting(verbose: bool) -> Iterator[None]:
    """Show Picket's progress and warnings meanwhile. Unless `verbose`, nothing else reaches stderr."""
    logger = logging.getLogger("picket_tfx")
    level, propagate = logger.level, logger.propagate
    with open(os.dup(2), "w", errors="backslashreplace") as stream:
        handler = _Bar(stream, verbose) if stream.isatty() else _Lines(stream, verbose)
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        logger.propagate = False
        if verbose:
            logging.basicConfig(level=logging.INFO)
        else:
            # TensorFlow and Beam log from C++ and from child processes, so the descriptor itself is turned away.
            with open(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            sys.stderr.flush()
            os.dup2(stream.fileno(), 2)
            logger.removeHandler(handler)
            logger.setLevel(level)
            logger.propagate = propagate
            handler.close()


def _escaped(text: str) -> str:
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


class _Lines(logging.Handler):
    """Progress as plain lines: one as each step begins, and more while it lasts."""

    def __init__(self, stream: TextIO, verbose: bool) -> None:
        super().__init__()
        self.stream, self.verbose = stream, verbose
        self.step, self.shown_at = "", 0.0

    def emit(self, record: logging.LogRecord) -> None:
        if hasattr(record, "step"):
            self.advance(record)
            self.step = record.step
        elif record.levelno >= logging.WARNING:
            self.write(f"picket: warning: {record.getMessage()}")
        elif self.verbose:
            self.write(record.getMessage())

    def advance(self, record: Any) -> None:
        if record.step != self.step or time.monotonic() - self.shown_at > _SECONDS_BETWEEN_LINES:
            self.shown_at = time.monotonic()
            self.write(record.getMessage())

    def write(self, line: str) -> None:
        print(_escaped(line), file=self.stream, flush=True)


class _Bar(_Lines):
    """Progress as one bar, which is gone when the work ends."""

    def __init__(self, stream: TextIO, verbose: bool) -> None:
        from rich import console, progress

        super().__init__(stream, verbose)
        self.bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=console.Console(file=stream),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def advance(self, record: Any) -> None:
        if record.step != self.step:
            for task in self.bar.task_ids:
                self.bar.remove_task(task)
            self.bar.add_task(_escaped(record.step), total=None)
            self.bar.start()
        self.bar.update(self.bar.task_ids[0], completed=record.done, total=record.total)

    def write(self, line: str) -> None:
        self.bar.console.out(_escaped(line), highlight=False)

    def close(self) -> None:
        if self.bar.live.is_started:
            self.bar.stop()
        super().close()
