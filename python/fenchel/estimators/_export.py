"""Hands a fitted model to scikit-learn's class of the same name."""

import copy
from typing import Any

import numpy as np
from sklearn import linear_model, svm
from sklearn.base import clone
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import LabelBinarizer

# These mean something else there, or name something that scikit-learn lacks.
_OWN_PARAMETERS = ("tol", "max_iter", "n_jobs", "verbose", "solver", "solver_options")
# A logistic regression restates these, or else they have no effect and are deprecated there.
_RESTATED = ("penalty", "C", "Cs", "dual", "intercept_scaling")
_OWN_ATTRIBUTES = ("relative_gap_", "columns_")


def unfitted_namesake(model: Any) -> Any:
    name = next(cls.__name__ for cls in type(model).__mro__ if cls.__module__.startswith("fenchel"))
    other = getattr(svm if name.startswith("LinearSV") else linear_model, name)()
    known, given = other.get_params(deep=False), model.get_params(deep=False)
    restated = model._restated(known)
    shared = (given.keys() & known.keys()).difference(_OWN_PARAMETERS)
    if restated:
        shared = shared.difference(_RESTATED)
    if not given.get("use_legacy_attributes", True) and known["use_legacy_attributes"] != "warn":
        shared.remove("use_legacy_attributes")  # the default from 1.10 on, where setting it warns
    other.set_params(**copy.deepcopy({key: given[key] for key in shared} | restated))
    has_l1 = np.any(restated.get("l1_ratio", restated.get("l1_ratios")))
    if has_l1 and known["solver"] == "lbfgs":  # so that 1.9's can also be fitted again
        other.set_params(solver="saga")
    return other


def _each_label(model: Any, binary: Any, binarizer: Any) -> Any:
    """scikit-learn fits several labels only through a wrapper around a model for each."""
    wrapper = OneVsRestClassifier(clone(binary))
    wrapper.label_binarizer_, wrapper.classes_ = binarizer, binarizer.classes_
    wrapper.estimators_ = [copy.copy(binary) for _ in model.classes_]
    for c, one in enumerate(wrapper.estimators_):
        one.coef_, one.intercept_ = binary.coef_[[c]], binary.intercept_[[c]]
        one.classes_ = np.arange(2)
    wrapper.n_features_in_ = binary.n_features_in_
    return wrapper


def namesake_of(model: Any) -> Any:
    other = unfitted_namesake(model)
    for key, value in vars(model).items():
        if key.endswith("_") and not key.startswith("_") and key not in _OWN_ATTRIBUTES:
            is_deprecated = isinstance(getattr(type(other), key, None), property)
            setattr(other, f"_{key}" if is_deprecated else key, copy.deepcopy(value))
    if hasattr(model, "columns_") and model.columns_.has_factors:  # it takes the one-hot matrix
        other.feature_names_in_, other.n_features_in_ = model.coef_names_, len(model.coef_names_)
    if hasattr(other, "_get_loss"):  # a generalised linear model predicts through its loss's link
        other._base_loss = other._get_loss()
    if not hasattr(model, "classes_"):
        return other
    labels = np.eye(len(model.classes_), dtype=int) if model._is_multi_label else model.classes_
    if type(other).__name__.startswith("RidgeClassifier"):
        other._label_binarizer = LabelBinarizer(neg_label=-1).fit(labels)
    elif model._is_multi_label:
        return _each_label(model, other, LabelBinarizer().fit(labels))
    return other
