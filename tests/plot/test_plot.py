import importlib
import io
import sys

import numpy as np
import pytest
from checks import run_python
from hard_data import separated_blobs

from kmeans_fast import choose_k, describe, fit, maximin, silhouette

matplotlib = pytest.importorskip("matplotlib")

from matplotlib.figure import Figure  # noqa: E402

from kmeans_fast import plot  # noqa: E402

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

POINTS, CLASSES = separated_blobs([[0, 0], [9, 0], [0, 9], [9, 9]], 70, 1)


@pytest.fixture
def ax():
    return Figure().subplots()


def drawn(ax):
    """The places drawn in each colour and marker, and those of the centroids."""
    looks = {}
    for line in ax.lines:
        looks.setdefault((line.get_color(), line.get_marker()), []).extend(
            line.get_xydata().tolist()
        )
    return looks, looks.pop(("black", "x"), None)


def as_groups(groups):
    return sorted(sorted(np.asarray(group).tolist()) for group in groups)


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def ticks_in_view(axis):
    low, high = axis.get_view_interval()
    return [tick for tick in axis.get_majorticklocs() if low <= tick <= high]


def render(ax):
    """The picture as SVG, with its text as text."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file := io.StringIO(), format="svg")
    return file.getvalue()


@pytest.mark.parametrize("make", [lambda p: fit(p, 4), maximin, choose_k])
def test_each_cluster_of_a_result_has_its_own_colour_and_marker(make, ax):
    result = make(POINTS)
    assert plot.clusters(POINTS, result, ax=ax) is ax
    result = getattr(result, "clustering", result)
    looks, centroids = drawn(ax)
    assert as_groups(looks.values()) == as_groups(POINTS[result.labels == c] for c in range(4))
    assert len({colour for colour, _ in looks}) == len({marker for _, marker in looks}) == 4
    assert centroids == result.centroids.tolist()
    assert legend_of(ax) == ["0", "1", "2", "3", "centroids"]
    for label, handle in enumerate(ax.get_legend().legend_handles[:4]):
        assert (
            POINTS[result.labels == label][0].tolist()
            in looks[handle.get_color(), handle.get_marker()]
        )


def test_points_without_labels_look_alike_and_have_no_legend(ax):
    plot.clusters(POINTS.tolist(), ax=ax)
    assert as_groups(drawn(ax)[0].values()) == as_groups([POINTS])
    assert ax.get_legend() is None
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("coordinate 0", "coordinate 1")


def test_labels_may_skip_numbers(ax):
    plot.clusters([[0, 0], [1, 1]], [10**12, 3], ax=ax)
    assert legend_of(ax) == ["3", "1000000000000"]


def test_neighbours_among_many_clusters_differ_in_colour(ax):
    grid = np.array([[x, y] for x in range(7) for y in range(7)], float)
    plot.clusters(grid, np.arange(49), ax=ax)
    colours = np.empty((7, 7), object)
    for (colour, _), places in drawn(ax)[0].items():
        for x, y in places:
            colours[int(x), int(y)] = colour
    assert (colours[1:] != colours[:-1]).all()
    assert (colours[:, 1:] != colours[:, :-1]).all()


def test_in_one_dimension_each_cluster_has_a_row(ax):
    plot.clusters([[1], [2], [9]], [0, 0, 1], [[1.5], [9]], ax=ax)
    looks, centroids = drawn(ax)
    assert as_groups(looks.values()) == [[[1, 0], [2, 0]], [[9, 1]]]
    assert centroids == [[1.5, 0], [9, 1]]
    assert ticks_in_view(ax.yaxis) == [0, 1]


@pytest.mark.parametrize(("rows", "columns"), [(52, 3), (52, 50), (9, 400)])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1, 1e9), (1e148, 0), (1e-160, 0)])
def test_above_two_dimensions_the_picture_is_on_the_principal_axes(
    rows, columns, scale, offset, ax
):
    points = np.random.default_rng(0).normal(size=(rows, columns)) * np.linspace(1, 3, columns)
    left, spreads, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    points = points * scale + offset
    plot.clusters(points, np.zeros(rows, int), points[:1], ax=ax)
    looks, centroids = drawn(ax)
    places = np.array(*looks.values()) / scale  # So few points are one layer, in order.
    expected = left[:, :2] * spreads[:2]
    assert np.allclose(places, expected * np.sign(expected[0] * places[0]), atol=1e-4)
    assert np.allclose(np.array(centroids) / scale, places[:1])
    share = spreads[1] ** 2 / np.sum(spreads**2)
    assert ax.get_ylabel() == f"principal axis 2 ({share:.0%} of the variance)"


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (1, 5), (2, 5), (9, 5)])
def test_identical_points_are_drawn(shape, ax):
    points = np.full(shape, 7, np.uint8)
    plot.clusters(points, fit(points, 1), ax=ax)
    looks, centroids = drawn(ax)
    assert list(looks.values()) == [centroids * shape[0]]
    assert "nan" not in render(ax).replace("dominant", "")


def test_a_cosine_clustering_is_drawn_on_the_unit_rows(ax):
    plot.clusters(POINTS, fit(POINTS, 3, metric="cosine"), ax=ax)
    assert np.allclose(np.hypot(*np.vstack(list(drawn(ax)[0].values())).T), 1)


def test_a_large_input_is_drawn_whole_in_few_layers_with_a_small_cluster_on_top(ax):
    points = np.random.default_rng(0).normal(size=(100_000, 2))
    plot.clusters(points, np.arange(len(points)) >= 10, ax=ax)
    assert sum(len(line.get_xdata()) for line in ax.lines) == len(points)
    assert len(ax.lines) < 10
    assert all(line.get_rasterized() for line in ax.lines)
    assert np.array_equal(ax.lines[-1].get_xydata(), points[:10])


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("count", [3, 20])
def test_users_names_stay_text(library, count, ax):
    columns = {"$ in $": POINTS[:, 0], r"$\unknown{$": POINTS[:, 1]}
    frame = pytest.importorskip(library).DataFrame(columns)
    names = [f"_${number} to $9^" for number in range(count)]
    plot.clusters(frame, np.arange(len(POINTS)) % count, names=names, ax=ax)
    picture = render(ax)
    for text in [*columns, *names]:
        assert f">{text}</text>" in picture


@pytest.mark.parametrize("start", [POINTS[:4], POINTS[::70], POINTS[:1]])
def test_moved_shows_each_iteration_on_whole_ticks(start, ax):
    result = fit(POINTS, start)
    assert plot.moved(result, ax=ax) is ax
    assert ax.lines[0].get_xydata().tolist() == [[i + 1, m] for i, m in enumerate(result.moved)]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("iteration", "points that changed cluster")
    assert set(ticks_in_view(ax.xaxis)) <= set(range(1, result.iterations + 1))
    assert ticks_in_view(ax.xaxis)


@pytest.mark.parametrize(("rows", "scale"), [(2, "linear"), (20_000, "symlog")])
def test_moved_has_whole_ticks_on_a_scale_that_shows_every_round(rows, scale, ax):
    points = np.random.default_rng(0).random((rows, 2))
    plot.moved(fit(points, points[:5]), ax=ax)
    assert ax.get_yscale() == scale
    assert ticks_in_view(ax.yaxis)[:2] == [0, 1]
    assert all(tick % 1 == 0 for tick in ticks_in_view(ax.yaxis))


def test_moved_speaks_of_weight_where_there_are_weights(ax):
    plot.moved(fit(POINTS, POINTS[:4], weights=np.full(len(POINTS), 1e-3)), ax=ax)
    assert ax.get_ylabel() == "weight that changed cluster"
    assert len(ticks_in_view(ax.yaxis)) > 2


@pytest.mark.parametrize(("most", "stop"), [(None, "k = 4"), (2, "k = 2 by max_clusters")])
def test_maximin_shows_both_curves_and_the_stop(most, stop, ax):
    result = maximin(POINTS, max_clusters=most)
    assert plot.maximin(result, ax=ax) is ax
    farthest, typical, mark = ax.lines
    assert list(farthest.get_xdata()) == ticks_in_view(ax.xaxis) == list(range(2, result.k + 1))
    assert np.array_equal(farthest.get_ydata(), result.farthest)
    assert np.array_equal(typical.get_ydata(), result.thresholds)
    assert mark.get_xdata()[0] == result.k
    assert legend_of(ax)[-1] == f"stop at {stop}"


def test_a_result_without_a_curve_says_why(ax):
    plot.maximin(maximin([[1]]), ax=ax)
    plot.moved(fit(POINTS, POINTS[:2], max_iterations=0), ax=ax)
    picture = render(ax)
    assert "one centre" in picture
    assert "no iteration" in picture


@pytest.mark.parametrize(("candidates", "best"), [([2, 4, 7], "4"), ([2, 3, 4], "4, at the edge")])
def test_choice_shows_both_curves_and_the_winner(candidates, best, ax):
    result = choose_k(POINTS, candidates)
    assert plot.choice(result, ax=ax) is ax
    right = ax.figure.axes[1]
    assert np.array_equal(ax.lines[0].get_xydata().T, [candidates, result.scores])
    assert np.array_equal(right.lines[0].get_xydata().T, [candidates, result.inertias])
    assert ax.lines[1].get_xdata()[0] == 4
    assert legend_of(right) == ["score", "inertia", f"best k = {best}"]
    assert all(tick % 1 == 0 for tick in ticks_in_view(ax.xaxis))


def test_plots_leave_global_state_alone():
    printed = run_python(
        """
        import sys
        import matplotlib
        from matplotlib.figure import Figure
        settings = matplotlib.rcParams.copy()
        from kmeans_fast import choose_k, fit, maximin, plot
        points = [[0, 0], [1, 0], [5, 5], [6, 5]]
        calls = [
            (plot.clusters, points), (plot.moved, fit(points, 2)),
            (plot.maximin, maximin(points)), (plot.choice, choose_k(points)),
        ]
        for draw, subject in calls:
            draw(subject, ax=Figure().subplots())
        assert "matplotlib.pyplot" not in sys.modules
        from matplotlib import pyplot
        own = pyplot.gca()
        figures = {draw(subject).figure for draw, subject in calls}
        print(len(figures), len(own.lines), matplotlib.rcParams == settings)
        """,
        MPLBACKEND="agg",
    )
    assert printed == "4 0 True"


def test_without_matplotlib_the_import_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "kmeans_fast.plot")
    with pytest.raises(ModuleNotFoundError, match=r"kmeans_fast\[plot\]"):
        importlib.import_module("kmeans_fast.plot")


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"points": [[0, 0], [1, np.nan]]}, ValueError, r"points\[1\]\[1\] is NaN"),
        ({"labels": [0]}, ValueError, r"shape \(1,\), but points has 2 rows"),
        ({"labels": [0, -2]}, ValueError, r"labels\[1\] is -2"),
        ({"labels": [0.5, 1]}, TypeError, "an integer for each point"),
        ({"labels": np.ma.array([0, 1], mask=[0, 1])}, ValueError, r"labels\[1\] is masked"),
        (
            {"centroids": [[0, 0]]},
            ValueError,
            "centroids has a length of 1, but there is a cluster 1",
        ),
        ({"centroids": [[0], [1]]}, ValueError, "those of centroids have 1"),
        ({"names": ["a"]}, ValueError, "names has a length of 1"),
        ({"names": "ab"}, TypeError, "names must be a list"),
        ({"ax": np.empty(2)}, TypeError, "ax must be one matplotlib Axes"),
    ],
)
def test_bad_input_is_named_before_anything_is_drawn(changes, error, message, ax):
    with pytest.raises(error, match=message):
        plot.clusters(**{"points": [[0, 0], [1, 1]], "labels": [0, 1], "ax": ax} | changes)
    assert not ax.lines


@pytest.mark.parametrize(
    "draw", [plot.moved, plot.maximin, plot.choice, plot.silhouette, plot.description]
)
def test_a_curve_needs_its_own_kind_of_result(draw):
    with pytest.raises(TypeError, match=r"result must be a \w+, as \w+ returns, not list"):
        draw([1, 2])


@pytest.mark.parametrize("width", [1, 2, 3])
def test_a_zero_row_of_no_cluster_is_grey(ax, width):
    points = np.random.default_rng(0).normal(size=(40, width))
    points[[0, 7]] = 0
    plot.clusters(points, fit(points, 2, metric="cosine"), ax=ax)
    looks, _ = drawn(ax)
    assert len(looks.pop(("#999999", "o"))) == 2
    assert sum(map(len, looks.values())) == 38
    assert legend_of(ax) == ["0", "1", "no cluster", "centroids"]


def test_points_of_no_cluster_are_drawn_only_if_they_have_a_place(ax):
    points = np.ma.array([[np.nan, 1], [1, 2], [3, 4], [5, 6]], mask=np.eye(4, 2, -3))
    plot.clusters(points, [-1, -1, 0, -1], ax=ax)
    looks, _ = drawn(ax)
    assert looks.pop(("#999999", "o")) == [[1, 2]]
    assert list(looks.values()) == [[[3, 4]]]


def test_a_flat_sequence_and_a_column_of_vectors_can_be_drawn(ax):
    flat = POINTS[:, 0].tolist()
    plot.clusters(flat, fit(flat, 2), ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("coordinate 0", "cluster")
    frame = pytest.importorskip("pandas").DataFrame({"v": list(POINTS)})
    plot.clusters(frame, fit(frame, 2), ax=ax)
    assert ax.get_ylabel() == "coordinate 1"


def texts_of(ax):
    return [text.get_text() for text in ax.texts]


def share_told_apart(ax):
    """The share of points that the picture shows nearest to the middle of their own cluster."""
    groups = [np.array(places) for places in drawn(ax)[0].values()]
    middles = np.array([group.mean(axis=0) for group in groups])
    nearest = [np.linalg.norm(group[:, None] - middles, axis=2).argmin(axis=1) for group in groups]
    return np.mean(np.concatenate([found == own for own, found in enumerate(nearest)]))


def test_each_centroid_bears_its_number(ax):
    result = fit(POINTS, 20)
    plot.clusters(POINTS, result, ax=ax)
    assert texts_of(ax) == [str(number) for number in range(20)]
    assert np.array_equal([text.xy for text in ax.texts], result.centroids)


def test_labels_may_be_text(ax):
    plot.clusters(POINTS, np.array(["d", "$c$", "b", "a"])[CLASSES].tolist(), ax=ax)
    assert legend_of(ax) == ["$c$", "a", "b", "d"]
    handle = ax.get_legend().legend_handles[3]
    assert sorted(drawn(ax)[0][handle.get_color(), handle.get_marker()]) == sorted(
        POINTS[CLASSES == 0].tolist()
    )


@pytest.mark.parametrize("module", ["kmeans_fast.sklearn", "sklearn.cluster"])
def test_a_fitted_estimator_brings_its_labels_and_centroids(module, ax):
    pytest.importorskip("sklearn")
    estimator = importlib.import_module(module).KMeans(4, random_state=0).fit(POINTS)
    looks, centroids = drawn(plot.clusters(POINTS, estimator, ax=ax))
    assert np.allclose(centroids, estimator.cluster_centers_, rtol=1e-12)
    assert as_groups(looks.values()) == as_groups(POINTS[estimator.labels_ == c] for c in range(4))


def test_embeddings_are_drawn_apart_with_each_cosine_centroid_among_its_points(ax):
    means = np.random.default_rng(0).normal(size=(9, 300)) * 0.6
    points, _ = separated_blobs(means, 300 // np.arange(1, 10), 1)
    plot.clusters(points, fit(points, means, metric="cosine"), ax=ax)
    assert share_told_apart(ax) > 0.95
    assert "separates the clusters" in ax.get_xlabel()
    looks, centroids = drawn(ax)
    assert np.allclose(
        sorted(centroids), sorted(np.mean(p, axis=0).tolist() for p in looks.values())
    )


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1, 1e9), (1e140, 0), (1e-160, 0)])
def test_wide_columns_that_say_nothing_do_not_hide_the_clusters(count, scale, offset, ax):
    noise = np.random.default_rng(0).normal(size=(len(POINTS), 3)) * [1000, 500, 0]
    points = np.hstack([noise, POINTS])[: 70 * count] * scale + offset
    plot.clusters(points, CLASSES[: 70 * count], ax=ax)
    assert share_told_apart(ax) > 0.99
    assert ("separates" in ax.get_ylabel()) == (count > 2)


@pytest.mark.parametrize("shape", [(2, 3), (3, 3), (4, 50)])
def test_clusters_without_any_spread_are_drawn_apart(shape, ax):
    plot.clusters(np.eye(*shape), np.arange(shape[0]), ax=ax)
    assert share_told_apart(ax) == 1


def test_choice_numbers_each_level_or_says_that_there_is_none(ax):
    points, _ = separated_blobs([[40 * x, 8 * y] for x in range(3) for y in range(2)], 60, 1)
    assert texts_of(plot.choice(choose_k(points), ax=ax)) == ["3", "6"]
    other = plot.choice(choose_k(points[:60]), ax=Figure().subplots())
    assert legend_of(other.figure.axes[1])[-1] == "best k = 3, a convenient cut"


@pytest.mark.parametrize("sample", [None, 50])
def test_silhouette_shows_each_value_by_cluster_and_the_mean(sample, ax):
    result = silhouette(POINTS, np.array(["$a$", "b", "c", "d"])[CLASSES], sample=sample)
    assert plot.silhouette(result, ax=ax) is ax
    for name, shape in zip(result.clusters, ax.collections, strict=True):
        assert set(shape.get_paths()[0].vertices[:, 0]) == {
            0,
            *result.values[result.labels == name],
        }
    assert ax.lines[0].get_xdata()[0] == result.mean
    assert ("sample of 50" in legend_of(ax)[0]) == (sample is not None)
    assert ">$a$</text>" in render(ax)


def test_description_shows_the_contrasts_and_means_of_the_distinctive_columns(ax):
    points = np.column_stack([np.arange(len(POINTS)) % 2, POINTS])
    result = describe(points, CLASSES, columns=["idle", "$x$", "y"])
    assert plot.description(result, ax=ax) is ax
    names = [label.get_text() for label in ax.get_xticklabels()]
    columns = [result.columns.index(name) for name in names]
    assert sorted(columns) == [1, 2]
    assert np.array_equal(ax.images[0].get_array(), result.contrasts[:, columns])
    assert np.allclose([*map(float, texts_of(ax))], result.means[:, columns].ravel(), rtol=0.01)
    assert ">$x$</text>" in render(ax)


@pytest.mark.parametrize(("count", "rows"), [(1, 1), (90, 30)])
def test_a_large_description_is_cut_and_says_so(count, rows, ax):
    points = np.random.default_rng(0).normal(size=(400, 70))
    plot.description(describe(points, np.arange(400) % count), ax=ax)
    assert ax.images[0].get_array().shape == (rows, 20)
    assert "of 70 columns" in ax.get_xlabel()
    assert ("largest of 90" in ax.get_ylabel()) == (count > rows)


@pytest.mark.parametrize("columns", [1, 2, 5])
def test_marks_are_at_the_means_of_the_drawn_points_after_a_fit_in_other_units(columns, ax):
    raw = 1000 + 50 * np.tile(POINTS, 3)[:, :columns]
    plot.clusters(raw, fit((raw - raw.mean(axis=0)) / raw.std(axis=0), 2), ax=ax)
    looks, marks = drawn(ax)
    assert np.allclose(
        sorted(marks), sorted(np.mean(own, axis=0).tolist() for own in looks.values())
    )


def with_a_remote_cluster(columns, remote):
    """Four groups, and two rows that lie far out in the first `remote` columns."""
    noise = np.random.default_rng(0).normal(size=(len(POINTS), 3))
    points = np.vstack([np.hstack([POINTS, noise]), np.zeros((2, 5))])[:, :columns]
    points[-2:, :remote] = 5000
    return points, np.append(CLASSES, [4, 4])


@pytest.mark.parametrize(("columns", "remote"), [(1, 1), (2, 1), (2, 2), (5, 1), (5, 5)])
def test_a_tiny_remote_cluster_leaves_the_view_to_the_others(columns, remote, ax):
    plot.clusters(*with_a_remote_cluster(columns, remote), ax=ax)
    bulk = np.vstack([own for own in drawn(ax)[0].values() if len(own) > 2])
    for values, (low, high) in zip(bulk.T, (ax.get_xlim(), ax.get_ylim()), strict=True):
        assert low < values.min() and values.max() < high
        assert np.ptp(values) > (high - low) / 2
    assert "4: 2 points" in render(ax)


@pytest.mark.parametrize("remote", [1, 2])
def test_a_tiny_remote_cluster_does_not_bleach_the_others(remote, ax):
    [image] = plot.description(describe(*with_a_remote_cluster(2, remote)), ax=ax).images
    strength = np.abs(image.get_array()) / image.norm.vmax
    assert strength[:4].min() > 0.7
    assert strength[4].max() >= 1
