"""Loads the best build of the C++ core that this processor runs, and sets the scene for a call."""

import functools
import importlib
import importlib.util
import os
import threading
from collections.abc import Callable
from numbers import Integral
from typing import Any

import joblib
import threadpoolctl

from fenchel._cpu import level as _cpu_level


def _load_core() -> Any:
    for name, level in (("v4", 4), ("v3", 3), ("baseline", 1)):
        module = f"fenchel._core_{name}"
        if level <= _cpu_level and importlib.util.find_spec(module):
            return importlib.import_module(module)
    raise ImportError("this build of fenchel is for a newer processor: install it again here")


core = _load_core()


@functools.cache
def blas_libraries() -> Any:
    """The loaded BLAS libraries. Finding them takes far longer than a small fit."""
    return threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers


def _set_threads(library: Any, threads: int) -> None:
    # From 3.8, threadpoolctl lets only one Python thread limit OpenBLAS, and ignores the others.
    # The first fit to start and the last to end may be on any.
    getattr(library, "_real_set_num_threads", library.set_num_threads)(threads)


class _SerialBlas:
    """Holds BLAS to one thread until the last running fit ends.

    A fit calls BLAS from its own threads, and two pools would spin against each other. The limit
    is process-wide, so overlapping fits share it.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._fits = 0
        self._before: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if self._fits == 0:
                self._before = [(library, library.num_threads) for library in blas_libraries()]
                for library, _ in self._before:
                    _set_threads(library, 1)
            self._fits += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._fits -= 1
            if self._fits == 0:
                for library, threads in self._before:
                    _set_threads(library, threads)


_serial_blas = _SerialBlas()
os.register_at_fork(after_in_child=_serial_blas.reset)

_usable_cores = functools.cache(joblib.cpu_count)  # unlike OpenMP, it knows a container's quota


def thread_count(n_threads: int | None) -> int:
    """None is every usable core, and so is -1; -2 leaves one free, as in joblib."""
    if n_threads is not None and (not isinstance(n_threads, Integral) or n_threads == 0):
        raise ValueError(f"n_threads must be a positive integer, -1 or None, not {n_threads!r}")
    if n_threads is not None and n_threads > 0:
        return min(int(n_threads), 1024)
    return max(1, int(min(core.max_threads(), _usable_cores())) + 1 + int(n_threads or -1))


def without_duplicates(X: Any) -> Any:
    """A copy of sparse X in which cells that are stored twice are added up."""
    X = X.astype("float64")
    X.has_canonical_format = X.has_sorted_indices = False  # SciPy may have cached True
    X.sum_duplicates()
    return X


def call(function: Callable[..., Any], X: Any, *arguments: Any) -> Any:
    """Runs a function of the core on X, adding up any cells that a sparse X stores twice."""
    with _serial_blas:
        try:
            return function(X, *arguments)
        except core.DuplicateEntries:
            X = without_duplicates(X)
        return function(X, *arguments)


def show_config() -> None:
    """Prints the instruction level, the threads and the BLAS that fits use."""
    print(f"instruction level: {core.level}")
    print(f"OpenMP: {'yes' if core.openmp else 'no'}, {thread_count(None)} threads by default")
    for library in blas_libraries():
        print(f"BLAS: {library.internal_api} {library.version} ({library.filepath})")
