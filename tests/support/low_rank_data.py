"""Planted matrices for the low-rank tests, and their losses in cvxpy."""

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

LOSSES = {
    "square": lambda a, z: (a - z) ** 2,
    "absolute": lambda a, z: cp.abs(a - z),
    "logistic": lambda a, z: cp.logistic(-cp.multiply(a, z)),
}


def planted(loss, m, n, rank, missing=0.5, noise=0.0, seed=0):
    """A matrix with holes, and the product behind it. Under "absolute" a tenth are outliers."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(m, rank)) @ rng.normal(size=(rank, n))
    A = Z + noise * rng.normal(size=Z.shape)
    if loss == "absolute":
        A += 20 * rng.normal(size=Z.shape) * (rng.random(Z.shape) < 0.1)
    if loss == "logistic":
        A = np.sign(Z + rng.logistic(size=Z.shape))
    return np.where(rng.random(Z.shape) < missing, np.nan, A), Z


def ridges(strength):
    return {"lambda_x": strength, "lambda_y": strength}


def summed_loss(loss, A, Z):
    seen = np.nonzero(~np.isnan(A))
    return cp.sum(LOSSES[loss](A[seen], Z[seen]))


def as_sparse(A, kind=sp.csr_array):
    seen = np.nonzero(~np.isnan(A))
    return kind(sp.coo_array((A[seen], seen), shape=A.shape))
