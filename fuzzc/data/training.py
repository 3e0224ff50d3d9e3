"""Read a labelled table for training or evaluation.

`roles` says what part each column plays, `columns` reads them, and `labels` and `features` code
them. The result is a `Dataset`, with an account of the rows and columns that were left out.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from fuzzc.data import kinds, labels, rows
from fuzzc.data.cells import NO_CODE, as_text, no_label
from fuzzc.data.columns import ColumnReader
from fuzzc.data.features import LABEL_COPY, in_time_order, why_no_measurement, with_features
from fuzzc.data.notation import notation_of
from fuzzc.data.options import Columns, Data
from fuzzc.data.roles import Roles, assign_roles, columns_of, named_in, side_roles
from fuzzc.data.sources import open_table
from fuzzc.data.table import Expected, Table
from fuzzc.errors import FuzzcError
from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Model, Notation

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Data that has been read for training. `train` and `cross_validate` take it as it is."""

    data: Dataset
    notation: Notation = field(default_factory=Notation, kw_only=True)

    def finished(self, model: Model) -> Model:
        """A model that was trained on `data`, with what it needs to read more such data."""
        return replace(model, notation=self.notation)

    def priced_by_flash(self) -> Dataset:
        """`data`, for training to a size. A table's columns all cost the same to read."""
        return self.data

    def rows_of(self, model: Model) -> Dataset:
        """`data`, with only the features of a `finished` model."""
        return self.data


@dataclass(frozen=True, eq=False)
class TrainingTable(TrainingSet):
    source: str
    left_out: Mapping[str, str]
    """The columns that are no features, each with the reason."""
    unlabelled: int
    """Rows that were left out for want of a label."""
    kept: Mapping[str, pl.Series]
    """The text of the columns that were asked for, on the dataset's rows."""


def read_training(
    data: Data, columns: Columns | None = None, like: Model | None = None, keep: Sequence[str] = ()
) -> TrainingTable:
    """Code a labelled table. With `like`, that model's features, codes and scales are kept."""
    columns = columns or Columns()
    with open_table(data, Expected(named_in(columns, like), notation=notation_of(like))) as table:
        roles = assign_roles(table, columns, like)
        whole, unlabelled = _gather(table, roles, keep)
    assert roles.target is not None
    classes, y = labels.from_text(table, roles, whole.text(roles.target), unlabelled, like)
    labelled = Dataset(
        (), np.empty(0, np.float32), like.target if like else roles.target, classes, y
    )
    dataset, left_out = with_features(labelled, table, roles, whole, guess=not columns.features)
    return _finished(table, roles, whole, dataset, left_out, unlabelled)


def dataset_from_arrays(
    x: Data,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    target: str | None = None,
    columns: Columns | None = None,
    like: Model | None = None,
) -> Dataset:
    """Code a frame or an array as `read_training` would. The labels in `y` keep their type.

    A frame's ids and timestamps are left out; an array has no names, and keeps every column.
    """
    name, columns = target or getattr(y, "name", None), columns or Columns()
    with open_table(x, Expected(notation=notation_of(like))) as table:
        roles = assign_roles(table, columns, like, labelled=False)
        whole, _ = _gather(table, roles, ())
    classes, codes = labels.from_array(np.asarray(y), len(whole.lines), like)
    name = name if name and isinstance(name, str) else "class"
    weights = None if weights is None else _checked_weights(weights, table, whole.lines)
    labelled = Dataset((), np.empty(0, np.float32), name, classes, codes, weights)
    guess = table.named and not columns.features
    dataset, left_out = with_features(labelled, table, roles, whole, guess)
    remark_on_left_out(left_out, 0)
    return _finished(table, roles, whole, dataset, left_out).data


def read_labelled_table(
    model: Model, data: Data, columns: Columns | None = None, keep: Sequence[str] = ()
) -> TrainingTable:
    """What `rows.read_labelled` gives, with the weights, groups and times that training finds."""
    columns = columns or Columns()
    with open_table(data, rows.expected_by(model)) as table:
        roles = side_roles(table, columns, rows.target_of(model, table, columns.target))
        features = columns_of(model.features, table)
        spare = [name for name in table.names if name not in features]
        whole = ColumnReader(table, dict.fromkeys(spare) | roles.side_columns, keep)
        x = rows.read_all(model, table, whole)
    assert roles.target is not None
    dataset = rows.labelled(model, table, roles.target, x, whole.text(roles.target))
    for name in (name for name in spare if name not in roles.side_columns):
        if why_no_measurement(table, name, column := whole.take(name)) == kinds.TIMESTAMP:
            dataset = replace(dataset, times=in_time_order(column))
            break
    return _finished(table, roles, whole, dataset, {})


def remark_on_left_out(left_out: Mapping[str, str], unlabelled: int) -> None:
    for name, reason in left_out.items():
        if reason != LABEL_COPY:  # which has had its warning
            _log.info("left out the column %r: %s", name, reason)
    if unlabelled:
        _log.warning("left out %s rows that have no label", f"{unlabelled:,}")


def _gather(table: Table, roles: Roles, keep: Sequence[str]) -> tuple[ColumnReader, int]:
    """The columns that play a part, and the count of rows with no label."""
    numeric = {slot.column: slot.numeric for slot in roles.slots if slot.column is not None}
    whole, count = ColumnReader(table, numeric | roles.side_columns, keep), 0
    for block in table.read(whole.names):
        count += len(block.lines)
        if roles.target is not None:
            text = as_text(block.cells[roles.target])
            labels.check_count(table, roles.target, text)
            blank = dict.fromkeys(no_label((), table.file.missing), 0)
            block = block.where(text.coded(blank) == NO_CODE)
        whole.add(block)
    if not len(whole.lines):
        cause = f"the target {roles.target!r} is empty; --target names another"
        raise table.error(cause if count else "the table has no rows")
    return whole, count - len(whole.lines)


def _finished(
    table: Table,
    roles: Roles,
    whole: ColumnReader,
    data: Dataset,
    left_out: Mapping[str, str],
    unlabelled: int = 0,
) -> TrainingTable:
    """Add the weights, groups and times, and drop the rows that turned out to have no label."""
    if roles.weight is not None:
        weights = _checked_weights(whole.checked(roles.weight), table, whole.lines)
        unweighted = roles.weight == table.weight and (weights == 1).all()
        data = replace(data, weights=None if unweighted else weights)
    if roles.group is not None:
        text = whole.text(roles.group)
        data = replace(data, groups=text.ranks(), group_names=tuple(sorted(text.words)))
    if roles.time is not None:
        data = replace(data, times=in_time_order(whole.checked(roles.time)))
    labelled = data.y != NO_CODE
    kept = {n: text.text().series(n).filter(labelled) for n, (_, text) in whole.kept.items()}
    if not labelled.all():
        data, unlabelled = data.take(labelled), unlabelled + int((~labelled).sum())
    return TrainingTable(data, table.source, left_out, unlabelled, kept)


def _checked_weights(given: Any, table: Table, lines: NDArray[np.intp]) -> NDArray[np.float64]:
    weights = np.array(given, dtype=np.float64)
    if weights.shape != lines.shape:
        cause = f"expected one weight for each of {len(lines)} rows, got shape {weights.shape}"
        raise FuzzcError(cause)
    if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        raise table.error("a row's weight must be a number, 0 or more", lines[bad[0]])
    if not weights.any():
        raise table.error("every row's weight is zero")
    return weights
