"""Weak ridges on wide sparse counts, which `auto` gives to `dual-newton`."""

import functools

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import linear_model, svm

import fenchel
from benchmarks.support.datasets import tfidf, zipf


@functools.cache
def posts(n=2500, p=12_000, words=40, classes=2):
    """Word counts with a long tail of lengths. The last rows repeat the first with other labels."""
    rng = np.random.default_rng(0)
    lengths = rng.lognormal(np.log(words), 0.8, n).astype(int)
    y = rng.integers(classes, size=n)
    columns = zipf(rng, p, lengths.sum())
    topical = rng.random(len(columns)) < 0.1
    columns[topical] = (columns + 50 * np.repeat(y, lengths))[topical] % p
    X = sp.csr_array((np.ones(len(columns)), columns, np.r_[0, lengths.cumsum()]), shape=(n, p))
    X.sum_duplicates()
    X = sp.csr_matrix(sp.vstack([X, X[:20]]))
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X, np.r_[y, (y[:20] + 1) % classes]


def fit(X, y, C=1.0, most_epochs=150, **keywords):
    result = fenchel.solve(X, y, lambd=1 / (C * len(y)), max_epochs=most_epochs, **keywords)
    assert result.converged
    assert [stage.solver for stage in result.stages] == ["dual-newton"]
    return result


def assert_close(ours, theirs, share=2e-3):
    assert np.linalg.norm(ours - theirs) <= share * np.linalg.norm(theirs)


@pytest.mark.parametrize("classes", [2, 5])
def test_logistic_regression_agrees_with_scikit_learn(classes):
    X, y = posts(classes=classes)
    ours = fit(X, y, 3, loss="logistic" if classes == 2 else "multiclass-logistic")
    theirs = linear_model.LogisticRegression(C=3, solver="newton-cg", tol=1e-7).fit(X, y)
    assert_close(ours.coef, theirs.coef_.T.squeeze())


def test_the_squared_hinge_agrees_with_scikit_learn():
    X, y = posts()
    ours = fit(X, y, loss="sqhinge")
    # The squared hinge is the hard margin, under a kernel with 1 / C added to its diagonal.
    kernel = (X @ X.T).toarray() + np.eye(len(y))
    theirs = svm.SVC(C=1e6, kernel="precomputed", tol=1e-6).fit(kernel, y)
    assert_close(ours.coef, X[theirs.support_].T @ theirs.dual_coef_[0])


def test_the_hinge_agrees_with_scikit_learn():
    X, y = posts()
    theirs = svm.SVC(kernel="precomputed", tol=1e-6).fit((X @ X.T).toarray(), y)
    assert_close(fit(X, y, loss="hinge").coef, X[theirs.support_].T @ theirs.dual_coef_[0])


@pytest.mark.parametrize("loss", ["sqhinge", "hinge", "logistic", "square", "absolute", "huber"])
@pytest.mark.parametrize("C", [3, 100])
def test_few_epochs_are_enough(loss, C):
    fit(*posts(), C, loss=loss)


@pytest.mark.parametrize("form", [sp.csc_matrix, lambda X: X.astype(np.float32)])
def test_storage_does_not_matter(form):
    X, y = posts()
    assert_close(fit(form(X), y, loss="sqhinge").coef, fit(X, y, loss="sqhinge").coef)


@pytest.mark.parametrize("unit", [1e-40, 1e40])
def test_units_beyond_single_precision_do_not_matter(unit):
    X, y = posts()
    scaled = fit(unit * X, y / unit, unit**-2, loss="square")
    assert_close(scaled.coef * unit**2, fit(X, y, loss="square").coef)


@pytest.mark.parametrize("classes", [12, 20, 40])
def test_any_number_of_classes_converges(classes):
    fit(*posts(n=2100, p=3000, classes=classes), 3, loss="multiclass-logistic", fit_intercept=False)


def test_weights_count_as_repeated_rows():
    X, y = posts()
    counts = np.random.default_rng(0).integers(3, size=len(y))
    rows = np.repeat(np.arange(len(y)), counts)
    weighted = fit(X, y, len(rows) / len(y), loss="sqhinge", sample_weight=counts)
    assert_close(weighted.coef, fit(X[rows], y[rows], loss="sqhinge").coef)


def test_labels_that_share_their_products_agree_with_scikit_learn():
    X, y = posts(classes=5)
    together = fit(X, y, loss="logistic", n_threads=1)
    assert len(together.history) > 1  # separate fits report once
    theirs = linear_model.LogisticRegression(solver="newton-cg", tol=1e-8).fit(X, y == 2)
    assert_close(together.coef[:, 2], theirs.coef_[0])


def test_separate_outputs_can_be_solved_together():
    X, y = posts(classes=5)
    together = fit(X, y, loss="sqhinge", check_every=10)
    assert_close(together.coef[:, 2], fit(X, y == 2, loss="sqhinge").coef)


@pytest.mark.parametrize("loss", ["sqhinge", "hinge"])
def test_a_path_goes_on_from_its_dual_variables(loss):
    X, y = posts()
    path = fenchel.path(X, y, loss=loss, penalty="l2", lambds=np.array([1, 0.5, 0.2]) / len(y))
    assert path.converged.all()
    assert_close(path.coef[-1], fit(X, y, 5, loss=loss).coef)


def test_rows_too_many_to_gather_are_read_in_place():
    fit(*posts(n=12_000, p=200_000, words=300), most_epochs=600, loss="logistic")


def test_a_fit_on_two_threads_repeats():
    X, y = posts(classes=5)
    first, second = (fit(X, y, loss="multiclass-logistic", n_threads=2) for _ in range(2))
    assert np.array_equal(first.coef, second.coef)


def test_nearly_equal_rows_do_not_hold_up_the_hinge():
    X = tfidf(posts()[0])
    edited = X[:200].copy()
    edited.data *= np.random.default_rng(0).uniform(0.9, 1.1, edited.nnz)
    X = sp.csr_matrix(sp.vstack([X, edited]))
    y = np.r_[posts()[1], posts()[1][:200]]
    ours = fenchel.solve(X, y, loss="hinge", lambd=0.5 / len(y))
    assert ours.solver == "dual-cd"
    assert ours.epochs < 200  # plain cycles take 1,500
    theirs = svm.SVC(C=2, kernel="precomputed", tol=1e-6).fit((X @ X.T).toarray(), y)
    assert_close(ours.coef, X[theirs.support_].T @ theirs.dual_coef_[0])
