"""Holds Python's imports and the engine's dependencies to one direction.

    python tools/check_layers.py          # report
    python tools/check_layers.py --fix    # first rewrite each engine file's "Uses" comment

Cython's includes share one namespace, so nothing else would show what an engine file needs.
"""

import ast
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1] / "src/kmeans_fast"
ENGINE = PACKAGE / "_engine"
# From the bottom up. A layer may import those before it.
LAYERS = ["reference", "_types", "_engine", "_rows", "_runtime", "_input", "_sources", "_refine"]
LAYERS += ["_start", "_api", "plot", "sklearn", "__init__"]

KERNEL = "the kernel"
INCLUDE = re.compile(r'(?:#\s*include|extern from)\s*["<]+(.+?)[">]')
USES = re.compile(r"^# Uses: .*\n(#   .*\n)*", re.MULTILINE)
NOT_CODE = re.compile(r'(?s)""".*?"""|"[^"\n]*"|#[^\n]*')
DEFINITION = re.compile(r"^(?:c?def|ctypedef) [^(=:\n]*?(\w+) *(?:[(=:]|$)|^(\w+) =", re.MULTILINE)
ENUM = re.compile(r"enum:\n((?: .*\n)+)")


def imported(node: ast.AST, package: tuple[str, ...]) -> list[list[str]]:
    """The full name of everything that a statement in this package imports."""
    if isinstance(node, ast.Import):
        return [alias.name.split(".") for alias in node.names]
    if not isinstance(node, ast.ImportFrom):
        return []
    base = [*package[: len(package) + 1 - node.level]] if node.level else []
    base += node.module.split(".") if node.module else []
    return [[*base, alias.name] for alias in node.names]


def import_faults() -> Iterator[str]:
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            for top, *inner in imported(node, parts[:-1]):
                layer = inner[0] if inner and inner[0] in LAYERS else "__init__"
                if top == PACKAGE.name and LAYERS.index(layer) > LAYERS.index(parts[1]):
                    yield f"{path}:{node.lineno}: imports {layer}, from a layer above"


def included_folders(path: Path) -> Iterator[str]:
    """The engine's folders from which a file includes headers, however their paths are spelled."""
    for name in INCLUDE.findall(path.read_text("utf-8")):
        for header in ((path.parent / name).resolve(), (ENGINE / name).resolve()):
            if header.is_file() and header.is_relative_to(ENGINE):
                yield header.relative_to(ENGINE).parts[0]


def defined_in(code: str) -> set[str]:
    names = {first or second for first, second in DEFINITION.findall(code)}
    names |= {
        *re.findall(r"struct (\w+)", code),
        *re.findall(r"\b\w\w+", "".join(ENUM.findall(code))),
    }
    return {name for name in names if not name.isdigit()} - {"enum", "from"}


def included_by(name: str) -> list[str]:
    return re.findall(r'include "(.*)\.pxi"', (ENGINE / name).read_text("utf-8"))


def engine_faults(fix: bool) -> Iterator[str]:
    order = [*included_by("foundations.pxi"), KERNEL, *included_by("features.pxi")]
    folders = list(dict.fromkeys(name.partition("/")[0] for name in order))
    if order != sorted(order, key=lambda name: folders.index(name.partition("/")[0])):
        yield "the engine's includes go back to an earlier folder"
    for path in [*ENGINE.glob("*/**/*.h"), *ENGINE.glob("*/**/*.cpp"), *ENGINE.glob("*/*.pxi")]:
        own = folders.index(path.relative_to(ENGINE).parts[0])
        for folder in included_folders(path):
            if folder in folders[own + 1 :]:
                yield f"{path} includes from {folder}, which lies above it"
    paths = {name: ENGINE / f"{name}.pxi" for name in order}
    paths[KERNEL] = ENGINE / "_kmeans_fast_kernel.pyx"
    texts = {name: path.read_text("utf-8") for name, path in paths.items()}
    codes = {name: NOT_CODE.sub("", text) for name, text in texts.items()}
    definitions = {name: defined_in(code) for name, code in codes.items()}
    for place, name in enumerate(order):
        # A name in lower case of one word may be a local's, unless it is called.
        words = set(re.findall(r"(?<![.\w])([A-Z]\w*|\w+_\w+|\w+(?=\()|kernels)", codes[name]))
        words -= set(re.findall(r"^    c?def [^(\n]*?(\w+)\(", codes[name], re.MULTILINE))
        used = [other for other in order if other != name and definitions[other] & words]
        for other in set(used) & set(order[place:]):
            yield f"{name} uses {definitions[other] & words} of {other}, which lies above it"
        if name == KERNEL:  # Its readers need no list.
            continue
        lines = textwrap.wrap(
            ", ".join(used), 100, initial_indent="# Uses: ", subsequent_indent="#   "
        )
        head, rest = USES.sub("", texts[name]).split("\n\n", 1)
        right = "\n".join([head, *lines, "", rest])
        if fix:
            paths[name].write_text(right, "utf-8")
        elif texts[name] != right:
            yield f"{name} must say that it uses: {', '.join(used)}"


if __name__ == "__main__":
    sys.exit("\n".join([*import_faults(), *engine_faults("--fix" in sys.argv)]) or None)
