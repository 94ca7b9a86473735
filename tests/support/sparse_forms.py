"""Unusual but valid ways to store a CSR or CSC matrix."""


def with_indices(X, dtype):
    X.indices, X.indptr = X.indices.astype(dtype), X.indptr.astype(dtype)
    return X


def stored_twice(X):
    """The same matrix, with each cell stored as two halves."""
    return type(X)((X.data.repeat(2) / 2, X.indices.repeat(2), 2 * X.indptr), X.shape)
