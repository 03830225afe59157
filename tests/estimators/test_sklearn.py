"""kmeans_fast.sklearn.KMeans beside `fit` and beside the class that it stands in for."""

import pickle
import warnings

import numpy as np
import pytest
from checks import MEMORY, assert_same_bits, measures_memory, run_python

from kmeans_fast import fit

pytest.importorskip("sklearn")

from scipy import sparse
from sklearn import cluster
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from kmeans_fast.sklearn import KMeans

# Noise has many local optima and takes many rounds, so seeds and stopping rules show.
X = np.random.default_rng(0).normal(size=(600, 4))
WEIGHTS = np.random.default_rng(1).integers(0, 4, len(X))
START = X[:7]


def assert_holds(model, clustering):
    assert_same_bits(model.cluster_centers_, clustering.centroids)
    assert_same_bits(model.labels_, clustering.labels)
    assert (model.inertia_, model.n_iter_) == (clustering.inertia, clustering.iterations)


@pytest.fixture(scope="module")
def model():
    return KMeans(7).fit(X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_every_estimator_check_passes():
    results = estimator_checks.check_estimator(KMeans())
    passed = {result["check_name"] for result in results if result["status"] == "passed"}
    assert {
        f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")
    } <= passed


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_global_output_transform_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_transformer_get_feature_names_out_pandas",
    ],
)
def test_the_further_checks_of_scikit_learns_own_estimators_pass(check):
    pytest.importorskip("pandas")
    getattr(estimator_checks, check)("KMeans", KMeans(3))


def test_the_parameters_and_methods_are_scikit_learns_but_for_tol_and_two_more():
    more = {"metric": "euclidean", "effort": "normal"}
    assert KMeans().get_params() == cluster.KMeans(tol=0).get_params() | more
    public = {name for name in dir(cluster.KMeans(2).fit(X)) if not name.startswith("_")}
    assert public <= set(dir(KMeans(2).fit(X)))


@pytest.mark.parametrize(
    ("options", "seed"),
    [
        ({}, 0),
        ({"init": "random", "algorithm": "elkan", "copy_x": False}, 0),
        ({"random_state": np.int64(5), "n_init": 1}, 5),
    ],
)
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_a_named_init_gives_the_result_of_fit(options, seed, weights):
    model = KMeans(7, **options).fit(X, sample_weight=weights)
    assert_holds(model, fit(X, 7, seed=seed, weights=weights))


@pytest.mark.parametrize("effort", ["quick", "thorough"])
def test_effort_is_that_of_fit(effort):
    assert_holds(KMeans(7, effort=effort).fit(X), fit(X, 7, effort=effort))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_cosine_metric_is_that_of_fit_in_every_method(form):
    points = np.vstack([X, [0, 0, 0, 0]])
    model, expected = KMeans(7, metric="cosine").fit(form(points)), fit(points, 7, metric="cosine")
    assert_holds(model, expected)
    assert_same_bits(model.predict(form(points)), expected.labels)
    assert model.score(form(points)) == -expected.inertia
    assert_same_bits(np.sort(model.transform(form(points))), expected.nearest(points, 7)[1])
    model.cluster_centers_ *= np.arange(1, 8)[:, None]
    assert_same_bits(model.predict(form(points)), expected.labels)


@pytest.mark.parametrize("name", ["metric", "effort"])
def test_an_unknown_metric_or_effort_is_refused(name):
    with pytest.raises(ValueError, match=f"{name} must be"):
        KMeans(2, **{name: "other"}).fit(X)


@pytest.mark.parametrize("init", [START, START.tolist(), lambda X, k, random_state: X[:k]])
@pytest.mark.parametrize("max_iter", [2, 300])
def test_an_array_or_a_function_runs_plain_lloyd(init, max_iter):
    model = KMeans(7, init=init, max_iter=max_iter).fit(X)
    assert_holds(model, fit(X, START, max_iterations=max_iter))


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2, 0.1, 100])
def test_tol_stops_in_the_round_that_scikit_learn_stops_in(tol):
    points = X * [1, 5, 20, 3] + 100
    ours, theirs = (
        kind(7, init=points[:7], tol=tol).fit(points) for kind in (KMeans, cluster.KMeans)
    )
    assert ours.n_iter_ == theirs.n_iter_
    assert_holds(ours, fit(points, points[:7], max_iterations=theirs.n_iter_))


@pytest.mark.parametrize("init", ["k-means++", START])
def test_under_tol_a_weight_is_still_copies_and_labels_belong_to_the_centres(init):
    points, weights = np.vstack([X, [[1e4] * 4]]), np.append(WEIGHTS, 0)
    weighted = KMeans(7, init=init, tol=0.01).fit(points, sample_weight=weights)
    copied = KMeans(7, init=init, tol=0.01).fit(points.repeat(weights, axis=0)[::-1])
    assert_same_bits(weighted.cluster_centers_, copied.cluster_centers_)
    assert_same_bits(weighted.labels_, weighted.predict(points))


def test_n_init_keeps_the_best_of_several_searches():
    winners = set()
    for seed in range(4):
        runs = [fit(X, 20, seed=seed + (run << 32)) for run in range(3)]
        winner = int(np.argmin([run.inertia for run in runs]))
        assert_holds(KMeans(20, n_init=3, random_state=seed).fit(X), runs[winner])
        winners.add(winner)
    assert winners != {0}


def test_a_function_is_called_ten_times_on_a_copy_and_its_best_start_wins():
    starts = []

    def shuffled(points, count, random_state):
        random_state.shuffle(points)
        starts.append(points[:count].copy())
        return points[:count]

    points = X.copy()
    model = KMeans(7, init=shuffled).fit(points)
    assert_same_bits(points, X)
    assert len({start.tobytes() for start in starts}) == 10
    assert_holds(model, min((fit(X, start) for start in starts), key=lambda run: run.inertia))
    assert KMeans(7, init=shuffled).fit(points).inertia_ == model.inertia_


def test_a_random_state_object_gives_each_fit_a_new_seed():
    def two_fits():
        model = KMeans(20, random_state=np.random.RandomState(1))
        return model.fit(X).inertia_, model.fit(X).inertia_

    first, second = two_fits()
    assert first != second
    assert two_fits() == (first, second)


def test_restarts_from_an_array_warn_at_the_callers_line():
    with pytest.warns(RuntimeWarning, match="only one init in KMeans instead of n_init=3") as seen:
        KMeans(7, init=START, n_init=3).fit(X)
    assert seen[0].filename == __file__


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 601}, "n_samples=600 should be >= n_clusters=601"),
        ({"init": START}, r"\(7, 4\) does not match the number of clusters 8"),
        ({"init": lambda X, k, random_state: X[:k, :2]}, "number of features of the data 4"),
        ({"init": np.full((8, 4), np.nan)}, "init contains NaN"),
        ({"tol": -1}, "'tol' parameter"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**options).fit(X)


def test_too_few_distinct_points_warn_and_repeat_the_last_centre():
    with pytest.warns(ConvergenceWarning, match=r"clusters \(2\) .* n_clusters \(4\)"):
        model = KMeans(4).fit([[5], [1], [5], [1], [9]], sample_weight=[1, 1, 1, 1, 0])
    assert model.cluster_centers_.tolist() == [[1], [5], [5], [5]]
    assert (model.labels_.tolist(), model.inertia_) == ([1, 0, 1, 0, 1], 0)


def test_an_empty_cluster_stays_where_it_is():
    with pytest.warns(ConvergenceWarning, match="a centre of init won no point"):
        model = KMeans(2, init=[[0], [50]]).fit([[1], [2]])
    assert model.cluster_centers_.tolist() == [[1.5], [50]]


def test_only_verbose_prints(capsys):
    KMeans(2).fit([[0], [2], [9]])
    assert capsys.readouterr() == ("", "")
    KMeans(2, init=[[0], [2]], verbose=1).fit([[0], [2], [9]])
    assert capsys.readouterr().out.splitlines() == [
        "Initialization complete",
        "Iteration 0, inertia 24.5.",
        "Iteration 1, inertia 2.0.",
        "Iteration 2, inertia 2.0.",
        "Converged at iteration 2: strict convergence.",
    ]


def test_transform_and_score_use_true_differences_far_from_the_origin():
    model = KMeans(2).fit(np.array([[0, 0], [3, 4]]) + 1e12)
    points = np.array([[0, 0], [6, 8]]) + 1e12
    assert model.transform(points).tolist() == [[0, 5], [10, 5]]
    assert model.score(points) == -25
    assert model.score(points, sample_weight=[7, 2]) == model.score(points, None, 2) == -50


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8, np.int64])
def test_transform_fills_a_long_table_in_the_precision_of_x(dtype):
    points = np.arange(3000).reshape(-1, 1).astype(dtype)
    model = KMeans(250, init=points[:250], max_iter=1).fit(points)
    table = model.transform(points)
    assert table.dtype == (np.float32 if dtype == np.float32 else np.float64)
    assert_same_bits(table, np.abs(points - model.cluster_centers_.T).astype(table.dtype))


def test_the_fit_methods_agree_with_each_other():
    model = KMeans(7).fit(X, sample_weight=WEIGHTS)
    assert_same_bits(KMeans(7).fit_predict(X, None, WEIGHTS), model.predict(X))
    assert_same_bits(KMeans(7).fit_transform(X, None, WEIGHTS), model.transform(X))
    assert model.score(X, sample_weight=WEIGHTS) == -model.inertia_


@pytest.mark.parametrize("method", ["predict", "transform", "score"])
@pytest.mark.parametrize(
    "bad",
    [np.full((2, 4), np.nan), np.full((2, 4), np.inf, np.float32), X[:, :3], X[:0], X[0], X[None]],
)
def test_a_bad_array_gets_scikit_learns_error(model, method, bad):
    messages = []
    for fitted in (model, cluster.KMeans(2).fit(X)):
        with pytest.raises(ValueError) as caught:
            getattr(fitted, method)(bad)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


@pytest.mark.parametrize("method", ["fit", "predict", "transform", "score"])
def test_values_whose_squares_overflow_are_refused(model, method):
    with pytest.raises(ValueError, match="above 1e150"):
        getattr(pickle.loads(pickle.dumps(model)), method)(X * 1e200)


def test_a_failed_fit_leaves_the_model_unfitted():
    model = KMeans(601)
    with pytest.raises(ValueError):
        model.fit(X)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_predict_takes_any_layout_and_precision(model):
    narrow = X.astype(np.float32)
    for points in (narrow, np.asfortranarray(narrow), narrow.astype(">f8"), narrow.tolist()):
        assert_same_bits(model.predict(points), fit(X, 7).predict(narrow))


def test_edited_centres_are_used_and_checked():
    model = KMeans(2).fit([[0], [10]])
    model.labels_[:] = 0
    model.cluster_centers_[0] = 20
    assert model.predict(np.array([[19.0]])).tolist() == [0]
    model.cluster_centers_ = np.array([[1], [2], [3]], np.float32)[::-1]
    assert model.transform([[0]]).tolist() == [[3, 2, 1]]
    model.cluster_centers_[1] = np.nan
    with pytest.raises(ValueError, match=r"cluster_centers_\[1\]\[0\] is NaN"):
        model.predict([[0]])


def test_a_pipeline_keeps_names_and_survives_clone_and_pickle():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(X, columns=list("abcd"), index=range(1000, 1600))
    pipeline = make_pipeline(StandardScaler(), KMeans(2)).set_output(transform="pandas")
    with warnings.catch_warnings(action="error"):
        table = pipeline.fit_transform(frame)
    assert list(table.columns) == ["kmeans0", "kmeans1"]
    assert table.equals(clone(pipeline).fit(frame).transform(frame))
    assert table.equals(pickle.loads(pickle.dumps(pipeline)).transform(frame))
    assert table.index.equals(frame.index)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        pipeline[-1].predict(X)


def test_a_grid_search_in_two_processes_scores_as_in_one():
    # In its own interpreter, since joblib's workers outlive the search.
    printed = run_python(
        """
        import numpy as np
        from sklearn.model_selection import GridSearchCV
        from kmeans_fast.sklearn import KMeans
        X = np.random.default_rng(0).normal(size=(200, 2))
        for jobs in (1, 2):
            search = GridSearchCV(KMeans(), {"n_clusters": [2, 5]}, cv=2, n_jobs=jobs).fit(X)
            print(search.best_params_, search.cv_results_["mean_test_score"].tolist())
        """
    )
    one, two = printed.splitlines()
    assert one == two
    assert one.startswith("{'n_clusters': 5}")


def test_without_scikit_learn_the_import_names_the_extra():
    printed = run_python(
        """
        import sys
        sys.modules["sklearn"] = None
        try:
            import kmeans_fast.sklearn
        except ImportError as error:
            print(error)
        """
    )
    assert "kmeans_fast[sklearn]" in printed


@pytest.mark.parametrize(
    ("container", "dtype", "options"),
    [
        (sparse.csr_array, np.float64, {}),
        (sparse.csc_matrix, np.float32, {"tol": 0.01}),
        (sparse.coo_array, np.int64, {"init": np.abs(START)}),
    ],
)
def test_sparse_blocks_give_the_bits_of_the_dense_array(monkeypatch, container, dtype, options):
    monkeypatch.setenv("KMEANS_FAST_MEMORY_MB", "0.1")
    dense = np.maximum(X * 3, 0).astype(dtype)
    points = container(dense)
    model, expected = (KMeans(7, **options).fit(data, None, WEIGHTS) for data in (points, dense))
    for name in ("cluster_centers_", "labels_", "inertia_", "n_iter_"):
        assert_same_bits(getattr(model, name), getattr(expected, name), name)
    for name in ("predict", "transform", "score"):
        assert_same_bits(getattr(model, name)(points), getattr(model, name)(dense), name)


@pytest.mark.parametrize(
    ("shape", "density", "dtype"),
    [((20_000, 6), 0.7, np.float64), ((400, 3000), 0.01, np.float32), ((40, 500), 0.1, np.uint8)],
    ids=["drawn", "wide", "short"],
)
def test_a_sparse_sample_leads_the_search_as_a_dense_one_does(monkeypatch, shape, density, dtype):
    monkeypatch.setenv("KMEANS_FAST_MEMORY_MB", "4")
    rng = np.random.default_rng(2)
    dense = (rng.uniform(0, 200, shape) * (rng.random(shape) < density)).astype(dtype)
    assert_holds(KMeans(4).fit(sparse.csr_array(dense)), fit(dense, 4))


@pytest.mark.parametrize("rows", [[[0, 0]] * 3, [[0, 0], [0, 1e-200], [0, 1]]])
def test_sparse_rows_at_no_distance_count_as_one(rows):
    with pytest.warns(ConvergenceWarning):
        model, expected = KMeans(3).fit(sparse.csr_array(rows)), KMeans(3).fit(rows)
    assert_same_bits(model.cluster_centers_, expected.cluster_centers_)


@measures_memory
def test_wide_sparse_data_is_never_dense_as_a_whole():
    # So few rows are all in the search's sample. Dense, they take 76 MB.
    printed = run_python(
        MEMORY,
        """
        import numpy as np
        from scipy import sparse
        from kmeans_fast.sklearn import KMeans
        rows = np.arange(1000)
        places = np.tile(rows, 2), np.concatenate([rows % 2, 9 * rows + 2])
        X = sparse.csr_array((np.repeat([9.0, 1.0], 1000), places), shape=(1000, 10_000))
        extra, table = extra_megabytes(lambda: KMeans(2).fit_transform(X))
        assert (table.argmin(axis=1) == 1 - rows % 2).all()
        print(extra)
        """,
        KMEANS_FAST_MEMORY_MB="32",
    )
    assert float(printed) < 60
