"""X as a Dask array, on worker processes of this machine that talk over loopback."""

import asyncio
import os
import signal
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, pairwise

import backend_cases as shared
import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from cases import problem
from distributed import Client, LocalCluster, default_client, wait

import fenchel
from fenchel._backends import communicator, member, placement

RIDGE = problem("logistic", "l2")
X, y = RIDGE.X, RIDGE.y
WORKERS = 3  # not a power of two, so that the trees are uneven
MIXED = (np.asarray, sp.csr_array, np.asfortranarray, sp.csc_matrix, sp.coo_array)


@pytest.fixture(scope="module")
def _cluster():
    quiet = {"dashboard_address": None, "host": "127.0.0.1", "silence_logs": 50}
    with (
        dask.config.set({"distributed.scheduler.work-stealing": False}),
        LocalCluster(
            n_workers=WORKERS, threads_per_worker=1, memory_limit="2GiB", **quiet
        ) as cluster,
    ):
        yield cluster


@pytest.fixture
def client(_cluster):
    with Client(_cluster) as client:
        client.wait_for_workers(WORKERS)
        yield client
        assert not any(client.run(lambda: len(member._members)).values())


def split(matrix, axis=0, forms=None):
    """Blocks of very unequal size, one of them empty, dealt out to all the workers."""
    client = default_client()
    cuts = (np.array([0, 0.13, 0.13, 0.25, 0.38, 0.5, 1]) * matrix.shape[axis]).astype(int)
    blocks, workers = [], cycle(sorted(client.nthreads()))
    for (first, end), form in zip(pairwise(cuts), cycle(forms or [None]), strict=False):
        block = matrix[:, first:end] if axis else matrix[first:end]
        block = form(block) if form else block
        place = {"workers": next(workers), "allow_other_workers": True}
        blocks.append(client.submit(lambda block=block: block, pure=False, **place))
    wait(blocks)
    name = f"split-{uuid.uuid4().hex}"
    graph = {(name, 0, i) if axis else (name, i, 0): block for i, block in enumerate(blocks)}
    chunks = [(size,) for size in matrix.shape]
    chunks[axis] = tuple(np.diff(cuts).tolist())
    return client.persist(da.Array(graph, name, chunks, meta=np.empty((0, 0), matrix.dtype)))


def by_columns(matrix):
    return split(matrix, 1)


@pytest.mark.parametrize("case", shared.spread(0, 2))
def test_rows_against_cvxpy(client, case):
    q = problem(*case)
    assert shared.check(q, split(q.X, 0, MIXED)).traffic.workers == WORKERS


@pytest.mark.parametrize("case", shared.spread(1, 4))
def test_columns_against_cvxpy(client, case):
    q = problem(*case)
    assert shared.check(q, split(q.X, 1, MIXED)).traffic.workers == WORKERS


@pytest.mark.parametrize("name", shared.LARGER)
def test_rows_against_the_array(client, name):
    shared.check_larger(name, lambda matrix: split(matrix.astype(np.float32)))


@pytest.mark.parametrize("name", ["wide-ridge", "wide-lasso"])
def test_columns_against_the_array(client, name):
    shared.check_larger(name, by_columns)


def test_batch_solvers(client):
    rows = split(X)
    for solver in [*shared.BATCH_SOLVERS, "common-directions"]:
        shared.check(RIDGE, rows, solver=solver)
    shared.check_early(RIDGE, rows)


@pytest.mark.parametrize(
    ("axis", "case"),
    [
        (0, ("logistic", "l2", False)),
        (0, ("hinge", "l2", False)),
        (0, ("multiclass", "elastic-net-box", True)),
        (1, ("square", "l1", True)),
        (1, ("logistic", "elastic-net-factor", True)),
        (1, ("poisson", "l1-positive", False)),
        (1, ("multivariate", "l1-standardized", True)),
    ],
)
def test_cocoa(client, axis, case):
    q = problem(*case)
    shared.check(q, split(q.X, axis, MIXED), solver="cocoa")


def test_by_rows_the_messages_do_not_grow_with_the_rows(client):
    q = shared.larger("tall-ridge")
    small, large = (
        fenchel.solve(split(np.tile(q.X, (n, 1))), np.tile(q.y, n), solver="fista", tol=0.01)
        for n in (1, 4)
    )
    assert large.traffic.bytes_sent < 1.5 * small.traffic.bytes_sent < q.X.nbytes / 10


def test_by_columns_the_rounds_have_the_size_of_y(client):
    q = shared.larger("wide-lasso")
    columns, (n, p) = by_columns(q.X), q.X.shape
    short, long = (
        fenchel.solve(columns, q.y, **q.keywords, check_every=rounds, callback=lambda _: True)
        for rounds in (5, 25)
    )
    assert long.solver == "cocoa"
    per_round = (long.traffic.bytes_sent - short.traffic.bytes_sent) / (long.epochs - short.epochs)
    assert n <= per_round / 8 / (2 * (WORKERS - 1)) < 1.5 * n < p


def test_blocks_stay_where_they_are(client):
    rows = split(X)
    wait(rows)
    before = client.who_has(client.futures_of(rows))
    fenchel.LogisticRegression().fit(rows, y)
    assert client.who_has(client.futures_of(rows)) == before


@pytest.mark.parametrize("axis", [0, 1])
def test_targets_weights_and_offsets_on_the_cluster(client, axis):
    q = problem("multiclass", "l2-factor")
    order = np.argsort(q.y)  # so that no worker sees every class
    vectors = {
        name: da.from_array(q.keywords[name][order], 25) for name in ("sample_weight", "offset")
    }
    labels = da.from_array(10 * q.y[order], 40)
    result = fenchel.solve(split(q.X[order], axis), labels, **q.keywords | vectors)
    q.assert_solved(result)
    assert result.classes.tolist() == [0, 10, 20]
    assert result.classes.dtype == q.y.dtype


def test_a_lazy_array_of_unknown_length_with_named_classes(client):
    keep = da.from_array(X[:, 0] != 0, 30)
    names = da.from_array(np.array(["no", "yes"])[y], 30)[keep]
    result = fenchel.solve(da.from_array(X, (30, -1))[keep], names, loss="logistic")
    kept = X[:, 0] != 0
    shared.assert_same_optimum(result, fenchel.solve(X[kept], y[kept], loss="logistic"))
    assert result.classes.tolist() == ["no", "yes"]


def test_constant_columns_and_workers_without_weight(client):
    messy = np.c_[X, np.full(90, 0.1), X[:, 0] + 1e6]
    keywords = {"penalty": "l1", "standardize": True, "sample_weight": np.arange(90) >= 45}
    result = fenchel.solve(split(messy), y, **keywords)
    shared.assert_same_optimum(result, fenchel.solve(messy, y, **keywords))
    assert result.coef[8] == 0


def test_cells_stored_twice_are_added_up(client):
    def twice(block):
        once = sp.csr_array(block / 2)
        return sp.csr_array(
            (once.data.repeat(2), once.indices.repeat(2), 2 * once.indptr), once.shape
        )

    shared.check(RIDGE, split(X, 0, [twice]))


def test_a_block_from_the_network_is_not_copied_for_each_fit(client):
    rows = da.from_delayed(client.scatter(X, hash=False), X.shape, X.dtype).persist()
    shared.check(RIDGE, rows)
    [future] = client.futures_of(rows)
    assert client.submit(lambda block: block.flags.aligned, future).result()


@pytest.mark.parametrize("wrap", [split, by_columns])
def test_other_entry_points(client, wrap):
    shared.check_other_entry_points(wrap)


def test_fits_side_by_side_repeat_bit_for_bit(client):
    rows = split(X)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: fenchel.solve(rows, y, loss="logistic"), range(2))
    np.testing.assert_array_equal(first.coef, second.coef)


def test_small_messages_do_not_overtake_large_ones(client):
    """The first member sends them all at once, as it may when its sum goes down the tree."""
    sizes, addresses = [2_000_000, 1, 1_500_000, 2, 3], sorted(client.nthreads())[:2]

    async def join(dask_worker):
        dask_worker.comm = communicator.Communicator(dask_worker, "ordering", addresses)

    async def link(dask_worker):
        await dask_worker.comm.connect()

    async def exchange(dask_worker):
        own = dask_worker.comm
        if own.rank == 1:
            return await asyncio.to_thread(lambda: [len(own._receive(0)) for _ in sizes])
        return [own._send(1, np.zeros(size)) for size in sizes]

    client.run(join, workers=addresses)
    client.run(link, workers=addresses)
    received = client.run(exchange, workers=addresses)[addresses[1]]
    client.run(lambda dask_worker: dask_worker.comm.close(), workers=addresses)
    assert received == sizes


def test_a_model_of_more_than_ten_mebibytes(client):
    wide = sp.hstack([sp.csr_array(X), sp.csr_array((len(X), 1_400_000))], format="csr")
    result = fenchel.solve(split(wide), y, loss="logistic", tol=1e-3)
    assert result.objective == pytest.approx(fenchel.solve(X, y, loss="logistic").objective, 2e-3)
    assert result.traffic.bytes_sent > 4 * 10 * 2**20


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return True


def test_the_scheduler_sees_a_fit_as_work_that_takes_no_slot(client):
    scheduler, rows, seen = client.cluster.scheduler, split(X), []

    def look(_):
        eventually(lambda: all(worker.long_running for worker in scheduler.workers.values()))
        idle_since = client.run_on_scheduler(
            lambda dask_scheduler: [dask_scheduler.check_idle() for _ in range(3)]
        )
        spare = client.sync(client.scheduler.workers_to_close, target=1)
        seen.append((idle_since, list(spare), client.submit(abs, -1).result(60)))
        return True

    fenchel.solve(rows, y, loss="logistic", callback=look)
    assert seen == [([None] * 3, [], 1)]
    assert eventually(lambda: not any(client.processing().values()))


def test_the_workers_end_a_fit_whose_client_is_killed(client):
    program = f"""if True:
        import dask.array as da, distributed, fenchel, time
        distributed.Client({client.scheduler.address!r})
        X = da.random.random((90, 4), chunks=(10, -1))
        fenchel.solve(X, X[:, 0], callback=lambda _: print(flush=True) or time.sleep(600))
    """
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as other:
        try:
            assert other.stdout.readline()
            eventually(
                lambda: any(w.long_running for w in client.cluster.scheduler.workers.values())
            )
            assert any(client.run(lambda: len(member._members)).values())
        finally:
            other.kill()
    assert eventually(lambda: not any(client.run(lambda: len(member._members)).values()))


def test_an_x_beyond_the_workers_memory_is_refused_before_it_is_computed(client):
    def never(block):
        raise AssertionError

    for shape, chunks, message in [
        ((2**27, 1024), (2**12, -1), r"needs 1.00 TiB on the workers.*limit is 6.00 GiB"),
        ((2**18, 1024), -1, r"needs 2.00 GiB on one worker.*limit is 2.00 GiB"),
    ]:
        lazy = da.ones(shape, chunks=chunks).map_blocks(never, meta=X[:0])
        with pytest.raises(ValueError, match=message):
            fenchel.solve(lazy, da.ones(shape[0], chunks=-1))


def test_a_worker_with_more_than_it_can_hold_is_named(client):
    def set_share(share):
        placement._SHARE_FOR_X = share

    rows = da.from_array(np.ones((128, 8)), -1).map_blocks(sp.csr_array)
    client.run(set_share, 1e-6)
    try:
        with pytest.raises(ValueError, match=r"needs 12.00 kiB on the worker tcp.*is 2.00 GiB"):
            fenchel.solve(rows, np.arange(128))
    finally:
        client.run(set_share, placement._SHARE_FOR_X)


def test_workers_that_cannot_reach_each_other_are_named(client):
    async def refuse(*_, **__):
        raise OSError

    def set_connect(function):
        communicator.connect = function

    client.run(set_connect, refuse)
    try:
        with pytest.raises(ConnectionError, match=r"the worker tcp\S+ cannot reach tcp"):
            fenchel.solve(split(X), y)
    finally:
        client.run(set_connect, communicator.connect)


def test_the_wait_for_chunks_that_nobody_computes_has_an_end(client, monkeypatch):
    monkeypatch.setattr(placement, "_PATIENCE_S", 0.5)
    stranded = client.submit(np.array, X, resources={"absent": 1})
    with pytest.raises(TimeoutError, match="computed nothing"):
        fenchel.solve(da.from_delayed(stranded, X.shape, X.dtype), y)
    slow = da.from_array(X, -1).map_blocks(lambda block: time.sleep(2.5) or block, meta=X[:0])
    assert fenchel.solve(slow, y).converged


def test_the_callback_runs_here_and_can_stop_the_fit(client):
    seen = []
    result = fenchel.solve(
        split(X), y, loss="logistic", callback=lambda at: seen.append(at) or len(seen) == 2
    )
    assert [tuple(at) for at in seen] == result.history.tolist()
    assert not result.converged


def test_ctrl_c_ends_the_fit_on_every_worker(client):
    with pytest.raises(KeyboardInterrupt):
        fenchel.solve(
            split(X), y, callback=lambda _: signal.default_int_handler(signal.SIGINT, None)
        )


def test_refusals(client):
    rows, columns = split(X), by_columns(X)
    one_nan = np.where(np.arange(X.size).reshape(X.shape) == 403, np.nan, X)
    for matrix, targets, keywords, message in [
        (da.from_array(X, (30, 4)), y, {}, r"X\.rechunk\({1: -1}\)"),
        (rows, y[1:], {}, "y has 89 rows, but X has 90"),
        (rows, np.where(np.arange(90) == 80, np.nan, y), {}, "y contains NaN"),
        (rows, da.zeros(90), {"loss": "logistic"}, "single class"),
        (rows, da.from_array(y + 2**60), {"loss": "logistic"}, r"y\.compute\(\)"),
        (split(one_nan), y, {}, "NaN.*column 3"),
        (split(one_nan, 0, [sp.csr_array]), y, {}, "NaN at row 5, column 3.*starts at row 45"),
        (rows, y, {"solver": "miso"}, "'auto' takes this problem, as do the batch solvers"),
        (rows, y, {"solver": "cocoa", "loss": "poisson"}, "bounded curvature"),
        (columns, y, {"solver": "cocoa"}, "'l1' or 'elastic-net', or an X that is split by rows"),
        (X, y, {"solver": "cocoa"}, "split over a cluster"),
    ]:
        with pytest.raises(ValueError, match=message):
            fenchel.solve(matrix, targets, **keywords)
    with pytest.raises(ZeroDivisionError):
        fenchel.solve(rows.map_blocks(lambda block: 1 / 0, meta=X[:0]), y)


def test_without_a_client_only_predictions_work():
    lazy = da.from_array(X, (30, 4))
    with pytest.raises(ValueError, match=r"Client first, or pass X\.compute"):
        fenchel.solve(lazy.rechunk({1: -1}), y)
    fit = fenchel.solve(X, y)
    np.testing.assert_allclose(fit.predict(lazy), fit.predict(X))


@pytest.mark.parametrize(("axis", "solver", "victim"), [(0, "fista", 0), (1, "cocoa", 2)])
def test_a_killed_worker_costs_time_and_not_the_answer(client, axis, solver, victim):
    q = problem("logistic", "l1")
    process = sorted(client.run(os.getpid).items())[victim][1]
    seen = []

    def kill_at_third_check(progress):
        seen.append(progress)
        if len(seen) == 3:
            os.kill(process, signal.SIGKILL)

    keywords = {"solver": solver, "check_every": 1, "callback": kill_at_third_check}
    result = shared.check(q, split(q.X, axis), **keywords)
    assert result.traffic.restarts > 0
    assert seen[3].objective <= seen[2].objective * (1 + 1e-12) < seen[0].objective


@pytest.mark.parametrize("chunks", [(-1, 3), (40, -1)])
@pytest.mark.parametrize("change", [lambda b: b[:, :2], lambda b: b[:9], lambda b: np.c_[b, b]])
def test_blocks_that_belie_their_chunks_are_refused(client, chunks, change):
    with pytest.raises(ValueError, match="chunks declares"):
        fenchel.solve(da.from_array(X, chunks=chunks).map_blocks(change, dtype=float), y)


def test_a_data_frame_keeps_and_checks_its_column_names(client):
    table = dd.from_pandas(pd.DataFrame(X, columns=list("abcdefgh")), npartitions=3)
    model = fenchel.LogisticRegression().fit(table, y)
    assert model.feature_names_in_.tolist() == list("abcdefgh")
    assert (model.predict(table) == fenchel.LogisticRegression().fit(X, y).predict(X)).all()
    with pytest.raises(ValueError, match="same order"):
        model.predict(table[list("hbcdefga")])


@pytest.mark.parametrize("penalty", ["none", "l2", "group-lasso"])
def test_a_data_frame_with_factors_has_the_fit_of_its_partitions_together(client, penalty):
    rng = np.random.default_rng(0)
    local = pd.DataFrame(
        {
            "age": rng.normal(size=900),
            "region": pd.Categorical(np.repeat(["west", "east", "north"], 300)),
            "fuel": rng.choice(["petrol", "diesel"], 900),
        }
    )
    target = local.age + (local.region == "east") + rng.normal(size=900)
    table = dd.from_pandas(local, npartitions=4)
    ours, expected = (fenchel.solve(X, target, penalty=penalty, tol=1e-10) for X in (table, local))
    assert ours.traffic.workers > 1
    assert ours.columns == expected.columns
    np.testing.assert_allclose(ours.coef, expected.coef, atol=1e-4)
    np.testing.assert_allclose(ours.predict(table), expected.predict(local), atol=1e-4)
    assert fenchel.Ridge().fit(table, target).score(table, target) > 0.4


def test_cox_takes_a_split_by_columns_and_refuses_one_by_rows(client):
    times = np.c_[np.arange(len(y)) % 20, y]
    keywords = {"loss": "cox", "penalty": "l1", "lambd": 0.02}
    local = fenchel.solve(X, times, **keywords)
    shared.assert_same_optimum(fenchel.solve(split(X, axis=1), times, **keywords), local)
    with pytest.raises(ValueError, match="'cox' needs every row in one process"):
        fenchel.solve(split(X), times, **keywords)
