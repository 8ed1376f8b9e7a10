"""Victim detection beside simpler detectors, under noise and under an attack that no detector was trained on.

The test rows are a quarter clean, a quarter corrupted but classified right, and half victims (section 6.3).

    python -m benchmarks.victims FOLDER [TABLE ...]
"""

import argparse
import copy
from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier

from benchmarks import attacks, measure, peers, tables
from picket_tfx import Picket, VictimGuard
from picket_tfx.guard import augment, corruption
from picket_tfx.guard.detector import POOLED

NOISES = {
    "random": partial(corruption.noise, cell_share=0.25),
    "systematic": partial(corruption.noise, cell_share=0.25, size=1.0, systematic=True),
}
VICTIMS_IN_TRAFFIC = 0.01


def detectors(guard, rows, labels, seed):
    """By name, a function from queries to whether each is a victim. The baselines learn from the guard's own noise."""
    model, scores = guard.classifier, guard.classifier_.scores
    neighbours = KNeighborsClassifier(10).fit(model[0].transform(rows), labels)
    views = {
        "raw features": model[0].transform,
        "confidence": lambda x: np.ptp(scores(x), axis=1)[:, None],
        "neighbours": lambda x: neighbours.predict_proba(model[0].transform(x))[
            np.arange(len(x)), model.predict(x), None
        ],
        "score alone": lambda x: np.arcsinh(guard.picket.score_samples(x))[:, None],
    }
    clean = augment.Clean(rows, scores(rows), model.predict(rows) == labels.to_numpy())
    noisy = augment.augment(clean, guard.picket.columns_, scores, 10_000, np.random.default_rng(seed))

    def learned(view):
        x, victim, weights = (
            view(noisy.frame),
            noisy.roles == augment.VICTIM,
            noisy.weights * (noisy.roles != augment.WRONG),
        )
        classes = [model.predict(noisy.frame) == each for each in (0, 1)]
        fitted = [LogisticRegression(max_iter=300).fit(x[own], victim[own], len(x) * weights[own]) for own in classes]
        return lambda queries: np.choose(model.predict(queries), [each.predict(view(queries)) for each in fitted])

    pooled = copy.copy(guard)
    pooled.guard_ = copy.copy(guard.guard_)
    pooled.guard_.detectors = np.full(2, POOLED)
    return {
        "VictimGuard": lambda queries: guard.inspect(queries)["score"] > 0.5,
        "pooled": lambda queries: pooled.inspect(queries)["score"] > 0.5,
        **{name: learned(view) for name, view in views.items()},
    }


def queries(table, model, rows, labels, fault, seed):
    """Clean rows, harmless ones and victims."""
    right = model.predict(rows) == labels.to_numpy()
    rows, labels = rows[right], labels[right].to_numpy()
    if fault == "PGD":
        dirty, hit = attacks.evade(model, rows, labels), True
    else:
        dirty, changed = corruption.corrupt(
            pd.concat([rows] * 30, ignore_index=True), table.kinds, NOISES[fault], 1, seed
        )
        hit, labels = changed.any(axis=1).to_numpy(), np.tile(labels, 30)
    flipped = model.predict(dirty) != labels
    count = min(len(rows), flipped.sum() // 2)
    harmless = dirty[hit & ~flipped]
    return [
        part.sample(min(len(part), times * count), random_state=seed)
        for part, times in ((rows, 1), (harmless, 1), (dirty[flipped], 2))
    ]


def compare(table, seed):
    (rows, labels), test = table.split(seed)
    picket, lines = Picket(random_state=seed).fit(rows), []
    for name in peers.MODELS:
        model = peers.classifier(name, rows, table.numeric).fit(rows, labels)
        guard = VictimGuard(picket, model, random_state=seed).fit(rows, labels)
        rivals, alarms = detectors(guard, rows, labels, seed), guard.inspect(test[0])["flagged"].mean()
        for fault in [*NOISES, *["PGD"] * (len(table.numeric) == rows.shape[1])]:
            parts = queries(table, model, *test, fault, seed)
            truth, recall = np.repeat([0, 0, 1], list(map(len, parts))), guard.inspect(parts[2])["flagged"].mean()
            found, raised = VICTIMS_IN_TRAFFIC * recall, (1 - VICTIMS_IN_TRAFFIC) * alarms
            line = {
                rival: f1_score(truth, detect(pd.concat(parts, ignore_index=True))) for rival, detect in rivals.items()
            }
            line |= {
                "victims": len(parts[2]),
                "recall": recall,
                "false alarms": alarms,
                "precision at 1%": found / (found + raised + 1e-12),
            }
            lines.append({"table": table.name, "model": name, "fault": fault, **line})
    return lines


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    tables.add_arguments(parser)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    binary = [
        each
        for each in tables.load_all(arguments.folder, arguments.names)
        if each.labels is not None and set(each.labels) == {0, 1}
    ]
    results = measure.gathered(compare, [(table, seed) for table in binary for seed in arguments.seeds], arguments.jobs)
    for grouping in (["fault", "table", "model"], ["fault"]):
        measure.show("F1 by detector, then VictimGuard's own flags", results.groupby(grouping).mean(numeric_only=True))


if __name__ == "__main__":
    main()
