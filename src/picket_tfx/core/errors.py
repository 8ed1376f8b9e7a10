"""The one error that users can fix themselves, and how a process ends."""

from enum import IntEnum


class InputError(ValueError):
    """Bad data or a bad setting. The message is one line that names the cause."""


class ExitStatus(IntEnum):
    DONE = 0
    GATE_FAILED = 1
    BAD_INPUT = 2
    CRASHED = 3
    INTERRUPTED = 130
