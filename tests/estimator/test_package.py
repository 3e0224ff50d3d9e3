"""What importing and using fuzzc does to a fresh interpreter, and the example scripts."""

import re
import subprocess
import sys

import pytest

import fuzzc
from fuzzc import api
from tests.support import EXAMPLE_DATA, ROOT


def python(*arguments, cwd=None):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return done


def test_importing_loads_nothing_heavy():
    loaded = python("-c", "import sys, fuzzc; print(*sys.modules)").stdout.split()
    assert not {"numpy", "polars", "sklearn", "numba", "onnx", "fuzzc.api"} & set(loaded)


def test_every_call_is_exported_and_documented():
    assert set(api.__all__) - set(fuzzc.__all__) == {"Data", "ModelLike", "load_model"}
    manual = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    for name in fuzzc.__all__:
        assert name in dir(fuzzc)
        assert getattr(fuzzc, name)
        assert re.search(rf"`(fuzzc\.)?{name}\b", manual), name
    for name in fuzzc.FuzzyRuleClassifier().get_params():
        assert f"`{name}`" in manual
    with pytest.raises(AttributeError, match="no attribute 'trian'"):
        _ = fuzzc.trian


WHOLE_JOB = """
import logging, random, sys, warnings
sys.modules["pyarrow"] = None  # pandas frames must work without it
import numba, numpy as np, pandas as pd, scipy.linalg, sklearn.base, threadpoolctl
import fuzzc

def state():
    pools = sorted((p["filepath"], p["num_threads"]) for p in threadpoolctl.threadpool_info())
    seeds = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    return pools, seeds, np.geterr(), numba.get_num_threads(), logging.root.handlers[:]

np.seterr(all="raise")
X = pd.read_csv(sys.argv[1]).astype({"A9": "category"})
y = X.pop("class")
numba.get_num_threads()
before = state()
classifier = fuzzc.FuzzyRuleClassifier(evaluations=200, random_state=None, n_jobs=2).fit(X, y)
with warnings.catch_warnings(record=True) as said:
    classifier.predict_proba(X.assign(A9="unheard of"))
assert [each.category for each in said] == [fuzzc.FuzzcWarning]
fuzzc.compile(classifier, "crx.onnx", data=X, status=True)
assert state() == before
"""


def test_the_library_prints_nothing_and_leaves_global_state_alone(tmp_path):
    done = python("-c", WHOLE_JOB, EXAMPLE_DATA / "crx.csv", cwd=tmp_path)
    assert (done.stdout, done.stderr) == ("", "")


def test_the_example_trains_and_compiles(tmp_path):
    printed = python(ROOT / "examples/python/train_and_compile.py", cwd=tmp_path).stdout
    assert float(re.search(r"unseen rows: ([\d.]+)%", printed)[1]) > 80
    assert fuzzc.load(tmp_path / "penguins.json").model_.rule_count <= 5
    assert "Wrote penguins.onnx" in printed


def test_a_grid_search_on_a_local_dask_cluster(tmp_path):
    """The workers do the fitting, and find what one process does."""
    import polars as pl
    from sklearn.model_selection import GridSearchCV

    printed = python(ROOT / "examples/python/dask_search.py", cwd=tmp_path).stdout
    iris = pl.read_csv(EXAMPLE_DATA / "iris.csv")
    grid = {"max_rules": [2, 4], "max_conditions": [1, 2]}
    local = GridSearchCV(fuzzc.FuzzyRuleClassifier(), grid, cv=3)
    local.fit(iris.drop("class"), iris["class"])
    assert f"Best: {local.best_params_}, accuracy {local.best_score_:.1%}" in printed
    assert fuzzc.show(local.best_estimator_) in printed
    assert re.search(r"The cluster ran [1-9]\d* tasks", printed)
