"""What the benchmarks share: options, a process for each library, the repeat rule and tables."""

import argparse
import io
import multiprocessing
import os
import platform
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any, TypeVar

import numpy as np
from cpuinfo import get_cpu_info
from joblib import cpu_count

Result = TypeVar("Result")

# Thread pools spin for a while after their last job; the next timing waits that out.
SETTLE_SECONDS = 0.15

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

AVX2_VARIABLES = {
    "KMEANS_FAST_SIMD": "avx2",
    "OPENBLAS_CORETYPE": "Haswell",  # scikit-learn, faiss and SuperKMeans multiply in OpenBLAS.
    "FAISS_SIMD_LEVEL": "AVX2",
    "RUY_PATHS": "0x31",  # SuperKMeans' other AVX-512 code: a mask of plain C++, AVX and AVX2.
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",  # scikit-learn-intelex multiplies in MKL.
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


def make_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with the options that every benchmark takes."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    # No more than the cores: kmeans_fast would stop there, while the others would oversubscribe.
    counts = range(1, cpu_count() + 1)
    parser.add_argument(
        "--threads", type=int, choices=counts, default=counts[-1], metavar="N", help="for all"
    )
    parser.add_argument(
        "--avx2", action="store_true", help="hold the libraries to AVX2 on a CPU with AVX-512"
    )
    return parser


def add_selection(parser: argparse.ArgumentParser, flag: str, names: Iterable[str]) -> None:
    """Add an option that picks some of `names`: all by default, none if it stands alone."""
    choices = list(names)
    parser.add_argument(
        flag, nargs="*", choices=choices, default=choices, metavar="NAME", help="some or none of"
    )


_cpu_info = cache(get_cpu_info)


def _best_blas_kernels() -> dict[str, str]:
    """faiss's wheel has an old OpenBLAS, which would give a CPU that it does not know SSE code."""
    flags = _cpu_info().get("flags", [])
    if "avx2" not in flags:
        return {}
    return {"OPENBLAS_CORETYPE": "SkylakeX" if "avx512bw" in flags else "Haswell"}


class Worker:
    """A process that runs one library, so that no two libraries' thread pools meet."""

    def __init__(self, threads: int, avx2: bool) -> None:
        # Libraries read these as they load, so they must be set before the process starts.
        os.environ.pop("OPENBLAS_CORETYPE", None)
        os.environ.update(_best_blas_kernels())
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
        os.environ.update(AVX2_VARIABLES if avx2 else {})
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._pool.submit(_silence_output).result()

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *exception: object) -> None:
        self._pool.shutdown()

    def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Return `function(*arguments)`, computed in the worker's process."""
        return self._pool.submit(_call_when_settled, function, arguments).result()


def _silence_output() -> None:
    # SuperKMeans prints from C++, past sys.stdout.
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 1)


def _call_when_settled(function: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
    # An unpickled array lives in a bytes object; a copy is allocated as a user's array would be.
    copies = [value.copy() if isinstance(value, np.ndarray) else value for value in arguments]
    time.sleep(SETTLE_SECONDS)
    return function(*copies)


def timed(call: Callable[[], Result]) -> tuple[float, Result]:
    """Return the seconds that one call takes, and its result."""
    began = time.perf_counter()
    result = call()
    return time.perf_counter() - began, result


@dataclass(frozen=True)
class Repeats:
    """The repeat rule. A short call runs many times, so its first runs serve as the warm-up."""

    runs: int = 3
    seconds: float = 0.5

    def __str__(self) -> str:
        return f"Each time is the best of {self.runs} or more runs that fill {self.seconds} s."

    def best(self, call: Callable[[], Result]) -> tuple[float, Result]:
        """Return the seconds of the fastest run, and the result of the last."""
        times: list[float] = []
        deadline = time.perf_counter() + self.seconds
        while True:
            seconds, result = timed(call)
            times.append(seconds)
            if len(times) >= self.runs and time.perf_counter() >= deadline:
                return min(times), result


def print_setup(options: argparse.Namespace, libraries: Iterable[str]) -> None:
    """Print the hardware, the versions, and what kmeans_fast says of its own set-up."""
    cpu = _cpu_info()
    features = [flag for flag in ("avx2", "avx512f", "asimd") if flag in cpu.get("flags", [])]
    say(f"- {cpu.get('brand_raw', cpu['arch'])} ({', '.join(features)}), {cpu_count()} cores")
    say(f"- {platform.system()} {platform.machine()}, Python {platform.python_version()}")
    say("- " + ", ".join(f"{name} {version(name)}" for name in ["numpy", *libraries]))
    say(f"- threads: {options.threads}" + (", held to AVX2" if options.avx2 else ""))
    with Worker(options.threads, options.avx2) as worker:
        say("- " + worker.run(_our_configuration))


def _our_configuration() -> str:
    from kmeans_fast import show_config

    with redirect_stdout(io.StringIO()) as text:
        show_config()
    return "; ".join(" ".join(line.split()) for line in text.getvalue().splitlines())


def say(text: str) -> None:
    print(text, flush=True)


def print_head(caption: str, *columns: str) -> None:
    """Begin a Markdown table."""
    say(f"\n{caption}\n")
    print_row(*columns)
    print_row("---", *["---:"] * (len(columns) - 1))


def print_row(*cells: object) -> None:
    say("| " + " | ".join(map(str, cells)) + " |")


def figure(value: float) -> str:
    """Three significant digits or all the whole ones, with no exponent."""
    if value >= 100:
        return f"{value:,.0f}"
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")


def milliseconds(seconds: float) -> str:
    return figure(seconds * 1000)


def ratio(value: float) -> str:
    """A speed-up; a loss stands out in bold."""
    return f"{figure(value)}×" if value >= 1 else f"**{figure(value)}×**"
