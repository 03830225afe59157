"""When a bar appears, and that it leaves nothing behind."""

import io
import sys
import types

import pytest
from checks import run_python

from kmeans_fast._runtime import progress as _progress
from kmeans_fast._runtime.progress import Progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def shown(monkeypatch):
    """A function that runs work of some length, on a clock of ours, and returns stderr's text."""

    def run(progress, stream, seconds):
        now = 0.0
        with monkeypatch.context() as patch:
            patch.setattr(_progress, "monotonic", lambda: now)
            patch.setattr(sys, "stderr", stream)
            with Progress(progress) as reporter:
                reporter.step("early", 1, None)
                now = seconds
                reporter.step("late", 3, 7)
                reporter.step("late", 4, 7)
        return stream.getvalue()

    return run


def test_a_callback_gets_every_step_and_nothing_is_drawn(shown):
    steps = []
    assert shown(lambda *step: steps.append(step), Terminal(), 60) == ""
    assert steps == [("early", 1, None), ("late", 3, 7), ("late", 4, 7)]


def test_long_work_in_a_terminal_gets_a_bar_after_a_while(shown):
    pytest.importorskip("tqdm")
    text = shown(None, Terminal(), 2)
    assert "late" in text
    assert "3/7" in text
    assert "early" not in text


@pytest.mark.parametrize(("attributes", "expected"), [({"kernel": object()}, True), ({}, False)])
def test_a_notebook_gets_a_bar_but_piped_ipython_does_not(shown, monkeypatch, attributes, expected):
    pytest.importorskip("tqdm")
    ipython = types.SimpleNamespace(get_ipython=lambda: types.SimpleNamespace(**attributes))
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    assert ("3/7" in shown(None, io.StringIO(), 2)) == expected


def test_in_a_notebook_the_bar_borrows_the_line_of_the_users_own(shown, monkeypatch):
    tqdm = pytest.importorskip("tqdm").tqdm
    monkeypatch.setattr(tqdm, "monitor_interval", 0)
    ipython = types.SimpleNamespace(get_ipython=lambda: types.SimpleNamespace(kernel=object()))
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    cell = io.StringIO()
    with tqdm(total=5, desc="the user's own long description", file=cell):
        text = shown(True, cell, 0)
    assert "\n" not in text
    assert "\x1b" not in text
    line, seen = "", []
    for update in text.split("\r"):
        line = update + line[len(update) :]
        seen.append(line.strip())
    assert any(line.startswith("late") and "3/7" in line and "0/5" not in line for line in seen)
    assert seen[-1].startswith("the user's own")


@pytest.mark.parametrize(
    ("progress", "stream", "seconds"),
    [(None, Terminal, 0.5), (None, io.StringIO, 60), (False, Terminal, 60)],
    ids=["short work", "a pipe", "turned off"],
)
def test_there_is_no_bar_for(shown, progress, stream, seconds):
    assert shown(progress, stream(), seconds) == ""


def test_true_shows_every_phase_at_once_even_in_a_pipe(shown):
    pytest.importorskip("tqdm")
    text = shown(True, io.StringIO(), 0)
    assert "early" in text
    assert "3/7" in text


def test_without_tqdm_only_asking_for_a_bar_is_an_error(shown, monkeypatch):
    monkeypatch.setitem(sys.modules, "tqdm", None)
    assert shown(None, Terminal(), 60) == ""
    with pytest.raises(ImportError, match=r"kmeans_fast\[progress\]"):
        Progress(True)


@pytest.mark.parametrize("progress", [0, 1, "yes"])
def test_any_other_value_is_refused(progress):
    with pytest.raises(TypeError, match="progress must be None, True, False or a function"):
        Progress(progress)


def test_tqdm_is_imported_only_for_a_bar_and_leaves_no_trace():
    pytest.importorskip("tqdm")
    printed = run_python("""
        import multiprocessing, sys, threading
        from kmeans_fast._runtime.progress import Progress
        for choice in (None, True):
            with Progress(choice) as progress:
                progress.step("work", 1, 2)
            print("tqdm" in sys.modules)
        print(threading.active_count(), multiprocessing.get_start_method(allow_none=True))
    """)
    assert printed.split() == ["False", "True", "1", "None"]
