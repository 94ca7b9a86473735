"""scikit-learn's path functions, which fit no intercept."""

import functools
from typing import Any

import numpy as np

from fenchel._checks import fraction, non_negative, one_of
from fenchel._data import read_data
from fenchel._path import path
from fenchel._warnings import in_terms_of
from fenchel.estimators._base import iterations
from fenchel.estimators._problems import alpha_grid, least_squares, shared_features


def enet_path(
    X: Any,
    y: Any,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    n_alphas: Any = "deprecated",
    alphas: Any = None,
    precompute: Any = "auto",
    Xy: Any = None,
    copy_X: bool = True,
    coef_init: Any = None,
    verbose: int = False,
    return_n_iter: bool = False,
    positive: bool = False,
    check_input: bool = True,
    sample_weight: Any = None,
    tol: float = 1e-6,
    max_iter: int | None = None,
    random_state: Any = None,
    selection: str = "cyclic",
    do_screening: bool = True,
    early_stopping: bool = True,
    n_jobs: int | None = None,
) -> tuple[Any, ...]:
    """`ElasticNet` without an intercept at each alpha; for a 2-D y, `MultiTaskElasticNet`.

    The parameters are scikit-learn's, except that `tol` is a relative duality gap. `precompute`,
    `Xy`, `copy_X`, `check_input`, `selection`, `do_screening` and `early_stopping` have no effect.

    Returns
    -------
    alphas : descending
    coefs : (n_features, n_alphas), or (n_targets, n_features, n_alphas)
    dual_gaps : for each alpha, a proven bound on the distance to the minimum
    n_iters : the passes over X, if `return_n_iter`
    """
    one_of("selection", selection, ("cyclic", "random"))
    if isinstance(precompute, str):
        one_of("precompute", precompute, ("auto", True, False))
    l1_ratio = fraction("l1_ratio", l1_ratio)
    data = read_data(X, y, sample_weight, classify=False, multi_output=True)
    if data.y.ndim == 2 and positive:
        raise ValueError("positive=True is not allowed for a y with a column for each task")

    def problem(ratio: float) -> Any:
        if data.y.ndim == 2:
            return shared_features(data, 1.0, ratio)
        return least_squares(data, 1.0, ratio, positive)

    fit = functools.partial(
        path,
        data.X,
        data.y,
        fit_intercept=False,
        tol=tol,
        max_epochs=None if max_iter is None else non_negative("max_iter", max_iter),
        random_state=random_state,
        n_threads=n_jobs,
    )
    if alphas is None:
        alphas = 100 if n_alphas == "deprecated" else n_alphas
    with in_terms_of(("alphas", "max_iter"), data.named_X):
        [grid] = alpha_grid(alphas, eps, np.array([l1_ratio]), fit, problem(1.0))
        start = None if coef_init is None else np.transpose(coef_init)
        fits = fit(init=start, verbose=bool(verbose), **problem(l1_ratio).along(grid))
    counts = [[iterations(epochs) for epochs in fits.epochs]] if return_n_iter else []
    return grid, fits.coef.T, fits.gap, *counts


def lasso_path(X: Any, y: Any, **keywords: Any) -> tuple[Any, ...]:
    """`enet_path` at l1_ratio=1, with its other keywords and its results."""
    return enet_path(X, y, l1_ratio=1.0, **keywords)
