"""Data for the races: real sets, and seeded stand-ins shaped like the large public ones."""

import gzip
import os
from pathlib import Path

import numpy as np
import scipy.sparse as sp

DATA = Path(os.environ.get("FENCHEL_DATA", Path(__file__).parents[1] / "data"))
FASHION = Path("/usr/share/datasets/fashion-mnist")

LIBSVM = "the LIBSVM data sets, https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/"
SOURCES = {
    "a9a": f"UCI Adult as prepared by John Platt, among {LIBSVM}",
    "w8a": f"John Platt's web pages, among {LIBSVM}",
    "leukemia": f"Golub et al. 1999, both parts, among {LIBSVM}",
    "news20": "word counts of 20 Newsgroups (Ken Lang, Jason Rennie): "
    "sklearn.datasets.fetch_20newsgroups with a CountVectorizer",
    "california": "house values (Pace and Barry 1997), the 20,433 complete rows, unscaled",
    "bemtpl97": "claim counts (Denuit and Lang 2004), in the R package CASdatasets",
    "insteval": "InstEval of the R package lme4: students' ratings of lecturers, which needs no y",
}


class Missing(Exception):
    """A real data set is not on this machine. The message says where to get it."""


def stored(name):
    """A real set, as float64."""
    file = DATA / f"{name}.npz"
    if not file.exists():
        raise Missing(
            f"{name} is {SOURCES[name]}. Save it as {file} with the arrays y and X, "
            "or y and the CSR parts data, indices, indptr and shape"
        )
    with np.load(file) as f:
        if "X" in f:
            return f["X"].astype(float), f["y"]
        parts = (f["data"].astype(float), f["indices"], f["indptr"])
        return sp.csr_matrix(parts, shape=tuple(f["shape"])), f.get("y")


def fashion(raw=False):
    """Fashion-MNIST's 60,000 training images (Zalando Research), as rows of norm 1 unless raw."""
    if not FASHION.exists():
        raise Missing("Fashion-MNIST is in Debian's package dataset-fashion-mnist")

    def read(part, header):
        packed = (FASHION / f"train-{part}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    X = read("images-idx3", 16).reshape(-1, 784).astype(np.float32)
    return X if raw else unit_rows(X - X.mean(1, keepdims=True)), read("labels-idx1", 8).astype(int)


def unit_rows(X):
    if sp.issparse(X):
        norms = np.sqrt(np.asarray(X.multiply(X).sum(1)).ravel())
        X.data /= np.repeat(norms, np.diff(X.indptr))
    else:
        X /= np.sqrt(np.einsum("ij,ij->i", X, X))[:, None]
    return X


def standardised(X):
    X = X[:, X.std(0) > 0]
    return (X - X.mean(0)) / X.std(0)


def tfidf(X):
    X = X.copy()
    seen_in = np.bincount(X.indices, minlength=X.shape[1])
    X.data = (1 + np.log(X.data)) * (1 + np.log((1 + X.shape[0]) / (1 + seen_in)))[X.indices]
    return unit_rows(X)


def signs(positive):
    return np.where(positive, 1.0, -1.0)


def noisy_labels(score, sharpness, rng):
    score = (score - np.median(score)) / score.std()
    return signs(sharpness * score + rng.logistic(size=len(score)) > 0)


def tall(n=581_012, seed=0):
    """Like covtype: 10 correlated measurements and 44 one-hot columns, some of them rare."""
    rng = np.random.default_rng(seed)
    X = np.zeros((n, 54))
    mix = rng.normal(size=(10, 10)) * 0.6 ** np.arange(10)[:, None]
    X[:, :10] = 0.5 + 0.15 * rng.normal(size=(n, 10)) @ mix
    for first, levels in ((10, 4), (14, 40)):
        share = 1 / np.arange(1, levels + 1) ** 1.8
        X[np.arange(n), first + rng.choice(levels, n, p=share / share.sum())] = 1
    score = X @ (rng.normal(size=54) * np.r_[np.full(10, 5.0), np.ones(44)]) + np.sin(9 * X[:, 0])
    return unit_rows(X), noisy_labels(score, 1.6, rng)


def correlated(n=100_000, p=2_000, seed=0, dtype=np.float32):
    """Like epsilon: dense, with a power-law spectrum and labels that use its tail."""
    rng = np.random.default_rng(seed)
    basis = np.linalg.qr(rng.normal(size=(p, p)))[0].astype(dtype)
    latent = rng.standard_normal((n, p), dtype=dtype)
    score = latent @ (rng.normal(size=p) * np.arange(1, p + 1) ** -0.25).astype(dtype)
    X = latent @ (basis * (np.arange(1, p + 1) ** -0.7).astype(dtype)[:, None])
    return unit_rows(X), noisy_labels(score.astype(float), 4.0, rng)


def zipf(rng, p, size):
    return (np.exp(rng.random(size) * np.log(p / 10 + 1)) * 10 - 10).astype(np.int32).clip(0, p - 1)


def documents(n=781_265, p=47_152, words=95, seed=0):
    """Like rcv1: tf-idf of Zipf-distributed words, half of them drawn from one of 100 topics."""
    rng = np.random.default_rng(seed)
    lengths = rng.lognormal(np.log(words) - 0.18, 0.6, n).astype(int) + 3
    topic = rng.integers(100, size=n)
    columns = zipf(rng, p, lengths.sum())
    topical = rng.random(len(columns)) < 0.5
    vocabulary = zipf(rng, p, (100, 2000))
    columns[topical] = vocabulary[
        np.repeat(topic, lengths)[topical], zipf(rng, 2000, topical.sum())
    ]
    X = sp.csr_matrix((np.ones(len(columns)), columns, np.r_[0, lengths.cumsum()]), shape=(n, p))
    X.sum_duplicates()
    X = tfidf(X)
    score = X @ (rng.normal(size=p) * (rng.random(p) < 0.2)) + 0.5 * rng.normal(size=100)[topic]
    return X, noisy_labels(score, 10.0, rng)


def clicks(n=2_000_000, p=1_000_000, fields=39, seed=0):
    """Like criteo: 39 hashed categorical fields a row, and a weak signal."""
    rng = np.random.default_rng(seed)
    columns = np.empty((n, fields), np.int32)
    for field, levels in enumerate(np.geomspace(4, p, fields).astype(int)):
        columns[:, field] = rng.integers(p, size=levels)[zipf(rng, levels, n)]
    X = sp.csr_matrix(
        (np.full(n * fields, fields**-0.5), columns.ravel(), np.arange(n + 1) * fields),
        shape=(n, p),
    )
    X.sum_duplicates()
    score = X @ rng.normal(size=p)
    return X, signs((score - score.mean()) / score.std() + rng.logistic(size=n) > 1.2)


def genes(n=1_000, p=50_000, seed=0):
    """Like an expression study: p >> n, neighbouring columns correlated 0.8, column-major."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((p, n))
    for j in range(1, p):
        X[j] = 0.8 * X[j - 1] + 0.6 * X[j]
    score = X[rng.choice(p, 100, replace=False)].T @ rng.normal(size=100)
    return X.T, score / score.std() + 0.4 * rng.normal(size=n)


def measurements(n, p, seed=0):
    """The same, row-major."""
    X, y = genes(n, p, seed)
    return np.ascontiguousarray(X), y


def survival(data, seed=0):
    """Whole days to an event whose log hazard is the target. About two in five are censored."""
    (X, score), rng = data, np.random.default_rng(seed)
    event, censoring = rng.exponential(np.exp(-score)), rng.exponential(1.5, len(score))
    return X, np.c_[np.ceil(365 * np.minimum(event, censoring)), event <= censoring]


def embeddings(n, p, classes, signal=0.3, unit=False, seed=0):
    """Like a network's features: noisy class centres, a decaying spectrum and a common mean."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % classes)
    centres = signal * rng.standard_normal((classes, p), dtype=np.float32) * (np.arange(p) < 128)
    spectrum = np.arange(1, p + 1) ** -0.5
    spectrum *= 0.5 / np.sqrt(np.mean(spectrum**2))
    mix = (spectrum[:, None] * np.linalg.qr(rng.normal(size=(p, p)))[0]).astype(np.float32)
    X = (rng.standard_normal((n, p), dtype=np.float32) + centres[y]) @ mix
    X += 0.3 * rng.standard_normal(p, dtype=np.float32)
    return (unit_rows(X) if unit else X), y
