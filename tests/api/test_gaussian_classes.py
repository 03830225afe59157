import hashlib
import math

import numpy as np
import pytest
from checks import assert_same_bits

from kmeans_fast import gaussian_classes

MEANS = [[0, 0, 0], [10, -20, 0.5]]
COVARIANCES = [np.eye(3).tolist(), [[4, 1.2, -0.5], [1.2, 1, 0.1], [-0.5, 0.1, 2]]]
UNIT = [[1, 0], [0, 1]]


def test_each_class_has_its_size_mean_and_covariance():
    points, labels = gaussian_classes(MEANS, COVARIANCES, [60_000, 90_000])
    assert (points.dtype, labels.dtype) == (np.float64, np.int32)
    assert labels.tolist() == [0] * 60_000 + [1] * 90_000
    for label in range(2):
        assert np.allclose(points[labels == label].mean(axis=0), MEANS[label], atol=0.03)
        assert np.allclose(np.cov(points[labels == label].T), COVARIANCES[label], atol=0.06)
    assert abs(np.corrcoef(points[:60_000, 0], points[60_000:120_000, 0])[0, 1]) < 0.02


def test_the_numbers_are_those_of_the_polar_method_with_a_true_logarithm():
    raw = np.random.PCG64(np.random.SeedSequence(5, spawn_key=(0,))).random_raw(30_000)
    expected = []
    for u, v in ((raw >> np.uint64(11)) / 2**52 - 1).reshape(-1, 2).tolist():
        if (square := u * u + v * v) < 1:
            expected += [w * math.sqrt(-2 * math.log(square) / square) for w in (u, v)]
    points, _ = gaussian_classes([[0]], [[[1]]], len(expected), seed=5)
    np.testing.assert_allclose(points[:, 0], expected, rtol=1e-15)


def test_the_numbers_follow_the_normal_distribution_into_its_tails():
    points, _ = gaussian_classes([[0]], [[[1]]], 400_000)
    for limit in np.arange(-3.5, 4, 0.5):
        share = (1 + math.erf(limit / math.sqrt(2))) / 2
        error = math.sqrt(share * (1 - share) / len(points))
        assert abs(np.mean(points < limit) - share) < 4 * error


@pytest.mark.parametrize("width", [1, 2, 50])
def test_points_are_the_cholesky_factor_times_standard_ones_plus_the_mean(width):
    rng = np.random.default_rng(0)
    mean, root = rng.normal(size=width), rng.normal(size=(width, 2 * width))
    covariance = root @ np.diag(rng.random(2 * width)) @ root.T  # symmetric but for rounding
    standard, _ = gaussian_classes([np.zeros(width)], [np.eye(width)], 1500)
    points, _ = gaussian_classes([mean], [covariance], 1500)
    np.testing.assert_allclose(
        points, standard @ np.linalg.cholesky(covariance).T + mean, atol=1e-11
    )


def test_the_sample_has_the_same_bits_on_every_platform():
    points, _ = gaussian_classes(MEANS, COVARIANCES, 20_000, seed=1)
    digest = hashlib.sha256(points.astype("<f8").tobytes()).hexdigest()
    assert digest[:32] == "f4980d63b0628b06117a82c4faedfd1c"


def test_another_seed_gives_another_sample():
    first, second = (gaussian_classes(MEANS, COVARIANCES, 9, seed=seed)[0] for seed in (0, 2**70))
    assert (first != second).all()


def test_resizing_a_class_keeps_its_first_points_and_the_other_classes():
    few, _ = gaussian_classes(MEANS, COVARIANCES, 7)
    more, _ = gaussian_classes(MEANS, COVARIANCES, np.array([9000, 7]))
    assert_same_bits(np.vstack([more[:7], more[-7:]]), few)
    points, labels = gaussian_classes(MEANS, COVARIANCES, (0, 7))
    assert_same_bits(points, few[7:])
    assert labels.tolist() == [1] * 7


def test_arrays_give_the_result_of_lists_and_stay_unchanged():
    means, covariances = np.array(MEANS, np.float32, order="F"), np.array(COVARIANCES)
    points, _ = gaussian_classes(means, covariances, np.int8(5))
    assert_same_bits(points, gaussian_classes(MEANS, COVARIANCES, 5)[0])
    assert covariances.tolist() == COVARIANCES


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_data_frames_give_the_result_of_lists(library):
    frame = pytest.importorskip(library).DataFrame
    frames = [frame(np.array(matrix)) for matrix in COVARIANCES]
    points, _ = gaussian_classes(frame(np.array(MEANS)), frames, 5)
    assert_same_bits(points, gaussian_classes(MEANS, COVARIANCES, 5)[0])


def test_columns_may_differ_wildly_in_scale():
    points, _ = gaussian_classes([[0, 0]], [[[1e300, 0.5], [0.5, 1e-300]]], 5000)
    assert np.allclose(np.cov((points * [1e-150, 1e150]).T), [[1, 0.5], [0.5, 1]], atol=0.1)


@pytest.mark.parametrize(
    ("covariance", "message"),
    [
        ([[1, 0.5], [0.4, 1]], r"not symmetric: \[0\]\[1\] is 0.5, but \[1\]\[0\] is 0.4"),
        ([[1e-30, 5e-31], [0, 1e-30]], "not symmetric"),
        ([[1, 2], [2, 1]], "not positive definite: coordinate 1"),
        ([[1, 1], [1, 1]], "not positive definite"),
        ([[0.1, 0.3], [0.3, 0.9]], "not positive definite"),
        ([[1e-300, 1e300], [1e300, 1]], "not positive definite"),
        ([[1, 0], [0, -1]], r"not positive definite: the variance \[1\]\[1\] is -1"),
        ([[0, 0], [0, 1]], "not positive definite"),
        (np.eye(3), "2 × 2 matrix, not 3 × 3"),
        ([1, 1], "2 × 2 matrix"),
        (1, "2 × 2 matrix"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_bad_covariance_names_its_class(covariance, message):
    with pytest.raises(ValueError, match=f"class 1, .*{message}"):
        gaussian_classes([[0, 0], [1, 1]], [UNIT, covariance], 3)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"means": []}, ValueError, "means is empty"),
        ({"means": [[0, np.inf]]}, ValueError, r"means\[0\]\[1\] is infinity"),
        (
            {"covariances": [[[1, 0], [0, np.nan]]]},
            ValueError,
            r"covariances\[0\]\[1\]\[1\] is NaN",
        ),
        ({"covariances": [UNIT, UNIT]}, ValueError, "length is 2 and that of means is 1"),
        ({"covariances": 1}, TypeError, "covariances must hold one matrix for each class"),
        ({"size": [3, 3]}, ValueError, "size needs one count for each class"),
        ({"size": [-1]}, ValueError, r"size\[0\] must be at least 0"),
        ({"size": 2.5}, TypeError, "size must be an integer"),
        ({"seed": None}, TypeError, "seed must be an integer"),
    ],
)
def test_bad_input_is_named(changes, error, message):
    with pytest.raises(error, match=message):
        gaussian_classes(**{"means": [[0, 0]], "covariances": [UNIT], "size": 3} | changes)
