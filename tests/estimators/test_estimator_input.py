"""The estimator on data as people hold it, and its errors beside scikit-learn's."""

import numpy as np
import pytest
from checks import assert_same_bits
from holders import NAMED_TABLES, VECTOR_COLUMNS

cluster = pytest.importorskip("sklearn.cluster")

from kmeans_fast.sklearn import KMeans  # noqa: E402

X = np.random.default_rng(4).normal(size=(60, 2)).astype(np.float32)
EXPECTED = KMeans(3).fit(X)


@pytest.mark.parametrize("hold", VECTOR_COLUMNS.values(), ids=VECTOR_COLUMNS)
def test_a_column_of_vectors_is_the_stacked_array(hold):
    model = KMeans(3).fit(hold(X))
    assert model.n_features_in_ == 2
    assert_same_bits(model.cluster_centers_, EXPECTED.cluster_centers_)
    assert_same_bits(model.predict(hold(X)), EXPECTED.labels_)
    assert model.score(hold(X)) == EXPECTED.score(X)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("table", NAMED_TABLES.values(), ids=NAMED_TABLES)
def test_columns_in_another_order_are_refused(table):
    for fitted in (table, NAMED_TABLES["pandas"]):
        model = KMeans(3).fit(fitted(X, "xy"))
        assert_same_bits(model.predict(table(X, "xy")), EXPECTED.labels_)
        for method in (model.predict, model.transform, model.score):
            with pytest.raises(ValueError, match="order"):
                method(table(X, "yx"))
    for init in (table(X[:3], "yx"), lambda *_, **__: table(X[:3], "yx")):
        with pytest.raises(ValueError, match="columns of init come in another order than in X"):
            KMeans(3, init=init).fit(table(X, "xy"))


@pytest.mark.parametrize("form", ["dense", "sparse", "masked"])
def test_a_gap_is_absent_without_weight_and_refused_with_it(form):
    points, weights = np.vstack([[np.nan, 1], X]), np.r_[0, np.ones(60)]
    if form == "sparse":
        points = pytest.importorskip("scipy.sparse").csr_array(points)
    elif form == "masked":
        points = np.ma.array(np.nan_to_num(points), mask=np.isnan(points))
    model = KMeans(3).fit(points, sample_weight=weights)
    assert model.labels_.tolist() == [-1, *EXPECTED.labels_]
    assert model.score(points, sample_weight=weights) == -EXPECTED.inertia_
    for call in (model.predict, lambda data: KMeans(3).fit(data, sample_weight=weights[::-1])):
        with pytest.raises(ValueError, match="Input X contains NaN"):
            call(points)


@pytest.mark.parametrize("name", ["pandas", "polars", "arrow table"])
def test_a_large_frame_is_converted_in_pieces_to_the_same(name, monkeypatch):
    monkeypatch.setattr("kmeans_fast.sklearn._data._FRAME_VALUES", 14)
    points = X.copy()

    def table():
        made = NAMED_TABLES[name](points, "xy")
        return made.astype({"y": np.float64}) if name == "pandas" else made

    model = KMeans(3).fit(table())
    assert_same_bits(model.cluster_centers_, EXPECTED.cluster_centers_)
    assert_same_bits(model.predict(table()), EXPECTED.labels_)
    points[50, 1] = np.nan
    with pytest.raises(ValueError, match="Input X contains NaN"):
        model.fit(table())


def test_bfloat16_gives_the_bits_of_float32():
    narrow = X.astype(pytest.importorskip("ml_dtypes").bfloat16)
    expected = KMeans(3).fit_transform(narrow.astype(np.float32))
    assert_same_bits(KMeans(3).fit_transform(narrow), expected)


def outcome(kind, weights=None, **parameters):
    try:
        kind(**{"n_clusters": 2} | parameters).fit(X, sample_weight=weights)
    except (TypeError, ValueError) as error:
        return type(error), str(error)
    return None


@pytest.mark.parametrize("name", cluster.KMeans().get_params())
def test_a_parameter_is_allowed_or_refused_as_in_scikit_learn(name):
    values = [None, -1, 0, 2, np.int8(2), np.True_, 0.5, np.inf, np.nan, "auto", "random", "elkan"]
    for value in [*values, *([1 << 32] if name == "random_state" else [])]:
        assert outcome(KMeans, **{name: value}) == outcome(cluster.KMeans, **{name: value}), value


@pytest.mark.parametrize("weights", [2, [1] * 59, [np.nan] * 60, ["a"] * 60, [1j] * 60, []])
def test_weights_are_allowed_or_refused_as_in_scikit_learn(weights):
    assert outcome(KMeans, weights) == outcome(cluster.KMeans, weights)
