"""Planted rows (section 5). A network finds them the likeliest of all, so they are sought before it trains.

An attacker's rows either crowd around a few points, or sit at the bounds that the attack was clipped to, so
that continuous columns take the same few values. Duplicates and common rows do neither beyond what is usual in their
table. A group of defaults, a group that a category names, and a cluster with mixed labels are not poison.
"""

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from picket_tfx.model.encoding.codebook import MISSING, STATES, Codebook
from picket_tfx.model.encoding.encoder import Encoded
from picket_tfx.model.faults.planted import MOST_CLUSTERS, PlantedGroups
from picket_tfx.model.network.network import by_column
from picket_tfx.model.network.positions import RowPositions

_ROWS = 6000
_PROBES = 500
_FEWEST = 12
_MOST = 0.4
_STANDS_OUT = 4.0
_NEIGHBOURS = 25
_SEEDS = 40
_Cluster = tuple[np.ndarray, float]  # Its members, and the squared distance within which they lie.


def mark(groups: PlantedGroups, rows: Encoded, classes: np.ndarray) -> np.ndarray:
    """Teach `groups` those among `rows`, which are in random order, and return their members.

    `classes` [rows] are the labels' codes, all equal where there are no classes.
    """
    book, sample = groups.codebook, rows.take(slice(_ROWS))
    positions = RowPositions(book)
    if clusters := _clusters(np.asarray(positions(by_column(sample))).T, sample, book, classes[:_ROWS])[:MOST_CLUSTERS]:
        centers, reach = groups.centers.numpy(), groups.reach.numpy()
        centers[: len(clusters)], reach[: len(clusters)] = zip(*clusters, strict=True)
        groups.centers.assign(centers)
        groups.reach.assign(reach)
    if (marks := _at_bounds(sample, book)) is not None:
        groups.token_log_odds.assign(marks)
    planted = np.zeros(len(rows.tokens), bool)
    if clusters or marks is not None:
        for part in np.array_split(np.arange(len(planted)), 1 + len(planted) * len(book.names) // 20_000):
            some = by_column(rows.take(part))
            planted[part] = np.asarray(groups(some.tokens, positions(some))) > 0
    return planted


def _clusters(points: np.ndarray, rows: Encoded, book: Codebook, classes: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """The centre and squared reach of each tight cluster that is far larger than any other rows form."""
    sizes = np.unique(np.geomspace(max(_FEWEST, len(points) // 300), _MOST * len(points), 40).astype(int))
    if len(points) < 5 * _FEWEST:
        return []
    distances = euclidean_distances(points[:_PROBES].astype(float), points.astype(float), squared=True) + 1e-4
    ordered = np.sort(distances, axis=1)
    # A cluster of a size has empty space around it: half as many rows again lie at least twice as far away.
    inner, outer = ordered[:, sizes - 1], ordered[:, sizes + sizes // 2]
    clearance = np.where(inner < 0.25 * np.quantile(inner, 0.6, axis=0), outer / inner, 0)
    reach = np.minimum(2.5 * inner, np.sqrt(inner * outer))[np.arange(len(inner)), clearance.argmax(axis=1)]
    found, free = [], np.ones(len(points), bool)
    for probe in np.argsort(-clearance.max(axis=1))[: (clearance.max(axis=1) > 4).sum()]:
        members = distances[probe] <= reach[probe]
        if free[members].mean() > 0.5:
            found.append((members, reach[probe]))
            free &= ~members
    found.sort(key=lambda cluster: -cluster[0].sum())

    clusters = []
    for members, within in (cluster for cluster in found if _stands_out(cluster, found, distances)):
        center = points[members].mean(axis=0)
        from_center = np.square(points - center).sum(axis=1)
        label = np.bincount(classes[members]).argmax()
        around = classes[~members][np.argsort(from_center[~members])[:_NEIGHBOURS]]
        pure, at_odds = np.mean(classes[members] == label) > 0.9, np.mean(around == label) < 0.3
        large = members.sum() >= 0.01 * len(points)
        if pure and not _defaults(rows, book, members) and (at_odds or (large and not _named(rows, book, members))):
            clusters.append((center, max(min(1.5 * from_center[members].max(), 1.5 * within), 1e-4)))
    return clusters


def _stands_out(cluster: _Cluster, found: list[_Cluster], distances: np.ndarray) -> bool:
    """A table's own clusters come in every size, and planted ones stand well above the largest that is as tight."""
    alike = [members for members, within in found if within <= 4 * cluster[1]]
    free = ~np.any(alike, axis=0)
    if not free[:_PROBES].any():
        return False
    usual = np.quantile(((distances[free[:_PROBES]] <= cluster[1]) & free).sum(axis=1), 0.99)
    counts = np.array([members.sum() for members in alike] + [0])
    return bool(
        np.any((counts[:-1] >= _STANDS_OUT * np.maximum(counts[1:], usual)) & (counts[:-1] <= cluster[0].sum()))
    )


def _at_bounds(rows: Encoded, book: Codebook) -> np.ndarray | None:
    """Each token's log-odds of a group that holds values of its own in most continuous columns, if there is one."""
    continuous = [index for index, entry in enumerate(book.entries[: book.numeric]) if entry.distinct >= 30]
    if len(continuous) < 4:
        return None
    tokens, size = (rows.tokens + book.offsets[:-1])[:, continuous], book.offsets[-1]
    seen = np.bincount(tokens.ravel(), minlength=size)
    is_value = np.zeros(size, bool)
    for index in continuous:
        entry = book.entries[index]
        assert entry.axis is not None
        # Zero at the foot of a column is how real groups say "none".
        is_value[book.offsets[index] + STATES : book.offsets[index + 1]] = (entry.values != 0) | (entry.axis.lowest < 0)
    marked = np.zeros(size, bool)
    for seed in np.argsort(-seen * is_value)[:_SEEDS]:
        members = (tokens == seed).any(axis=1)
        for _ in range(4):
            inside = np.bincount(tokens[members].ravel(), minlength=size)
            lift = inside * (~members).sum() / np.maximum((seen - inside + 1) * members.sum(), 1)
            own = is_value & (inside >= max(0.03 * members.sum(), _FEWEST / 2)) & (lift > 2)
            members = own[tokens].sum(axis=1) >= 2
        own &= inside > 0.9 * seen
        held = own[tokens]
        members = held.sum(axis=1) >= 2
        if not max(_FEWEST, 0.01 * len(members)) <= members.sum() <= _MOST * len(members):
            continue
        clipped = (held[members].mean(axis=0) > 0.3).sum() >= max(4, len(book.names) / 2)
        # Copies of one row hold values of their own too, and are judged as a cluster.
        varied = len(np.unique(tokens[members], axis=0)) > 0.05 * members.sum() + 4
        if clipped and varied and not _named(rows, book, members):
            marked |= own
    # Two of these values make a row one of the group.
    return 8.0 * marked - 12.0 / len(book.names) if marked.any() else None


def _defaults(rows: Encoded, book: Codebook, members: np.ndarray) -> bool:
    """Whether a cluster is the table's blank row, or its commonest value in nearly every column."""
    tokens, zero = rows.tokens[members.argmax()], -book.axes.center / book.axes.scale
    blank = tokens == MISSING
    blank[: book.numeric] |= np.isclose(rows.numbers[members.argmax()], zero) & (book.axes.lowest == 0)
    commonest = (tokens >= STATES) & (tokens == [np.bincount(column).argmax() for column in rows.tokens[~members].T])
    return bool(blank.mean() > 0.5 or (blank | commonest).mean() > 0.85)


def _named(rows: Encoded, book: Codebook, members: np.ndarray) -> bool:
    """Whether one category holds this group and hardly any other row."""
    for column in rows.tokens[:, book.numeric + book.text :].T:
        holders = column == np.bincount(column[members]).argmax()
        if (holders & members).sum() > 0.95 * (holders | members).sum():
            return True
    return False
