"""The pure version: plain Python that defines every answer.

The compiled functions return the same bits. These ones do not check their input.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from math import frexp, fsum, ldexp, nan, sqrt
from statistics import mean
from typing import NamedTuple, SupportsFloat

Point = list[float]
Rows = Iterable[Iterable[SupportsFloat]]


def as_floats(rows: Rows) -> list[Point]:
    """Copy the rows, with every coordinate as a float."""
    return [[float(value) for value in row] for row in rows]


def distance(point: Point, centroid: Point) -> float:
    """The squared Euclidean distance, added up in column order."""
    # Neither sum() nor ** 2 would do: both may round differently from this loop.
    total = 0.0
    for x, c in zip(point, centroid):  # noqa: B905 (strict=True would slow the innermost loop)
        gap = x - c
        total += gap * gap
    return total


def sparse_distance(point: Point, centroid: Point) -> float:
    """What a thin sparse matrix reports as `distance`, at the cost of the point's nonzeros.

    It never decides a label.
    """
    origin = [0.0] * len(point)
    squares = distance(point, origin) + distance(centroid, origin)
    product = 0.0
    for x, c in zip(point, centroid, strict=True):
        product += x * c
    if squares - 2 * product >= squares / 4 and squares > 1e-290:  # Little has cancelled.
        return squares - 2 * product
    return fsum((x - c) * (x - c) for x, c in zip(point, centroid, strict=True))


def nearest(point: Point, centroids: list[Point]) -> int:
    """The index of the nearest centroid. A tie goes to the lower index."""
    distances = [distance(point, centroid) for centroid in centroids]
    return distances.index(min(distances))


def mean_point(points: list[Point]) -> Point:
    """The exact mean of each column, rounded once."""
    return [mean(column) for column in zip(*points, strict=True)]


def k_means(points: Rows, centroids: Rows, iterations: int) -> list[Point]:
    """Assign each point to its nearest centroid, move each centroid to its points' mean; repeat.

    A centroid without points stays where it is.
    """
    rows, current = as_floats(points), as_floats(centroids)
    for _ in range(iterations):
        clusters: list[list[Point]] = [[] for _ in current]
        for row in rows:
            clusters[nearest(row, current)].append(row)
        previous = current
        current = [
            mean_point(cluster) if cluster else centroid
            for cluster, centroid in zip(clusters, previous, strict=True)
        ]
        if current == previous:  # Every further round would be this one again.
            break
    return current


# What fit adds: weights, the cosine metric and the story of the run.

NO_CLUSTER = -1
LARGEST = 1e150


class Fit(NamedTuple):
    """What `fit` returns. `sizes` and `moved` are ints without weights, and floats with them."""

    centroids: list[Point]
    labels: list[int]
    sizes: list[float]
    inertia: float
    iterations: int
    converged: bool
    moved: list[float]


def is_absent(row: Iterable[SupportsFloat], weight: Fraction, metric: str) -> bool:
    """Whether the row is unusable and has no weight, or is zero under the cosine metric."""
    try:
        usable = all(not isinstance(x, str | bytes) and abs(float(x)) <= LARGEST for x in row)
    except (TypeError, ValueError, OverflowError):  # The row or a value is missing, or no number.
        usable = False
    if not usable:
        return weight == 0
    return metric == "cosine" and not any(float(x) for x in row)


def normalise(row: Sequence[float]) -> Point:
    """The row at length one. It must not be all zero."""
    # A power of two first brings the largest magnitude into [0.5, 1), where squares are safe.
    exponent = frexp(max(abs(value) for value in row))[1]
    scaled = [ldexp(value, -exponent) for value in row]
    length = sqrt(distance(scaled, [0.0] * len(scaled)))
    return [value / length for value in scaled]


def weighted_sum(values: Iterable[float], weights: list[Fraction]) -> Fraction:
    """The sum of weight × value, with no rounding at all."""
    products = (weight * Fraction(value) for value, weight in zip(values, weights, strict=True))
    return sum(products, Fraction(0))


def update(centroid: Point, points: list[Point], weights: list[Fraction], metric: str) -> Point:
    """Where a centroid goes, given its points and their weights."""
    total = sum(weights)
    if total == 0:
        return centroid
    middle = [float(weighted_sum(column, weights) / total) for column in zip(*points, strict=True)]
    if metric == "cosine":
        return normalise(middle) if any(middle) else centroid
    return middle


def fit(
    points: Rows,
    centroids: Rows,
    *,
    weights: Iterable[SupportsFloat] | None = None,
    metric: str = "euclidean",
    max_iterations: int = 300,
    thin: bool = False,
) -> Fit:
    """Run `k_means` until a round changes no centroid, or for `max_iterations` rounds.

    Absent rows take no part, and get the label NO_CLUSTER. `thin` changes only the inertia.
    """
    given = [list(row) if isinstance(row, Iterable) else row for row in points]
    exact = [
        Fraction(float(weight)) for weight in ([1] * len(given) if weights is None else weights)
    ]
    present = [i for i, row in enumerate(given) if not is_absent(row, exact[i], metric)]
    exact = [exact[i] for i in present]
    rows, current = as_floats(given[i] for i in present), as_floats(centroids)
    if metric == "cosine":
        rows = [normalise(row) for row in rows]
        current = [normalise(centroid) for centroid in current]

    def size(members: Iterable[int]) -> float:
        total = sum(exact[member] for member in members)
        return int(total) if weights is None else float(total)

    def assign() -> tuple[list[int], list[list[int]]]:
        labels = [nearest(row, current) for row in rows]
        clusters: list[list[int]] = [[] for _ in current]
        for member, label in enumerate(labels):
            clusters[label].append(member)
        return labels, clusters

    previous_labels = [-1] * len(rows)  # So every point counts as moved in the first round.
    labels, clusters = assign()
    moved: list[float] = []
    converged = False
    while len(moved) < max_iterations and not converged:
        moved.append(size(i for i, label in enumerate(labels) if label != previous_labels[i]))
        previous, previous_labels = current, labels
        current = [
            update(centroid, [rows[i] for i in members], [exact[i] for i in members], metric)
            for centroid, members in zip(previous, clusters, strict=True)
        ]
        converged = current == previous
        labels, clusters = assign()  # The labels always belong to the current centroids.

    measure = sparse_distance if thin else distance
    distances = [measure(row, current[label]) for row, label in zip(rows, labels, strict=True)]
    inertia = float(weighted_sum(distances, exact))
    sizes = [size(members) for members in clusters]
    label_of = dict(zip(present, labels, strict=True))
    all_labels = [label_of.get(i, NO_CLUSTER) for i in range(len(given))]
    return Fit(current, all_labels, sizes, inertia, len(moved), converged, moved)


# What a model adds: the nearest few centroids, and how far they are.


def unit_centroid(centroid: Point) -> Point:
    """Normalising twice could change the last bits, so what may be its result stays as it is."""
    square = distance(centroid, [0.0] * len(centroid))
    return centroid if abs(square - 1) <= (len(centroid) + 4) / 2**51 else normalise(centroid)


def nearest_few(
    points: Rows, centroids: Rows, count: int = 1, *, metric: str = "euclidean", thin: bool = False
) -> tuple[list[list[int]], list[list[float]]]:
    """What `Model(centroids, metric=metric).nearest(points, count)` returns."""
    cosine = metric == "cosine"
    table = [unit_centroid(row) if cosine else row for row in as_floats(centroids)]
    labels, distances = [], []
    for row in as_floats(points):
        if cosine and not any(row):
            labels.append([NO_CLUSTER] * count)
            distances.append([nan] * count)
            continue
        point = normalise(row) if cosine else row
        ranked = sorted((distance(point, centroid), label) for label, centroid in enumerate(table))
        labels.append([label for _, label in ranked[:count]])
        squares = [(sparse_distance if thin else distance)(point, table[at]) for at in labels[-1]]
        # Between unit rows, half the squared distance is 1 - cos, without its cancellation.
        distances.append([square / 2 if cosine else sqrt(square) for square in squares])
    return labels, distances


# Maximin: centres picked among the points, for as long as one lies far from the others.


class Maximin(NamedTuple):
    """What `maximin` returns. The curves have a value for each count of centres from 2 to k."""

    k: int
    indices: list[int]
    centroids: list[Point]
    labels: list[int]
    farthest: list[float]
    thresholds: list[float]


def farthest_row(rows: list[Point], distances: list[float]) -> int:
    """The row at the largest distance. Ties: the lexicographically smallest, then the first."""
    largest = max(distances)
    return min((i for i, value in enumerate(distances) if value == largest), key=lambda i: rows[i])


def maximin(points: Rows, *, ratio: float = 0.5, max_clusters: int | None = None) -> Maximin:
    """Start with the point farthest from the mean, and add the point farthest from all centres.

    Points are ranked by their squared `distance`. The second centre is taken unless its distance
    is zero. A later one is taken if `sqrt(distance) > ratio * (pair_total / pairs)`, where
    `pair_total` is a running float sum of the centres' Euclidean distances, in the order
    (1, 0), (2, 0), (2, 1), (3, 0)... The order of the centres does not depend on that of the rows,
    so neither does any rounding.
    """
    rows = as_floats(points)
    middle = mean_point(rows)
    indices = [farthest_row(rows, [distance(row, middle) for row in rows])]
    distances = [distance(row, rows[indices[0]]) for row in rows]
    farthest: list[float] = []
    thresholds: list[float] = []
    pair_total = 0.0
    while True:
        count = len(indices)
        candidate = farthest_row(rows, distances)
        reach = sqrt(distances[candidate])
        threshold = 0.0
        if count >= 2:
            threshold = float(ratio) * (pair_total / (count * (count - 1) // 2))
            farthest.append(reach)
            thresholds.append(threshold)
        if reach <= threshold or count == max_clusters:
            break
        centre = rows[candidate]
        for index in indices:
            pair_total += sqrt(distance(centre, rows[index]))
        indices.append(candidate)
        distances = [min(distances[i], distance(row, centre)) for i, row in enumerate(rows)]

    centroids = [rows[index] for index in indices]
    labels = [nearest(row, centroids) for row in rows]
    return Maximin(len(indices), indices, centroids, labels, farthest, thresholds)
