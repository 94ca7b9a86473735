"""Scores Cox's model on held-out rows, as Verweij and van Houwelingen (1993) do."""

from typing import Any

import numpy as np

from fenchel._arrays import Floats
from fenchel._data import Data
from fenchel._native import core
from fenchel._survival import survival_keywords
from fenchel.model_selection._scoring import HeldOutScorer, OwnLoss, Rows, Wrap
from fenchel.results import PathResult


class PartialLikelihoodScorer(HeldOutScorer):
    """Minus the deviance that the held-out rows add to that of the others, over their weight.

    So they are judged in the risk sets of all the rows, and a fold needs no events of its own.
    Each event beyond the fold's share adds about the same under any model. That is taken off, or it
    would swell the standard error.
    """

    def __init__(self, data: Data, wrap: Wrap, keywords: dict[str, Any]) -> None:
        super().__init__(OwnLoss({}, 2), data, {}, wrap, keywords.get("offset"))
        self._weights = np.ones(len(data.y)) if data.weights is None else data.weights
        ties, strata = keywords.get("ties", "efron"), keywords.get("strata")
        self._keywords = survival_keywords(ties, strata, self._weights)
        events = data.y[:, -1] / np.average(data.y[:, -1], weights=self._weights)
        null = core.cox_deviances(data.y, self._keywords, np.zeros((1, len(events))))[0]
        self._luck = null * self._weights * (events - 1) / self._weights.sum()

    def __call__(self, fits: PathResult, rows: Rows, n_threads: int | None) -> Floats:
        y, others = self._data.y, self._weights.copy()
        others[rows] = 0
        if not (held := self._weights[rows].sum()):
            raise ValueError("sample_weight is zero for every held-out row of a fold")
        without = self._keywords | {"sample_weight": others}
        added = [
            core.cox_deviances(y, self._keywords, scores[:, :, 0].T)
            - core.cox_deviances(y, without, scores[:, :, 0].T)
            for scores in self._linear_scores(fits, np.arange(len(y)), n_threads)
        ]
        deviances: Floats = (np.concatenate(added) - self._luck[rows].sum()) / held
        return -deviances
