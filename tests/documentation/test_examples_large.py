"""The examples for files and for Dask, run as scripts."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from kmeans_fast import fit

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(name, *arguments):
    command = [sys.executable, EXAMPLES / name, *arguments]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def test_the_file_example_makes_its_own_points():
    assert "clusters=8, points=500000" in run("large_file.py")


def test_the_file_example_saves_the_labels_of_a_given_file(tmp_path):
    points = np.random.default_rng(0).random((200, 3))
    np.save(tmp_path / "mine.npy", points)
    run("large_file.py", tmp_path / "mine.npy", "--clusters", "3")
    assert np.array_equal(np.load(tmp_path / "mine.labels.npy"), fit(points, 3).labels)


def test_the_dask_example_gives_the_bits_of_memory():
    pytest.importorskip("distributed")
    assert "the same bits as in memory: True" in run("dask_cluster.py", "--rows", "1001")
