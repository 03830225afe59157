"""tools/check_layers.py passes the source as it is, and finds each kind of upward dependency."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(not (ROOT / "src").exists(), reason="needs the sources")


@pytest.mark.parametrize(
    ("file", "line", "complaint"),
    [
        ("_input/rows.py", "from .._types import Mask", ""),
        ("_input/rows.py", "from .._api import fit", "imports _api"),
        ("_input/rows.py", "from .. import _sources", "imports _sources"),
        ("_input/rows.py", "from kmeans_fast._api.fit import fit", "imports _api"),
        ("_input/rows.py", "from kmeans_fast import fit", "imports __init__"),
        ("_sources/dask/held.py", "import kmeans_fast._start", "imports _start"),
        ("_engine/base/space.h", '#include "../sizes/costs.h"', "includes from sizes"),
        ("_engine/base/space.h", "#include <sizes/costs.h>", "includes from sizes"),
        ("_engine/base/rows.pxi", 'cdef extern from "<sparse/rows.h>":', "includes from sparse"),
        ("_engine/base/rows.pxi", "cdef Update job", "of the kernel, which lies above"),
    ],
)
def test_an_upward_dependency_is_found(file, line, complaint, tmp_path):
    built = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__")
    for folder in ("src", "tools"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=built)
    with (tmp_path / "src/kmeans_fast" / file).open("a") as source:
        print(line, file=source)
    command = [sys.executable, tmp_path / "tools/check_layers.py"]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == bool(complaint), finished.stderr
    assert complaint in finished.stderr
