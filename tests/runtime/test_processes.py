"""A fit among a process's other business: its exit, its forks, its limits and other libraries."""

import ctypes
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import threadpoolctl

import fenchel
from fenchel import _native

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, or ELF files")
with_openmp = pytest.mark.skipif(not _native.core.openmp, reason="needs threads")

DATA = """
    import numpy as np, fenchel
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 150))
    y = X[:, 0] > rng.normal(size=8000)
"""

ENDLESS_JOBS = {
    "core": """[
        lambda: fenchel.solve(X, y, loss="logistic", n_threads=2),
        lambda: fenchel.path(X, y, loss="hinge", n_lambdas=10_000),
        lambda: fenchel.LassoCV(n_jobs=1).fit(X, y),
        lambda: fenchel.LowRankModel(60).fit(X),
        lambda fit=fenchel.solve(X, y): fit.predict(X),
    ]""",
    "python": """[
        lambda: fenchel.solve(X, y, callback=lambda _: time.sleep(0.01)),
        lambda: fenchel.solve(LinearOperator((9, 9), slowly, slowly, dtype=float), y[:9]),
        lambda: fenchel.optimize.minimize(lambda x: x @ x, X[0], jac=slowly),
    ]""",
}


@pytest.mark.parametrize("where", ENDLESS_JOBS)
def test_python_exits_quietly_while_daemon_threads_fit(run_python, where):
    program = """
        import os, threading, time, warnings
        from scipy.sparse.linalg import LinearOperator
        warnings.simplefilter("ignore")
        def slowly(x):
            time.sleep(0.001)
            return 2 * x
        def repeat(job):
            while True:
                job()
        for job in eval(os.environ["JOBS"]):
            threading.Thread(target=repeat, args=[job], daemon=True).start()
        time.sleep(0.5)
    """
    assert run_python(DATA, program, JOBS=ENDLESS_JOBS[where]) == ""


def test_an_exit_handler_can_still_fit(run_python):
    first = "import atexit; atexit.register(lambda: print(fenchel.solve(X, y).converged))"
    assert run_python(first, DATA) == "True\n"


@linux_only
@with_openmp
def test_threads_that_cannot_start_are_an_error_and_fewer_then_work(run_python):
    program = """
        import resource
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        before = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**28, before[1]))
        try:
            fenchel.solve(X, y, n_threads=256)
        except RuntimeError as error:
            print(error)
        resource.setrlimit(resource.RLIMIT_AS, before)
        assert fenchel.solve(X, y, n_threads=2).converged
    """
    assert "cannot start 256 threads" in run_python(DATA, program)


@linux_only
@pytest.mark.parametrize("imports", ["import torch, fenchel", "import fenchel, torch"])
def test_a_child_forked_after_torch_used_threads_can_fit(run_python, imports):
    program = """
        import multiprocessing, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        def fit():
            return fenchel.solve(X, y, loss="logistic", n_threads=2).objective
        torch.set_num_threads(2)
        torch.ones(10**6).exp()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply_async(fit).get(timeout=60) == fit())
    """
    assert run_python(imports, DATA, program) == "True\n"


@linux_only
def test_the_extension_asks_for_nothing_of_openmp_5():
    """It may have to run on the libgomp of whichever library was imported first."""
    listing = subprocess.check_output(["readelf", "-V", _native.core.__file__], text=True)
    assert "GLIBC_" in listing
    assert "OMP_5" not in listing


def test_a_blas_with_wide_integers_is_refused_at_import(run_python):
    program = """
        import ctypes
        from scipy.linalg import cython_blas
        api, routines = ctypes.pythonapi, cython_blas.__pyx_capi__
        api.PyCapsule_GetName.restype = ctypes.c_char_p
        api.PyCapsule_New.restype = ctypes.py_object
        name = api.PyCapsule_GetName(ctypes.py_object(routines["dgemm"]))
        name = name.replace(b"int *", b"int64_t *")
        import sklearn.linear_model, sklearn.model_selection  # they would refuse it first
        routines["dgemm"] = api.PyCapsule_New(ctypes.c_void_p(8), name, None)
        try:
            import fenchel
        except ImportError as error:
            print(error)
    """
    assert "32-bit integers, but its dgemm" in run_python(program)


def per_thread_blas(kind):
    """A stand-in whose limit is OpenMP's own, which is for each thread."""
    openmp = threadpoolctl.ThreadpoolController().select(user_api="openmp").lib_controllers[0]
    routines = ctypes.CDLL(openmp.filepath)

    def set_local(threads):
        before = routines.omp_get_max_threads()
        routines.omp_set_num_threads(threads)
        return before

    routines.MKL_Set_Num_Threads_Local = set_local
    return SimpleNamespace(
        internal_api=kind, threading_layer="openmp", dynlib=routines, filepath=kind
    )


@pytest.mark.parametrize("kind", ["openblas", "mkl"])
def test_overlapping_fits_each_restore_the_limit_of_their_own_thread(kind, monkeypatch, request):
    library = per_thread_blas(kind)
    monkeypatch.setattr(_native, "blas_libraries", lambda: [library, library])
    _native._limits.cache_clear()
    request.addfinalizer(_native._limits.cache_clear)
    threads, both_inside = library.dynlib.omp_get_max_threads, threading.Barrier(2, timeout=60)

    def fit(limit):
        during = []

        def meet(_):
            both_inside.wait()
            during.append(threads())
            return True

        library.dynlib.omp_set_num_threads(limit)
        fenchel.solve(np.eye(3), np.arange(3), callback=meet)
        return during, threads()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(fit, [3, 5])) == [([1], 3), ([1], 5)]


@pytest.mark.parametrize(("callback", "held"), [(None, 1), (lambda _: None, 2)])
def test_numpys_own_blas_is_held_only_where_python_runs(callback, held, monkeypatch, request):
    limited = set()

    def library(filepath):
        return SimpleNamespace(
            internal_api="blis",
            filepath=filepath,
            dynlib=None,
            get_num_threads=lambda: 2,
            set_num_threads=lambda _: limited.add(filepath),
        )

    names = ["libscipy_openblas.so", "libscipy_openblas64_.so"]
    monkeypatch.setattr(_native, "blas_libraries", lambda: [library(name) for name in names])
    _native._limits.cache_clear()
    request.addfinalizer(_native._limits.cache_clear)
    fenchel.solve(np.eye(3), np.arange(3), callback=callback)
    assert limited == set(names[:held])
