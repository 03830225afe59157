import dataclasses
import pickle
from xml.etree import ElementTree

import numpy as np
import pytest
from checks import assert_same_bits, on_every_instruction_set
from hard_data import separated_blobs

from kmeans_fast import describe, fit

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

POINTS, CLASSES = separated_blobs([[0, 0, 0], [9, 0, 0], [0, -9, 0]], [400, 300, 100], 1)
NUMBERS = ("sizes", "shares", "means", "radii", "contrasts", "column_shares", "explained")


def assert_same_numbers(actual, expected):
    __tracebackhide__ = True
    for name in NUMBERS:
        assert_same_bits(getattr(actual, name), getattr(expected, name), name)


def test_every_figure_follows_its_definition():
    result = describe(POINTS, CLASSES)
    assert (result.sizes.dtype, result.sizes.tolist()) == (np.int64, [400, 300, 100])
    assert result.shares.tolist() == [0.5, 0.375, 0.125]
    between = 0
    for cluster in range(3):
        rows = np.flatnonzero(cluster == CLASSES)
        mean, others = POINTS[rows].mean(axis=0), POINTS[cluster != CLASSES].mean(axis=0)
        squares = np.sum((POINTS[rows] - mean) ** 2, axis=1)
        np.testing.assert_allclose(result.means[cluster], mean)
        np.testing.assert_allclose(result.radii[cluster], np.sqrt(squares.mean()))
        np.testing.assert_allclose(result.contrasts[cluster], (mean - others) / POINTS.std(axis=0))
        assert result.typical[cluster] == tuple(rows[np.argsort(squares)[:5]])
        assert result.remote[cluster] == tuple(rows[np.argsort(-squares)[:5]])
        between += len(rows) * (mean - POINTS.mean(axis=0)) ** 2
    np.testing.assert_allclose(result.column_shares, between / between.sum())
    np.testing.assert_allclose(result.explained, between / len(POINTS) / POINTS.var(axis=0))
    assert result.distinctive == ((0, 1), (0, 1), (1, 0))


def test_an_id_that_decides_everything_is_plain_to_see():
    points = np.column_stack([np.random.default_rng(0).permutation(800), POINTS])
    result = describe(points, fit(points, 3), columns=["id", "x", "y", "z"])
    assert result.column_shares[0] > 0.999
    assert repr(result).split("\n\n")[1].splitlines()[1].split()[:2] == ["id", "88.9%"]


def test_another_table_with_the_same_rows_is_described_in_its_own_units():
    clustering, scales = fit(POINTS, 3), np.array([1000, 1, 0.01])
    result, plain = describe(POINTS * scales + 5, clustering), describe(POINTS, clustering)
    assert_same_bits(plain.means, clustering.centroids)
    np.testing.assert_allclose(result.means, plain.means * scales + 5)
    np.testing.assert_allclose(result.contrasts, plain.contrasts, atol=1e-9)
    assert describe(POINTS[:, 0], clustering).means.shape == (3, 1)


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e10), (2.0**480, 0), (2.0**-480, 0)])
def test_neither_place_nor_scale_changes_the_shares(scale, offset):
    result, expected = describe(POINTS * scale + offset, CLASSES), describe(POINTS, CLASSES)
    np.testing.assert_allclose(result.radii / scale, expected.radii, 1e-5)
    for name in ("contrasts", "column_shares", "explained"):
        np.testing.assert_allclose(getattr(result, name), getattr(expected, name), atol=1e-5)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_whole_weight_is_so_many_copies(metric):
    weights = np.random.default_rng(0).integers(3, size=len(POINTS))
    result = describe(POINTS, CLASSES, weights=weights, metric=metric)
    copies = np.repeat(np.arange(len(POINTS)), weights)
    assert_same_numbers(result, describe(POINTS[copies], CLASSES[copies], metric=metric))
    assert weights[np.concatenate(result.typical + result.remote)].all()


def test_neither_order_nor_threads_nor_instruction_set_change_the_bits():
    random = np.random.default_rng(0)
    points, labels = random.normal(size=(30_000, 9)), random.integers(5, size=30_000)
    weights, order = random.random(30_000), random.permutation(30_000)
    expected = describe(points, labels, weights=weights, threads=1)
    shuffled = points[order], labels[order]
    for _, result in on_every_instruction_set(describe, *shuffled, weights=weights[order]):
        assert_same_numbers(result, expected)
        assert np.array_equal(order[np.array(result.remote)], expected.remote)


def test_a_cosine_clustering_is_described_by_its_unit_rows():
    points = np.vstack([[0, 0, 0], POINTS])
    clustering = fit(points, 3, metric="cosine")
    units = POINTS / np.linalg.norm(POINTS, axis=1, keepdims=True)
    result, expected = describe(points, clustering), describe(units, clustering.labels[1:])
    np.testing.assert_allclose(result.means, expected.means)
    assert np.array_equal(result.typical, np.add(expected.typical, 1))


def test_rows_of_no_cluster_are_left_out_whatever_they_hold():
    points, labels = POINTS.copy(), CLASSES.copy()
    labels[::5], points[::10] = -1, np.nan
    result = describe(points, labels)
    assert_same_numbers(result, describe(points[labels >= 0], labels[labels >= 0]))
    assert result.sizes.dtype == np.int64


def test_an_empty_cluster_a_constant_column_and_a_single_cluster_are_described():
    points = [[0, 7], [1, 7], [9, 7]]
    result = describe(points, fit(points, [[0, 7], [99, 7], [9, 7]]))
    assert result.typical == ((0, 1), (), (2,))
    assert result.distinctive == ((0,), (), (0,))
    assert np.isnan([*result.means[1], result.radii[1]]).all()
    assert result.column_shares.tolist() == [1, 0]
    single = describe(points, [0, 0, 0])
    assert not single.contrasts.any() and not single.column_shares.any()
    assert "no column" in repr(single) and "no column" in repr(result)


def test_names_stay_text_in_a_terminal_and_a_notebook():
    columns = ["<script>x</script>", "a\x1b[31m\nb", "$x$ & y"]
    result = describe(POINTS, np.array(["<b>", "b", "c\r"])[CLASSES], columns=columns)
    assert all(line.isprintable() for line in repr(result).split("\n"))
    assert r"a\x1b[31m\nb" in repr(result)
    page = ElementTree.fromstring(f"<div>{result._repr_html_()}</div>")
    assert {node.tag for node in page.iter()} == {
        "div",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert {columns[0], columns[2], "<b>"} <= {cell.text for cell in page.iter("td")}


def test_a_large_description_prints_short_and_says_what_it_leaves_out():
    points = np.random.default_rng(0).normal(size=(500, 300))
    lines = repr(describe(points, np.arange(500) % 100)).splitlines()
    assert len(lines) < 45
    assert max(map(len, lines)) < 120
    assert lines[31].startswith("and 70 more clusters")
    assert lines[-1].startswith("and 292 more columns")


def test_a_frame_brings_its_names_and_comes_back_as_one():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(POINTS, columns=["x", "size", "z"])
    result = describe(frame, pandas.Series(pandas.Categorical.from_codes(CLASSES, [*"abc"])))
    table = result.to_frame()
    assert table.index.tolist() == ["a", "b", "c"]
    assert_same_bits(table[["x", "size", "z"]], result.means)
    assert table["cluster_size"].tolist() == [400, 300, 100]
    assert table.loc["c", "distinctive"] == ("size", "x")
    assert table.loc["a", "typical"] == result.typical[0]


def test_a_fitted_estimator_brings_its_labels():
    pytest.importorskip("sklearn")
    from kmeans_fast.sklearn import KMeans

    estimator = KMeans(3).fit(POINTS)
    assert_same_numbers(describe(POINTS, estimator), describe(POINTS, estimator.labels_))
    with pytest.raises(ValueError, match="fit it first"):
        describe(POINTS, KMeans(3))


def test_the_result_pickles_by_its_public_name_and_is_immutable():
    data = pickle.dumps(describe(POINTS, CLASSES))
    result = pickle.loads(data)
    assert b"kmeans_fast._" not in data
    assert repr(result) == repr(describe(POINTS, CLASSES))
    assert not result.means.flags.writeable
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.sizes = None


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"columns": ["a"]}, ValueError, "columns has a length of 1, but points has 2 columns"),
        ({"columns": "ab"}, TypeError, "columns must be a list"),
        ({"labels": [0]}, ValueError, "but points has 2 rows"),
        ({"weights": [1]}, ValueError, "weights has length 1"),
        ({"weights": [1, -1], "labels": [0, -1]}, ValueError, r"weights\[1\]"),
        ({"weights": [0, 1], "labels": [0, -1]}, ValueError, "zero"),
        ({"points": [[0, 0], [1, np.nan]]}, ValueError, r"points\[1\]\[1\] is NaN"),
    ],
)
def test_bad_input_is_named(changes, error, message):
    with pytest.raises(error, match=message):
        describe(**{"points": [[0, 0], [1, 1]], "labels": [0, 1]} | changes)
