"""A pytest plug-in that runs scikit-learn's own tests on our classes in place of theirs.

`make test-scikit-learn` loads it. Tests that name none of ours are left out. A test may fail only
if scikit_learn_differences.txt lists it, and a line there that excuses nothing fails the run.
"""

import functools
import inspect
import re
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from sklearn import linear_model, svm

import fenchel
from fenchel.estimators._export import unfitted_namesake

THEIRS = {
    name: getattr(module, name)
    for module in (linear_model, svm)
    for name in module.__all__
    if name in fenchel.__all__
}


def read_differences():
    """Each pattern of test names, with the reason in the heading above it."""
    differences, reason = {}, ""
    for line in Path(__file__).with_name("scikit_learn_differences.txt").read_text().splitlines():
        if line.startswith("#"):
            reason = line.removeprefix("# ")
        elif line:
            differences[line] = reason
    return differences


DIFFERENCES = read_differences()
unused = set(DIFFERENCES)


def patterns_of(name):
    """A function's bare name stands for all its cases."""
    return [
        pattern
        for pattern in DIFFERENCES
        if fnmatchcase(name if "[" in pattern else name.split("[")[0], pattern.replace("[", "[[]"))
    ]


def with_ours(module):
    """A copy, so that scikit-learn's own code keeps its own classes."""
    copy = type(module)(module.__name__)
    vars(copy).update(vars(module))
    for name, theirs in THEIRS.items():
        if vars(module).get(name) is theirs:
            setattr(copy, name, getattr(fenchel, name))
    return copy


def in_any_words(expect):
    return functools.wraps(expect)(lambda *what, match=None, **more: expect(*what, **more))


def pytest_configure():
    homes = {sys.modules[theirs.__module__] for theirs in THEIRS.values()}
    for module in {linear_model, svm} | homes:
        copy = sys.modules[module.__name__] = with_ours(module)
        if module not in homes:
            setattr(sys.modules["sklearn"], module.__name__.split(".")[-1], copy)
    # An error or a warning has to be of the same class, and may be worded differently.
    pytest.raises, pytest.warns = in_any_words(pytest.raises), in_any_words(pytest.warns)
    # The tests of these models ask for this private method, to find the right answer.
    for cls in (fenchel.PoissonRegressor, fenchel.GammaRegressor, fenchel.TweedieRegressor):
        cls._get_loss = lambda model: unfitted_namesake(model)._get_loss()


def names_one_of_ours(item):
    values = getattr(getattr(item, "callspec", None), "params", {}).values()
    case = set(re.findall(r"\w+", " ".join([item.name, *map(repr, values)])))
    if case.isdisjoint(linear_model.__all__):  # a case for one of their other classes is not ours
        case.update(re.findall(r"\w+", inspect.getsource(item.function)))
    return not case.isdisjoint(THEIRS)


def pytest_collection_modifyitems(items):
    items[:] = filter(names_one_of_ours, items)
    for item in items:
        for pattern in patterns_of(item.name):
            item.add_marker(pytest.mark.xfail(reason=DIFFERENCES[pattern]))


def pytest_runtest_logreport(report):
    if report.skipped and hasattr(report, "wasxfail"):
        unused.difference_update(patterns_of(report.nodeid.split("::", 1)[-1]))


def pytest_sessionfinish(session):
    if unused and not session.config.option.keyword:
        print("\nListed as differences, but did not fail:", *sorted(unused), sep="\n  ")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
