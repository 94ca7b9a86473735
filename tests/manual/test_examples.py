"""The paper's listings, the worked examples and the code in the estimators' pages all run."""

import doctest
import runpy
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
matplotlib.use("agg")


@pytest.mark.parametrize(
    ("script", "names"),
    [
        ("paper_logistic", ["classifier"]),
        ("paper_squared_hinge", ["classifier"]),
        ("paper_multiclass", ["multinomial", "one_vs_all"]),
    ],
)
def test_the_papers_listings(script, names):
    found = runpy.run_path(ROOT / "examples" / f"{script}.py")
    for name in names:
        assert found[name].relative_gap_ <= 1e-3
        assert found[name].score(found["X"], found["y"]) > 0.75


def test_choosing_a_sparse_model(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "picture.png")])
    found = runpy.run_path(ROOT / "examples" / "choose_a_sparse_model.py")
    assert 0 < np.count_nonzero(found["model"].coef) <= 10
    assert np.mean(found["model"].predict(found["X_new"]) == found["y_new"]) > 0.9
    assert (tmp_path / "picture.png").exists()


def test_pricing_a_tariff():
    tariff = runpy.run_path(ROOT / "examples" / "price_a_tariff.py")["tariff"]
    assert (tariff.filter(like="colour") == 1).all()
    assert 1.5 < tariff["region[city]"] / tariff["region[country]"] < 2.2


def test_recovering_an_image(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "picture.png")])
    found = runpy.run_path(ROOT / "examples" / "recover_an_image.py")
    assert found["fit"].converged
    assert found["error"](found["recovered"]) < found["error"](found["zero_filled"]) / 5


@pytest.mark.parametrize("page", ["estimators.md", "migrating.md"])
def test_the_docs(page):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8").replace("```\n", "\n")
    outcome = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, {}, page, page, 0)
    )
    assert outcome.attempted > 0
    assert outcome.failed == 0
