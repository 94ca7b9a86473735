"""Recovers an image from a quarter of its cosine transform, by a lasso on its Haar wavelets.

X would take 8.6 GB as a matrix. As an operator it is two fast transforms.
Run it with the name of a picture to write, by default recovered_image.png.
"""

import sys

import numpy as np
from matplotlib import pyplot
from scipy import fft
from scipy.sparse.linalg import LinearOperator

import fenchel

SIDE = 256


def haar_step(size):
    """The orthonormal matrix that takes the sums, and then the differences, of neighbours."""
    pairs = np.eye(size // 2)
    return np.vstack([np.kron(pairs, [1, 1]), np.kron(pairs, [1, -1])]) / np.sqrt(2)


STEPS = [haar_step(SIDE >> level) for level in range(6)]


def transformed(square, steps):
    square = square.reshape(SIDE, SIDE).copy()
    for step in steps:
        corner = square[: len(step), : len(step)]
        corner[:] = step @ corner @ step.T
    return square


def from_wavelets(coef):
    return transformed(coef, [step.T for step in reversed(STEPS)])


rng = np.random.default_rng(0)
image = np.zeros((SIDE, SIDE))
down, across = np.mgrid[:SIDE, :SIDE]
for top, left, size in rng.integers((30, 30, 10), (200, 200, 50), (6, 3)):
    image[top : top + size, left : left + size] += 1
    image += 0.6 * (np.hypot(down - left, across - top) < size / 2)

# Low frequencies are the likelier to be measured.
chances = 1 / (1 + np.hypot(down, across)).ravel()
measured = rng.choice(SIDE**2, SIDE**2 // 4, replace=False, p=chances / chances.sum())


def measure(picture):
    return fft.dctn(picture, norm="ortho").ravel()[measured]


def fill_with_zeros(values):
    spectrum = np.zeros(SIDE**2)
    spectrum[measured] = values
    return fft.idctn(spectrum.reshape(SIDE, SIDE), norm="ortho")


X = LinearOperator(
    (len(measured), SIDE**2),
    matvec=lambda coef: measure(from_wavelets(coef)),
    rmatvec=lambda values: transformed(fill_with_zeros(values), STEPS).ravel(),
    dtype=float,
)
y = measure(image) + 0.001 * rng.normal(size=len(measured))

fit = fenchel.solve(X, y, penalty="l1", lambd=0.002 / len(y), fit_intercept=False)
recovered, zero_filled = from_wavelets(fit.coef), fill_with_zeros(y)


def error(picture):
    return np.linalg.norm(picture - image) / np.linalg.norm(image)


print(f"{np.count_nonzero(fit.coef)} wavelets after {fit.epochs:.0f} passes")
print(f"relative gap {fit.relative_gap:.1e}, error {error(recovered):.1%}")

figure, axes = pyplot.subplots(1, 3, figsize=(10, 3.7), layout="constrained")
pictures = {"original": image, "zeros for the rest": zero_filled, "lasso": recovered}
for ax, (name, picture) in zip(axes, pictures.items(), strict=True):
    ax.imshow(picture, cmap="gray", vmin=0, vmax=image.max())
    ax.set_title(name if picture is image else f"{name}: error {error(picture):.1%}")
    ax.set_axis_off()
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "recovered_image.png", dpi=90)
