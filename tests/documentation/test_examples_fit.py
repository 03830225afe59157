"""The examples that use `fit`, run as scripts with and without the user's own files."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from kmeans_fast import Model, fit

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run_example(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return run_example


@pytest.fixture
def pillow():
    return pytest.importorskip("PIL.Image")


def read(pillow, path):
    with pillow.open(path) as picture:
        return np.asarray(picture.convert("RGB"))


def test_without_a_file_a_generated_picture_gets_sixteen_colours(run, pillow):
    run("colour_quantisation")
    with pillow.open("sunset-16.png") as picture:
        assert len(picture.getcolors()) == 16


def test_each_pixel_of_the_users_picture_gets_its_centroid(run, pillow):
    pixels = np.random.default_rng(0).integers(0, 8, (30, 40, 3), np.uint8) * 30
    pillow.fromarray(pixels).save("own.png")
    run("colour_quantisation", "own.png", "--colours", "5", "--output", "out.png")
    clustering = fit(pixels.reshape(-1, 3), 5)
    expected = np.rint(clustering.centroids)[clustering.labels]
    assert np.array_equal(read(pillow, "out.png").reshape(-1, 3), expected)


@pytest.mark.parametrize(
    ("pixels", "expected"),
    [
        (np.uint8([[0, 200]]), [[0] * 3, [200] * 3]),
        (np.uint16([[0, 0x8000]]), [[0] * 3, [128] * 3]),
        (np.uint8([[[1, 2, 3, 255], [9, 9, 9, 0]]]), [[1, 2, 3], [255] * 3]),
    ],
    ids=["grey", "16 bits", "transparent"],
)
def test_a_picture_of_few_colours_keeps_them(run, pillow, pixels, expected):
    pillow.fromarray(pixels).save("own.png")
    run("colour_quantisation", "own.png")
    assert read(pillow, "own-16.png").tolist() == [expected]


def test_without_a_file_each_generated_topic_gets_a_cluster(run):
    clusters = run("embeddings").split("cluster ")[1:]
    topics = [set(re.findall(r"topic (\d+)", cluster)) for cluster in clusters]
    assert sorted(int(topic) for (topic,) in topics) == list(range(12))


def test_the_users_vectors_are_grouped_by_direction_and_shown_as_texts(run):
    np.save("own.npy", np.float16([[1, 0], [0, 2], [50, 0]]))
    Path("own.txt").write_text("east\nnorth\nfar east\n")
    printed = run("embeddings", "own.npy", "--texts=own.txt", "--clusters=2", "--output=out.npy")
    assert np.load("out.npy").tolist() == [1, 0, 1]
    assert printed.splitlines()[:3] == [
        "cluster 1: 2 rows, mean cosine 1.00",
        "    1.00  east",
        "    1.00  far east",
    ]


def test_the_model_is_saved_and_a_zero_vector_is_left_out(run):
    np.save("own.npy", np.float32([[1, 0], [0, 0], [0, 2]]))
    assert "row 1" not in run("embeddings", "own.npy", "--clusters=2", "--model=model.npz")
    assert Model.load("model.npz").predict([[3, 1], [1, 3]]).tolist() == [1, 0]


def test_texts_that_do_not_match_the_vectors_are_refused(run, capsys):
    Path("own.txt").write_text("one\ntwo\n")
    with pytest.raises(SystemExit):
        run("embeddings", "--texts=own.txt")
    assert "has 2 lines, but there are 6000 vectors" in capsys.readouterr().err


def test_the_generated_customers_fall_into_their_five_kinds(run):
    pandas = pytest.importorskip("pandas")
    pytest.importorskip("matplotlib")
    assert run("segmentation", "--output", "report").startswith("Choice(k=5 ")
    sizes = pandas.read_csv("report/segments.csv")["size"]
    assert np.allclose(sorted(sizes), [90, 120, 170, 220, 300], atol=3)
    assert pandas.read_csv("report/labels.csv").segment.value_counts().sort_index().equals(sizes)
    assert Path("report/segments.png").read_bytes().startswith(b"\x89PNG")


def test_a_users_table_without_segments_is_said_to_have_none(run):
    pandas = pytest.importorskip("pandas")
    pytest.importorskip("matplotlib")
    table = pandas.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["a", "b"])
    table.assign(name="x", constant=1).to_csv("own.csv", index=False)
    assert "no separate segments" in run("segmentation", "own.csv")
    with pytest.raises(SystemExit):
        run("segmentation", "own.csv", "--columns", "a", "c")


def test_the_territories_keep_to_their_limits(run, tmp_path):
    pytest.importorskip("matplotlib").use("agg")
    spans = re.findall(r"(\d+) to (\d+) customers", run("territories"))
    free, bounded, equal = [(int(fewest), int(most)) for fewest, most in spans]
    assert free[0] < 400 <= bounded[0] <= bounded[1] <= 800 < free[1]
    assert equal == (600, 600)
    assert (tmp_path / "territories.png").stat().st_size > 10_000
    pytest.importorskip("matplotlib.pyplot").close("all")


def test_the_topics_are_named_by_their_words(run):
    pytest.importorskip("sklearn")
    themes = [set(theme.split()) for theme in runpy.run_path(str(EXAMPLES / "topics.py"))["THEMES"]]
    named = [set(words.split(", ")) for words in re.findall(r"texts: (.*)", run("topics"))]
    assert [sum(words <= theme for words in named) for theme in themes] == [1, 1, 1, 1]
    Path("own.txt").write_text("red fox\nred fox den\nblue sea\nblue sea air\nthe\n", "utf-8")
    assert run("topics", "own.txt", "--topics", "2").endswith("without a topic: 1\n")
