"""Shows that the tests notice when a margin of the engine is removed or shrunk.

    python tools/check_margins.py [WORD...]    # only the mutants whose names hold a word

A copy of the tree is built once, with every mutation behind a switch. Each mutant is then switched
on alone, and its test must fail. Needs GCC or clang, Cython, setuptools, pytest and scipy.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from mutants import MUTANTS, Mutant

ROOT = Path(__file__).resolve().parents[1]
ENGINE = "src/kmeans_fast/_engine"
TESTS = [
    "tests/engine/test_bounds.py",
    "tests/engine/test_ranking_bounds.py",
    "tests/engine/test_sums.py",
    "tests/sparse_rows/test_sparse_bounds.py",
]

# What defines is_mutant in each language, and the file that it is added to.
SWITCHES = {
    "simd/kernels.h": """
#include <stdlib.h>
inline bool is_mutant(int number) {
    static const int chosen = atoi(getenv("MUTANT"));
    return number == chosen;
}
""",
    "simd/kernels.pxi": """
cdef extern from *:
    bint is_mutant(int) noexcept nogil
""",
    "../_sources/summary.py": """
def is_mutant(number):
    import os
    return number == int(os.environ["MUTANT"])
""",
}


def mutated(text: str, mutants: dict[int, Mutant]) -> str:
    """Wrap each marked expression in a choice between it and its replacement."""
    insertions = []
    for number, mutant in mutants.items():
        before, old, after = mutant.site.replace("»", "«").split("«")
        if (count := text.count(before + old + after)) != 1:
            sys.exit(f"{mutant.name}: {mutant.file} has {mutant.site!r} {count} times, not once")
        start = text.index(before + old + after) + len(before)
        if mutant.file.endswith(".h"):
            opening = f"(is_mutant({number}) ? ({mutant.replacement}) : ("
        else:
            opening = f"(({mutant.replacement}) if is_mutant({number}) else ("
        # From the end, and the shorter first, so that one expression may enclose another.
        insertions += [(start, -len(old), opening), (start + len(old), 0, "))")]
    for place, _, addition in sorted(insertions, reverse=True):
        text = text[:place] + addition + text[place:]
    return text


def build(tree: Path) -> None:
    leftovers = shutil.ignore_patterns("*.so", "__pycache__")
    for folder in ("src", "tests"):
        shutil.copytree(ROOT / folder, tree / folder, ignore=leftovers)
    for file in ("setup.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, tree)
    for file in {mutant.file for mutant in MUTANTS} | set(SWITCHES):
        path = tree / ENGINE / file
        own = {number: mutant for number, mutant in enumerate(MUTANTS) if mutant.file == file}
        path.write_text(mutated(path.read_text("utf-8"), own) + SWITCHES.get(file, ""), "utf-8")
    command = [sys.executable, "setup.py", "-q", "build_ext", "--inplace", "--debug"]
    subprocess.run(command, cwd=tree, env=os.environ | {"CXXFLAGS": "-O0"}, check=True)


def run(tree: Path, number: int, *arguments: str) -> subprocess.CompletedProcess[str]:
    """Run Python in the copy, with one mutant switched on, or none for -1."""
    settings = {"MUTANT": str(number), "PYTHONPATH": "src", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, cwd=tree, env=os.environ | settings, capture_output=True, text=True
    )


def check(tree: Path, words: list[str]) -> int:
    """Return how many mutants survive."""
    pytest = ["-m", "pytest", "-x", "--tb=line", "--noconftest", *TESTS]
    if (sound := run(tree, -1, *pytest)).returncode:
        sys.exit(f"The tests fail without a mutant:\n{sound.stdout}{sound.stderr}")
    sets = run(tree, -1, "-c", "from kmeans_fast import _engine as e; print(*e.instruction_sets())")
    survivors = 0
    for number, mutant in enumerate(MUTANTS):
        if words and not any(word in mutant.name for word in words):
            continue
        if mutant.instruction_set not in sets.stdout.split():
            print(f"skipped   {mutant.name}: needs {mutant.instruction_set}")
            continue
        finished = run(tree, number, *pytest, "-k", mutant.test)
        if finished.returncode > 1:  # 1 is a failed test, and a negative code a crash.
            sys.exit(f"{mutant.name}: pytest could not run {mutant.test}:\n{finished.stdout}")
        survivors += finished.returncode == 0
        print("caught   " if finished.returncode else "SURVIVED ", mutant.name, flush=True)
    return survivors


def main(words: list[str]) -> None:
    for word in words:
        if not any(word in mutant.name for mutant in MUTANTS):
            sys.exit(f"No mutant's name holds {word!r}")
    with tempfile.TemporaryDirectory() as folder:
        build(Path(folder))
        if survivors := check(Path(folder), words):
            sys.exit(f"{survivors} survived")


if __name__ == "__main__":
    main(sys.argv[1:])
