"""The Cyanure paper's last two listings: ten classes, by the multinomial loss and one-vs-all.

The paper uses dense features of MNIST's images. These are generated: rectified random projections
of noisy copies of one template for each class.
"""

import numpy as np

import fenchel

n, p, classes = 5000, 256, 10
rng = np.random.default_rng(0)
y = rng.integers(classes, size=n)
images = rng.normal(size=(classes, 32))[y] + 1.5 * rng.normal(size=(n, 32))
X = np.maximum(images @ rng.normal(size=(32, p)), 0).astype(np.float32)

fenchel.preprocess(X, centering=True, normalize=True, columns=False)

# The third listing. The group lasso on rows makes all the classes choose the same features.
multinomial = fenchel.MultiClassifier(loss="multiclass-logistic", penalty="l1l2")
multinomial.fit(X, y, lambd=0.008, nepochs=500, tol=1e-3, it0=5)
print(f"objective {multinomial.objective_:.6f}, relative gap {multinomial.relative_gap_:.1e}")
print(f"{multinomial.coef_.any(axis=0).mean():.0%} of the features are used")

# The fourth listing. A binary loss on more than two classes sets each against the rest.
one_vs_all = fenchel.MultiClassifier(loss="logistic", penalty="l2")
one_vs_all.fit(X, y, lambd=0.01 / X.shape[0], nepochs=500, tol=1e-3)
print(f"objective {one_vs_all.objective_:.6f}, relative gap {one_vs_all.relative_gap_:.1e}")
print(f"training accuracy {one_vs_all.score(X, y):.3f}")
