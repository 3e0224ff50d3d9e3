"""A grid search on a Dask cluster, through joblib. Needs dask[distributed].

    python examples/python/dask_search.py

This cluster is two processes on this machine. For many machines, give Client the address of
their scheduler instead, with fuzzc installed on each worker.
"""

from pathlib import Path

import joblib
import polars as pl
from distributed import Client, LocalCluster
from sklearn.model_selection import GridSearchCV

import fuzzc

if __name__ == "__main__":
    table = pl.read_csv(Path(__file__).parent.parent / "data" / "iris.csv")
    grid = {"max_rules": [2, 4], "max_conditions": [1, 2]}
    search = GridSearchCV(fuzzc.FuzzyRuleClassifier(), grid, cv=3, error_score="raise")

    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
        search.fit(table.drop("class"), table["class"])
        tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)

    print(f"The cluster ran {sum(tasks.values())} tasks on {len(tasks)} workers")
    print(f"Best: {search.best_params_}, accuracy {search.best_score_:.1%}\n")
    print(fuzzc.show(search.best_estimator_))
