"""The search finds the best clustering where that is known."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from kmeans_fast import fit

PLANTED = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "planted.py"))
SHAPES = [("wide", shape) for shape in PLANTED["WIDE_SHAPES"]]
SHAPES += [("lopsided", shape) for shape in PLANTED["LOPSIDED_SHAPES"]]


def assert_finds(points, classes, **options):
    means = [points[classes == label].mean(axis=0) for label in range(classes.max() + 1)]
    planted = fit(points, np.array(means), **options).inertia
    assert fit(points, len(means), **options).inertia <= planted * 1.00001


@pytest.mark.parametrize(("kind", "shape"), SHAPES, ids=str)
def test_wide_and_lopsided_classes_are_found(kind, shape):
    assert_finds(*PLANTED[kind](*shape, seed=77))


@pytest.mark.parametrize("seed", [0, 6, 9, 14, 23, 29])
def test_a_class_of_a_few_points_that_is_scattered_over_large_ones_is_found(seed):
    assert_finds(*PLANTED["wide"](30, 60, 1.5, 5, 200, seed), seed=seed)


def test_hundreds_of_classes_are_found():
    assert_finds(*PLANTED["wide"](64, 300, 1.5, 10, 100, 77))


def test_seeds_differ_by_no_more_than_a_few_border_points():
    rng = np.random.default_rng(5)
    means = np.indices((4, 3)).reshape(2, -1).T * 4.5
    points, _ = PLANTED["around"](means, np.full(12, 150), rng)
    inertias = np.array([fit(points, 12, seed=seed).inertia for seed in range(12)])
    assert inertias.max() < inertias.min() * (1 + 1e-4)


def test_topics_are_found_under_the_cosine_metric():
    assert_finds(*PLANTED["topics"](77), metric="cosine")


@pytest.mark.parametrize("width", [2, 60])
def test_classes_within_remote_groups_are_found(width):
    rng = np.random.default_rng(0)
    means = rng.normal(size=(12, width)) * 30 + np.repeat([-1e9, 0, 1e9], 4)[:, None]
    assert_finds(*PLANTED["around"](means, np.full(12, 900), rng))


@pytest.mark.parametrize("rows", [500, 20_000], ids=["whole", "drawn"])
@pytest.mark.parametrize(("weight", "place"), [(1e-30, 1e9), (1e-300, 1e100), (1e-30, 1e20)])
def test_a_remote_point_gets_a_cluster_only_if_its_weight_earns_it(rows, weight, place):
    points = np.random.default_rng(0).normal(size=(2 * rows + 1, 2))
    points[rows:, 0] += 100
    points[-1, 0] = place
    result = fit(points, 2, weights=np.append(np.ones(2 * rows), weight))
    expected = [50, place] if weight * place**2 > 5000 * rows else [0, 100]
    assert result.centroids[:, 0] == pytest.approx(expected, rel=1e-9, abs=0.2)


def test_a_few_remote_points_among_many_are_drawn():
    points = np.random.default_rng(0).normal(size=(300_000, 3))
    points[:3] += 2000
    assert sorted(fit(points, 2).sizes) == [3, 299_997]


def test_half_as_many_clusters_as_points_pair_them_up():
    rng = np.random.default_rng(0)
    places = rng.permutation(np.indices((40, 40)).reshape(2, -1).T) * 10.0
    points = np.repeat(places, 2, axis=0) + rng.normal(size=(3200, 2)) * 0.1
    assert set(fit(points, 1600).sizes) == {2}


def test_shapeless_data_converges():
    assert fit(np.random.default_rng(0).normal(size=(300_000, 8)), 8).converged
