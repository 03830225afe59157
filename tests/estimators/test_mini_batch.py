"""kmeans_fast.sklearn.MiniBatchKMeans: its interface, and what a stream must come to."""

import pickle

import numpy as np
import pytest
from checks import assert_same_bits, on_every_instruction_set
from hard_data import KINDS, case

from kmeans_fast import Model, fit

pytest.importorskip("sklearn")

import joblib
from scipy import sparse
from sklearn import cluster
from sklearn.utils import estimator_checks
from threadpoolctl import threadpool_limits

from kmeans_fast.sklearn import MiniBatchKMeans

X = np.random.default_rng(0).normal(size=(3000, 4))


def streamed(model, points, size=200, weights=None):
    for start in range(0, points.shape[0], size):
        rows = slice(start, start + size)
        model.partial_fit(points[rows], sample_weight=None if weights is None else weights[rows])
    return model


def groups(count, width, rows=300):
    """Well separated ones, one after the other, and their centres."""
    rng = np.random.default_rng(1)
    centres = rng.uniform(0, 60 * count ** (1 / width), (count, width))
    return np.repeat(centres, rows, axis=0) + rng.normal(size=(count * rows, width)), centres


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_every_estimator_check_passes():
    results = estimator_checks.check_estimator(MiniBatchKMeans())
    passed = {result["check_name"] for result in results if result["status"] == "passed"}
    assert "check_estimators_partial_fit_n_features" in passed


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_column_names_are_checked_as_in_scikit_learn():
    pytest.importorskip("pandas")
    estimator_checks.check_dataframe_column_names_consistency("MiniBatchKMeans", MiniBatchKMeans(3))


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("compute_labels", [True, False])
def test_the_parameters_and_attributes_are_scikit_learns(method, compute_labels):
    ours, theirs = (
        getattr(kind(compute_labels=compute_labels), method)(X)
        for kind in (MiniBatchKMeans, cluster.MiniBatchKMeans)
    )
    assert ours.get_params() == theirs.get_params()
    assert {name for name in dir(theirs) if not name.startswith("_")} <= set(dir(ours))
    assert hasattr(ours, "labels_") == compute_labels


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", MiniBatchKMeans().get_params())
def test_a_parameter_is_allowed_or_refused_as_in_scikit_learn(name):
    def outcome(kind, value):
        try:
            kind(**{"n_clusters": 2, name: value}).partial_fit(X[:20])
        except (TypeError, ValueError) as error:
            return type(error), str(error)
        return None

    for value in [None, -1, 0, 1, np.True_, 0.5, np.inf, np.nan, "auto", "random"]:
        assert outcome(MiniBatchKMeans, value) == outcome(cluster.MiniBatchKMeans, value), value


def test_fit_is_the_quick_effort_and_forgets_a_stream():
    model = MiniBatchKMeans(9, random_state=3).partial_fit(X + 50).fit(X)
    expected = fit(X, 9, effort="quick", seed=3)
    assert_same_bits(model.cluster_centers_, expected.centroids)
    assert_same_bits(model.labels_, expected.labels)
    assert model.inertia_ == expected.inertia
    assert np.abs(model.partial_fit(X).cluster_centers_).max() < 5


def test_labels_and_inertia_are_those_of_the_last_batch():
    model = streamed(MiniBatchKMeans(9), X)
    assert_same_bits(model.labels_, model.predict(X[-200:]))
    assert (model.inertia_, model.n_steps_) == (-model.score(X[-200:]), 15)


def test_given_centres_take_one_round_on_the_first_batch():
    model = MiniBatchKMeans(5, init=X[:5]).partial_fit(X)
    assert np.allclose(model.cluster_centers_, fit(X, X[:5], max_iterations=1).centroids)


@pytest.mark.parametrize("width", [1, 2, 40])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_one_pass_comes_near_fit_in_any_order(width, is_sorted):
    points, _ = groups(30, width)
    order = slice(None) if is_sorted else np.random.default_rng(2).permutation(len(points))
    model = streamed(MiniBatchKMeans(30), points[order])
    assert -model.score(points) < 1.02 * fit(points, 30).inertia


def test_a_first_batch_of_one_repeated_row_is_recovered_from():
    points, centres = groups(8, 3)
    model = streamed(MiniBatchKMeans(8).partial_fit(np.tile(centres[0], (8, 1))), points)
    assert Model(model.cluster_centers_).nearest(centres)[1].max() < 0.5


def test_clusters_keep_their_numbers_while_others_come():
    points, centres = groups(12, 3)
    early = np.random.default_rng(2).permutation(points[:1800])
    model = MiniBatchKMeans(12).partial_fit(early)
    owned = [set(model.predict(rows)) for rows in np.split(points[:1800], 6)]
    numbers = streamed(model, points[1800:]).predict(centres)
    assert len(set(numbers)) == 12
    assert all(number in own for number, own in zip(numbers[:6], owned, strict=True))
    for _ in range(4):
        assert_same_bits(streamed(model, points).predict(centres), numbers)


def test_memory_does_not_grow_with_the_stream():
    model, sizes = MiniBatchKMeans(6), []
    for step in range(60):
        sizes.append(len(pickle.dumps(model.partial_fit(X[:500] * 1.1**step + step))))
    assert max(sizes[30:]) < 1.5 * max(sizes[:10]) < 100_000


@pytest.mark.parametrize("shape", [(4000, 3, 40), (3000, 70, 40)])
def test_the_same_batches_give_the_same_bits_on_any_cpu_and_threads(shape):
    points = np.sort(case("blobs", shape)[0], axis=0) + case("noise", shape)[0]

    def centres():
        return streamed(MiniBatchKMeans(40), points, 1000).cluster_centers_

    with threadpool_limits(1):
        expected = centres()
    with threadpool_limits(3):
        for name, found in on_every_instruction_set(centres):
            assert_same_bits(found, expected, name)


@pytest.mark.filterwarnings("ignore:invalid value")  # scikit-learn sums float32 to look for NaN.
@pytest.mark.parametrize("kind", KINDS)
def test_hard_data_ends_with_an_error_near_that_of_fit(kind):
    points = case(kind, (1500, 5, 1))[0]
    model = streamed(MiniBatchKMeans(6), points, 100)
    best = 0 if kind in ("identical", "vanishing_gaps") else fit(points, 6).inertia
    assert -model.score(points) <= 1.25 * best + 1e-318


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.coo_matrix, list, np.asfortranarray])
def test_any_form_of_batch_gives_the_bits_of_the_array(form):
    points = case("mostly_zero", (2600, 90, 1))[0]
    model, expected = MiniBatchKMeans(7), streamed(MiniBatchKMeans(7), points, 1300)
    for batch in np.split(points, 2):
        model.partial_fit(form(batch))
    assert_same_bits(model.cluster_centers_, expected.cluster_centers_)
    assert_same_bits(model.labels_, expected.labels_)


def test_weights_count_and_a_row_of_weight_zero_is_absent():
    model = MiniBatchKMeans(1).partial_fit([[0.0]], sample_weight=[3])
    model.partial_fit([[8.0], [np.nan], [1e9]], sample_weight=[1, 0, 0])
    assert (model.cluster_centers_.tolist(), model.labels_.tolist()) == ([[2]], [0, -1, 0])


def test_it_pickles_in_mid_stream_also_into_read_only_memory(tmp_path):
    model = streamed(MiniBatchKMeans(9), X[:1400])
    joblib.dump(model, tmp_path / "model")
    copies = [pickle.loads(pickle.dumps(model)), joblib.load(tmp_path / "model", mmap_mode="r")]
    streamed(model, X[1400:] + 1)
    for copy in copies:
        assert_same_bits(streamed(copy, X[1400:] + 1).cluster_centers_, model.cluster_centers_)


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize(
    ("batch", "weights", "message"),
    [
        (np.vstack([X, [0, np.nan, 0, 0]]), None, "NaN"),
        (np.vstack([X, [0, 1e200, 0, 0]]), None, r"points\[3000\]\[1\] is 1e\+200"),
        (X, np.append(np.ones(2999), -1), r"weights\[2999\]"),
        (X, np.zeros(3000), "non-zero"),
        (X * 1e100, np.full(3000, 1e150), "overflow"),
        (X[:0], None, "0 sample"),
    ],
)
def test_a_refused_batch_changes_nothing(is_first, batch, weights, message):
    model = streamed(MiniBatchKMeans(9), X[: 0 if is_first else 600])
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(batch, sample_weight=weights)
    assert pickle.dumps(model) == before


def test_only_the_first_batch_needs_a_row_for_each_cluster():
    with pytest.raises(ValueError, match="n_samples=2 should be >= n_clusters=3"):
        MiniBatchKMeans(3).partial_fit(X[:2])
    assert streamed(MiniBatchKMeans(3).partial_fit(X[:3]), X[3:50], 1).n_steps_ == 48


def test_a_stream_goes_on_from_fit_with_its_weight():
    model = MiniBatchKMeans(2).fit([[0.0]] * 9 + [[100.0]] * 3).partial_fit([[10.0]])
    assert model.cluster_centers_.tolist() == [[1], [100]]


def test_a_stream_follows_centres_that_the_program_has_reordered():
    points, centres = groups(4, 2)
    model = MiniBatchKMeans(4).partial_fit(points)
    model.cluster_centers_ = model.cluster_centers_[::-1]
    numbers = model.predict(centres)
    assert_same_bits(model.partial_fit(points[:10]).predict(centres), numbers)
