"""The Cyanure paper's second listing: a sparse support vector machine on text, with an intercept.

The paper uses RCV1. These documents are generated: word counts, with rare words weighted up.
"""

import numpy as np
import scipy.sparse as sp

import fenchel

n, p, length = 20_000, 10_000, 60
rng = np.random.default_rng(0)
words = (p ** rng.random(n * length)).astype(int) - 1
X = sp.csr_array((np.log(2.0 + words), (np.arange(n).repeat(length), words)), shape=(n, p))
topic = X @ (rng.normal(size=p) * (rng.random(p) < 0.1))
y = np.where(topic + rng.normal(size=n) > np.median(topic), 1, -1)

fenchel.preprocess(X, normalize=True, columns=False)
classifier = fenchel.BinaryClassifier(loss="sqhinge", penalty="l1")
classifier.fit(X, y, lambd=0.0001, nepochs=500, tol=1e-3)

print(f"objective {classifier.objective_:.6f}, relative gap {classifier.relative_gap_:.1e}")
print(f"{np.mean(classifier.coef_ != 0):.0%} of the coefficients are not zero")
