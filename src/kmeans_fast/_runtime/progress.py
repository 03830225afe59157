"""Progress of long work, to a callback or a tqdm bar."""

import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from time import monotonic
from typing import Any, Self

from .._engine import CallersMode

Callback = Callable[[str, int, int | None], object]

# Seconds before a bar appears unasked: trades early news against flicker on short work.
_PATIENCE = 1.0


class Progress:
    """A context in which `step` reports to wherever the user's `progress` argument says.

    None shows a bar on long work, if tqdm is installed and somebody is watching. True always
    shows one, and False never. A callback gets the arguments of each `step`.
    """

    __slots__ = ("_bar", "_bar_class", "_callback", "_due", "_phase", "_undo")

    def __init__(self, progress: bool | Callback | None) -> None:
        self._callback: Callback | None = None
        self._due: float | None = None
        self._bar_class: Any = None
        self._bar: Any = None
        self._phase = ""
        if progress is None:
            self._due = monotonic() + _PATIENCE
        elif progress is True:
            self._bar_class = _load_bar_class()
            if self._bar_class is None:
                raise ImportError(
                    'progress=True needs tqdm: pip install "kmeans_fast[progress]"', name="tqdm"
                )
        elif callable(progress):
            self._callback = partial(_call_back, CallersMode(), progress)
        elif progress is not False:
            raise TypeError(
                "progress must be None, True, False or a function of (phase, done, total), "
                f"not {type(progress).__name__}"
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close_bar()

    def step(self, phase: str, done: int, total: int | None) -> None:
        """Report that `done` of the `total` steps of `phase` are over; None is an unknown total."""
        if self._callback is not None:
            self._callback(phase, done, total)
            return
        if self._due is not None and monotonic() >= self._due:
            self._due = None
            if _somebody_watches():
                self._bar_class = _load_bar_class()
        if self._bar_class is not None:
            self._draw(phase, done, total)

    def _draw(self, phase: str, done: int, total: int | None) -> None:
        if self._bar is not None and phase == self._phase and done >= self._bar.n:
            self._bar.total = total
            self._bar.update(done - self._bar.n)
            return
        self._close_bar()
        self._phase = phase
        self._undo, position = ExitStack(), None
        if _in_notebook():
            # A cell cannot move its cursor up, so a bar below another would take a new line for
            # each update. Ours borrows the line, and the user's bar is drawn again afterwards.
            position = 0
            self._undo.enter_context(self._bar_class.external_write_mode(sys.stderr, nolock=True))
        # With miniters=1 a slow step after many quick ones is drawn without the monitor's help.
        self._bar = self._bar_class(
            desc=phase, initial=done, total=total, leave=False, miniters=1, position=position
        )
        self._undo.callback(self._bar.close)

    def _close_bar(self) -> None:
        if self._bar is not None:
            self._undo.close()
            self._bar = None


def _call_back(mode: CallersMode, callback: Callback, *step: Any) -> None:
    with mode:
        callback(*step)


def _somebody_watches() -> bool:
    """Whether stderr is a terminal or a notebook's cell."""
    if sys.stderr is None or getattr(sys.stderr, "closed", False):
        return False
    return _in_notebook() or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _load_bar_class() -> Any:
    """The class of our bars, or None without tqdm."""
    try:
        from tqdm import tqdm  # type: ignore[import-untyped, unused-ignore]
    except ImportError:
        return None
    return _without_side_effects(tqdm)


@cache
def _without_side_effects(tqdm: type) -> Any:
    # tqdm's monitor thread would outlive the call, and its default lock would fix
    # the start method of multiprocessing for the whole program.
    bar_class: Any = type("Bar", (tqdm,), {"monitor_interval": 0})
    bar_class.set_lock(threading.RLock())
    return bar_class
