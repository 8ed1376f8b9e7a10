"""Poison and adversarial queries against the benchmarks' own models, on numeric tables with two classes."""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from picket_tfx.table.cells import decimals


def clusters(frame, labels, share, seed, jitter=0.05, count=3):
    """Near-copies of a few real rows with their labels flipped: `jitter` is in deviations, and may be 0."""
    rng = np.random.default_rng(seed)
    sources = rng.choice(rng.choice(len(frame), count, replace=False), round(share / (1 - share) * len(frame)))
    planted = frame.iloc[sources].copy()
    for name, column in frame.select_dtypes("number").items() if jitter else ():
        moved = planted[name] + rng.normal(0, jitter * column.std(), len(planted))
        planted[name] = moved.round(decimals(column.dropna().to_numpy()))
    return _mixed(frame, labels, planted, 1 - labels.iloc[sources], rng)


def back_gradient(frame, labels, share, seed, steps=60, reach=2.0):
    """Rows that climb the gradient of a logistic regression's loss on the clean rows, taken through its optimum.

    They stay within `reach` deviations of the mean, and within each column's range.
    """
    rng = np.random.default_rng(seed)
    x, y = ((frame - frame.mean()) / frame.std()).assign(one=1.0).to_numpy(), labels.to_numpy()
    sources = rng.choice(len(x), round(share / (1 - share) * len(x)))
    points, flipped = x[sources], 1 - y[sources]
    low, high = np.maximum(x.min(axis=0), -reach), np.minimum(x.max(axis=0), reach)
    heading = np.zeros_like(points)
    for _ in range(steps):
        both = np.r_[x, points]
        weights = LogisticRegression(fit_intercept=False).fit(both, np.r_[y, flipped]).coef_[0]
        chance = expit(both @ weights)
        curvature = chance * (1 - chance)
        pull = np.linalg.solve((both.T * curvature) @ both + np.eye(len(weights)), x.T @ (chance[: len(x)] - y))
        gradient = -np.outer(chance[len(x) :] - flipped, pull) - np.outer(
            curvature[len(x) :] * (points @ pull), weights
        )
        heading += gradient
        points = np.clip(points + 0.1 * np.sign(heading), low, high)
    planted = pd.DataFrame(points[:, :-1], columns=frame.columns) * frame.std() + frame.mean()
    planted = planted.round({name: decimals(column.to_numpy()) for name, column in frame.items()})
    return _mixed(frame, labels, planted, pd.Series(flipped), rng)


def evade(model, frame, labels, radius=0.2, steps=20):
    """Projected gradient descent on the model's margin, within `radius` deviations in every column."""
    scale, last = model[0].named_transformers_["pipeline"][-1].scale_, model[-1]
    start = model[0].transform(frame)
    towards, moved = np.where(labels == 1, -1, 1)[:, None], np.zeros_like(start)
    for _ in range(steps):
        moved = np.clip(moved + radius / 8 * towards * np.sign(_gradient(last, start + moved)), -radius, radius)
    return (frame + moved * scale).round({name: decimals(column.to_numpy()) for name, column in frame.items()})


def _gradient(model, x):
    if hasattr(model, "coef_"):
        return model.coef_
    active = []
    for weights, bias in zip(model.coefs_[:-1], model.intercepts_, strict=False):
        x = np.maximum(x @ weights + bias, 0)
        active.append(x > 0)
    gradient = model.coefs_[-1].T
    for weights, on in zip(model.coefs_[-2::-1], active[::-1], strict=True):
        gradient = (gradient * on) @ weights.T
    return gradient


def _mixed(frame, labels, planted, planted_labels, rng):
    """All the rows shuffled, their labels, and which are poison."""
    order = rng.permutation(len(frame) + len(planted))
    rows, labels = (
        pd.concat(parts).iloc[order].reset_index(drop=True) for parts in ((frame, planted), (labels, planted_labels))
    )
    return rows, labels, order >= len(frame)
