"""What stands behind a model, and what became of a row."""

import json
import os
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from picket_tfx.core.errors import InputError
from picket_tfx.pipeline.history import Artifact, Properties, Source, Step, read_steps
from picket_tfx.report.graph import draw

_FILTER = ("span", "action", "threshold_low", "threshold_high", "max_removed", "rows", "flagged", "removed", "repaired")


class ModelLine(NamedTuple):
    """A line of `Lineage.models`. `examples`, `schema` and the models are the folders of artifacts."""

    pushed_to: str
    run: str
    examples: str
    schema: str
    picket_model: str
    span: int
    action: str
    threshold_low: float | None
    threshold_high: float
    max_removed: float
    rows: int
    flagged: int
    removed: int
    repaired: int
    model: str
    guarded_model: str
    victim_threshold: float
    false_alarm_rate: float


class RowLine(NamedTuple):
    """A line of `Lineage.row`: one time that a row was scored."""

    run: str
    component: str
    span: int
    split: str
    score: float
    flagged: bool
    removed: bool
    repaired: bool
    column: str
    reason: str
    trained_with: list[str]
    trained_without: list[str]


class Lineage:
    """Reads the runs of any pipeline that uses Picket's components.

    Args:
        source: the output of `picket run`, a pipeline's root, a SQLite file, a `.pbtxt` file with a ConnectionConfig,
            or a connection config itself.
    """

    def __init__(self, source: Source) -> None:
        self._steps = read_steps(source)
        self._filters = [step for step in self._steps if "filtered_examples" in step.outputs]

    def artifacts(self) -> pd.DataFrame:
        """Every artifact by id: the `run` and `component` that made it, its `key`, `type`, `uri` and `properties`."""
        rows = [
            (each.id, step.run, step.name, key, each.type, each.uri, each.properties)
            for step in self._steps
            for key, each in step.outputs.items()
        ]
        return pd.DataFrame(rows, columns=["id", "run", "component", "key", "type", "uri", "properties"]).set_index(
            "id"
        )

    def models(self) -> pd.DataFrame:
        """A line for each pushed model, oldest first, and for each filtering that led to none."""
        rows = []
        for step in self._filters:
            facts = {name: step.outputs["filtered_examples"].properties.get(name) for name in _FILTER}
            facts |= {name: step.inputs[name].uri for name in ("examples", "schema", "picket_model")}
            pushes = [(trainer, push) for trainer in _trainers(step) for push in _pushes(trainer)]
            rows += [facts | _pushed(*each) for each in pushes] or [facts | {"run": step.run}]
        table = pd.DataFrame(rows, columns=ModelLine._fields)
        return table.fillna(dict.fromkeys(("pushed_to", "model", "guarded_model"), ""))

    def row(self, key: str | int) -> pd.DataFrame:
        """A line for each time that a row was scored, with the models that were trained with it and without it.

        `key` is the row's key or, where there is no key column, its number. Queries appear where they were flagged.
        """
        # Imported here, since only a row's story needs TensorFlow.
        from picket_tfx.formats.records.row_scores import PREFIX, read_row_scores

        rows = []
        for step in self._steps:
            for output, prefix in (("row_scores", ""), ("flagged_queries", PREFIX)):
                if scores := step.outputs.get(output):
                    for split, files in _splits(scores):
                        for seen in read_row_scores(files, str(key), prefix).to_dict("records"):
                            where = {"run": step.run, "component": step.name, "span": scores.properties["span"]}
                            rows.append(seen | where | {"split": split} | _trained(step, split, seen["removed"]))
        return pd.DataFrame(rows, columns=RowLine._fields)

    def graph(self) -> str:
        """The steps behind the latest pushed model, or else the latest filtering, as an SVG picture."""
        last = [step for step in self._steps if _destination(step)] or self._filters
        if not last:
            raise InputError("there is nothing to draw: no run has filtered any rows yet")
        steps = last[-1].ancestry()
        edges = [
            (steps.index(each.maker), at, key)
            for at, step in enumerate(steps)
            for key, each in step.inputs.items()
            if each.maker
        ]
        return draw([(step.name, _note(step)) for step in steps], edges)


def _trainers(filtering: Step) -> list[Step]:
    """The steps that made a model of the filtered rows, as they are or transformed."""
    readers = list(filtering.readers("filtered_examples"))
    readers += [step for transform in readers for step in transform.readers("transformed_examples")]
    return [step for step in readers if "model" in step.outputs]


def _pushes(trainer: Step) -> list[Step]:
    readers = list(trainer.readers("model"))
    readers += [step for guard in readers for step in guard.readers("guarded_model")]
    return [step for step in readers if _destination(step)]


def _destination(step: Step) -> str:
    pushed = step.outputs.get("pushed_model")
    return pushed.properties.get("pushed_destination", "") if pushed else ""


def _pushed(trainer: Step, push: Step) -> Properties:
    facts = {"pushed_to": _destination(push), "run": push.run, "model": trainer.outputs["model"].uri}
    if (guard := push.inputs["model"]) is not trainer.outputs["model"]:
        facts |= {"guarded_model": guard.uri, "victim_threshold": guard.properties["threshold"]}
        facts["false_alarm_rate"] = guard.properties["false_alarm_rate"]
    return facts


def _trained(filtering: Step, split: str, removed: bool) -> dict[str, list[str]]:
    models: dict[str, list[str]] = {"trained_with": [], "trained_without": []}
    for trainer in _trainers(filtering):
        splits = json.loads(trainer.settings.get("train_args") or "{}").get("splits", ["train"])
        names = [_destination(push) for push in _pushes(trainer)] or [trainer.outputs["model"].uri]
        models["trained_with" if split in splits and not removed else "trained_without"] += names
    return models


def _splits(examples: Artifact) -> Iterator[tuple[str, list[str]]]:
    from tfx.dsl.io import fileio

    from picket_tfx.formats.records.shards import split_folder

    for split in json.loads(examples.properties["split_names"]):
        if not fileio.isdir(folder := split_folder(examples.uri, split)):
            raise InputError(f"the scores at {folder} are gone, though the metadata store lists them")
        yield split, [os.path.join(folder, str(name)) for name in sorted(fileio.listdir(folder))]


def _note(step: Step) -> str:
    facts = {name: value for each in step.outputs.values() for name, value in each.properties.items()}
    shown = [name for name in ("rows", "removed", "sample_rows") if name in facts]
    return ", ".join(f"{facts[name]:,} {name.replace('_', ' ')}" for name in shown)
