"""What version 0.2.0 stored loads whole, and works. The fixtures are never made again."""

import json
import pickle
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from checks import assert_same_bits
from fixtures import as_tuples, assert_holds, unpickled

from kmeans_fast import Choice, Clustering, Description, Maximin, Model, Silhouette, fit

FOLDER = Path(__file__).with_name("0.2.0")
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
POINTS = np.array(ANSWERS["points"])
CHOICES = ["choice", "sparse_choice", "shapeless_choice"]
KINDS = dict.fromkeys(CHOICES, Choice) | {
    "clustering": Clustering,
    "maximin": Maximin,
    "model": Model,
    "silhouette": Silhouette,
    "description": Description,
}
STREAMS = ["fitted_stream", "dense_stream", "sparse_stream"]
load = partial(unpickled, FOLDER)


@pytest.mark.parametrize("name", KINDS)
def test_a_result_has_every_field_and_pickles_again(name):
    result = load(name)
    assert type(result) is KINDS[name]
    assert repr(result).startswith("cluster" if name == "description" else KINDS[name].__name__)
    assert_holds(result, ANSWERS[name])
    assert_holds(pickle.loads(pickle.dumps(result)), ANSWERS[name])


def test_a_clustering_predicts_and_is_a_start():
    clustering = load("clustering")
    assert_same_bits(clustering.predict(POINTS), clustering.labels)
    assert_same_bits(clustering.nearest(POINTS)[0][:, 0], clustering.labels)
    again = fit(POINTS, clustering, weights=np.arange(24) / 4)
    assert_same_bits(again.centroids, clustering.centroids)
    assert (again.metric, again.columns) == ("cosine", ("x", "y"))


@pytest.mark.parametrize("name", CHOICES)
def test_a_choice_has_its_levels_and_the_model_of_each_candidate(name):
    choice = load(name)
    assert choice.levels.tolist() == ANSWERS[f"{name} levels"]
    models = [choice.model_for(k).centroids for k in choice.candidates]
    assert [centroids[:, :2].tolist() for centroids in models] == ANSWERS[f"{name} models"]
    assert not any(centroids[:, 2:].any() for centroids in models)


def test_a_maximin_replays_its_labels():
    result = load("maximin")
    assert [result.labels_at(k + 1).tolist() for k in range(result.k)] == ANSWERS["labels_at"]


@pytest.mark.parametrize("is_pickled", [False, True])
def test_a_model_answers_and_saves_again(is_pickled, tmp_path):
    model = load("model") if is_pickled else Model.load(FOLDER / "model.npz")
    model.save(tmp_path / "again")
    for each in (model, Model.load(tmp_path / "again")):
        assert_holds(each, ANSWERS["model"])
        assert_same_bits(each.nearest(POINTS, 2), ANSWERS["nearest"])


def test_a_description_has_its_contrasts_and_tables():
    description = load("description")
    assert_same_bits(description.contrasts, ANSWERS["contrasts"])
    assert description.distinctive == as_tuples(ANSWERS["distinctive"])
    assert "north" in description._repr_html_()
    pytest.importorskip("pandas")
    assert_same_bits(description.to_frame()[["x", "y"]], description.means)


@pytest.mark.parametrize("name", [name for name in KINDS if name != "model"])
def test_a_result_is_drawn(name):
    figures = pytest.importorskip("matplotlib.figure")
    from kmeans_fast import plot

    draw = plot.moved if name == "clustering" else getattr(plot, name.rpartition("_")[2])
    assert draw(load(name), ax=figures.Figure().subplots()).has_data()


def test_an_estimator_answers_and_can_be_cloned_and_fitted_again():
    base = pytest.importorskip("sklearn.base")
    frame = pytest.importorskip("pandas").DataFrame(POINTS, columns=["x", "y"])
    estimator = load("estimator")
    assert_holds(estimator, ANSWERS["estimator"])
    assert_same_bits(estimator.predict(frame), estimator.labels_)
    assert_same_bits(estimator.transform(frame), ANSWERS["transform"])
    assert estimator.score(frame) == -estimator.inertia_
    assert_same_bits(base.clone(estimator).fit(frame).cluster_centers_, estimator.cluster_centers_)


def batch_for(stream, rows):
    if stream.n_features_in_ == rows.shape[1]:
        return rows
    padded = np.pad(rows, ((0, 0), (0, stream.n_features_in_ - rows.shape[1])))
    return pytest.importorskip("scipy.sparse").csr_array(padded)


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_goes_on_where_it_stopped(name):
    pytest.importorskip("sklearn")
    stream = load(name)
    steps, centres, later_centres = ANSWERS[name]
    assert_same_bits(stream.cluster_centers_[:, :2], centres)
    stream = pickle.loads(pickle.dumps(stream)).partial_fit(batch_for(stream, POINTS[::5] + 1))
    assert stream.n_steps_ == steps + 1
    assert_same_bits(stream.cluster_centers_[:, :2], later_centres)


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_remembers_its_rows_when_a_new_group_takes_a_cluster(name):
    pytest.importorskip("sklearn")
    stream = load(name)
    stream.partial_fit(batch_for(stream, np.full((40, 2), 1000.0)))
    expected = [POINTS[16:].mean(axis=0), POINTS[:16].mean(axis=0), [1000, 1000]]
    np.testing.assert_allclose(sorted(stream.cluster_centers_[:, :2].tolist()), expected)
