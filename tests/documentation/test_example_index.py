"""The example that builds a faiss index, run as a script."""

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from checks import run_python

SCRIPT = Path(__file__).parents[2] / "examples" / "ivf_index.py"

# faiss stays out of this process: its thread pools would meet the tests that count threads.
pytestmark = pytest.mark.skipif(find_spec("faiss") is None, reason="needs faiss")


def run(*arguments):
    command = [sys.executable, SCRIPT, *arguments]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def test_a_few_lists_hold_nearly_all_neighbours():
    printed = run()
    assert "20000 vectors in 256 lists" in printed
    assert float(re.findall(r"nprobe 16: recall@10 (\S+)", printed)[0]) > 0.95


def test_each_vector_of_the_saved_index_is_in_the_list_that_faiss_would_search(tmp_path):
    vectors, saved = tmp_path / "vectors.npy", tmp_path / "vectors.index"
    np.save(vectors, np.random.default_rng(0).random((400, 8), np.float32))
    run(vectors, "--lists", "10", "--output", saved)
    script = f"""
        import faiss, numpy as np
        index = faiss.read_index({str(saved)!r})
        index.nprobe = 1
        print((index.search(np.load({str(vectors)!r}), 1)[1][:, 0] == np.arange(400)).sum())
    """
    assert run_python(script) == "400"
