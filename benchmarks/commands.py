"""The `commands` part of the speed benchmark: the command line, each component, and the pushed SavedModel."""

import contextlib
import logging
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import measure, peers
from benchmarks.measure import line, timed

STOCK = ["StatisticsGen", "SchemaGen", "ExampleValidator", "Trainer", "Pusher"]
PEERS = {
    "TrainingFilter": "StatisticsGen",
    "InferenceValidator": "ServingStatisticsGen",
    "VictimDetectorTrainer": "Trainer",
}
SCRIPT = """
import sys
import pandas as pd
from benchmarks import peers
rows = pd.read_csv(sys.argv[1]).drop(columns="label")
rows.assign(score=peers.boosted_trees(rows, list(rows.select_dtypes("number")))).to_csv(sys.argv[2])
"""


def commands(table):
    with tempfile.TemporaryDirectory() as folder:
        table.features.assign(label=table.labels).to_csv(rows := f"{folder}/rows.csv", index=False)
        table.features.to_csv(f"{folder}/queries.csv", index=False)
        script = measure.alone(command, "-c", SCRIPT, rows, f"{folder}/scores.csv")["seconds"]
        audit = measure.alone(command, "-m", "picket_tfx", "audit", rows, "--label=label", f"--output={folder}/audit")
        lines = [
            measure.alone(command, "-m", "picket_tfx", "--help") | {"what": "picket --help"},
            audit | {"what": "picket audit", "peer": "a script of boosted trees", "speed": script / audit["seconds"]},
        ]
        return lines + measure.alone(run, folder) + measure.alone(saved_model, table, folder)


def command(*arguments):
    seconds = timed(lambda: subprocess.run([sys.executable, *arguments], capture_output=True, check=True))[1]
    return {"what": "", "seconds": seconds, "peak GB": measure.peak_gigabytes(children=True)}


class Steps(logging.Handler):
    """Times each component by the progress of `picket run`. Its peak includes what earlier ones still hold."""

    def __init__(self):
        super().__init__()
        self.lines, self.name, self.start = {}, "imports and reading", time.perf_counter()

    def emit(self, record):
        if record.step.startswith("[") or record.step == "Writing the results":
            self.advance(record.step.rpartition("] ")[2])

    def advance(self, name):
        self.lines[self.name] = line(f"  {self.name}", time.perf_counter() - self.start)
        measure.reset_peak()
        self.name, self.start = name, time.perf_counter()


def run(folder):
    from picket_tfx.cli import main

    logging.getLogger("picket_tfx.progress").addHandler(steps := Steps())
    given = [f"{folder}/rows.csv", "--label=label", f"--serving={folder}/queries.csv", f"--output={folder}/run"]
    with open(f"{folder}/printed.txt", "w") as printed, contextlib.redirect_stdout(printed):
        if status := main(["run", *given, "--warn=rows", "--warn=schema"]):
            raise RuntimeError(f"picket run ended with {status}")
    steps.advance("")
    table = pd.DataFrame(steps.lines).T
    for name, peer in PEERS.items():
        table.loc[name, ["peer", "speed"]] = peer, table.at[peer, "seconds"] / table.at[name, "seconds"]
    whole = line("picket run", table["seconds"].sum(), "its stock steps", table["seconds"][STOCK].sum())
    return [whole | {"peak GB": table["peak GB"].max()}, *table.to_dict("records")]


def saved_model(table, folder):
    import tensorflow as tf

    from picket_tfx.formats.records.shards import read_batches

    loaded = tf.saved_model.load(str(next(Path(folder, "run/model").iterdir())))
    records = next(read_batches(str(next(Path(folder).glob("run/pipeline/ServingExampleGen/*/*/Split-serving/*")))))
    serve, forest, lines = loaded.signatures["serving_default"], peers.forest(table), []
    for size, repeats in ((1, 100), (min(1000, len(records)), 9)):
        ours = np.median([timed(serve, tf.constant(records[at % 50 :][:size]))[1] for at in range(repeats)])
        theirs = np.median([timed(forest.score_samples, table.features[:size])[1] for _ in range(repeats)])
        lines.append(line(f"SavedModel, {size:,} at once", ours, "IsolationForest", theirs))
    return lines
