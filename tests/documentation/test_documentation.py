"""The quickstart and the Python examples in the README and the docs run as written."""

import re
from pathlib import Path

import pytest
from checks import run_python

ROOT = Path(__file__).parents[2]
# Each page that has examples, with the optional packages that they need.
PAGES = {
    "README.md": [],
    "docs/api.md": [],
    "docs/choosing-k.md": ["pandas", "matplotlib"],
    "docs/large-data.md": ["distributed"],
    "docs/model.md": [],
    "docs/plots.md": ["pandas", "matplotlib"],
    "docs/scikit-learn.md": ["sklearn", "skl2onnx", "onnxruntime"],
    "docs/sizes.md": [],
    "docs/sparse.md": ["sklearn"],
    "docs/starts.md": [],
    "docs/streams.md": ["sklearn"],
}


def examples_on(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def test_the_quickstart_finds_every_centre_and_matches_the_reference():
    printed = run_python((ROOT / "examples" / "quickstart.py").read_text(encoding="utf-8"))
    assert "found 32 of the centres" in printed.partition("fit, which")[2]
    assert printed.endswith("True")


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_on_a_page_run(page, tmp_path):
    for package in PAGES[page]:
        pytest.importorskip(package)
    # A file, as the workers of a Dask cluster import it. An example without a guard runs apart.
    examples = examples_on(ROOT / page)
    assert examples
    for script in examples if "distributed" in PAGES[page] else ["\n".join(examples)]:
        (tmp_path / "example.py").write_text(script, encoding="utf-8")
        run_python(
            f"import os, runpy; os.chdir({str(tmp_path)!r})",
            "runpy.run_path('example.py', run_name='__main__')",
            MPLBACKEND="agg",
        )


def test_every_page_with_examples_is_run():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    assert {page for page in pages if examples_on(page)} == {ROOT / page for page in PAGES}


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
                slugs = [re.sub(r"[^\w\- ]", "", each).replace(" ", "-") for each in headings]
                assert anchor in slugs, (page.name, name, anchor)
