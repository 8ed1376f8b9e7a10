"""How long work reports its progress: log records, which the command line draws as a bar on a terminal."""

import logging

LOGGER = logging.getLogger("picket_tfx.progress")


def report(step: str, done: int = 0, total: int | None = None) -> None:
    """Say that `step` has reached `done` of `total`; without a total, that it has begun."""
    message = step if total is None else f"{step}: {done:,} of {total:,}"
    LOGGER.info("%s", message, extra={"step": step, "done": done, "total": total})
