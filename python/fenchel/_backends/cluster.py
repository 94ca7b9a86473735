"""A Dask array, whose blocks stay on their workers while each runs the same fit on its own."""

import itertools
import math
import time
from typing import Any

import dask.array as da
import numpy as np
from distributed import get_client

from fenchel._arrays import Floats, as_block, is_dask
from fenchel._backends.base import Backend
from fenchel._backends.communicator import Disconnected, Unreachable
from fenchel._backends.member import Piece, Share, Stored
from fenchel._backends.placement import keys_of, locate, persisted, require_room_to_compute
from fenchel._backends.session import Session
from fenchel._checks import require_rows
from fenchel._native import core, thread_count

_MOST_RESTARTS = 10


class Cluster(Backend):
    def __init__(self, X: Any) -> None:
        self._X = _with_known_chunks(X)
        self.shape = self._X.shape

    def keeps(self, values: Any, max_dims: int) -> bool:
        return is_dask(values) and values.dtype.kind in "biuf" and 1 <= values.ndim <= max_dims

    def threads(self, n_threads: int | None) -> int | None:
        """On each worker. None leaves it to them."""
        return thread_count(n_threads) if n_threads is not None and n_threads > 0 else None

    def predict(self, coef: Floats, intercepts: Floats, n_threads: int) -> Floats:
        X = self._X
        if X.shape[1] != len(coef):
            raise ValueError(f"X has {X.shape[1]} columns, but the model has {len(coef)} features")
        pieces = da.from_array(coef, chunks=(X.chunks[1], -1))
        options: Any = {"adjust_chunks": {"j": 1}, "meta": np.empty((0, 0, 0)), "dtype": float}
        products = da.blockwise(_product, "ijk", X, "ij", pieces, "jk", **options)
        scores: Floats = products.sum(axis=1).compute() + intercepts
        return scores

    def run(self, function: Any, y: Any, keywords: dict[str, Any], *arguments: Any) -> Any:
        split, client = self._split(), _client()
        require_room_to_compute(client, self._X)
        self._X = persisted(client, self._X)
        keywords = keywords | {"y": y}
        keywords.pop("progress", None)  # an array that no worker can write to
        per_sample: dict[str, Any] = {
            name: self._lined_up(client, name, keywords.pop(name))
            for name in ("y", "sample_weight", "offset")
            if name in keywords
        }
        has_labels, has_duplicates = core.classifies(keywords["loss"]), False
        restarts, epochs = 0, 0.0
        cut_off: set[str] = set()  # the last workers that could not connect
        while True:
            shares = {
                address: Share(split, blocks, own, has_labels, has_duplicates)
                for address, blocks, own in self._deal(client, split, per_sample)
            }
            session = Session(client, shares)
            try:
                result = session.run(function.__name__, keywords, arguments)
                break
            except core.DuplicateEntries:
                has_duplicates = True
            except Disconnected as error:
                if isinstance(error, Unreachable):
                    if cut_off == set(shares):
                        raise ConnectionError(f"{error}, and a fit needs it to") from None
                    cut_off = set(shares)
                if (restarts := restarts + 1) > _MOST_RESTARTS:
                    raise ConnectionError(
                        f"the fit lost a worker {restarts} times: are they short of memory?"
                    ) from error
                if session.checkpoint and function is core.solve:
                    keywords["init_coef"], keywords["init_intercept"], done = session.checkpoint
                    epochs += done
                    if "max_epochs" in keywords:
                        keywords["max_epochs"] = max(keywords["max_epochs"] - done, 0.0)
                time.sleep(0.1 * restarts)  # for the scheduler to learn of the loss
        if function is core.solve:
            result["epochs"] += epochs
            result["history"][:, 1] += epochs
            result["traffic"] = len(shares), session.rounds, session.bytes_sent, restarts
        return result

    def _split(self) -> str:
        if 0 in self.shape:
            raise ValueError(f"X has no rows or no columns: its shape is {self.shape}")
        by_rows, by_columns = (count > 1 for count in self._X.numblocks)
        if by_rows and by_columns:
            raise ValueError(
                "X is chunked both ways, but a fit needs whole rows or whole columns in a block: "
                "pass X.rechunk({1: -1}), or for a wide X with an l1 penalty X.rechunk({0: -1})"
            )
        return "columns" if by_columns else "rows"

    def _lined_up(self, client: Any, name: str, values: Any) -> Any:
        """An array with a row for each sample. If it is on the cluster, it is chunked like X."""
        values = _with_known_chunks(values) if is_dask(values) else values
        require_rows(name, values, self.shape[0])
        if not is_dask(values):
            return values
        chunks = (self._X.chunks[0], *((size,) for size in values.shape[1:]))
        return persisted(client, values if values.chunks == chunks else values.rechunk(chunks))

    def _deal(self, client: Any, split: str, per_sample: dict[str, Any]) -> Any:
        """For each worker that has blocks: its address, those blocks, and their samples."""
        holders = locate(client, [self._X, *filter(is_dask, per_sample.values())])
        sizes = self._X.chunks[0 if split == "rows" else 1]
        starts = [0, *itertools.accumulate(sizes)]
        keys, shapes = keys_of(self._X), list(itertools.product(*self._X.chunks))
        hands: dict[str, list[int]] = {}
        for block in np.flatnonzero(sizes).tolist():
            address = min(holders[keys[block]], key=lambda at: (len(hands.get(at, ())), at))
            hands.setdefault(address, []).append(block)

        def part(values: Any, blocks: list[int]) -> Any:
            if is_dask(values):
                chunks = keys_of(values)
                chunks = [chunks[block] for block in blocks] if split == "rows" else chunks
                return Stored({key: list(holders[key]) for key in chunks})
            if split == "columns":
                return values
            return np.concatenate([values[starts[block] : starts[block + 1]] for block in blocks])

        for address, blocks in hands.items():
            own = {name: part(values, blocks) for name, values in per_sample.items()}
            yield address, [Piece(keys[b], starts[b], shapes[b]) for b in blocks], own


def _product(block: Any, coef: Floats) -> Floats:
    scores: Floats = np.zeros((block.shape[0], coef.shape[1]))
    if 0 not in block.shape:
        scores = core.predict(as_block(block), coef, np.zeros(coef.shape[1]), 1)
    return scores[:, None, :]


def _client() -> Any:
    try:
        client = get_client()
    except ValueError:
        raise ValueError(
            "a fit on a Dask array runs on a cluster: create a dask.distributed.Client first, or "
            "pass X.compute()"
        ) from None
    if client.asynchronous:
        raise ValueError("a fit blocks until it ends: call it from a thread of its own")
    return client


def _with_known_chunks(array: Any) -> Any:
    """As after a filter, or from a data frame."""
    if not any(map(math.isnan, array.shape)):
        return array
    return array.persist().compute_chunk_sizes()
