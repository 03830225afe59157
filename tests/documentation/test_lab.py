import ast
import importlib
import re
import subprocess
import sys
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pytest

from kmeans_fast import fit, gaussian_classes, maximin

pytest.importorskip("matplotlib")

EXAMPLES = Path(__file__).parents[2] / "examples"
ARGUMENTS = ["--means", "-3,-1", "(4, 0)", "-.5,6.5", "9", "7", "-1e1,4", "--seed", "3"]


@pytest.fixture
def lab(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return importlib.import_module("lab")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab") / "new" / "folder"
    subprocess.run([sys.executable, EXAMPLES / "lab.py", *ARGUMENTS, "--out", folder], check=True)
    return folder


@pytest.fixture(scope="module")
def sections(folder):
    _, *parts = re.split(r"^#+ (.*)\n", (folder / "report.md").read_text("utf-8"), flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def table(text):
    """The columns of the text's first table, as Python values."""
    lines = re.search(r"(^\|.*\n)+", text, re.M)[0].splitlines()[2:]
    rows = [map(ast.literal_eval, line.strip("| ").split(" | ")) for line in lines]
    return list(map(list, zip(*rows, strict=True)))


@pytest.fixture(scope="module")
def sample(sections):
    _, means, covariances = table(sections["1. The classes"])
    assert means == [(-3, -1), (4, 0), (-0.5, 6.5), (9, 7), (-10, 4)]
    return gaussian_classes(means, covariances, 50, seed=3)


def agreement(labels, classes):
    return max(np.sum(np.array(pairing)[labels] == classes) for pairing in permutations(range(5)))


def test_the_listed_classes_are_separated_by_the_listed_margins(sections, sample):
    points, classes = sample
    for one, other in combinations(range(5), 2):
        first, second = points[classes == one], points[classes == other]
        step = second.mean(axis=0) - first.mean(axis=0)
        middle = first.mean(axis=0) + step / 2
        margin = np.min(np.vstack([middle - first, second - middle]) @ step) / np.hypot(*step)
        assert margin > 0
        assert f"| {one} and {other} | {margin:.4g} |" in sections["1. The classes"]


def test_the_maximin_figures_are_the_librarys(sections, sample):
    result, text = maximin(sample[0]), sections["3. Maximin"]
    assert f"finds {result.k} clusters" in text
    assert f"rows {', '.join(map(str, result.indices))}." in text
    counts = range(2, result.k + 1)
    assert np.allclose(table(text), [counts, result.farthest, result.thresholds], rtol=1e-4)
    assert all(f"(maximin-{count}.png)" in text for count in counts)


@pytest.mark.parametrize(
    "title",
    ["K = 3, first points", "K = 5, first points", "K = 5, right start", "K = 5, worst start"],
)
def test_the_figures_of_each_run_are_the_librarys(title, sections, sample):
    points, classes = sample
    _, rows, start, centroids, sizes = table(sections[title])
    assert len(set(rows)) == int(title[4])
    assert "first" not in title or rows == list(range(len(rows)))
    result = fit(points, points[rows])
    assert np.allclose([start, centroids], [points[rows], result.centroids], rtol=1e-3)
    assert sizes == result.sizes.tolist()
    assert f"Agreement: {agreement(result.labels, classes)} of 250" in sections[title]
    assert f"Iterations: {result.iterations}. Inertia: {result.inertia:.6g}." in sections[title]
    moved = ", ".join(map(str, result.moved))
    assert f"{title}: {moved}.\n\n![{title}]" in sections["6. Points that changed cluster"]


def test_the_right_start_matches_the_classes_and_the_worst_is_below_random_ones(sections, sample):
    points, classes = sample
    assert "Agreement: 250 of 250" in sections["K = 5, right start"]
    worst = int(re.search(r"Agreement: (\d+)", sections["K = 5, worst start"])[1])
    rng = np.random.default_rng(0)
    for _ in range(100):
        assert worst < agreement(fit(points, rng.permutation(points)[:5]).labels, classes)


def test_the_report_shows_every_picture_and_no_other(folder):
    shown = re.findall(r"!\[.*\]\((.*)\)", (folder / "report.md").read_text("utf-8"))
    assert sorted(shown) == sorted(path.name for path in folder.glob("*.png"))


def test_a_second_run_writes_the_same_bytes(lab, folder, tmp_path):
    lab.main(["--out", str(tmp_path), *ARGUMENTS])
    for path in folder.iterdir():
        assert (tmp_path / path.name).read_bytes() == path.read_bytes(), path.name


@pytest.mark.parametrize(
    "means",
    [
        "0,0 7,0 1,6 8,7 14,3",
        "0,0 1,0 2,0 3,0 4,0",
        "0,0 1e-6,0 1e6,0 0,1e6 5,5",
        "1e9,1e9 1e9,1000000001 1e9,1000000002 0,0 1,1",
        "1e100,0 0,1e100 -1e100,0 0,0 1e-99,0",
    ],
)
def test_odd_means_still_give_classes_that_k_means_can_find(means, lab):
    for seed in range(10):
        sample = lab.separable_sample(lab.read_means(means), seed)
        start = sample.points[lab.right_start(sample.points, sample.classes)]
        assert np.array_equal(fit(sample.points, start).labels, sample.classes)


def test_overlapping_classes_fail_the_check_of_separability(lab):
    points, classes = gaussian_classes([[0, 0], [1, 0], [50, 0]], [np.eye(2)] * 3, 50)
    margins = importlib.import_module("lab_classes").margins(points, classes)
    assert margins[0, 1] < 0 < margins[0, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--means 0,0 1,1", "10 numbers, not 4"),
        ("--means 0,0 1,1 2,2 3,3 a,4", "'a', which is not a number"),
        ("--means 0,0 1,1 2,2 3,3 nan,4", "holds nan"),
        ("--means 0,0 1,1 2,2 3,3 1e200,4", "holds 1e200"),
        ("--means 0,0 1,1 2,2 3,3 1,1", "classes 1 and 4 too close"),
        ("--seed -1", "seed must be at least 0"),
    ],
)
def test_bad_arguments_are_named_and_nothing_is_written(arguments, message, lab, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        lab.main(["--out", str(tmp_path / "out"), *arguments.split()])
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
