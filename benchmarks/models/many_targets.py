"""Times fits with very many outputs against scikit-learn and himalaya.

python -m benchmarks.models.many_targets ridge    RidgeCV with 2,000 targets and 10 alphas
python -m benchmarks.models.many_targets labels   200 labels on text, against OneVsRestClassifier
"""

import argparse
import warnings

import numpy as np
from sklearn import linear_model
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.multiclass import OneVsRestClassifier

import fenchel
from benchmarks.models.estimators import dense, seconds
from benchmarks.support.datasets import stored


def ridge() -> None:
    from himalaya.ridge import RidgeCV

    rng, alphas = np.random.default_rng(0), np.logspace(-1, 5, 10)
    for n, p in ((3000, 300), (500, 2000)):
        X = dense(n, p)[0]
        Y = X @ rng.normal(size=(p, 2000)) / np.sqrt(p) + rng.normal(size=(n, 2000))
        other = seconds(RidgeCV(alphas, fit_intercept=True).fit, X, Y)
        for each in (False, True):
            theirs, ours = (
                seconds(home.RidgeCV(alphas, alpha_per_target=each).fit, X, Y)
                for home in (linear_model, fenchel)
            )
            print(
                f"{n}x{p}, alpha_per_target={each}: scikit-learn {theirs:.2f} s, "
                f"himalaya {other:.2f} s, fenchel {ours:.2f} s, {min(theirs, other) / ours:.1f}x"
            )


def labels() -> None:
    """Each label is whether a message has one common word, which is then taken out of it."""
    counts = stored("news20")[0][::4]
    order = np.argsort(-np.ravel((counts > 0).sum(axis=0)), kind="stable")
    words, rest = order[100:300], np.sort(np.r_[order[:100], order[300:30_000]])
    X, Y = TfidfTransformer().fit_transform(counts[:, rest]), (counts[:, words] > 0).toarray()
    ours = seconds(fenchel.LogisticRegression().fit, X, Y)
    theirs = seconds(OneVsRestClassifier(linear_model.LogisticRegression(), n_jobs=-1).fit, X, Y)
    print(f"{X.shape}: scikit-learn {theirs:.2f} s, fenchel {ours:.2f} s, {theirs / ours:.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("race", choices=["ridge", "labels"])
    warnings.filterwarnings("ignore", module="sklearn|himalaya")
    {"ridge": ridge, "labels": labels}[parser.parse_args().race]()
