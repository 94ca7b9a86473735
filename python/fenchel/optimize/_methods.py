"""Translates a user's functions for the core, and its answer into SciPy's form."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from scipy.optimize import OptimizeResult

from fenchel._arrays import Floats
from fenchel._checks import count, non_negative, optional_function, positive
from fenchel._native import core
from fenchel._progress import Bar
from fenchel.optimize._penalty import for_core
from fenchel.optimize._variables import Evaluate, Variable

Function = Callable[..., Any]

_MESSAGES = (
    "The residual fell to tol. That is a sign of a minimum, and not a bound on the error.",
    "It reached max_iter.",
    "It could make no more progress: rounding may allow no more, the gradient may be wrong, or the "
    "function may have no minimum.",
    "The callback stopped it.",
)


def _settings(
    variable: Variable, method: str, prox: Any, lipschitz: Any, tol: Any, max_iter: Any
) -> dict[str, Any]:
    usual_tol = 1e-6 if variable.precision < 1e-10 else 1e-3
    return {
        "method": str(method),
        "prox": for_core(prox, variable),
        "lipschitz": None if lipschitz is None else positive("lipschitz", lipschitz),
        "tol": usual_tol if tol is None else non_negative("tol", tol),
        "max_iter": count("max_iter", max_iter),
        "precision": variable.precision,
    }


@contextmanager
def _watch(callback: Function | None, verbose: bool, to_user: Function) -> Iterator[Any]:
    """Yields the function that the core calls after each step, or None if nobody is watching."""
    callback = optional_function("callback", callback)
    steps = itertools.count(1)
    with Bar(verbose) as bar:

        def on_step(x: Any, value: float) -> bool:
            bar.step(value)
            if not callback:
                return False
            try:
                return bool(callback(OptimizeResult(x=to_user(x), fun=value, nit=next(steps))))
            except StopIteration:  # SciPy's way to stop
                return True

        yield on_step if bar.is_seen or callback else None


def _result(fields: dict[str, Any], to_user: Function) -> OptimizeResult:
    arrays = {name: to_user(fields[name]) for name in ("x", "jac") if name in fields}
    status = fields["status"]
    return OptimizeResult(fields | arrays, success=status == 0, message=_MESSAGES[status])


def _fix(function: Any, before: Sequence[Any], after: Sequence[Any]) -> Any:
    """A function of one of its arguments alone. A `jac` of None or True stays as it is."""
    return (lambda x: function(*before, x, *after)) if callable(function) else function


def minimize(
    fun: Function,
    x0: Any,
    *,
    jac: Function | bool | None = None,
    prox: Function | None = None,
    lipschitz: float | None = None,
    method: str = "accelerated",
    tol: float | None = None,
    max_iter: int = 10_000,
    callback: Function | None = None,
    verbose: bool = False,
) -> OptimizeResult:
    """Minimise fun(x) + h(x), where h is known by its `prox`.

    Parameters
    ----------
    fun : returns a number, which may be infinite or NaN outside its domain
    x0 : an array or a torch tensor, of any shape. It is never changed
        The functions get float64 arrays, or tensors of x0's dtype on its device.
    jac : the gradient, or a subgradient; True if `fun` returns both; None for torch's autograd
    prox : a `Penalty`, or a function prox(v, step) that minimises h(x) + ‖x - v‖² / (2 step)
        h counts as 0 in the reported values, unless the function has an attribute `value`.
    lipschitz : a first guess at the gradient's Lipschitz constant, which the line search adapts
    method : "gradient", "accelerated", "conjugate-gradient" (without prox) or "subgradient"
    tol : the `residual` at which to stop; None is 1e-6, or 1e-3 in single precision
    max_iter : a limit on the steps
    callback : gets a result with `x`, `fun` and `nit` after each step, and returns True to stop
    verbose : show the objective after each step

    Returns
    -------
    SciPy's `OptimizeResult`, with `x`, `fun`, `jac`, `success`, `status`, `message`, `nit`, `nfev`,
    `njev` and `residual`. That is the largest entry of the gradient, or with `prox` of the gradient
    mapping. For "subgradient" it is the relative decrease that the steps were still aiming at.
    """
    variable = Variable(x0)
    settings = _settings(variable, method, prox, lipschitz, tol, max_iter)
    with _watch(callback, verbose, variable.to_user) as settings["callback"]:
        fields = core.minimize(variable.evaluator(fun, jac), variable.start, settings)
    return _result(fields, variable.to_user)


def continuation(
    fun: Function,
    x0: Any,
    *,
    mu: float = 1.0,
    mu_min: float = 1e-4,
    shrink: float = 0.2,
    jac: Function | bool | None = None,
    prox: Function | None = None,
    lipschitz: float | None = None,
    method: str = "accelerated",
    tol: float | None = None,
    max_iter: int = 10_000,
    callback: Function | None = None,
    verbose: bool = False,
) -> OptimizeResult:
    """Minimise a non-smooth function through its smooth approximations fun(x, mu).

    Each stage runs `minimize` from the answer to the last, and then multiplies mu by `shrink`, down
    to `mu_min`. `jac` also takes (x, mu). `max_iter` holds for each stage, `lipschitz` for the
    first and `tol` for the last. The result is that of the last stage, with its `mu`, and with the
    counts of all the stages.
    """
    variable = Variable(x0)
    settings = _settings(variable, method, prox, lipschitz, tol, max_iter)
    schedule = positive("mu", mu), positive("mu_min", mu_min), positive("shrink", shrink)

    def smoothed(now: float) -> Evaluate:
        return variable.evaluator(_fix(fun, (), (now,)), _fix(jac, (), (now,)))

    with _watch(callback, verbose, variable.to_user) as settings["callback"]:
        fields = core.continuation(smoothed, variable.start, settings, *schedule)
    return _result(fields, variable.to_user)


def _each(name: str, given: Any, blocks: int) -> Sequence[Any]:
    if not isinstance(given, list | tuple):
        return [given] * blocks
    if len(given) != blocks:
        raise ValueError(f"{name} has {len(given)} entries, but x0 has {blocks} blocks")
    return given


def alternate(
    fun: Function,
    x0: Sequence[Any],
    *,
    jac: Sequence[Function | None] | None = None,
    prox: Sequence[Function | None] | Function | None = None,
    method: Sequence[str] | str = "gradient",
    steps: int = 1,
    tol: float | None = None,
    max_iter: int = 10_000,
    callback: Function | None = None,
    verbose: bool = False,
) -> OptimizeResult:
    """Minimise fun(x_1, ..., x_b) + h_1(x_1) + ... + h_b(x_b), a block at a time.

    `x0` is a list of the blocks, and so is the result's `x`. A cycle gives each block `steps` steps
    of `method`; the default is the proximal alternating linearised method. `jac` lists the gradient
    in each block, as a function of all the blocks. `prox` and `method` are lists, or one for all.
    `max_iter` and `nit` count cycles, and success means that every block's residual is within `tol`
    at one point. The rest is as in `minimize`.
    """
    if not isinstance(x0, list | tuple):
        raise TypeError(f"x0 must be a list or a tuple of blocks, not {type(x0).__name__}")
    variables = [Variable(block) for block in x0]
    if not (jac is None or isinstance(jac, list | tuple)) or True in (jac or ()):
        raise TypeError("jac must be a list, with a function or None for each block")
    jacs = _each("jac", jac, len(x0))
    choices = variables, _each("method", method, len(x0)), _each("prox", prox, len(x0))
    settings = [
        _settings(*block, None, tol, count("steps", steps)) for block in zip(*choices, strict=True)
    ]

    def to_user(blocks: list[Floats]) -> list[Any]:
        return [variable.to_user(x) for variable, x in zip(variables, blocks, strict=True)]

    def restricted(blocks: list[Floats], b: int) -> Evaluate:
        held = to_user(blocks)
        others = held[:b], held[b + 1 :]
        return variables[b].evaluator(_fix(fun, *others), _fix(jacs[b], *others))

    starts = [variable.start for variable in variables]
    with _watch(callback, verbose, to_user) as on_cycle:
        fields = core.alternate(restricted, starts, settings, count("max_iter", max_iter), on_cycle)
    return _result(fields, to_user)
