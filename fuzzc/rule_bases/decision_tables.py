"""Minimize a decision table, which has one rule a row and the decision in one column.

This file codes the table's cells as categories, leaves out a column that only names the rows, and
reports contradictions by their lines. `training.rrc.exact` then finds fewer rules that make the
same decisions.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fuzzc.data.options import Data, TableFile
from fuzzc.data.raw import Cells, read_cells
from fuzzc.data.table import listed
from fuzzc.data.vocabulary import in_order, near_twins, typed_labels
from fuzzc.errors import FuzzcError, suggestion
from fuzzc.limits import MAX_CATEGORIES, MAX_CLASSES
from fuzzc.model.types import Feature, Provenance
from fuzzc.training.rrc import exact
from fuzzc.training.rrc.contradictions import without_contradictions
from fuzzc.training.rrc.exact import Minimized
from fuzzc.training.rrc.table import ANY, MISSING, DecisionTable
from fuzzc.training.settings import Progress, no_progress
from fuzzc.version import VERSION

_MOST_NAMED = 20
_log = logging.getLogger(__name__)


def minimize_table(
    data: Data,
    target: str | None = None,
    ignore: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Minimized:
    """The fewest rules found for a decision table. Its contradictions are named by their lines.

    Every column is one of categories. `*` is each of them, and `?` or an empty cell is missing.
    """
    cells = read_cells(data, target)
    blank = {"", *(data.missing if isinstance(data, TableFile) and data.missing else "?")}
    try:
        labels, decisions = _decisions(cells, blank)
        _warn_of_twins(cells, ignore, blank)
        features, table = _without_row_names(cells, _conditions(cells, ignore), decisions, blank)
        result = exact.minimize_table(table, features, cells.target, typed_labels(labels), progress)
    except FuzzcError as error:
        raise FuzzcError(f"{cells.source}: {error}") from None
    provenance = Provenance(VERSION, options=(("command", "minimize"),))
    lines = [tuple(cells.lines[row] for row in rows) for rows in result.contradictions]
    for group in lines[:_MOST_NAMED]:
        _log.warning("lines %s contradict each other, and take their majority", listed(group))
    if len(lines) > _MOST_NAMED:
        _log.warning("so do %s more groups; --json lists them", f"{len(lines) - _MOST_NAMED:,}")
    return replace(result, model=replace(result.model, provenance=provenance), contradictions=lines)


def _decisions(cells: Cells, blank: set[str]) -> tuple[list[str], NDArray[np.intp]]:
    column = cells.columns[cells.target]
    for line, cell in zip(cells.lines, column, strict=True):
        if cell in blank or cell == "*":
            raise FuzzcError(f"line {line} has no {cells.target!r}")
    labels = in_order(set(column))
    _require_at_most(MAX_CLASSES, labels, cells.target)
    codes = {label: code for code, label in enumerate(labels)}
    return labels, np.array([codes[cell] for cell in column], dtype=np.intp)


def _warn_of_twins(cells: Cells, ignore: Sequence[str], blank: set[str]) -> None:
    for name, column in cells.columns.items():
        if name not in ignore and (twins := near_twins(sorted({*column} - blank - {"*"}))):
            _log.warning("%r holds both %r and %r, which count as two values", name, *twins)


def _conditions(cells: Cells, ignore: Sequence[str]) -> list[str]:
    for name in ignore:
        if name not in cells.columns:
            raise FuzzcError(
                f"there is no column {name!r} to ignore{suggestion(name, cells.columns)}"
            )
    names = [name for name in cells.columns if name != cells.target and name not in ignore]
    if not names:
        raise FuzzcError(f"there is no column besides {cells.target!r}")
    return names


def _without_row_names(
    cells: Cells, names: list[str], decisions: NDArray[np.intp], blank: set[str]
) -> tuple[tuple[Feature, ...], DecisionTable]:
    """A column that names the rows would decide them all, so it goes if the others can."""

    def coded(left_out: list[str]) -> tuple[tuple[Feature, ...], DecisionTable]:
        pairs = (_feature(cells, name, blank) for name in names if name not in left_out)
        features, columns = zip(*pairs, strict=True)
        sizes = tuple(len(feature.categories or ()) for feature in features)
        return features, DecisionTable(np.column_stack(columns), decisions, sizes)

    keys = [n for n in names if len({*cells.columns[n]} - blank - {"*"}) == len(decisions) > 3]
    for left_out in (keys, keys[:1]):
        if 0 < len(left_out) < len(names):
            features, table = coded(left_out)
            if not without_contradictions(table)[1]:
                _log.warning("left out %s, as it only names the rows", listed(left_out))
                return features, table
    if keys and len(names) > 1:
        _log.warning("no two rows agree on %s; --ignore a column that names rows", listed(keys))
    return coded([])


def _feature(cells: Cells, name: str, blank: set[str]) -> tuple[Feature, NDArray[np.int32]]:
    column = cells.columns[name]
    values = in_order({*column, *cells.categories.get(name, ())} - blank - {"*"})
    _require_at_most(MAX_CATEGORIES, values, name)
    codes = {value: code for code, value in enumerate(values)}
    codes["*"] = ANY if values else MISSING
    coded = np.array([codes.get(cell, MISSING) for cell in column], dtype=np.int32)
    return Feature(name, categories=tuple(values) or None), coded


def _require_at_most(limit: int, values: list[str], name: str) -> None:
    if len(values) > limit:
        raise FuzzcError(
            f"{name!r} has {len(values):,} values, and the limit is {limit:,}; "
            "for a table of measurements, use `fuzzc train`"
        )
