"""The work of check_compilers.sh, which runs it in a copy of the project, with setup.py's flags."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from Cython.Build import cythonize

from setup import ENGINE, GNU_FLAGS, KERNEL, VARIANTS

ZIG = f"{os.environ['ZIG']} c++ -O0 -target"
# Only GCC's warnings depend on the optimiser.
TOOLCHAINS = {
    "gcc-x86_64": "ccache x86_64-linux-gnu-g++ -O3",
    "gcc-arm64": "ccache aarch64-linux-gnu-g++ -O3",
    "clang-x86_64": "ccache clang++ -O0 --target=x86_64-linux-gnu",
    "clang-arm64": "ccache clang++ -O0 --target=aarch64-linux-gnu",
    "mingw-windows-x86_64": "ccache x86_64-w64-mingw32-g++-posix -O1",
    "zig-windows-x86_64": f"{ZIG} x86_64-windows-gnu",
    "zig-windows-arm64": f"{ZIG} aarch64-windows-gnu",
    "zig-macos-x86_64": f"{ZIG} x86_64-macos.11.0",
    "zig-macos-arm64": f"{ZIG} aarch64-macos.11.0",
}
# zig names CPUs in its own way.
ZIG_FLAGS = {"-march=armv8.2-a+dotprod": "-mcpu=baseline+dotprod", "-mavx512f": "-mcpu=x86_64_v4"}
FLAGS = [*GNU_FLAGS, "-g0", "-Wall", "-Werror", "-c"]
# -Wpedantic rejects __int128, variable-length arrays and other extensions.
STRICT = ["-Wextra", "-Wpedantic", "-Wvla", "-Wshadow"]
NOT_IN_MSVC = re.compile(
    r"\b(__builtin_\w+|__attribute__|__asm__|asm|__restrict__|__int128|__typeof__|ssize_t|M_PI)\b"
)
LONG = re.compile(r"(?<!long )\blong\b(?! long)|\b\d+U?L\b")


def run(command: list[str], text: str | None = None) -> str:
    finished = subprocess.run(command, input=text, capture_output=True, text=True)
    if finished.returncode:
        sys.exit(f"FAILED: {' '.join(command)}\n{finished.stderr}")
    return finished.stdout


def windows_headers() -> str:
    """Python's Linux headers with Windows' sizes of types: enough to compile against."""
    folder = shutil.copytree(os.environ["PYTHON_HEADERS"], Path("windows"), dirs_exist_ok=True)
    text = (folder / "pyconfig.h").read_text()
    text = text.replace("SIZEOF_LONG 8", "SIZEOF_LONG 4").replace("WCHAR_T 4", "WCHAR_T 2")
    (folder / "pyconfig.h").write_text(re.sub(r"#define HAVE_(SYS_SELECT|ALLOCA)_H 1", "", text))
    return str(folder)


def compile_all(name: str, generated: str) -> None:
    command = [*TOOLCHAINS[name].split(), *FLAGS, f"-I{ENGINE}", "-o", "checked.o"]
    for source in KERNEL.sources[1:]:
        run([*command, *STRICT, source])
    for variant in VARIANTS:
        if name.endswith(variant.cpu):
            flags = variant.gnu_flags + [f"-D{macro}" for macro in variant.macros]
            if name.startswith("zig"):
                flags = [ZIG_FLAGS.get(flag, flag) for flag in flags]
            run([*command, *STRICT, *flags, str(ENGINE / "simd/isa" / variant.source)])
    headers = windows_headers() if "windows" in name else os.environ["PYTHON_HEADERS"]
    macros = [f"-D{macro}={value}" for macro, value in KERNEL.define_macros]
    run([*command, "-O0", *macros, "-isystem", headers, generated])


def look_for_what_msvc_lacks() -> None:
    """Read each file as MSVC's preprocessor would, for either CPU."""
    faults = set()
    for path in [*ENGINE.rglob("*.h"), *ENGINE.rglob("*.cpp")]:
        own_text = re.sub(r"(?m)^#(include|pragma).*", "", path.read_text())
        for cpu in ("X86", "ARM"):
            macros = ["-undef", "-D_MSC_VER=1940", "-D_WIN32", f"-DKMEANS_FAST_{cpu}"]
            for line in run(["cpp", "-xc++", "-P", "-dD", *macros], own_text).splitlines():
                if NOT_IN_MSVC.search(line) or (LONG.search(line) and "#define __" not in line):
                    faults.add(f"{path}: {line}")
    for path in ENGINE.rglob("*.p[xy][ix]"):
        code = re.sub(r'(?s)""".*?"""|"[^"\n]*"|#[^\n]*', "", path.read_text())
        faults |= {f"{path}: {line}" for line in code.splitlines() if LONG.search(line)}
    if faults:
        sys.exit("FAILED: not in MSVC, or 32 bits wide there:\n" + "\n".join(sorted(faults)))
    unions = ["-Itools/simde", f"-I{ENGINE}", "-include", "unions.h"]
    for source in ("avx2.cpp", "avx512.cpp"):
        run(
            ["g++", "-std=c++17", "-fsyntax-only", "-w", *unions, str(ENGINE / "simd/isa" / source)]
        )


if __name__ == "__main__":
    look_for_what_msvc_lacks()
    print("nothing found that MSVC lacks")
    generated = cythonize([KERNEL], quiet=True)[0].sources[0]
    for toolchain in sys.argv[1:] or TOOLCHAINS:
        compile_all(toolchain, generated)
        print(f"{toolchain}: no warnings")
