"""Minimisers under an elastic net, in decimal arithmetic of 60 digits or more."""

from decimal import Decimal, localcontext

import numpy as np

decimals = np.vectorize(lambda value: Decimal(float(value)), otypes=[object])


def eliminate(A, b):
    """Solves A x = b by Gauss-Jordan elimination with pivoting."""
    rows = np.column_stack([A, b])
    for j in range(len(b)):
        pivot = j + np.argmax(abs(rows[j:, j]))
        rows[[j, pivot]] = rows[[pivot, j]]
        rows[j] /= rows[j, j]
        others = np.arange(len(b)) != j
        rows[others] -= np.outer(rows[others, j], rows[j])
    return rows[:, -1]


def derivatives(loss, y, z):
    """The first and second derivative in z. Classes are 1 and -1, and Huber's delta is 1."""
    if loss == "logistic":
        wrong = 1 / (1 + np.exp(y * z))
        return -y * wrong, wrong * (1 - wrong)
    if loss == "poisson":
        return np.exp(z) - y, np.exp(z)
    bends = {"square": z == z, "huber": abs(z - y) < 1, "sqhinge": y * z < 1}[loss]
    straight = np.where(z > y, 1, -1) * (loss == "huber")
    return np.where(bends, z - y, decimals(straight)), decimals(bends)


def minimiser(X, y, loss, l1, l2, start, offset=None, intercept=True):
    """Newton's method on the active features, until the optimality conditions hold to 30 digits.

    Those conditions make the answer exact, whatever the start. A start that is far off may fail.
    """
    with localcontext(prec=60):
        n, p = X.shape
        A, y = decimals(np.c_[X, np.ones((n, int(intercept)))]), decimals(y)
        shift = decimals(np.zeros(n) if offset is None else offset)
        is_feature = np.arange(A.shape[1]) < p
        l1, l2, w = decimals(l1 * is_feature), decimals(l2 * is_feature), decimals(start)
        for _ in range(100):
            slope, bend = derivatives(loss, y, A @ w + shift)
            gradient = A.T @ slope / n + l2 * w
            active = (w != 0) | (l1 == 0)
            signs = decimals(np.sign(w.astype(float)))
            step = _newton(A, bend, l2, gradient + l1 * signs, active)
            if (abs(step) <= abs(w) / 10**30).all():
                pull = np.where(active, 0, abs(gradient) - l1)
                if pull.max() <= 0:
                    return w[:p].astype(float)
                j = np.argmax(pull)
                w[j] = Decimal("-1e-45").copy_sign(-gradient[j])
                continue
            crossing = np.flatnonzero((l1 > 0) & (w * (w + step) < 0))
            if len(crossing) == 0:
                w = w + step
                continue
            first = crossing[np.argmax(abs(step[crossing] / w[crossing]))]
            w = w - step * w[first] / step[first]
            w[first] = Decimal(0)
    raise AssertionError("the start is too far from the minimiser")


def _newton(A, bend, l2, gradient, active):
    part = A[:, active]
    hessian = (part.T * bend) @ part / len(A) + np.diag(l2[active])
    step = decimals(np.zeros(len(active)))
    step[active] = -eliminate(hessian, gradient[active])
    return step


def non_smooth_minimiser(X, y, loss, l1, l2, offset):
    """By a primal-dual interior-point method, to 40 digits. None if there are many minimisers.

    Each row, and each l1 term, is the largest u e over an interval of u, where e is its residual.
    """
    with localcontext(prec=130):
        n, p = X.shape
        terms = p * (l1 > 0)
        A = decimals(np.r_[np.c_[X, np.ones(n)], np.eye(terms, p + 1)])
        target = np.r_[decimals(y) - decimals(offset), decimals(np.zeros(terms))]
        ends = {"absolute": (np.ones(n), np.ones(n)), "hinge": (y > 0, y < 0)}[loss]
        below, above = (np.r_[decimals(end) / n, decimals(np.full(terms, l1))] for end in ends)
        ridge, w = decimals(np.r_[np.full(p, l2), 0]), decimals(np.zeros(p + 1))
        u = (above - below) / 2
        over, under = np.maximum(-target, 0) + 1, np.maximum(target, 0) + 1
        while (mean := (over @ (above - u) + under @ (below + u)) / (2 * len(u))) > 1e-45:
            up, down, aim = above - u, below + u, mean / 10
            weights = 1 / (over / up + under / down)
            drift = weights * (A @ w - target - aim / up + aim / down)
            hessian = (A.T * weights) @ A + np.diag(ridge)
            step = -eliminate(hessian, A.T @ (u + drift) + ridge * w)
            du = drift + weights * (A @ step)
            d_over, d_under = (aim + over * du) / up - over, (aim - under * du) / down - under
            pairs = ((up, -du), (down, du), (over, d_over), (under, d_under))
            length = 1 / max(
                Decimal(1), *((-change / room).max() * 21 / 20 for room, change in pairs)
            )
            w, u = w + length * step, u + length * du
            over, under = over + length * d_over, under + length * d_under
        at_breakpoint = A[abs(A @ w - target) < 1e-20].astype(float)
        if (
            l2 == 0
            and np.linalg.matrix_rank(at_breakpoint / abs(A).max(0).astype(float), 1e-13) <= p
        ):
            return None
        return np.where(abs(w[:p]) < 1e-28, 0, w[:p]).astype(float)
