"""Whatever the table and the options, training gives a model that opens and keeps its promises."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.accuracy import backward_rules
from fuzzc.model import file, reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Feature
from fuzzc.training.pipeline import train
from fuzzc.training.settings import Settings
from tests.randomised import each_seed


def random_column(rng, rows, name):
    kind, categories = rng.integers(7), None
    if kind == 0:
        categories = tuple(f"c{code}" for code in range(rng.choice([1, 2, 5, 60])))
        values = np.minimum(rng.geometric(0.3, rows) - 1, len(categories) - 1)
    elif kind == 1:
        values = rng.integers(rng.choice([1, 2, 4, 300]), size=rows)
    elif kind == 2:
        values = rng.lognormal(0, 8, rows) * rng.choice([-1, 1], rows)
    elif kind == 3:
        values = np.where(rng.random(rows) < 0.9, 0, rng.normal(size=rows))
    else:
        values = rng.choice([0, 1e7]) + rng.normal(size=rows) * 10.0 ** rng.integers(-31, 36)
    holes = rng.random(rows) < rng.choice([0, 0, 0.1, 0.6, 1])
    return Feature(name, categories=categories), np.where(holes, np.nan, values)


def random_problem(seed):
    rng = np.random.default_rng(seed)
    rows, classes = rng.choice([6, 40, 300]), rng.choice([2, 2, 3, 7])
    features, columns = zip(
        *(random_column(rng, rows, f"x{i}") for i in range(rng.choice([1, 3, 14]))), strict=True
    )
    x = np.column_stack(columns).astype(np.float32)
    ranks = x[:, :3].argsort(axis=0, kind="stable").argsort(axis=0).sum(axis=1)
    y = (
        (ranks + rng.normal(0, rng.choice([0, 0.3]) * rows, rows)).argsort().argsort()
        * classes
        // rows
    )
    groups = rng.integers(5, size=rows) if rng.random() < 0.2 else None
    data = Dataset(features, x, "y", tuple(range(classes)), y, groups=groups)
    numeric = [feature.name for feature in features if feature.categories is None]
    rising = {name: int(rng.integers(classes)) for name in numeric[:2] if rng.random() < 0.3}
    limits = {"max_rules": rng.choice([None, None, 1, 3]), "max_conditions": rng.choice([1, 3])}
    return data, Settings(increasing=rising, **limits)


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::fuzzc.FuzzcWarning")
@each_seed(40)
def test_any_table_gives_a_sound_model_that_can_be_retrained(seed):
    data, settings = random_problem(seed)
    model = train(data, settings)
    assert file.loads(file.dumps(model)) == model  # which checks the constraints too
    assert np.isfinite(reference.predict_proba(model, data.x)).all()
    assert model.rule_count <= (settings.max_rules or 200) and backward_rules(model, data) == 0
    assert all(len(rule.conditions) <= settings.max_conditions for rule in model.rules)
    locked = replace(
        model, rules=tuple(replace(r, locked=i == 0) for i, r in enumerate(model.rules))
    )
    again = train(data.take(np.arange(len(data.y)) % 6 > 0), replace(settings, start=locked))
    assert file.loads(file.dumps(again)) == again and {*locked.rules[:1]} <= {*again.rules}
