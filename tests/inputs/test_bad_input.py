"""Bad input gets an error that names the argument and the cause."""

import numpy as np
import pytest
import scipy.sparse as sp
from cases import draw

import fenchel

X, y = draw("logistic", np.random.default_rng(0), n=30, p=4)
ONES = np.ones(30)


def spoilt(array, value):
    array = np.array(array, dtype=float)
    array.flat[-2] = value
    return array


CASES = [
    ({"X": X[:29]}, "y has 30 rows, but X has 29"),
    ({"X": X[:0], "y": y[:0]}, "X has no rows"),
    ({"X": X[:, :0]}, "X has no columns"),
    ({"X": X[:, 0]}, r"X must have 2 dimensions.*\(30,\)"),
    ({"X": X + 1j}, "X must hold real numbers"),
    ({"X": np.full((30, 4), "a")}, "X must hold numbers"),
    ({"X": [[1, 2], [3]]}, "X is not a rectangular array"),
    ({"X": np.ma.masked_less(X, 0)}, "X has masked entries"),
    ({"X": spoilt(X, 1e200)}, "X contains a value too large"),
    ({"y": None}, "y is None"),
    ({"y": spoilt(y, np.nan)}, "y contains NaN"),
    ({"y": spoilt(y, np.nan), "loss": "logistic"}, "y contains NaN"),
    ({"y": np.array(["a", "b", None] * 10), "loss": "logistic"}, "labels in y cannot be sorted"),
    ({"y": ONES, "loss": "logistic"}, "single class"),
    ({"y": X[:, 0] + np.arange(30), "loss": "logistic"}, "continuous target"),
    ({"y": np.c_[y, y], "loss": "multiclass-logistic"}, "y must be a vector"),
    ({"y": -ONES, "loss": "poisson"}, "y must not be negative for this loss, but row 0 has -1"),
    ({"y": 0 * ONES, "loss": "poisson"}, "y is zero in every row"),
    ({"sample_weight": spoilt(ONES, -1)}, "sample_weight must not be negative"),
    ({"sample_weight": spoilt(ONES, np.inf)}, "sample_weight contains infinity"),
    ({"sample_weight": 0 * ONES}, "sample_weight is zero"),
    ({"sample_weight": ONES[:7]}, "sample_weight has 7 rows, but X has 30"),
    ({"offset": ONES[:7]}, "offset has 7 rows, but X has 30"),
    ({"offset": X}, "offset has 4 columns, but the model has 1"),
    ({"lambd": -1}, "lambd must not be negative"),
    ({"lambd": np.nan}, "lambd must be finite, but it is NaN"),
    ({"lambd": "big"}, "lambd must be a number"),
    ({"loss": "logistc"}, "unknown loss 'logistc'.*'square', 'logistic'"),
    ({"penalty": "L2"}, "unknown penalty 'L2'.*'l2'"),
    ({"solver": "lbfgs"}, "unknown solver 'lbfgs'.*'auto'.*'miso'"),
    ({"penalty": None}, "penalty must be a name"),
    ({"solver": "miso", "loss": "hinge"}, "solver 'miso' needs a smooth loss"),
    ({"solver": "quasi-newton", "penalty": "l1"}, "solver 'quasi-newton' needs the penalty 'l2'"),
    ({"solver_options": {"memory": 3}}, "solver_options has 'memory', which solver 'auto'"),
    ({"penalty": "none", "lambd": 1}, "lambd is set, but penalty 'none'"),
    ({"lambd2": 1}, "lambd2 is set, but penalty 'l2'"),
    ({"penalty": "elastic-net", "lambd3": 1}, "lambd3 is set"),
    ({"quantile": 0.9}, "quantile is set, but loss 'square'"),
    ({"delta": 2}, "delta is set"),
    ({"loss": "quantile", "quantile": 1}, "quantile must lie strictly between 0 and 1"),
    ({"loss": "huber", "delta": 0}, "delta must be positive"),
    ({"penalty": "l1-ball"}, "needs a radius"),
    ({"penalty": "group-lasso"}, "needs groups"),
    ({"groups": [0, 0, 1, 1]}, "groups is set"),
    ({"penalty": "group-lasso", "groups": [0, 1]}, "groups has 2 entries, but X has 4"),
    ({"penalty_factor": [1, 1, 1, -1]}, "penalty_factor must not be negative"),
    ({"penalty": "fused-lasso", "penalty_factor": [1] * 4}, "penalty_factor is set"),
    ({"penalty": "l2-ball", "lambd": 1, "standardize": True}, "standardize is set"),
    ({"bounds": (1, 0)}, "bounds leave no room"),
    ({"bounds": 1}, "bounds must be a pair"),
    ({"bounds": (-1, 1), "penalty": "l1l2"}, r"only the bounds \(0, inf\)"),
    ({"init": np.zeros(3)}, "init is for 3 features.*4 features"),
    ({"init": [0, 0, 0, np.nan]}, "init contains NaN"),
    ({"tol": -1}, "tol must be"),
    ({"max_epochs": -1}, "max_epochs must not be negative"),
    ({"check_every": 0}, "check_every must be positive"),
    ({"n_threads": 0}, "n_threads must be"),
    ({"callback": 3}, "callback must be callable"),
]


@pytest.mark.parametrize(("changes", "message"), CASES, ids=[message for _, message in CASES])
def test_bad_argument(changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fenchel.solve(**({"X": X, "y": y} | changes))


@pytest.mark.parametrize(
    "layout", [np.array, np.asfortranarray, np.float32, sp.csr_array, sp.csc_array]
)
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_value_that_is_not_finite_is_found(layout, value, cause):
    bad, message = layout(spoilt(X, value)), f"X contains {cause} at row 29, column 2"
    with pytest.raises(ValueError, match=message):
        fenchel.solve(bad, y, sample_weight=np.arange(30) < 20)
    all_zero = fenchel.solve(X, y, penalty="l1", lambd=100)
    with pytest.raises(ValueError, match=message):
        all_zero.predict(bad)


@pytest.mark.parametrize("layout", [sp.csr_array, sp.csc_array, sp.coo_array])
@pytest.mark.parametrize("index", [-1, 30, 2**31 - 1])
def test_an_index_out_of_range_is_refused(layout, index):
    bad = layout(X)
    (bad.coords[0] if bad.format == "coo" else bad.indices)[5] = index
    for call in (lambda: fenchel.solve(bad, y), lambda: fenchel.solve(X, y).predict(bad)):
        with pytest.raises(ValueError, match="out of range"):
            call()


@pytest.mark.parametrize(("place", "value"), [(0, 1), (3, -4), (3, 10**6), (-1, 10**6)])
def test_a_broken_index_pointer_is_refused(place, value):
    bad = sp.csr_array(X)
    bad.indptr[place] = value
    with pytest.raises(ValueError, match="indptr"):
        fenchel.solve(bad, y)


def test_a_regression_target_given_to_a_classifier_is_refused():
    with pytest.raises(ValueError, match="more than 20000 classes"):
        fenchel.solve(np.ones((100_000, 2)), np.arange(100_000), loss="logistic")


def test_predict_checks_the_number_of_columns():
    with pytest.raises(ValueError, match="X has 3 columns, but the model has 4"):
        fenchel.solve(X, y).predict(X[:, :3])
