"""Chooses lambd by cross-validation, for any loss and penalty. Users pickle the result's class."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer_names

from fenchel._arrays import Floats, column_names
from fenchel._checks import flag
from fenchel._data import read_data
from fenchel._frames.by_name import by_position
from fenchel._native import core
from fenchel._path import path
from fenchel._progress import Bar
from fenchel._request import LOSS_PARAMETERS
from fenchel._survival import as_survival, is_survival
from fenchel._text import describe_search
from fenchel._warnings import in_terms_of
from fenchel.estimators.cyanure import as_estimator
from fenchel.model_selection._folds import split
from fenchel.model_selection._partial_likelihood import PartialLikelihoodScorer
from fenchel.model_selection._relax import GAMMAS, mixed, refit
from fenchel.model_selection._scoring import HeldOutScorer, OwnLoss
from fenchel.model_selection._search import Grid, choose, search, standard_error
from fenchel.results import PathResult, Result


@dataclass(frozen=True, eq=False)
class CrossValidationResult:
    """The held-out scores along a path, and the models that they single out.

    Attributes
    ----------
    path : the fits to all the data, one for each of `lambds`
    scores : (n_lambdas, n_folds); higher is better
    scoring : the name of the score
    best_index, best_lambd, best : where the mean score is highest, and the fit there
    one_se_index, one_se_lambd, one_se : the simplest model within one standard error of that
    relaxed : under relax=True, each fit again on its own features without a penalty; or None
    gammas, relaxed_scores : the shares of `path` in its mixes with `relaxed`, and their scores, of
        shape (n_gammas, n_lambdas, n_folds). `scores` are then those at `best_gamma`.
    best_gamma, one_se_gamma : the shares in `best` and `one_se`; 1 unless relax=True
    """

    path: PathResult
    scores: Floats
    scoring: str
    best_index: int
    one_se_index: int
    relaxed: PathResult | None = None
    gammas: tuple[float, ...] = (1.0,)
    relaxed_scores: Floats | None = None
    best_gamma: float = 1.0
    one_se_gamma: float = 1.0

    def __repr__(self) -> str:
        by_gamma = [self.scores] if self.relaxed_scores is None else self.relaxed_scores
        choices = (self.best_gamma, self.best_index), (self.one_se_gamma, self.one_se_index)
        folds = [by_gamma[self.gammas.index(gamma)][index] for gamma, index in choices]
        return describe_search(self, [(one.mean(), float(standard_error(one))) for one in folds])

    def _mixed(self, gamma: float) -> PathResult:
        return self.path if self.relaxed is None else mixed(self.path, self.relaxed, gamma)

    @property
    def lambds(self) -> Floats:
        return self.path.lambds

    @property
    def mean_score(self) -> Floats:
        means: Floats = self.scores.mean(axis=1)
        return means

    @property
    def standard_error(self) -> Floats:
        return standard_error(self.scores)

    @property
    def best_lambd(self) -> float:
        return float(self.lambds[self.best_index])

    @property
    def one_se_lambd(self) -> float:
        return float(self.lambds[self.one_se_index])

    @property
    def best(self) -> Result:
        return self._mixed(self.best_gamma)[self.best_index]

    @property
    def one_se(self) -> Result:
        return self._mixed(self.one_se_gamma)[self.one_se_index]


def _default_scoring(loss: str, keywords: dict[str, Any]) -> tuple[str, Any]:
    """The scorer that the core's table names. If scikit-learn has none such, the loss itself."""
    name = core.losses[loss]["scorer"]
    if name in get_scorer_names():
        return name, name
    options = {key: keywords.get(key) for key in LOSS_PARAMETERS}
    return name, OwnLoss(options, 2 if name.endswith("deviance") else 1)


def cross_validate_path(
    X: Any, y: Any, *, cv: Any = 5, scoring: Any = None, relax: bool = False, **keywords: Any
) -> CrossValidationResult:
    """Fit a path to all the data and to each fold, and score the folds on their held-out rows.

    Parameters
    ----------
    cv : a number of folds, a scikit-learn splitter, or a list of (train, test) indices
        A number gives unshuffled folds, stratified for a classifier. For a splitter that needs
        groups, pass list(splitter.split(X, y, groups)).
    scoring : a scikit-learn scorer, or its name
        By default the loss or its deviance, negated; for hinges and "safe-logistic", accuracy.
    relax : also refit each fit's features without a penalty, and choose among mixes of the two
    **keywords : those of `path`
        sample_weight also weighs the scores. Where a callback ends a fold's path, they are NaN.
    """
    loss = keywords.get("loss", "square")
    classify = core.classifies(loss)
    gammas = GAMMAS if flag("relax", relax) else (1.0,)
    weights = keywords.pop("sample_weight", None)
    y = as_survival(y) if is_survival(loss) else y
    data = read_data(X, y, weights, classify=classify, multi_output=True, is_strict=False)
    keywords = by_position(keywords, data.columns)
    name = scoring if isinstance(scoring, str) else getattr(scoring, "__name__", "score")
    if scoring is None:
        name, scoring = _default_scoring(loss, keywords)
    metadata = {"sample_weight": data.weights}
    scorer = HeldOutScorer(scoring, data, metadata, as_estimator, keywords.get("offset"))
    if is_survival(loss) and isinstance(scoring, OwnLoss):
        scorer = PartialLikelihoodScorer(data, as_estimator, keywords)
    folds = split(cv, data)

    def mixes(fits: PathResult, settings: dict[str, Any]) -> list[PathResult]:
        refits = refit(fits, data.X, data.y, settings)
        return [mixed(fits, refits, gamma) for gamma in gammas]

    with Bar(), in_terms_of((), X):
        whole = path(data.X, y, sample_weight=data.weights, **keywords | {"verbose": False})
        keywords.pop("n_lambdas", None)
        keywords |= {"lambds": whole.lambds, "lambda_min_ratio": None}
        grid = Grid(lambda train: {"sample_weight": train.weights}, None, mixes if relax else None)
        scores = search(data, folds, [grid], [scorer], keywords, keep_paths=False)[0][:, 0]
        whole = replace(whole, feature_names=column_names(X), columns=whole.columns or data.columns)
        refits = refit(whole, data.X, data.y, keywords | metadata) if relax else None
    is_radius = keywords.get("penalty", "").endswith("-ball")
    strengths = -whole.lambds if is_radius else whole.lambds
    # At one lambd, the mix that has more of the penalised fit counts as simpler.
    ranks = np.unique(strengths, return_inverse=True)[1] + np.array(gammas)[:, None] / 2
    chosen = [choose(np.concatenate(scores), ranks.ravel(), rule) for rule in ("best", "1se")]
    (best_mix, best), (one_se_mix, one_se) = (divmod(one, len(whole)) for one in chosen)
    result = CrossValidationResult(whole, scores[best_mix], name, best, one_se)
    if not relax:
        return result
    shares: dict[str, Any] = {"best_gamma": gammas[best_mix], "one_se_gamma": gammas[one_se_mix]}
    return replace(result, relaxed=refits, gammas=gammas, relaxed_scores=scores, **shares)
