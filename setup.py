"""Builds the one extension module. Each instruction set is compiled with flags of its own."""

import os
import re
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.modified import newer_group

ENGINE = Path("src/kmeans_fast/_engine")
INCLUDE = re.compile(r'^\s*#include ["<](.+?)[">]', re.MULTILINE)
# Free-threaded Python has no stable ABI.
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")

# They come after the user's flags, to undo -ffast-math and its parts. The linker needs them too, or
# it adds code that makes the whole process flush subnormals to zero.
SOUND_MATH_FLAGS = ["-fno-fast-math"]
# Only GCC needs this as well. clang takes it to forbid -fno-trapping-math, and warns.
GCC_SOUND_MATH_FLAGS = ["-fno-unsafe-math-optimizations"]
GNU_FLAGS = [
    *SOUND_MATH_FLAGS,
    "-std=c++17",
    "-pthread",
    "-fvisibility=hidden",
    # Optimising at link time, as conda's Python asks, could mix wide and common code.
    "-fno-lto",
    # A fused multiply-add rounds once where the contract rounds twice.
    "-ffp-contract=off",
    # These change no value. They let loops with roots and comparisons be vectorised.
    "-fno-math-errno",
    "-fno-trapping-math",
]
# With these two passes, GCC copies and spills the totals in the filters' innermost loops.
GCC_VECTOR_FLAGS = ["-fno-tree-pre", "-fno-tree-ter"]
MSVC_FLAGS = [
    "/std:c++17",
    "/O2",
    "/utf-8",
    "/permissive-",
    # Fuses nothing, from Visual Studio 2022 on.
    "/fp:precise",
    # As -fno-lto.
    "/GL-",
    # Otherwise std::mutex crashes in a process that has loaded an older msvcp140.dll.
    "/D_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR",
]


class Variant(NamedTuple):
    """One compilation of a file in simd/isa/. dispatch.cpp checks the CPU for its flags."""

    source: str
    cpu: str
    macros: list[str]
    gnu_flags: list[str]
    msvc_flags: list[str]


AVX512 = ["-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"]
VARIANTS = [
    Variant("avx2.cpp", "x86_64", [], ["-mavx2", "-mfma"], ["/arch:AVX2"]),
    Variant("avx2.cpp", "x86_64", ["KMEANS_FAST_VNNI"], ["-mavx2", "-mfma"], ["/arch:AVX2"]),
    Variant("avx512.cpp", "x86_64", [], AVX512, ["/arch:AVX512"]),
    Variant(
        "avx512.cpp", "x86_64", ["KMEANS_FAST_VNNI"], [*AVX512, "-mavx512vnni"], ["/arch:AVX512"]
    ),
    Variant("neon.cpp", "arm64", [], [], []),
    Variant("neon.cpp", "arm64", ["KMEANS_FAST_SDOT"], ["-march=armv8.2-a+dotprod"], []),
]
# What platforms call each family of CPUs. Any other gets portable.cpp alone.
CPU_NAMES = {"x86_64": ("x86_64", "amd64"), "arm64": ("aarch64", "arm64")}


def variant_flags(variant: Variant, platform: str, is_msvc: bool) -> list[str] | None:
    """The flags that a variant adds, or None if the platform has no use for it."""
    if platform.startswith("macosx"):
        # Here the compiler's -arch options choose the CPU, and there may be two at once.
        return [word for flag in variant.gnu_flags for word in (f"-Xarch_{variant.cpu}", flag)]
    if not any(name in platform for name in CPU_NAMES[variant.cpu]):
        return None
    return variant.msvc_flags if is_msvc else variant.gnu_flags


def headers_of(source: Path) -> set[Path]:
    """The engine's headers that a C++ file includes, directly or through others."""
    found: set[Path] = set()
    pending = [source]
    while pending:
        path = pending.pop()
        for name in INCLUDE.findall(path.read_text("utf-8")):
            for header in ((path.parent / name).resolve(), (ENGINE / name).resolve()):
                if header not in found and header.is_file():
                    found.add(header)
                    pending.append(header)
    return found


class BuildEngine(build_ext):
    """Compiles the files that have changed, on all cores, and leaves the linking to setuptools."""

    def build_extension(self, extension: Extension) -> None:
        is_msvc = self.compiler.compiler_type == "msvc"
        is_gcc = not is_msvc and self.compiler_is_gcc()
        if is_msvc:
            flags = MSVC_FLAGS
            if not self.compiler.initialized:  # Its first use would do it, in several threads.
                self.compiler.initialize()
        else:
            sound = GCC_SOUND_MATH_FLAGS if is_gcc else []
            # A debug build leaves the level of optimisation to CXXFLAGS.
            flags = [*sound, *GNU_FLAGS, *([] if self.debug else ["-O3", "-g0"])]
            # Only a later level undoes -Ofast.
            extension.extra_link_args = ["-pthread", "-O3", *sound, *SOUND_MATH_FLAGS]
        # Translated here, so that no generated code enters the sdist. Cython follows the includes
        # to tell whether its output is stale.
        kernel, *others = extension.sources
        [translated] = cythonize(
            [Extension(extension.name, [kernel], language="c++")], build_dir="build/generated"
        )
        jobs = [(name, extension.define_macros, flags) for name in [*translated.sources, *others]]
        vector_flags = [*flags, *(GCC_VECTOR_FLAGS if is_gcc else [])]
        for variant in VARIANTS:
            if (own := variant_flags(variant, self.plat_name, is_msvc)) is not None:
                source = (ENGINE / "simd/isa" / variant.source).as_posix()
                jobs.append((source, [(name, None) for name in variant.macros], vector_flags + own))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(self.compiled, *zip(*jobs, strict=True)))
        extension.sources, extension.extra_objects = [], objects
        self.force = True  # Linking is quick, and the last build may have had other flags.
        super().build_extension(extension)

    def compiler_is_gcc(self) -> bool:
        """Its name may be anything, such as c++; only GCC's banner names its owner."""
        command = [*self.compiler.compiler_so_cxx, "--version"]
        return b"Free Software Foundation" in subprocess.run(command, capture_output=True).stdout

    def compiled(self, source: str, macros: list[tuple[str, str | None]], flags: list[str]) -> str:
        """The object file of a source. Each set of options has a folder of its own."""
        command = getattr(self.compiler, "compiler_so_cxx", None)
        options = (command, self.plat_name, sys.version, bool(self.debug), macros, flags)
        folder = f"build/objects/{sha256(repr(options).encode()).hexdigest()[:12]}"
        [target] = self.compiler.object_filenames([source], output_dir=folder)
        if self.force or newer_group([source, *map(str, headers_of(Path(source)))], target):
            self.compiler.compile(
                [source],
                output_dir=folder,
                macros=macros,
                include_dirs=[ENGINE.as_posix()],
                debug=self.debug,
                extra_postargs=flags,
            )
        return target


SOURCES = [
    "_kmeans_fast_kernel.pyx",
    "base/thread_pool.cpp",
    "simd/dispatch.cpp",
    "simd/isa/portable.cpp",
    "sizes/transport.cpp",
    "start/thin_search/search.cpp",
    "start/search/search.cpp",
]
KERNEL = Extension(
    "kmeans_fast._engine._kmeans_fast_kernel",
    [(ENGINE / name).as_posix() for name in SOURCES],
    include_dirs=[ENGINE.as_posix()],
    define_macros=[("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else [],
    py_limited_api=STABLE_ABI,
    language="c++",
)

if __name__ == "__main__":
    setup(
        ext_modules=[KERNEL],
        cmdclass={"build_ext": BuildEngine},
        options={"bdist_wheel": {"py_limited_api": "cp311"}} if STABLE_ABI else {},
    )
