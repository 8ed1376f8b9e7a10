"""What Airflow's interpreter and TFX's tell each other, as JSON. Both import this, so it needs no library."""

import dataclasses
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Outline:
    """As much of a pipeline as a DAG needs.

    Attributes:
        upstream: for each node, in an order in which they can run, the nodes that it waits for.
        parameters: the default of each runtime parameter.
    """

    name: str
    upstream: dict[str, list[str]]
    parameters: dict[str, str | int | float | None]

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_bytes()))

    def write(self, path: Path) -> None:
        """The file appears only once it is whole, since other processes read it."""
        path.parent.mkdir(parents=True, exist_ok=True)
        staged = path.with_suffix(f".{os.getpid()}")
        staged.write_text(json.dumps(dataclasses.asdict(self)))
        staged.replace(path)

    def ancestry(self, node: str) -> set[str]:
        """`node`, and every node that it waits for at any remove."""
        found = {node}
        for name in reversed(self.upstream):
            if name in found:
                found.update(self.upstream[name])
        return found


@dataclass(frozen=True)
class NodeRun:
    """One node to run, in the TFX run `run_id`, with these values of the runtime parameters."""

    node: str
    run_id: str
    parameters: dict[str, object]
