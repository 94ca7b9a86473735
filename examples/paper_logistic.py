"""The Cyanure paper's first listing: l2 logistic regression on a large sparse matrix of clicks.

The paper uses the Criteo data. These are generated: hashed categories, one of each field a row.
"""

import numpy as np
import scipy.sparse as sp

import fenchel

n, fields, levels = 50_000, 20, 1000
rng = np.random.default_rng(0)
columns = rng.zipf(1.3, size=(n, fields)) % levels + levels * np.arange(fields)
X = sp.csr_array((np.ones(n * fields), columns.ravel(), fields * np.arange(n + 1)))
y = np.where(X @ rng.normal(0, 0.5, X.shape[1]) + rng.logistic(size=n) > 0, 1, -1)

fenchel.preprocess(X, normalize=True, columns=False)
classifier = fenchel.BinaryClassifier(loss="logistic", penalty="l2", fit_intercept=False)
classifier.fit(X, y, lambd=0.1 / X.shape[0], nepochs=500, tol=1e-3, it0=5)

print(f"objective {classifier.objective_:.6f}, relative gap {classifier.relative_gap_:.1e}")
print(f"training accuracy {classifier.score(X, y):.3f}")
