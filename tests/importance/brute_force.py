"""Values straight from their definitions, for tiny tasks."""

from itertools import combinations
from math import comb

import numpy as np

from picket_tfx.importance.task import Task


def tiny_task(rows=7, validation_rows=5, classes=3, seed=0):
    rng = np.random.default_rng(seed)
    y, wanted = np.arange(rows) % classes, np.arange(validation_rows) % classes
    x, x_validation = (rng.normal(size=(len(codes), 2)) + codes[:, None] for codes in (y, wanted))
    return Task.from_arrays(x, y, x_validation, wanted)


def semivalues(utility, players, size_chances=None):
    """Each player's mean gain over every subset of the others. Equally likely sizes give the Shapley value."""
    size_chances = np.full(players, 1 / players) if size_chances is None else size_chances
    worth = {s: utility(list(s)) for size in range(players + 1) for s in combinations(range(players), size)}
    values = np.zeros(players)
    for subset, before in worth.items():
        for player in set(range(players)) - set(subset):
            gain = worth[tuple(sorted((*subset, player)))] - before
            values[player] += gain * size_chances[len(subset)] / comb(players - 1, len(subset))
    return values


def neighbour_score(task, rows, neighbours):
    distances = ((task.x_validation[:, None] - task.x[rows]) ** 2).sum(axis=2)
    nearest = task.y[rows][np.argsort(distances, axis=1, kind="stable")[:, :neighbours]]
    return (nearest == task.y_validation[:, None]).sum(axis=1).mean() / neighbours
