"""Fits one model."""

from collections.abc import Mapping
from typing import Any

from fenchel._native import core
from fenchel._progress import Bar
from fenchel._request import Request
from fenchel._warnings import warn_of_ending
from fenchel.results import SUMMARY, Callback, Result, Stage, Traffic, as_history


def solve(
    X: Any,
    y: Any,
    *,
    loss: str = "square",
    penalty: str = "l2",
    lambd: float | None = None,
    lambd2: float = 0.0,
    lambd3: float = 0.0,
    fit_intercept: bool = True,
    sample_weight: Any = None,
    offset: Any = None,
    penalty_factor: Any = None,
    groups: Any = None,
    bounds: tuple[Any, Any] | None = None,
    standardize: bool = False,
    quantile: float = 0.5,
    delta: float = 1.0,
    power: float = 1.5,
    theta: float = 1.0,
    epsilon: float = 0.0,
    ties: str = "efron",
    strata: Any = None,
    solver: str = "auto",
    solver_options: Mapping[str, float] | None = None,
    tol: float = 1e-6,
    max_epochs: float | None = None,
    check_every: float | None = None,
    init: Any = None,
    n_threads: int | None = None,
    random_state: int | None = 0,
    verbose: bool = False,
    callback: Callback | None = None,
) -> Result:
    """Minimise sum_i s_i loss(y_i, x_i.w + b + offset_i) + penalty(w), and prove how well.

    Parameters
    ----------
    X : array, sparse matrix, data frame, LinearOperator, torch tensor or Dask array, (n, p)
        Never changed. float32 and float64 in C or Fortran order, CSR or CSC are never copied.
        A frame's categorical and string columns are factors, with a coefficient for each level.
    y : array of shape (n,), or (n, k) for a regression on k targets
        Class labels are any sortable values. Of two, the larger is +1. For "cox", the columns
        (time, event) or (start, stop, event), or scikit-survival's record array.
    loss, penalty : names; docs/reference.md has the formulas
    lambd, lambd2, lambd3 : the penalty's strengths. lambd defaults to 1 / sum(sample_weight)
    fit_intercept : whether to fit b, which is never penalised
    sample_weight : s, before it is scaled to sum to 1
    offset : a known part of each score, which predictions then need too
    penalty_factor : multiplies each feature's penalty; 0 leaves it unpenalised
        Infinity holds a coefficient at 0. For a frame, this, groups and each side of bounds may be
        dictionaries keyed by column.
    groups : a label for each feature, for "group-lasso"; by default, each column of a frame
    bounds : (lower, upper), each a number, an array or None
    standardize : penalise as if the columns had unit variance
    quantile, delta : the parameters of the losses "quantile" and "huber"
    power, theta, epsilon : those of "tweedie", "negative-binomial" and the insensitive losses
    ties, strata : for "cox": "efron" or "breslow", and a label for each row
    solver, solver_options : a solver by name, and the options that only it has
    tol : the largest relative gap at which to stop
        It also sets how far the coefficients have to settle: see docs/certificates.md.
    max_epochs : a limit on the solver's passes over X
    check_every : the epochs between checks of the gap
    init : an earlier result, or coefficients, to start from
    n_threads : None is every usable core
    random_state : with the same seed and n_threads, a fit repeats bit for bit
    verbose : show a progress bar at once
        In a terminal or a notebook, one appears after five seconds unless FENCHEL_PROGRESS=0.
    callback : gets a `Progress` at each check, and stops the fit by returning True
    """
    request = Request(X, y, locals())
    with Bar(verbose) as bar:
        if bar.is_seen:
            bar.follow_gap(request.keywords)
        fields = request.run(core.solve)
    warn_of_ending(fields["warning"], fields["notice"], request.columns)
    univariate = request.is_univariate(len(fields["intercept"]))
    return Result(
        coef=fields["coef"][:, 0] if univariate else fields["coef"],
        intercept=float(fields["intercept"][0]) if univariate else fields["intercept"],
        **{name: fields[name] for name in SUMMARY},
        converged=fields["status"] == "converged",
        history=as_history(fields["history"]),
        classes=request.classes(fields),
        loss=loss,
        lambd=fields["lambd"],
        traffic=Traffic(*fields["traffic"]) if "traffic" in fields else None,
        feature_names=request.feature_names,
        columns=request.fitted_columns(fields),
        status=fields["status"],
        separated=tuple(fields["separated"]),
        stages=tuple(map(Stage._make, fields["stages"])),
        has_offset=offset is not None,
        problem=request.problem(),
        units=fields["units"] if standardize else None,
    )
