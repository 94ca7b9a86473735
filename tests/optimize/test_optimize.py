"""The optimisers against closed forms, SciPy, cvxpy and scikit-learn."""

import subprocess
import sys

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import OptimizeResult, nnls, rosen, rosen_der

from fenchel.optimize import Penalty, alternate, continuation, minimize

SMOOTH = ["gradient", "accelerated", "conjugate-gradient"]
METHODS = [*SMOOTH, "subgradient"]

RNG = np.random.default_rng(0)
A, B = RNG.normal(size=(60, 12)), RNG.normal(size=60)
ZERO = np.zeros(12)
CLOSED_FORM = np.linalg.lstsq(A, B)[0]


def squares(x):
    return 0.5 * np.sum((A @ x - B) ** 2)


def squares_jac(x):
    return A.T @ (A @ x - B)


def least(expression, constraints=lambda x: [], shape=12):
    x = cp.Variable(shape)
    return cp.Problem(cp.Minimize(expression(x)), constraints(x)).solve(cp.CLARABEL)


@pytest.mark.parametrize("lipschitz", [None, 1e-6, 1e9])
@pytest.mark.parametrize("method", SMOOTH)
def test_least_squares_reaches_the_closed_form_whatever_the_guess(method, lipschitz):
    result = minimize(squares, ZERO, jac=squares_jac, method=method, lipschitz=lipschitz, tol=1e-11)
    assert isinstance(result, OptimizeResult)
    assert result.success
    assert_allclose(result.x, CLOSED_FORM, atol=1e-11)
    assert result.fun == squares(result.x)
    assert_array_equal(result.jac, squares_jac(result.x))
    assert result.residual == np.abs(result.jac).max() <= 1e-11
    assert not any("gap" in name for name in result)
    assert not ZERO.any()


def test_each_method_has_its_own_rate():
    scales = np.geomspace(1, 1000, 20)

    def steps(method):
        result = minimize(
            lambda x: (scales @ x**2 / 2, scales * x), np.ones(20), jac=True, method=method
        )
        assert result.success
        return result.nit

    assert steps("conjugate-gradient") < 60 < steps("accelerated") < 700 < 3000 < steps("gradient")


@pytest.mark.parametrize("method", ["accelerated", "conjugate-gradient"])
def test_a_function_need_not_be_convex(method):
    result = minimize(rosen, [-1.2, 1, -1.2, 1], jac=rosen_der, method=method, tol=1e-8)
    assert result.success
    assert_allclose(result.x, 1, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_steps_stay_in_the_domain(method):
    def barrier(x):
        return np.sum(100 * x - np.log(x)) if (x > 0).all() else np.nan

    result = minimize(barrier, np.full((2, 1, 2), 5.0), jac=lambda x: 100 - 1 / x, method=method)
    assert_allclose(result.x, np.full((2, 1, 2), 0.01), rtol=1e-2, strict=True)


GROUPS = np.arange(12) // 3
PENALTIES = [
    (Penalty("l1", 3), lambda x: 3 * cp.norm1(x), lambda x: []),
    (
        Penalty("elastic-net", 1, lambd2=4, bounds=(-0.1, 0.05)),
        lambda x: cp.norm1(x) + 2 * cp.sum_squares(x),
        lambda x: [x >= -0.1, x <= 0.05],
    ),
    (Penalty("fused-lasso", 2), lambda x: 2 * cp.tv(x), lambda x: []),
    (
        Penalty("group-lasso", 9, groups=GROUPS),
        lambda x: 9 * sum(cp.norm(x[g == GROUPS]) for g in range(4)),
        lambda x: [],
    ),
    (Penalty("l1-ball", 0.3), lambda x: 0, lambda x: [cp.norm1(x) <= 0.3]),
]


@pytest.mark.parametrize("method", ["gradient", "accelerated", "subgradient"])
@pytest.mark.parametrize(
    ("prox", "term", "limits"), PENALTIES, ids=[p[0].penalty for p in PENALTIES]
)
def test_the_librarys_penalties_serve_as_prox(prox, term, limits, method):
    result = minimize(squares, ZERO + 1, jac=squares_jac, prox=prox, method=method)
    best = least(lambda x: cp.sum_squares(A @ x - B) / 2 + term(x), limits)
    assert result.success
    assert_allclose(result.fun, best, rtol=1e-4 if method == "subgradient" else 1e-7)
    assert_allclose(result.fun, squares(result.x) + prox.value(result.x))


def test_a_penalty_can_be_called():
    v = RNG.normal(size=(5, 3))
    norms = np.linalg.norm(v, axis=1, keepdims=True)
    assert_allclose(Penalty("l1l2", 3)(v, 0.5), v * np.maximum(1 - 1.5 / norms, 0))
    assert_allclose(Penalty("l1l2", 3).value(v), 3 * norms.sum())
    assert Penalty("l2-ball", 0.1).value(v) == np.inf


@pytest.mark.parametrize("method", ["gradient", "accelerated", "subgradient"])
def test_a_prox_of_ones_own(method):
    result = minimize(
        squares, CLOSED_FORM, jac=squares_jac, prox=lambda v, _: v.clip(0), method=method
    )
    assert_allclose(result.x, nnls(A, B)[0], atol=1e-2 if method == "subgradient" else 1e-6)

    def shrink(v, step):
        return np.sign(v) * np.maximum(np.abs(v) - 3 * step, 0)

    shrink.value = lambda x: 3 * np.abs(x).sum()
    own, ours = (
        minimize(squares, ZERO, jac=squares_jac, prox=prox, method=method)
        for prox in (shrink, Penalty("l1", 3))
    )
    assert_allclose(own.fun, ours.fun)


def test_the_subgradient_method_fits_least_absolute_deviations():
    values = []
    result = minimize(
        lambda x: np.abs(A @ x - B).sum(),
        ZERO,
        jac=lambda x: A.T @ np.sign(A @ x - B),
        method="subgradient",
        callback=lambda now: values.append(now.fun),
    )
    assert_allclose(result.fun, least(lambda x: cp.norm1(A @ x - B)), rtol=1e-4)
    assert values == sorted(values, reverse=True)


@pytest.mark.parametrize(("centre", "constant"), [(1e6, 0), (1, 1e9)])
@pytest.mark.parametrize("method", METHODS)
def test_a_large_value_is_not_taken_for_convergence(method, centre, constant):
    result = minimize(
        lambda x: (constant + np.sum((x - centre) ** 2), 2 * (x - centre)),
        ZERO,
        jac=True,
        method=method,
    )
    assert result.success
    assert_allclose(result.x, centre, rtol=1e-2)


@pytest.mark.parametrize("method", SMOOTH)
def test_a_start_far_up_a_wall_does_not_end_the_run_early(method):
    result = minimize(
        lambda x: np.sum(np.exp(x) - 2 * x) if x.max() < 700 else np.inf,
        [80, -50],
        jac=lambda x: np.exp(x) - 2,
        method=method,
    )
    assert_allclose(result.x, np.log(2), atol=1e-5)


def huber(x, mu):
    slopes = np.clip((A @ x - B) / mu, -1, 1)
    return slopes @ (A @ x - B - mu / 2 * slopes), A.T @ slopes


@pytest.mark.parametrize(("method", "lambd"), [("accelerated", 2), ("conjugate-gradient", 0)])
def test_continuation_comes_within_the_error_of_its_last_smoothing(method, lambd):
    prox = Penalty("l1", lambd) if lambd else None
    result = continuation(huber, ZERO, jac=True, prox=prox, method=method, mu_min=1e-5)
    assert result.success
    assert result.mu == 1e-5
    reached = np.abs(A @ result.x - B).sum() + lambd * np.abs(result.x).sum()
    best = least(lambda x: cp.norm1(A @ x - B) + lambd * cp.norm1(x))
    assert reached - best <= len(B) * 1e-5 / 2
    direct = minimize(lambda x: huber(x, 1e-5), ZERO, jac=True, prox=prox, method=method)
    assert result.nfev < direct.nfev


FACTORS = [RNG.normal(size=(60, 2)), RNG.normal(size=(2, 12))]
FACTOR_JACS = [lambda X, Y: (X @ Y - A) @ Y.T, lambda X, Y: X.T @ (X @ Y - A)]


def misfit(X, Y):
    return ((X @ Y - A) ** 2).sum() / 2


def thresholded_svd(weight):
    values = np.linalg.svd(A, compute_uv=False)
    kept = (values - weight) * (np.arange(12) < 2)
    return np.sum((values - kept) ** 2) / 2 + weight * kept.sum()


@pytest.mark.parametrize(("method", "steps"), [("gradient", 1), ("accelerated", 5)])
def test_alternating_proximal_steps_find_the_thresholded_svd(method, steps):
    values = []
    result = alternate(
        misfit,
        FACTORS,
        jac=FACTOR_JACS,
        prox=[Penalty("l2", 1), Penalty("l2", 4)],
        method=method,
        steps=steps,
        callback=lambda now: values.append(now.fun),
    )
    assert result.success
    assert_allclose(result.fun, thresholded_svd(2), rtol=1e-9)
    X, Y = result.x
    assert_allclose(result.fun, misfit(X, Y) + np.sum(X**2) / 2 + 2 * np.sum(Y**2))
    assert len(values) == result.nit
    assert np.diff(values).max() <= 1e-11


def test_any_number_of_blocks_each_with_its_own_method():
    jacs = [lambda *x, b=b: squares_jac(np.concatenate(x))[4 * b : 4 * b + 4] for b in range(3)]
    result = alternate(
        lambda *x: squares(np.concatenate(x)), np.split(ZERO, 3), jac=jacs, method=SMOOTH, steps=3
    )
    assert_allclose(np.concatenate(result.x), CLOSED_FORM, atol=1e-6)


class Private(Exception):
    pass


@pytest.mark.parametrize("error", [Private("mine", 3), KeyboardInterrupt(), ValueError()], ids=repr)
@pytest.mark.parametrize("culprit", ["fun", "jac", "prox", "callback"])
@pytest.mark.parametrize("entry", [minimize, continuation, alternate])
def test_an_exception_reaches_the_caller_intact(entry, culprit, error):
    parts = {"fun": squares, "jac": squares_jac, "prox": lambda v: v, "callback": lambda _: False}
    calls = []

    def failing(name):
        def call(first, *_):
            calls.append(name)
            if calls.count(culprit) == 3:
                raise error
            return parts[name](first)

        return call

    given = {name: failing(name) for name in parts} | {"x0": ZERO}
    if entry is alternate:
        given |= {"x0": [ZERO], "jac": [given["jac"]]}
    with pytest.raises(type(error)) as caught:
        entry(**given)
    assert caught.value is error
    assert caught.traceback[-1].name == "call"


@pytest.mark.parametrize("method", SMOOTH)
def test_failure_is_not_called_success(method):
    def status(fun=squares, jac=squares_jac, **more):
        result = minimize(fun, ZERO + 1, jac=jac, method=method, **more)
        assert not result.success
        return result.status

    assert status(max_iter=2) == 1
    assert status(tol=0) == 2
    assert status(callback=lambda now: now.nit == 2) == 3
    assert status(jac=lambda x: -squares_jac(x), max_iter=500) in (1, 2)
    assert status(lambda x: float(x[0]), lambda x: np.eye(12)[0], max_iter=500) in (1, 2)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"method": "newton"}, "unknown method 'newton'"),
        ({"jac": None}, "gradient is needed"),
        ({"jac": True}, r"must return \(value, gradient\)"),
        ({"jac": lambda x: x[1:]}, r"gradient has shape \(11,\)"),
        ({"fun": lambda x: x}, "fun must return one real number"),
        ({"fun": lambda x: np.nan}, "finite at x0"),
        ({"x0": ZERO * np.nan}, "x0 contains NaN"),
        ({"x0": []}, "x0 is empty"),
        ({"prox": "l1"}, "prox must be"),
        ({"prox": Penalty("l3")}, "unknown penalty"),
        ({"prox": Penalty("l1", lambd2=1)}, "lambd2 is set"),
        ({"prox": Penalty("l1"), "method": "conjugate-gradient"}, "prox is set"),
        ({"lipschitz": 1, "method": "subgradient"}, "lipschitz is set"),
        ({"lipschitz": 0}, "lipschitz must be positive"),
    ],
)
def test_bad_input_is_refused(changes, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        minimize(**{"fun": squares, "x0": ZERO, "jac": squares_jac} | changes)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("device", ["cpu", "cuda", "mps"])
@pytest.mark.parametrize(("dtype", "error"), [("float64", 1e-7), ("float32", 1e-4)])
@pytest.mark.parametrize("method", SMOOTH)
def test_autograd_solves_least_squares(torch, method, dtype, error, device):
    kind = torch.backends.mps if device == "mps" else getattr(torch, device)
    if not kind.is_available() or (device, dtype) == ("mps", "float64"):
        pytest.skip(f"no {dtype} on {device}")
    place = {"dtype": getattr(torch, dtype), "device": device}
    a, b, x0 = (torch.tensor(array, requires_grad=True, **place) for array in (A, B, ZERO))
    with torch.no_grad():
        result = minimize(lambda x: 0.5 * (a @ x - b).square().sum(), x0, method=method)
    assert result.success
    assert (result.x.dtype, result.x.device, result.x.requires_grad) == (x0.dtype, x0.device, False)
    assert_allclose(result.x.cpu(), CLOSED_FORM, atol=error)
    assert a.grad is x0.grad is None
    assert not x0.any()


def test_the_papers_square_system_matches_the_closed_form(torch):
    rng = np.random.default_rng(1)
    a, b = torch.tensor(rng.normal(size=(50, 50))), torch.tensor(rng.normal(size=50))
    lip = torch.linalg.matrix_norm(a, 2).item() ** 2
    result = minimize(lambda x: 0.5 * (a @ x - b).square().sum(), 0 * b, lipschitz=lip, tol=1e-9)
    assert_allclose(result.x, np.linalg.solve(a, b), atol=1e-6)


def test_autograd_serves_blocks_and_smoothings(torch):
    a, b = torch.tensor(A), torch.tensor(B)
    blocks = [torch.tensor(factor) for factor in FACTORS]
    result = alternate(
        lambda X, Y: (X @ Y - a).square().sum() / 2, blocks, prox=Penalty("l2", 2), tol=1e-3
    )
    assert_allclose(result.fun, thresholded_svd(2), rtol=1e-6)
    result = continuation(
        lambda x, mu: torch.sqrt((a @ x - b) ** 2 + mu**2).sum(),
        torch.tensor(ZERO),
        method="conjugate-gradient",
    )
    assert_allclose(result.fun, least(lambda x: cp.norm1(A @ x - B)), atol=len(B) * result.mu)
    with pytest.raises(ValueError, match="autograd cannot follow"):
        minimize(lambda x: x.detach().sum(), b)


def test_torch_is_not_imported_for_arrays():
    code = (
        "import sys, fenchel; fenchel.optimize.minimize(lambda x: x * x, 1, jac=lambda x: 2 * x);"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("method", ["gradient", "accelerated"])
@pytest.mark.parametrize("guess", [1e-12, 1e-6, 1e6])
def test_a_wrong_lipschitz_guess_within_a_box_is_corrected(method, guess):
    options = {"prox": Penalty("none", bounds=(0, 1)), "lipschitz": guess, "method": method}
    result = minimize(lambda x: np.sum((x - 0.5) ** 2), [0.0], jac=lambda x: 2 * x - 1, **options)
    assert result.success
    assert_allclose(result.x, 0.5, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_a_function_without_a_minimum_is_no_success(method):
    result = minimize(np.sum, [0.0, 1.0], jac=np.ones_like, method=method)
    assert not result.success
    assert result.fun == result.x.sum()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "jac",
    [
        lambda x: squares_jac(x) if not x.any() else np.full_like(x, np.nan),
        lambda x: -squares_jac(x),
        lambda x: -1e3 * squares_jac(x),
    ],
    ids=["nan-beyond-the-start", "wrong-sign", "wrong-sign-and-size"],
)
def test_a_broken_gradient_is_no_success(method, jac):
    result = minimize(squares, ZERO, jac=jac, method=method)
    assert not result.success
    assert result.status == 2 or method != "subgradient"


def test_subgradient_knows_a_start_at_a_non_smooth_point_for_the_minimum():
    result = minimize(
        lambda x: abs(x).sum(), ZERO, jac=lambda x: np.where(x < 0, -1.0, 1.0), method="subgradient"
    )
    assert (result.success, result.fun) == (True, 0)


@pytest.mark.parametrize("method", SMOOTH)
@pytest.mark.parametrize("start", [ZERO, ZERO + 3], ids=["zero", "three"])
@pytest.mark.parametrize("guess", [1e-300, 1e-20, 1e-5, 1e9, 1e20, 1e300])
def test_any_guess_at_the_lipschitz_constant_is_corrected(method, start, guess):
    result = minimize(squares, start, jac=squares_jac, method=method, lipschitz=guess)
    assert result.success
    assert_allclose(result.x, CLOSED_FORM, atol=1e-6)
