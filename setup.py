"""Builds the one extension module. Each instruction set is a source file with flags of its own."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ENGINE = Path("src/kmeans_fast/_engine")
FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))

# A fused multiply-add rounds once where the contract rounds twice. The two math flags change no
# value; they let loops with roots and comparisons be vectorised.
FLAGS = ["-std=c++17", "-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
INSTRUCTION_SETS = {"portable": [], "avx2": ["-mavx2"]}


class BuildEngine(build_ext):
    def build_extension(self, extension):
        extension.extra_compile_args = FLAGS
        extension.extra_objects = [
            self.compiler.compile(
                [str(ENGINE / "simd" / f"{name}.cpp")],
                output_dir=self.build_temp,
                extra_postargs=FLAGS + flags,
            )[0]
            for name, flags in INSTRUCTION_SETS.items()
        ]
        super().build_extension(extension)


extension = Extension(
    "kmeans_fast._engine._kmeans_fast_kernel",
    [str(ENGINE / name) for name in ("_kmeans_fast_kernel.pyx", "team.cpp", "simd/dispatch.cpp")],
    depends=[str(path) for path in sorted([*ENGINE.rglob("*.h"), *ENGINE.rglob("*.cpp")])],
    include_dirs=[str(ENGINE)],
    define_macros=[] if FREE_THREADED else [("Py_LIMITED_API", "0x030B0000")],
    py_limited_api=not FREE_THREADED,
    language="c++",
)

setup(
    ext_modules=cythonize([extension], build_dir=os.path.join("build", "cython")),
    cmdclass={"build_ext": BuildEngine},
    options={} if FREE_THREADED else {"bdist_wheel": {"py_limited_api": "cp311"}},
)
