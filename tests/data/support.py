"""Small tables for the reader's tests."""

import csv
import io

import numpy as np

from fuzzc.data.options import Columns, TableFile
from fuzzc.data.training import read_training
from fuzzc.model.types import Condition, Interval, Model, Rule
from tests.support import EXAMPLE_DATA


def example_rows(name):
    return list(csv.reader((EXAMPLE_DATA / f"{name}.csv").read_text().splitlines()))


def as_text(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue()


def written(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(folder, content, file=None, like=None, **columns):
    table = TableFile(written(folder, content), **file or {})
    return read_training(table, Columns(**columns), like)


def with_column(name, cells, first=False):
    """A table of two ordinary columns and a target, and one column more."""
    rng = np.random.default_rng(0)
    rows = [["a", "b", "class"]]
    rows += [[*rng.random(2).round(3), "xy"[i % 2]] for i in range(len(cells))]
    for row, cell in zip(rows, [name, *cells], strict=True):
        row.insert(0 if first else 1, cell)
    return as_text(rows)


def reading_all(data):
    """A model, good for coding rows alone, whose rules use every feature of `data`."""
    rules = (Rule((Condition(i, 0),), 0, Interval(1, 1)) for i in range(len(data.features)))
    return Model(data.target, data.classes, 0, data.features, tuple(rules))


def assert_same(one, other):
    assert (one.features, one.target, one.classes) == (other.features, other.target, other.classes)
    np.testing.assert_array_equal(one.x, other.x)
    np.testing.assert_array_equal(one.y, other.y)
