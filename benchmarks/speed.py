"""Wall time and peak memory of each interface, and its speed as a multiple of its nearest peer's in the same run.

Each part runs in a fresh process, so compilation counts. Run nothing else meanwhile.

    python -m benchmarks.speed FOLDER [TABLE ...] [--parts estimators commands ...]
"""

import argparse

import numpy as np
import pandas as pd

from benchmarks import commands, measure, peers, scale, tables
from benchmarks.measure import line, timed

# Rows, columns, categories in one more column, and letters a cell in one more.
SHAPES = [
    (1000, 10),
    (20_000, 10),
    (200_000, 10),
    (2_000_000, 10),
    (5000, 50),
    (5000, 500),
    (20_000, 10, 500),
    (20_000, 10, 5000),
    (20_000, 10, 0, 100),
    (20_000, 10, 0, 1000),
]


def estimators(table):
    from picket_tfx import LabelAudit, Picket, VictimGuard

    rows, labels, forest, lines = table.features, table.labels, peers.forest(table), []

    def compare(what, ours, peer="", theirs=None, repeats=1):
        """The quickest of a few calls, where they are too short to time once."""
        measure.reset_peak()
        results, seconds = zip(*(timed(ours) for _ in range(repeats)), strict=True)
        lines.append(own := line(what, min(seconds), peer))
        own["speed"] = min(timed(theirs)[1] for _ in range(repeats)) / own["seconds"] if theirs else np.nan
        return results[0]

    picket = compare(
        "Picket.fit", lambda: Picket().fit(rows), "boosted trees", lambda: peers.boosted_trees(rows, table.numeric)
    )
    scoring = "IsolationForest", lambda: forest.score_samples(rows), 3
    compare("Picket.score_samples", lambda: picket.score_samples(rows), *scoring)
    compare("Picket.inspect", lambda: picket.inspect(rows), *scoring)
    codes = pd.factorize(labels)[0]
    compare(
        "LabelAudit.fit",
        lambda: LabelAudit().fit(rows, labels),
        "cleanlab's score",
        lambda: peers.self_confidence(rows, codes),
    )
    model = peers.classifier("LR", rows, table.numeric).fit(rows[:40_000], labels[:40_000])
    guard = compare("VictimGuard.fit", lambda: VictimGuard(picket, model).fit(rows, labels))
    compare("VictimGuard.inspect", lambda: guard.inspect(rows), *scoring)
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
    measure.reset_peak()
    return line(f"Picket.fit: {rows=}, {columns=}, {categories=}, {letters=}", timed(Picket().fit, frame)[1])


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
    model = picket.fitted_.scorer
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
    parts = {"estimators": estimators, "commands": commands.commands, "paper": paper, "components": scale.beside_stock}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    tables.add_arguments(parser)
    parser.add_argument("--parts", nargs="+", choices=[*parts, "growth"], default=[*parts, "growth"])
    parser.add_argument("--times", type=float, nargs="+", default=[1, 10], help="the sizes, as multiples of each table")
    arguments = parser.parse_args()
    labelled = [table.labelled() for table in tables.load_all(arguments.folder, arguments.names)]
    for part in [each for each in arguments.parts if each in parts]:
        for table in (
            table.enlarged(times) for table in labelled for times in arguments.times[: 1 if part == "paper" else None]
        ):
            measure.show(f"{table.name}, {len(table.features):,} rows", pd.DataFrame(measure.alone(parts[part], table)))
    if "growth" in arguments.parts:
        measure.show("Generated tables", pd.DataFrame([measure.alone(growth, *shape) for shape in SHAPES]))


if __name__ == "__main__":
    main()
