"""From real data to a chosen sparse model: which measurements tell a malignant tumour?

Run it with the name of a picture to write, by default sparse_model.png.
"""

import sys

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import fenchel

data = load_breast_cancer()
X, X_new, y, y_new = train_test_split(
    data.data, data.target_names[data.target], stratify=data.target, random_state=0
)

# The columns' scales differ 100,000-fold. standardize penalises them alike, and copies nothing.
problem = {"loss": "logistic", "penalty": "l1", "standardize": True}
search = fenchel.cross_validate_path(X, y, cv=10, **problem)
model = search.one_se

print(f"lambd {model.lambd:.4f}, relative gap {model.relative_gap:.1e}")
print(f"accuracy on new data {np.mean(model.predict(X_new) == y_new):.3f}")
print(f"log odds of {model.classes[1]}, per standard deviation:")
for j in np.flatnonzero(model.coef):
    print(f"  {data.feature_names[j]:<24}{model.coef[j] * X[:, j].std():6.2f}")

figure, axes = pyplot.subplots(1, 3, figsize=(13, 4), layout="constrained")
fenchel.plot.cross_validation(search, ax=axes[0])
fenchel.plot.coefficient_path(search, feature_names=data.feature_names, ax=axes[1])
fits = [
    fenchel.solve(X, y, lambd=model.lambd, solver=solver, **problem) for solver in ("auto", "fista")
]
fenchel.plot.convergence(fits, ax=axes[2])
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "sparse_model.png", dpi=90)
