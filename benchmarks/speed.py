"""Wall time and peak memory of each interface, and its speed as a multiple of its nearest peer's in the same run.

Each line runs in a fresh process, so compilation counts. Run nothing else meanwhile.

    python -m benchmarks.speed FOLDER [TABLE ...] [--parts estimators commands ...]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest
from sklearn.pipeline import make_pipeline

from benchmarks import measure, peers, scale, tables
from benchmarks.measure import timed


def line(what, seconds, peer=None, peer_seconds=np.nan):
    return {
        "what": what,
        "seconds": seconds,
        "peak GB": measure.peak_gigabytes(),
        "peer": peer or "",
        "speed": peer_seconds / seconds,
    }


def forest(table):
    return make_pipeline(peers.encoder(table.features, table.numeric), IsolationForest(random_state=0)).fit(
        table.features
    )


def estimators(table):
    from picket_tfx import LabelAudit, Picket, VictimGuard

    rows, trees = table.features, forest(table)
    picket, seconds = timed(Picket().fit, rows)
    lines = [line("Picket.fit", seconds, "boosted trees", timed(peers.boosted_trees, rows, table.numeric)[1])]
    peer = "IsolationForest", timed(trees.score_samples, rows)[1]
    lines += [
        line(f"Picket.{name}", timed(getattr(picket, name), rows)[1], *peer) for name in ("score_samples", "inspect")
    ]
    lines.append(line("LabelAudit.fit", timed(LabelAudit().fit, rows, table.labels)[1]))
    model = peers.classifier("LR", rows, table.numeric).fit(rows[:40_000], table.labels[:40_000])
    guard, seconds = timed(VictimGuard(picket, model).fit, rows, table.labels)
    return [*lines, line("VictimGuard.fit", seconds), line("VictimGuard.inspect", timed(guard.inspect, rows)[1], *peer)]


def commands(table):
    """Also one query through the SavedModel that `picket run` pushed."""
    with tempfile.TemporaryDirectory() as folder:
        table.features.assign(label=table.labels).to_csv(Path(folder, "rows.csv"), index=False)

        def picket(*arguments):
            subprocess.run(
                [sys.executable, "-m", "picket_tfx", *arguments], cwd=folder, capture_output=True, check=True
            )

        lines = [line("picket --help", timed(picket, "--help")[1])]
        for command in ("audit", "run"):
            lines.append(
                line(
                    f"picket {command}", timed(picket, command, "rows.csv", "--label", "label", "--output", command)[1]
                )
            )

        import tensorflow as tf

        from picket_tfx.formats.shards import read_batches

        loaded = tf.saved_model.load(str(next(Path(folder, "run/model").iterdir())))
        records = next(read_batches(str(next(Path(folder).glob("run/pipeline/TableExampleGen/*/*/Split-eval/*")))))
    serve, trees = loaded.signatures["serving_default"], forest(table)
    encoded = trees[0].transform(table.features[:1000])
    for rows, repeats in ((1, 100), (min(1000, len(records)), 9)):
        ours = np.median([timed(serve, tf.constant(records[start:][:rows]))[1] for start in range(repeats)])
        theirs = np.median([timed(trees[-1].score_samples, encoded[:rows])[1] for _ in range(repeats)])
        lines.append(line(f"SavedModel, {rows} at once", ours, "IsolationForest, encoded rows", theirs))
    return lines


def growth(rows, columns, categories=0, letters=0):
    from picket_tfx import Picket

    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        rng.normal(size=(rows, 10)) @ rng.normal(size=(10, columns)) + rng.normal(size=(rows, columns))
    ).round(3)
    if categories:
        frame["category"] = [f"kind {number}" for number in rng.integers(categories, size=rows)]
    if letters:
        frame["text"] = ["".join(own) for own in rng.choice(list("abcdefgh "), (rows, letters))]
    return [line(f"Picket.fit: {rows=}, {columns=}, {categories=}, {letters=}", timed(Picket().fit, frame)[1])]


def paper(table):
    """The paper's 70 filtering epochs, extrapolated from timed steps; and scoring against pure products."""
    import tensorflow as tf

    from picket_tfx import Picket

    rows, few = table.features, table.features[:150]
    picket, ours = timed(Picket().fit, rows)
    Picket(preset="paper", steps=1).fit(few)
    short, long = (timed(Picket(preset="paper", steps=steps).fit, few)[1] for steps in (1, 301))
    theirs = (long - short) / 300 * 70 * len(picket.columns_) * 0.9 * min(len(rows), picket.sample_rows) / 128

    square, product = tf.ones((2048, 2048)), tf.function(tf.matmul, jit_compile=True)
    best = min(timed(lambda: product(square, square).numpy())[1] for _ in range(5))
    model = picket.fitted_.model
    # A weight of the layers and the heads takes part in one multiplication for each row.
    parts = [*model.network.stack, model.network.token_head, model.network.number_head]
    multiplications = sum(np.prod(weight.shape) for part in parts for weight in part.trainable_weights) * len(rows)
    seconds = min(timed(picket.score_samples, rows)[1] for _ in range(3))
    return [
        line("Picket.fit", ours, "preset='paper', extrapolated", theirs),
        line(
            "Picket.score_samples",
            seconds,
            f"its products at {2 * 2048**3 / best / 1e9:.0f} GFLOP/s",
            multiplications / 2048**3 * best,
        ),
    ]


def main():
    parts = {"estimators": estimators, "commands": commands, "paper": paper, "components": scale.components}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    tables.add_arguments(parser)
    parser.add_argument("--parts", nargs="+", choices=[*parts, "growth"], default=[*parts, "growth"])
    parser.add_argument("--times", type=float, nargs="+", default=[1, 10], help="the sizes, as multiples of each table")
    arguments = parser.parse_args()
    labelled = [table for table in tables.load_all(arguments.folder, arguments.names) if table.labels is not None]
    for part in [each for each in arguments.parts if each in parts]:
        for table in (
            table.enlarged(times) for table in labelled for times in arguments.times[: 1 if part == "paper" else None]
        ):
            measure.show(f"{table.name}, {len(table.features):,} rows", pd.DataFrame(measure.alone(parts[part], table)))
    if "growth" in arguments.parts:
        shapes = [
            (1000, 10),
            (5000, 50),
            (5000, 500),
            (20_000, 10, 500),
            (20_000, 10, 5000),
            (20_000, 10, 0, 100),
            (20_000, 10, 0, 1000),
        ]
        measure.show("Generated tables", pd.DataFrame([measure.alone(growth, *shape)[0] for shape in shapes]))


if __name__ == "__main__":
    main()
