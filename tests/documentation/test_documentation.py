"""The quickstart and the Python examples in the README and the API page run as written."""

import re
from pathlib import Path

import pytest
from checks import run_python

ROOT = Path(__file__).parents[2]


def test_the_quickstart_finds_every_centre_and_matches_the_reference():
    printed = run_python((ROOT / "examples" / "quickstart.py").read_text(encoding="utf-8"))
    assert "found 32 of the centres" in printed.partition("fit, which")[2]
    assert printed.endswith("True")


@pytest.mark.parametrize("page", ["README.md", "docs/api.md", "docs/model.md", "docs/sizes.md"])
def test_the_examples_on_a_page_run(page, tmp_path):
    text = (ROOT / page).read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert examples
    run_python(f"import os; os.chdir({str(tmp_path)!r})", *examples)


@pytest.mark.parametrize("page", ["docs/choosing-k.md", "docs/plots.md"])
def test_the_examples_with_frames_and_pictures_run(page):
    pytest.importorskip("pandas")
    pytest.importorskip("matplotlib")
    text = (ROOT / page).read_text(encoding="utf-8")
    run_python(*re.findall(r"```python\n(.*?)```", text, re.DOTALL), MPLBACKEND="agg")


def test_the_example_on_text_runs():
    pytest.importorskip("sklearn")
    text = (ROOT / "docs/sparse.md").read_text(encoding="utf-8")
    run_python(*re.findall(r"```python\n(.*?)```", text, re.DOTALL))
