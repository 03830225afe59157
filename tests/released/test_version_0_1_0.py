"""What version 0.1.0 pickled loads whole, and works. The fixtures are never made again."""

import json
import pickle
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from checks import assert_same_bits
from fixtures import assert_holds, unpickled

from kmeans_fast import Choice, Clustering, Maximin

FOLDER = Path(__file__).parent
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
POINTS = np.array(ANSWERS["points"])
CLUSTERINGS = ["plain", "weighted", "cosine", "frame"]
KINDS = dict.fromkeys(CLUSTERINGS, Clustering) | {"choice": Choice, "maximin": Maximin}
load = partial(unpickled, FOLDER)


@pytest.mark.parametrize("name", KINDS)
def test_a_result_has_every_field_and_pickles_again(name):
    result = load(name)
    assert type(result) is KINDS[name]
    assert repr(result).startswith(KINDS[name].__name__)
    assert_holds(result, ANSWERS[name])
    assert_holds(pickle.loads(pickle.dumps(result)), ANSWERS[name])
    assert not any(getattr(value, "flags", {"W": False})["W"] for value in vars(result).values())


@pytest.mark.parametrize("name", [*CLUSTERINGS, "choice"])
def test_a_clustering_predicts_its_labels(name):
    result = load(name)
    clustering = getattr(result, "clustering", result)
    assert_same_bits(clustering.predict(POINTS), clustering.labels)


def test_a_clustering_of_a_frame_still_checks_the_columns():
    frame = pytest.importorskip("pandas").DataFrame(POINTS, columns=["x", "y"])
    clustering = load("frame")
    assert_same_bits(clustering.predict(frame), clustering.labels)
    with pytest.raises(ValueError, match="another order"):
        clustering.predict(frame[["y", "x"]])


def test_a_choice_has_the_model_of_its_winner_alone():
    choice = load("choice")
    assert_same_bits(choice.model_for(choice.k).predict(POINTS), choice.clustering.labels)
    with pytest.raises(ValueError, match="run choose_k again"):
        choice.model_for(next(k for k in choice.candidates if k != choice.k))


def test_a_maximin_replays_its_labels():
    result = load("maximin")
    assert result.k > 3
    assert [result.labels_at(k + 1).tolist() for k in range(result.k)] == ANSWERS["labels_at"]


@pytest.mark.parametrize("name", KINDS)
def test_a_result_is_drawn(name):
    figures = pytest.importorskip("matplotlib.figure")
    from kmeans_fast import plot

    result = load(name)
    scatter, curves = figures.Figure().subplots(1, 2)
    plot.clusters(POINTS, result, ax=scatter)
    {"choice": plot.choice, "maximin": plot.maximin}.get(name, plot.moved)(result, ax=curves)
    assert scatter.has_data() and curves.has_data()


def test_a_choice_claims_no_verdict_and_its_plot_names_its_own_score():
    result = load("choice")
    assert result.clear is None
    assert len(result.levels) == 0
    assert "stands out" not in repr(result)
    figures = pytest.importorskip("matplotlib.figure")
    from kmeans_fast import plot

    ax = plot.choice(result, ax=figures.Figure().subplots())
    assert ax.get_ylabel() == "Calinski–Harabasz score"
    assert ax.lines[0].get_ydata().tolist() == ANSWERS["choice"]["scores"]["values"]
    assert not ax.texts


def test_an_estimator_answers_and_can_be_cloned_and_fitted_again():
    base = pytest.importorskip("sklearn.base")
    frame = pytest.importorskip("pandas").DataFrame(POINTS, columns=["x", "y"])
    estimator = load("estimator")
    assert_holds(estimator, ANSWERS["estimator"])
    assert "random_state=7" in repr(estimator)
    assert_same_bits(estimator.predict(frame), estimator.labels_)
    assert_same_bits(estimator.transform(frame), ANSWERS["transform"])
    assert estimator.score(frame) == -estimator.inertia_
    assert estimator.get_feature_names_out().tolist() == ["kmeans0", "kmeans1", "kmeans2"]
    centres = estimator.cluster_centers_
    assert_same_bits(base.clone(estimator).fit(frame).cluster_centers_, centres)
    assert_same_bits(estimator.fit(frame).cluster_centers_, centres)
