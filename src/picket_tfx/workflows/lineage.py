"""`picket lineage`: a metadata store's answers as text."""

from pathlib import Path

import pandas as pd

from picket_tfx.core.errors import InputError
from picket_tfx.pipeline.lineage import Lineage, ModelLine, RowLine

_COUNTS = ("rows", "flagged", "removed", "repaired")


def lineage(source: str, row: str | None, graph: str | None) -> str:
    """What stands behind each model, or the story of `row`. `graph` is a file to draw the latest model's steps in."""
    store = Lineage(source)
    if row is not None and (story := store.row(row)).empty:
        raise InputError(f"no run in {source} has a row {row!r}")
    blocks = map(_model, store.models().itertuples()) if row is None else map(_scoring, story.itertuples())
    text = "\n\n".join(blocks) or f"No run in {source} has filtered any rows yet."
    if graph is not None:
        if not graph.endswith(".svg") or not Path(graph).parent.is_dir():
            raise InputError(f"--graph must be an .svg file in a folder that exists; got {graph}")
        Path(graph).write_text(store.graph(), encoding="utf-8")
    return text


def _model(model: ModelLine) -> str:
    low = "" if pd.isna(model.threshold_low) else f" or below {model.threshold_low:g}"
    facts = {
        "run": model.run,
        "span": f"{model.span} ({model.examples})",
        "schema": model.schema,
        "Picket model": model.picket_model,
        "thresholds": f"flag above {model.threshold_high:g}{low}; {model.action}, at most {model.max_removed:.0%}",
        "counts": ", ".join(f"{getattr(model, name):,} {name}" for name in _COUNTS),
        "model": model.model,
        "victims": model.guarded_model
        and f"threshold {model.victim_threshold:.3g} for {model.false_alarm_rate:.1%} false alarms",
        "guarded model": model.guarded_model,
    }
    title = f"Model pushed to {model.pushed_to}" if model.pushed_to else "No model was pushed from these rows"
    return "\n".join([title, *(f"  {name:<13} {value}" for name, value in facts.items() if value)])


def _outcome(seen: RowLine) -> str:
    if seen.removed:
        return "removed"
    if seen.repaired:
        return "repaired"
    return "flagged" if seen.flagged else "passed"


def _scoring(seen: RowLine) -> str:
    where = f"Run {seen.run}, span {seen.span}, split {seen.split}"
    lines = [f"{where}: {seen.component} {_outcome(seen)} it (score {seen.score:.3g})"]
    lines += [f"  reason: {seen.reason}"] if seen.reason else []
    lines += [f"  trained with it: {model}" for model in seen.trained_with]
    lines += [f"  trained without it: {model}" for model in seen.trained_without]
    return "\n".join(lines)
