"""Generated points and starts, of the kinds that break shortcuts."""

import numpy as np
from hypothesis import strategies as st

# (rows, columns, centroids) off the tile edges, for the strategies that a shape alone decides.
PLAIN, HAMERLY, BOUNDS = (23, 3, 4), (1201, 5, 13), (403, 131, 67)
STRATEGY_SHAPES = {"plain": PLAIN, "hamerly": HAMERLY, "pairs16": BOUNDS}


def blobs(rng, rows, columns):
    """Groups that overlap in any dimension, so that points keep moving for many rounds."""
    centres = rng.normal(size=(7, columns)) * 4 / np.sqrt(columns)
    return centres[rng.integers(7, size=rows)] + rng.normal(size=(rows, columns))


def _outliers(rng, rows, columns):
    points = blobs(rng, rows, columns)
    points[rng.integers(rows, size=3)] *= [[1e3], [1e12], [-1e40]]
    return points


def _near_ties(rng, rows, columns):
    lattice = rng.integers(1, 4, size=(rows, columns)).astype(np.float64)
    return lattice + rng.integers(-2, 3, size=lattice.shape) * np.spacing(lattice)


def _signed(rng, shape):
    return rng.choice([-1.0, 1.0], size=shape)


KINDS = {
    "blobs": blobs,
    "noise": lambda rng, n, d: rng.random((n, d)),
    "line": lambda rng, n, d: rng.random((n, 1)) * rng.normal(size=d),
    "lattice": lambda rng, n, d: rng.integers(-1, 2, size=(n, d)).astype(np.float64),
    "tenths": lambda rng, n, d: rng.integers(4, size=(n, d)) * 0.1,
    "near_ties": _near_ties,
    "duplicates": lambda rng, n, d: rng.normal(size=(9, d))[rng.integers(9, size=n)],
    "identical": lambda rng, n, d: np.tile(rng.normal(size=d), (n, 1)),
    "mostly_zero": lambda rng, n, d: rng.normal(size=(n, d)) * (rng.random((n, d)) < 0.1),
    "offset": lambda rng, n, d: blobs(rng, n, d) + 1e9,
    "last_bits": lambda rng, n, d: blobs(rng, n, d) + 2.0**51,
    "remote_groups": lambda rng, n, d: blobs(rng, n, d) + 1e8 * _signed(rng, (n, 1)),
    "outliers": _outliers,
    "cauchy": lambda rng, n, d: rng.standard_cauchy((n, d)),
    "one_wide_column": lambda rng, n, d: blobs(rng, n, d) * np.where(np.arange(d), 1, 1e6),
    "mixed_magnitudes": lambda rng, n, d: (
        _signed(rng, (n, d)) * 10.0 ** rng.uniform(-320, 149, size=(n, d))
    ),
    "huge": lambda rng, n, d: rng.uniform(-1e150, 1e150, size=(n, d)),
    "tiny": lambda rng, n, d: 2e-150 + blobs(rng, n, d) * 1e-152,
    "vanishing_gaps": lambda rng, n, d: 2e-150 + blobs(rng, n, d) * 1e-162,
    "sorted": lambda rng, n, d: np.sort(blobs(rng, n, d) ** 5, axis=0),
    "float32": lambda rng, n, d: (blobs(rng, n, d) + 100).astype(np.float32),
    "wide_float32": lambda rng, n, d: (
        _signed(rng, (n, d)) * 10.0 ** rng.uniform(-45, 38.5, size=(n, d))
    ).astype(np.float32),
    "float16": lambda rng, n, d: (blobs(rng, n, d) / 64).astype(np.float16),
    "wide_float16": lambda rng, n, d: (
        _signed(rng, (n, d)) * 2.0 ** rng.uniform(-25, 15.9, size=(n, d))
    ).astype(np.float16),
    "int8": lambda rng, n, d: rng.integers(-128, 128, size=(n, d), dtype=np.int8),
    "uint8": lambda rng, n, d: rng.integers(256, size=(n, d), dtype=np.uint8),
}

SPARSE_KINDS = [kind for kind in KINDS if "float16" not in kind]  # scipy has no such matrices.
STARTS = ["rows", "far", "all_far", "twins", "huddled"]


def start_from(rng, points, count, how="rows"):
    start = points[rng.integers(len(points), size=count)].astype(np.float64)
    largest = float(np.abs(points).max()) or 1.0
    if how == "far":
        start[::3] = _signed(rng, start[::3].shape) * min(largest * 1e7, 1e150)
    elif how == "all_far":
        start = rng.uniform(0.5, 1, size=start.shape) * min(largest * 1e3, 1e150)
    elif how == "twins":
        start[1::2] = start[: count - 1 : 2]
    elif how == "huddled":
        start = start[0] * (1 - 1e-9 * rng.random(start.shape))
    return start


def case(kind, shape, start="rows", seed=0):
    """Points of a kind, and centroids to start from."""
    rows, columns, count = shape
    rng = np.random.default_rng(seed)
    points = KINDS[kind](rng, rows, columns)
    if 0 < float(np.abs(points).max()) < 1e-140 and kind == "mixed_magnitudes":
        points[0, 0] = 1.0  # A handful of values can all fall below the contract's range.
    return points, start_from(rng, points, count, start)


def cases(rows, columns, counts):
    """A hypothesis strategy for the arguments of `case`."""
    return st.tuples(
        st.sampled_from(list(KINDS)),
        st.tuples(rows, columns, counts),
        st.sampled_from(STARTS),
        st.integers(0, 2**32),
    )


COORDINATES = st.one_of(
    st.integers(-3, 3).map(float),
    st.floats(-10, 10),
    st.floats(-1e150, 1e150),
    st.sampled_from([-0.0, 0.1, 5e-324, -5e-324, 1e-300, 1e-160, 1e150, -1e150]),
)
WEIGHTS = st.one_of(st.integers(0, 3).map(float), st.floats(0, 1e3), st.sampled_from([5e-324, 0.1]))


@st.composite
def small_lists(draw, most_rows=40):
    """Points and centroids with any coordinates in the contract's range."""
    width = draw(st.integers(1, 3))
    row = st.lists(COORDINATES, min_size=width, max_size=width)
    # Rows drawn from a small pool give long inputs, rich in ties, for few draws.
    pool = draw(st.lists(row, min_size=1, max_size=10))
    length = draw(st.integers(1, most_rows))
    points = draw(st.lists(st.sampled_from(pool), min_size=length, max_size=length))
    centroids = draw(st.lists(row, min_size=1, max_size=5))
    if 0 < max(abs(value) for each in points + centroids for value in each) < 1e-150:
        centroids.append([1.0] * width)
    return points, centroids


def separated_blobs(centres, sizes, spread, seed=0):
    """Points around the given centres, and the index of each point's centre."""
    centres = np.asarray(centres, np.float64)
    classes = np.repeat(np.arange(len(centres)), sizes)
    noise = np.random.default_rng(seed).normal(size=(len(classes), centres.shape[1]))
    return centres[classes] + spread * noise, classes


def worst_rounded(width, fraction):
    """A row of length 32,766, which 16-bit filters round in steps of 1.

    Its coordinates are nearly equal, and all but the last have this fraction. So if that is near a
    half, rounding changes its length by as much as it can.
    """
    level = 32766 / np.sqrt(width)
    ramp = (level - fraction) * np.arange(width)
    row = np.diff(np.floor(ramp)) + fraction
    while (rest := 32766**2 - row @ row) < level**2:
        row[row.argmax()] -= 1
    return np.append(row, np.sqrt(rest))
