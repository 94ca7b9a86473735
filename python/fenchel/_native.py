"""Loads the best build of the C++ core that this processor runs, and sets the scene for a call."""

import atexit
import contextlib
import functools
import importlib
import importlib.util
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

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

# A fit stops within a poll or one call of BLAS, unless it waits for a callback that never returns.
_LONGEST_STOP_S = 3.0


@functools.cache
def blas_libraries() -> Any:
    """The loaded BLAS libraries. Finding them takes far longer than a small fit."""
    return threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers


class _Limit(NamedTuple):
    """A BLAS library's count of threads."""

    exchange: Callable[[int], int]  # sets it, and returns what it was
    is_for_each_thread: bool


def _limit_of(library: Any) -> _Limit:
    """Through the library's own routines where threadpoolctl's differ between its versions.

    The newest lets only one Python thread limit OpenBLAS, and a fit may start on any.
    """
    routines, is_for_each_thread = library.dynlib, False
    if library.internal_api == "mkl":
        return _Limit(routines.MKL_Set_Num_Threads_Local, True)
    if library.internal_api != "openblas":
        get, put = library.get_num_threads, library.set_num_threads
    elif is_for_each_thread := library.threading_layer == "openmp":
        get, put = routines.omp_get_max_threads, routines.omp_set_num_threads
    else:
        getter = next(name for name in library.check_symbols if hasattr(routines, name))
        get, put = routines[getter], routines[getter.replace("_get_", "_set_")]

    def exchange(threads: int) -> int:
        before: int = get()
        put(threads)
        return before

    return _Limit(exchange, is_for_each_thread)


def _may_serve_core(library: Any) -> bool:
    """The core passes 32-bit integers, and the OpenBLAS in NumPy's wheels takes 64-bit ones."""
    return "openblas64" not in os.path.basename(library.filepath)


@functools.cache
def _limits(for_each_thread: bool, of_core: bool) -> list[Callable[[int], int]]:
    limits = [_limit_of(one) for one in blas_libraries() if _may_serve_core(one) == of_core]
    return [limit.exchange for limit in limits if limit.is_for_each_thread == for_each_thread]


_Held = list[tuple[Callable[[int], int], int]]


def _hold(for_each_thread: bool, of_core: bool) -> _Held:
    return [(exchange, exchange(1)) for exchange in _limits(for_each_thread, of_core)]


def _release(held: _Held) -> None:
    for exchange, threads in reversed(held):  # two libraries may share one OpenMP
        exchange(threads)


class _SerialBlas:
    """Holds BLAS to one thread while a fit runs, and so also knows how many do.

    A fit calls BLAS from its own threads, and two pools would spin against each other. Overlapping
    fits share the limits that are process-wide.

    Without `inner` it holds the libraries that the core may call. With it, it holds the others, and
    leaves those to `inner`.
    """

    def __init__(self, inner: "_SerialBlas | None" = None) -> None:
        self._inner = inner
        self._own: defaultdict[int, list[_Held]] = defaultdict(list)  # a stack for each thread
        self.reset()
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self._changed = threading.Condition()
        self._fits = 0
        self._shared: _Held = []

    def __enter__(self) -> None:
        of_core = self._inner is None
        with contextlib.ExitStack() as on_failure:
            if self._inner:
                on_failure.enter_context(self._inner)
            with self._changed:
                self._own[threading.get_ident()].append(_hold(True, of_core))
                if self._fits == 0:
                    self._shared = _hold(False, of_core)
                self._fits += 1
            on_failure.pop_all()

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._fits -= 1
            if self._fits == 0:
                _release(self._shared)
                self._changed.notify_all()
            _release(self._own[threading.get_ident()].pop())
        if self._inner:
            self._inner.__exit__()

    def stop_fits(self) -> None:
        """BLAS frees its memory as the process ends, under any daemon thread that still fits."""
        core.stop_other_threads()
        with self._changed:
            self._changed.wait_for(lambda: self._fits == 0, _LONGEST_STOP_S)


# In a forked process, setting a limit starts OpenBLAS's threads again, and they spin for a tenth of
# a second. So a fit that runs no Python leaves NumPy's own library alone.
_serial_core_blas = _SerialBlas()
serial_blas = _SerialBlas(_serial_core_blas)
atexit.register(_serial_core_blas.stop_fits)

_usable_cores = functools.cache(joblib.cpu_count)  # unlike OpenMP, it knows a container's quota


def thread_count(n_threads: int | None, name: str = "n_threads") -> int:
    """None is every usable core, and so is -1; -2 leaves one free, as in joblib."""
    if n_threads is not None and (not isinstance(n_threads, Integral) or n_threads == 0):
        raise ValueError(f"{name} must be a positive integer, -1 or None, not {n_threads!r}")
    if n_threads is not None and n_threads > 0:
        return min(int(n_threads), 1024)
    return max(1, int(min(core.max_threads(), _usable_cores())) + 1 + int(n_threads or -1))


def without_duplicates(X: Any) -> Any:
    """A copy of sparse X in which cells that are stored twice are added up."""
    X = X.astype("float64")
    X.has_canonical_format = X.has_sorted_indices = False  # SciPy may have cached True
    X.sum_duplicates()
    return X


def call(function: Callable[..., Any], X: Any, *arguments: Any, runs_python: bool = True) -> Any:
    """Runs a function of the core on X, adding up any cells that a sparse X stores twice."""
    with serial_blas if runs_python else _serial_core_blas:
        try:
            return function(X, *arguments)
        except core.DuplicateEntries:
            X = without_duplicates(X)
        return function(X, *arguments)


def show_config() -> None:
    """Print the processor's instruction level, the threads and the BLAS library that fits use.

    Examples
    --------
    >>> import fenchel
    >>> fenchel.show_config()  # doctest: +ELLIPSIS
    instruction level: ...
    OpenMP: ...
    """
    print(f"instruction level: {core.level}")
    print(f"OpenMP: {'yes' if core.openmp else 'no'}, {thread_count(None)} threads by default")
    for library in blas_libraries():
        print(f"BLAS: {library.internal_api} {library.version} ({library.filepath})")
