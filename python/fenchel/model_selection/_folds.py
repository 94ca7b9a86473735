"""Runs a job on each fold of a cross-validation. A fold is a set of weights, not a copy of X."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn import config_context, get_config
from sklearn.model_selection import check_cv

from fenchel._arrays import bytes_of
from fenchel._backends.base import Backend
from fenchel._checks import seed
from fenchel._data import Data
from fenchel._native import serial_blas, thread_count
from fenchel._progress import Bar

# Up to this size one fit cannot keep several cores busy, and its memory is of no concern.
_MOST_BYTES_SIDE_BY_SIDE = 32 << 20
# A shorter job loses more in waiting for the GIL than it gains. The results are the same.
_LEAST_SECONDS_SIDE_BY_SIDE = 0.002


class Fold(NamedTuple):
    counts: NDArray[Any]  # how often each row is in the training part
    test: NDArray[np.intp]


def split(cv: Any, data: Data, **metadata: Any) -> list[Fold]:
    """Folds by anything that scikit-learn takes as cv. A number of them is stratified by class.

    The splitter sees classes as positions, so that it takes labels of any type.
    """
    rows = np.arange(len(data.y))
    y, classify = data.y, data.classes is not None and data.y.ndim == 1
    if cv is None and classify:
        cv = int(np.clip(np.bincount(y).max(), 2, 5))  # as many as can be stratified
    splitter = check_cv(cv, y, classifier=classify)
    X = data.named_X
    # A splitter would convert these, only to count their rows.
    if isinstance(data.X, Backend) or (sp.issparse(X) and X.format != "csr"):
        X = np.empty((len(rows), 0))
    folds = []
    for train, test in splitter.split(X, y, **metadata):
        if len(train) == 0 or len(test) == 0:
            raise ValueError("cv gave a fold with no training rows or no test rows")
        counts = np.bincount(rows[train], minlength=len(rows))
        folds.append(Fold(counts.astype(np.min_scalar_type(counts.max())), rows[test]))
    if not folds:
        raise ValueError("cv gave no folds: is it a generator that has been used before?")
    return folds


def run_each[Case, Outcome](
    job: Callable[[Case, dict[str, Any]], Outcome],
    cases: Sequence[Case],
    X: Any,
    settings: dict[str, Any],
) -> list[Outcome]:
    """Calls job(case, keywords for `path`) under one progress bar; side by side if X is small."""
    threads = thread_count(settings.get("n_threads"))
    workers = max(1, min(threads, len(cases) - 1))
    if isinstance(X, Backend) or bytes_of(X) > _MOST_BYTES_SIDE_BY_SIDE or settings.get("callback"):
        workers = 1
    # The seed is drawn once, since threads would draw from a generator in no fixed order.
    drawn = seed(settings.get("random_state"))
    first = settings | {"verbose": False, "random_state": drawn, "n_threads": threads}
    keywords = first | {"n_threads": threads // workers}
    abandoned = threading.Event()  # only the main thread hears Ctrl-C, so it tells the others
    watchful = keywords | {"callback": lambda _: abandoned.is_set()}
    outcomes: dict[int, Outcome] = {}
    waiting = iter(range(1, len(cases)))

    def work(keywords: dict[str, Any], indices: Iterable[int]) -> None:
        for index in takewhile(lambda _: not abandoned.is_set(), indices):
            outcomes[index] = job(cases[index], keywords)
            bar.count(len(outcomes), len(cases), "paths")

    def assist(config: dict[str, Any]) -> None:
        try:
            with serial_blas, config_context(**config):  # both may be for each thread
                work(watchful, waiting)
        except BaseException:
            abandoned.set()
            raise

    # The scorers' products are serial too, or their bits would depend on what runs beside them.
    with serial_blas, Bar(settings.get("verbose")) as bar:
        bar.count(0, len(cases), "paths")
        start = time.perf_counter()
        work(first, [0])
        is_slow = time.perf_counter() - start > _LEAST_SECONDS_SIDE_BY_SIDE
        with ThreadPoolExecutor() as pool:
            # Each has a copy of the context, which says in whose terms to word a warning.
            contexts = [copy_context() for _ in range(is_slow * (workers - 1))]
            helpers = [pool.submit(context.run, assist, get_config()) for context in contexts]
            try:
                work(keywords, waiting)
                for helper in helpers:
                    helper.result()
            finally:
                abandoned.set()
    return [outcomes[index] for index in range(len(cases))]
