"""A long fit shows a bar to a person who is watching, and to nobody else.

No test waits for a time to pass: the delay is 0 or endless, and the fit goes on until it is drawn.
"""

import contextlib
import os
import select
import subprocess
import sys
import threading

import numpy as np
import pytest
from estimator_data import make
from joblib import Parallel, delayed
from scipy.sparse.linalg import LinearOperator

import fenchel
from fenchel import _progress

termios = pytest.importorskip("termios")

DATA = make(n=40)


class Terminal:
    def __init__(self):
        self._screen, self.device = os.openpty()
        termios.tcsetwinsize(self.device, (24, 100))
        self.stream = os.fdopen(self.device, "w")
        self._shown = b""

    def wait_for(self, text):
        while text.encode() not in self._shown:
            assert select.select([self._screen], [], [], 100)[0], self._shown
            self._shown += os.read(self._screen, 4096)

    def everything(self):
        print("<end>", file=self.stream, flush=True)
        self.wait_for("<end>")
        return self._shown.decode().partition("<end>")[0]

    def close(self):
        self.stream.close()
        os.close(self._screen)


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.delenv("FENCHEL_PROGRESS", raising=False)
    monkeypatch.setattr(_progress, "_DELAY_S", 0)
    terminal = Terminal()
    yield terminal
    terminal.close()


def on(terminal):
    """pytest sets stderr between a fixture and its test, so each test has to do this itself."""
    return contextlib.redirect_stderr(terminal.stream)


def pausing(pause):
    """DATA.X as an operator that calls `pause` in each product."""

    def matvec(w):
        pause()
        return DATA.X @ w

    return LinearOperator(DATA.X.shape, matvec, DATA.X.T.dot, dtype=float)


def draw_if_due(*_):
    if any(thread.name == "fenchel-progress" for thread in threading.enumerate()):
        _progress._watcher.tick()


CALLS = {
    "solve": lambda X: fenchel.solve(X, DATA.real).coef,
    "path": lambda X: fenchel.path(X, DATA.real, n_lambdas=3).coef,
    "estimator": lambda X: fenchel.Lasso(0.1).fit(X, DATA.tasks).coef_,
    "search": lambda X: fenchel.LassoCV(alphas=2, cv=2).fit(X, DATA.real).mse_path_,
    "cross_validate_path": lambda X: fenchel.cross_validate_path(X, DATA.real, n_lambdas=2).scores,
}


@pytest.mark.parametrize("name", CALLS)
def test_a_long_call_shows_one_bar_and_has_the_same_result(name, terminal):
    with on(terminal):
        watched = CALLS[name](pausing(lambda: terminal.wait_for("fitting")))
    assert "\n" not in terminal.everything()  # a second bar, or one that stays, would need a line
    np.testing.assert_array_equal(watched, CALLS[name](pausing(lambda: None)))


def test_a_search_counts_its_paths(terminal):
    def scorer(model, X, y):
        terminal.wait_for("0/3 paths")
        return 0.0

    with on(terminal):
        fenchel.LassoCV(alphas=2, cv=3, scoring=scorer).fit(DATA.X, DATA.real)
    assert "lambdas" not in terminal.everything()


def test_the_bar_follows_the_gap_without_a_callback(terminal):
    keywords = {"tol": 1e-6}
    with on(terminal), _progress.Bar() as bar:
        bar.follow_gap(keywords)
        keywords["progress"][:] = fenchel.Progress(6.0, 12.0, 1.0, 1e-3, 1e-3)
        terminal.wait_for("relative gap 1.0e-03 of 1e-06, 12 epochs")
    assert "50%" in terminal.everything()
    assert "callback" not in keywords


def test_a_short_fit_shows_nothing(terminal, monkeypatch):
    monkeypatch.setattr(_progress, "_DELAY_S", np.inf)
    with on(terminal):
        fenchel.solve(DATA.X, DATA.real, callback=draw_if_due)
    assert terminal.everything() == ""


def test_a_log_gets_no_bar(terminal, capsys):
    fenchel.solve(DATA.X, DATA.real, callback=draw_if_due)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("name", CALLS)
def test_the_bar_can_be_switched_off(name, terminal, monkeypatch):
    monkeypatch.setenv("FENCHEL_PROGRESS", "0")
    with on(terminal):
        CALLS[name](pausing(draw_if_due))
    assert terminal.everything() == ""


def test_threads_of_a_parallel_search_show_nothing(terminal):
    fit = delayed(fenchel.solve)(DATA.X, DATA.real, callback=draw_if_due)
    with on(terminal):
        Parallel(2, backend="threading")([fit, fit])
    assert terminal.everything() == ""


@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_processes_of_a_parallel_search_show_nothing(backend, terminal, tmp_path):
    program = tmp_path / "search.py"
    program.write_text(f"""
import sys, joblib
from fenchel._progress import Bar
def look():
    with Bar() as bar:
        return sys.stderr.isatty(), bar.is_seen
if __name__ == "__main__":
    print(look(), joblib.Parallel(2, backend="{backend}")([joblib.delayed(look)()]))
""")
    printed = subprocess.check_output([sys.executable, program], stderr=terminal.device)
    assert printed.decode().strip() == "(True, True) [(True, False)]"


def test_a_fit_that_fails_leaves_no_bar_and_no_thread(terminal):
    def fail():
        terminal.wait_for("fitting")
        raise KeyError

    with on(terminal), pytest.raises(KeyError):
        fenchel.solve(pausing(fail), DATA.real)
    for thread in threading.enumerate():
        if thread.name == "fenchel-progress":
            thread.join()
    assert terminal.everything().rstrip("\r").rpartition("\r")[2].isspace()


def test_a_fit_needs_no_stderr(monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    assert fenchel.solve(DATA.X, DATA.real).converged
