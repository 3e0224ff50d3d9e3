"""Where several files keep their labels, and which of their rows are held out together."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.data.raw import TypedColumn
from fuzzc.data.recordings.clock import is_clock
from fuzzc.data.recordings.finding import Sources

LABEL_NAME = re.compile(r"(class|label|target|activity|gesture)s?([ _]?(id|name))?", re.I)

_MOST_CODES = 32  # a last column of whole numbers with more values than this is a reading
_RUNS = 5  # what a class's only recording is cut into


def label_column(sources: Sources, tables: Sequence[Mapping[str, TypedColumn]]) -> str | None:
    """The column of labels, or None if the paths give them."""
    if sources.labels == "path":
        return None
    names = [name for name, column in tables[0].items() if not is_clock(name, column)]
    if named := [name for name in names if LABEL_NAME.fullmatch(name)]:
        return named[-1]
    worded = [name for name in names if isinstance(tables[0][name], pl.Series)]
    if not names or (sources.labels == "path or column" and not worded):
        return None
    last = names[-1]
    if sources.labels == "column":
        return last if _holds_classes(tables[0][last]) or not worded else worded[-1]
    columns = [table[last] for table in tables if last in table]
    varies = any(pl.Series(column).n_unique() > 1 for column in columns)
    return last if varies and all(map(_holds_classes, columns)) else None


def _holds_classes(column: TypedColumn) -> bool:
    if isinstance(column, pl.Series):
        return True
    values = np.unique(column[~np.isnan(column)])
    return len(values) <= _MOST_CODES and bool((values == values.round()).all())


def as_words(column: TypedColumn) -> pl.Series:
    """Labels or groups as text, with 3.0 as "3" and a missing one as ""."""
    if (series := pl.Series(column)).dtype == pl.String:
        return series
    text = series.fill_nan(None).cast(pl.String)
    return text.str.strip_suffix(".0").fill_null("")


def held_out_together(
    names: Sequence[str], parts: NDArray[np.intp], y: NDArray[np.intp], stated: bool
) -> tuple[NDArray[np.intp] | None, tuple[str, ...]]:
    """Each row's group, and the groups' names. Row `i` is of the part `names[parts[i]]`.

    Groups that the user `stated` stand. Otherwise a class's only recording is cut into runs, so
    that it can be both learned and tested; if all classes are so, the rows are simply a log.
    """
    distinct = list(dict.fromkeys(names))
    code = {name: index for index, name in enumerate(distinct)}
    groups = np.array([code[name] for name in names])[parts]
    members = [np.flatnonzero(y == label) for label in np.unique(y)]
    lone = [rows for rows in members if not np.ptp(groups[rows])]
    if not np.ptp(groups) or (not stated and len(lone) == len(members)):
        return None, ()
    for rows in () if stated else lone:
        whole = distinct[groups[rows[0]]]
        groups[rows] = len(distinct) + np.arange(len(rows)) * _RUNS // len(rows)
        distinct += [f"{whole}, run {len(distinct) - len(code) + n + 1}" for n in range(_RUNS)]
    used, groups = np.unique(groups, return_inverse=True)
    return groups, tuple(distinct[index] for index in used)
