"""The progress bar, which appears at once if it is asked for, and otherwise after a while.

A bar that nobody asked for is drawn by a thread of its own. It therefore keeps moving between two
distant checks of the gap, and the fit needs no callback, with which it would keep more models.
"""

import contextlib
import contextvars
import math
import multiprocessing
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from tqdm import TqdmWarning

from fenchel.results import Progress

# In a notebook without widgets tqdm falls back to text, which is no cause for a warning.
with warnings.catch_warnings(action="ignore", category=TqdmWarning):
    from tqdm.auto import tqdm

# The share of the work that is done, if that is known, and a few words on it.
Status = tuple[float | None, str]

_DELAY_S = 5.0
_REDRAW_EVERY_S = 0.25
_BAR = "fitting {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
_CLOCK = "fitting {elapsed}{postfix}"


def _is_watched(stream: Any) -> bool:
    """Whether a person reads this process's stream. A search's workers may have their parent's."""
    try:
        is_for_a_person = stream.isatty() or type(stream).__module__ == "ipykernel.iostream"
    except (AttributeError, ValueError):  # stderr may be None, or closed
        return False
    return is_for_a_person and multiprocessing.parent_process() is None


def _status_of_gap(now: Progress, tol: float) -> Status:
    """The share is that of the digits from 1 down to tol which are proved."""
    if now.time == 0:  # no check has been made
        return None, ""
    share = float(now.relative_gap <= tol)
    if tol < now.relative_gap < 1:
        share = min(math.log(now.relative_gap) / math.log(max(tol, 1e-16)), 1.0)
    return share, f"relative gap {now.relative_gap:.1e} of {tol:.0e}, {now.epochs:.0f} epochs"


class Bar:
    """The progress of one call, as a context. Of calls within calls, the outermost has the clock.

    Attributes
    ----------
    is_seen : whether the bar may appear at all, and so whether updates are worth their cost
    """

    status: Callable[[], Status] | None = None  # a function, so that an update is cheap
    _display: Any = None

    def __init__(self, verbose: Any = False) -> None:
        self.verbose, self.started = bool(verbose), time.time()
        self.context = contextvars.copy_context()  # by which a notebook knows the cell

    def __enter__(self) -> Self:
        if self.verbose:
            self.draw(self)
        self.is_seen = _watcher.add(self) or self.verbose
        return self

    def __exit__(self, *_: object) -> None:
        _watcher.remove(self)
        if self._display is not None:
            self._display.close()

    def draw(self, source: "Bar") -> None:
        """Shows the status of this bar, or of one within it. Only a verbose bar stays after it."""
        if self._display is None:
            # With a delay, tqdm does not begin by showing a clock at zero.
            manner = {"leave": True} if self.verbose else {"leave": False, "delay": _DELAY_S}
            self._display = tqdm(total=1, bar_format=_CLOCK, miniters=0, **manner)
            self._display.start_t = self._display.last_print_t = self.started
        share, words = source.status() if source.status else (None, "")
        self._display.bar_format = _CLOCK if share is None else _BAR
        self._display.n = self._display.last_print_n = share or 0.0
        self._display.set_postfix_str(words, refresh=False)
        self._display.update(0)  # which draws no more often than a person can read

    def _update(self, status: Callable[[], Status]) -> None:
        self.status = status
        if self.verbose:
            self.draw(self)

    def count(self, done: int, total: int, unit: str = "lambdas") -> None:
        self._update(lambda: (done / total, f"{done}/{total} {unit}"))

    def step(self, objective: float) -> None:
        self._update(lambda: (None, f"objective {objective:.8g}"))

    def follow_gap(self, keywords: dict[str, Any]) -> None:
        """Adds to the core's keywords those by which it reports each check to this bar."""
        tol, callback = keywords.get("tol", 1e-6), keywords.get("callback")
        latest = keywords["progress"] = np.zeros(len(Progress._fields))  # the core overwrites it
        self.status = lambda: _status_of_gap(Progress(*latest), tol)

        def draw_and_call(*fields: float) -> Any:
            latest[:] = fields
            self.draw(self)
            return callback and callback(*fields)

        if self.verbose:
            keywords["callback"] = draw_and_call


class _Watcher:
    """Draws for the main thread. Its own thread ends when no call is running."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._bars: list[Bar] = []  # from the outermost call inwards
        self._is_running = self._is_watched = False
        self._stream: Any = None  # the last that was asked, since a tiny fit would feel the asking

    def add(self, bar: Bar) -> bool:
        """Returns whether the bar is taken, which it is if a person watches the main thread."""
        if sys.stderr is not self._stream:
            self._stream, self._is_watched = sys.stderr, _is_watched(sys.stderr)
        if not self._is_watched or threading.current_thread() is not threading.main_thread():
            return False
        with self._lock:
            if not self._is_running:
                with contextlib.suppress(RuntimeError):  # a fit can do without one more thread
                    threading.Thread(target=self._run, name="fenchel-progress", daemon=True).start()
                    self._is_running = True
            self._bars.append(bar)
        return True

    def remove(self, bar: Bar) -> None:
        """Waits for a drawing that is under way, so that none follows the bar's end."""
        if bar in self._bars:
            self._bars.remove(bar)  # before the wait, which Ctrl-C may cut short
            with self._lock:
                pass

    def tick(self) -> bool:
        """Draws the bar if it is due. Returns whether any call is still running."""
        with self._lock:
            self._is_running = bool(bars := self._bars.copy())
            is_due = bars and time.time() - bars[0].started >= _DELAY_S
            is_wanted = os.environ.get("FENCHEL_PROGRESS") != "0" and _is_watched(sys.stderr)
            if is_due and is_wanted and not any(bar.verbose for bar in bars):
                bars[0].context.run(bars[0].draw, next((b for b in bars if b.status), bars[0]))
            return bool(bars)

    def _run(self) -> None:
        """It sleeps first, so that a run of tiny fits shares one thread."""
        time.sleep(_REDRAW_EVERY_S)
        while self.tick():
            time.sleep(_REDRAW_EVERY_S)


_watcher = _Watcher()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=lambda: _Watcher.__init__(_watcher))
