"""What happens around a fit: reports, limits, warm starts, threads, signals and forks."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
import threadpoolctl
from cases import CYANURE, OTHERS, draw, problem
from sklearn.exceptions import ConvergenceWarning

import fenchel

X, y = draw("logistic", np.random.default_rng(0), n=6000, p=60)


def test_the_callback_sees_each_check_and_can_stop_the_fit():
    seen = []
    result = fenchel.solve(
        X, y, loss="logistic", callback=lambda at: seen.append(at) or len(seen) == 2
    )
    assert not result.converged
    assert [tuple(at) for at in seen] == result.history.tolist()
    assert (seen[-1].objective, seen[-1].gap) == (result.objective, result.gap)


def test_an_exception_in_the_callback_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        fenchel.solve(X, y, callback=lambda at: 1 / 0)


def test_a_limit_on_epochs_warns_with_the_gap():
    with pytest.warns(ConvergenceWarning, match=r"relative gap of \d.*max_epochs") as caught:
        result = fenchel.solve(X, y, loss="logistic", solver="ista", max_epochs=3)
    assert caught[0].filename == __file__
    assert not result.converged
    assert 3 <= result.epochs < 6


def test_check_every_sets_the_epochs_between_checks():
    result = fenchel.solve(X, y, loss="logistic", solver="miso", check_every=4)
    assert set(np.diff(result.history.epochs)) <= {4}
    assert result.history.epochs[0] == 4


@pytest.mark.parametrize("solver", ["auto", "miso", "cd", "fista"])
def test_a_start_at_the_optimum_takes_no_step(solver):
    best = fenchel.solve(X, y, loss="logistic", tol=1e-12)
    again = fenchel.solve(X, y, loss="logistic", solver=solver, init=best)
    assert again.epochs == 0
    np.testing.assert_array_equal(again.coef, best.coef)
    assert fenchel.solve(X, y, loss="logistic", solver=solver, init=best.coef).epochs <= 1


def test_verbose_shows_a_bar_and_changes_nothing(capsys):
    quiet = fenchel.solve(X, y, loss="logistic")
    assert capsys.readouterr() == ("", "")
    np.testing.assert_array_equal(
        fenchel.solve(X, y, loss="logistic", verbose=True).coef, quiet.coef
    )
    assert "100%" in capsys.readouterr().err
    fenchel.path(X, y, n_lambdas=7, verbose=True)
    assert "7/7" in capsys.readouterr().err


@pytest.mark.parametrize("solver", ["auto", "miso", "qning-svrg", "cd"])
def test_fits_repeat_bit_for_bit_even_side_by_side(solver):
    large, labels = draw("logistic", np.random.default_rng(1), n=20_000, p=60)
    threads = threadpoolctl.threadpool_info()

    def fit(_):
        return fenchel.solve(large, labels, loss="logistic", solver=solver, n_threads=2).coef

    with ThreadPoolExecutor(3) as pool:
        for coef in pool.map(fit, range(3)):
            np.testing.assert_array_equal(coef, fit(0))
    assert threadpoolctl.threadpool_info() == threads


def test_blas_is_held_to_one_thread_from_any_thread():
    fenchel.solve(X, y)
    seen = []

    def look(_):
        seen.extend(
            i["num_threads"]
            for i in threadpoolctl.threadpool_info()
            if "scipy" in i["filepath"] and i["user_api"] == "blas"
        )

    with ThreadPoolExecutor(1) as pool:
        pool.submit(fenchel.solve, X, y, callback=look).result()
    assert set(seen) == {1}


SLOW_X = np.tile(X[:, :1] + 1e-4 * X, (10, 1))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("solver", ["auto", *CYANURE, *OTHERS])
def test_ctrl_c_stops_a_fit(solver, seconds_to_stop):
    loss = "hinge" if solver in ("multipliers", "dual-cd", "interior-point") else "logistic"
    loss = "multiclass-logistic" if solver == "softmax-newton" else loss
    keywords = {"loss": loss, "lambd": 1e-12, "tol": 0, "solver": solver, "check_every": 1e9}
    assert seconds_to_stop(lambda: fenchel.solve(SLOW_X, np.tile(y, 10), **keywords)) < 1


@pytest.mark.parametrize("function", [fenchel.path, fenchel.cross_validate_path])
def test_ctrl_c_stops_a_path(function, seconds_to_stop):
    keywords = {"loss": "logistic", "n_lambdas": 10_000}
    assert seconds_to_stop(lambda: function(SLOW_X, np.tile(y, 10), **keywords)) < 1


def objective_on_two_threads():
    return fenchel.solve(X, y, loss="logistic", n_threads=2).objective


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_after_a_fit_can_fit():
    expected = objective_on_two_threads()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(objective_on_two_threads).get(timeout=60) == expected


def test_shotgun_survives_columns_that_are_all_but_equal():
    rng = np.random.default_rng(2)
    alike = sp.csc_array(rng.normal(size=(3000, 1)) + 0.3 * rng.normal(size=(3000, 100)))
    options = {"y": alike @ rng.normal(size=100), "penalty": "l1", "lambd": 0.1}
    result = fenchel.solve(alike, solver="shotgun", n_threads=8, **options)
    assert (np.diff(result.history.objective) <= 1e-10).all()
    assert result.objective == pytest.approx(fenchel.solve(alike, **options).objective, rel=2e-6)


@pytest.mark.parametrize("options", [{"directions": 4}, {"inner_iterations": 10}])
def test_the_variants_of_common_directions(options):
    q = problem("logistic", "l2")
    q.assert_solved(
        fenchel.solve(q.X, q.y, solver="common-directions", solver_options=options, **q.keywords)
    )


def test_show_config_names_the_instruction_level(capsys):
    fenchel.show_config()
    assert "instruction level" in capsys.readouterr().out
