"""float16 and int8 are read where they lie, and give the bits of their float64 form."""

import tracemalloc

import numpy as np
import pytest
from checks import assert_same_bits, on_every_instruction_set

from kmeans_fast import Model, choose_k, describe, fit, k_means, maximin, silhouette

pytestmark = pytest.mark.filterwarnings("error")
narrow = pytest.mark.parametrize("dtype", [np.float16, np.int8])


def extreme(dtype, rows, columns):
    """Groups that span the type's whole range, so that a difference in it would overflow."""
    rng = np.random.default_rng(columns)
    values = rng.uniform(-1, 1, (5, columns))[np.arange(rows) % 5]
    values = np.clip(values + rng.normal(0, 0.2, values.shape), -1, 1)
    return (values * 65504 if dtype is np.float16 else values * 127.5 - 0.5).astype(dtype)


def test_every_finite_float16_is_widened_exactly():
    values = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    row = values[np.isfinite(values)][None]
    for name, mean in on_every_instruction_set(k_means, row, np.ones(row.shape), 1):
        assert_same_bits(mean, row.astype(np.float64) + 0.0, name)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("rows", [3, 3000])
def test_a_float16_that_is_not_finite_is_named(value, rows):
    points = extreme(np.float16, rows, 20)
    model = Model(points[:2])
    points[-1, 7] = value
    for call in (lambda: fit(points, 2), lambda: model.predict(points)):
        with pytest.raises(ValueError, match=rf"points\[{rows - 1}\]\[7\] is"):
            call()


def answers(points, metric):
    weights = np.arange(len(points)) % 3 / 7
    found = [fit(points, 5, metric=metric, weights=each) for each in (None, weights)]
    found.append(fit(points, 5, metric=metric, sizes="equal"))
    description = describe(points, found[0])
    return [
        *(np.append(each.centroids, each.inertia) for each in found),
        *found[0].nearest(points, 2),
        found[0].predict(points),
        choose_k(points, range(2, 4), metric=metric).scores,
        silhouette(points, found[0]).values,
        description.explained,
        description.radii,
        maximin(points).centroids,
    ]


@narrow
@pytest.mark.parametrize(
    ("columns", "metric"), [(1, "euclidean"), (3, "euclidean"), (70, "euclidean"), (70, "cosine")]
)
def test_every_function_gives_the_bits_of_the_float64_form(dtype, columns, metric):
    points = extreme(dtype, 500, columns)
    for own, wide in zip(
        answers(points, metric), answers(points.astype(float), metric), strict=True
    ):
        assert_same_bits(own, wide)


@narrow
def test_files_and_estimators_give_those_bits_too(dtype, tmp_path):
    points = extreme(dtype, 3000, 40)
    np.save(tmp_path / "points.npy", points)
    expected = fit(points.astype(float), 5).centroids
    assert_same_bits(fit(np.load(tmp_path / "points.npy", "r"), 5).centroids, expected)
    pytest.importorskip("sklearn")
    from kmeans_fast.sklearn import KMeans, MiniBatchKMeans

    for train in (
        KMeans(5, random_state=0).fit,
        lambda X: MiniBatchKMeans(5, random_state=0).partial_fit(X),
    ):
        own, wide = (train(X).transform(X) for X in (points, points.astype(float)))
        assert_same_bits(own, wide)


@narrow
def test_labelling_makes_no_copy(dtype):
    points = extreme(dtype, 20_000, 256)
    model = Model(points[:20])
    tracemalloc.start()
    try:
        model.predict(points)
        assert tracemalloc.get_traced_memory()[1] < points.nbytes / 4
    finally:
        tracemalloc.stop()
