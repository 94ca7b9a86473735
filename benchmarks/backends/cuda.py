"""Ridge logistic regression on a float32 CUDA tensor, against torch.optim.LBFGS on that device.

python -m benchmarks.backends.cuda                    1,000,000 x 2,000, which needs a GPU of 12 GB
python -m benchmarks.backends.cuda 20000 200 cpu      a rehearsal of the same code without a GPU
"""

import sys
import time

import torch

import fenchel
from fenchel._backends.tensor import DeviceMatrix

ACCURACY = 1e-6
MOST_ITERATIONS = 3000


def correlated(n, p, device):
    """As in datasets.py, but made on the device, a block at a time."""
    torch.manual_seed(0)
    ranks = torch.arange(1, p + 1, device=device)
    mix = torch.linalg.qr(torch.randn(p, p, device=device))[0] * ranks[:, None] ** -0.7
    effects = torch.randn(p, device=device) * ranks**-0.25
    X, score = torch.empty(n, p, device=device), torch.empty(n, device=device)
    for rows, scores in zip(X.split(50_000), score.split(50_000), strict=True):
        latent = torch.randn_like(rows)
        scores[:] = latent @ effects
        rows[:] = torch.nn.functional.normalize(latent @ mix)
    return X, torch.where(
        torch.rand_like(score) < torch.sigmoid(4 * score / score.std()), 1.0, -1.0
    )


def clock(device):
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return time.perf_counter()


def objective(scores, y, coef):
    losses = torch.nn.functional.softplus(-y * scores.double())
    return losses.mean() + coef.double().square().sum() / (2 * len(y))


def lbfgs(X, y, target, memory):
    """(seconds, whether it got there): up to the first point that it tries with a loss on target.

    The products are in float32, and the loss in float64, without which the line search fails early.
    """
    coef = X.new_zeros(X.shape[1], requires_grad=True)
    intercept = X.new_zeros((), requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [coef, intercept],
        max_iter=MOST_ITERATIONS,
        history_size=memory,
        tolerance_grad=0,
        tolerance_change=0,
        line_search_fn="strong_wolfe",
    )

    def closure():
        optimiser.zero_grad()
        loss = objective(X @ coef + intercept, y, coef)
        if loss.item() <= target:
            raise StopIteration
        loss.backward()
        return loss

    start = clock(X.device)
    try:
        optimiser.step(closure)
    except StopIteration:
        return clock(X.device) - start, True
    return clock(X.device) - start, False


def main(n="1000000", p="2000", device="cuda"):
    X, y = correlated(int(n), int(p), torch.device(device))
    matrix = X if X.is_cuda else DeviceMatrix(X)
    target = fenchel.solve(matrix, y, loss="logistic", tol=1e-10).objective * (1 + ACCURACY)
    lbfgs(X[:1000], y[:1000], 0.6, 10)  # like the fit above, it loads its kernels

    start = clock(X.device)
    fit = fenchel.solve(matrix, y, loss="logistic", tol=ACCURACY)
    ours = clock(X.device) - start
    assert fit.objective <= target
    print(torch.cuda.get_device_name(X.device) if X.is_cuda else "the CPU", f"{n} x {p}")
    print(f"fenchel: {ours:.2f} s, {fit.epochs:.0f} epochs, relative gap {fit.relative_gap:.1e}")
    for memory in (10, 100):
        seconds, reached = lbfgs(X, y, target, memory)
        outcome = f"{seconds / ours:.1f}x" if reached else "and stopped short"
        print(f"torch.optim.LBFGS, {memory} pairs: {seconds:.2f} s, {outcome}")


if __name__ == "__main__":
    main(*sys.argv[1:])
