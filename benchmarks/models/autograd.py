"""The LEMO paper's least squares, with a square Gaussian A, under autograd on each device."""

import time

import numpy as np
import torch

from fenchel.optimize import minimize

DEVICES = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]


def run(n, device, **settings):
    """The result, its time, and the problem."""
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=(n, n)), rng.normal(size=n)
    a_there, b_there = torch.tensor(A, device=device), torch.tensor(b, device=device)
    x0 = torch.zeros_like(b_there)

    def least_squares(x):
        return 0.5 * (a_there @ x - b_there).square().sum()

    minimize(least_squares, x0, max_iter=5)
    start = time.perf_counter()
    result = minimize(least_squares, x0, **settings)  # each value waits for the device
    return result, time.perf_counter() - start, A, b


if __name__ == "__main__":
    print("| device | n | method | steps | time | error against the closed form |")
    for device in DEVICES:
        for n in (100, 300):
            for method in ("accelerated", "conjugate-gradient"):
                result, seconds, A, b = run(n, device, method=method, tol=1e-9, max_iter=10**6)
                exact = np.linalg.solve(A, b)
                error = np.linalg.norm(result.x.cpu().numpy() - exact) / np.linalg.norm(exact)
                print(
                    f"| {device} | {n} | {method} | {result.nit} | {seconds:.3g} s | {error:.0e} |"
                )
    print("| device | n | time of 500 accelerated steps |")
    for device in DEVICES:
        for n in (1000, 2000, 5000):
            print(f"| {device} | {n} | {run(n, device, max_iter=500)[1]:.3g} s |", flush=True)
