"""Several files as the plain rows of one table."""

from dataclasses import replace

import numpy as np
import polars as pl

from fuzzc.data.options import Columns, Data
from fuzzc.data.recordings.finding import Source, find_sources, with_known_label
from fuzzc.data.recordings.labels import as_words, held_out_together, label_column
from fuzzc.data.recordings.reading import check_columns, commonest, read_chosen
from fuzzc.model.types import Model

_GROUP = "(recording)"


def joined(
    data: Data, columns: Columns, model: Model | None = None
) -> tuple[pl.DataFrame, Columns]:
    """One frame, and the parts of its columns. Labels and groups from paths become columns."""
    sources = find_sources(data)
    categories = [f.name for f in model.features if f.categories] if model else []
    text = [*columns.categorical, *categories, *([model.target] if model else [])]
    tables = [
        read_chosen(source, columns, columns.features, model, text) for source in sources.each
    ]
    first = commonest(tables)
    parts: dict[str, list[pl.Series]] = {name: [] for name in first.columns}
    for table in tables:
        check_columns(table, first, list(parts))
        for name, found in parts.items():
            found.append(pl.Series(table.columns[table.find(name) or name]))
    frame = pl.DataFrame({name: _concatenated(found) for name, found in parts.items()})
    target = columns.target or (model and first.find(model.target))
    if not target and model is None:
        target = label_column(sources, [table.columns for table in tables])
    file_of = np.repeat(np.arange(len(tables)), [len(table.lines) for table in tables])
    each = [with_known_label(source, model) for source in sources.each]
    by_path = not target and all(source.label for source in each)
    if by_path:
        target = model.target if model else "class" if "class" not in parts else "(class)"
        frame = frame.with_columns(pl.Series(target, [s.label for s in each]).gather(file_of))
    elif target and (own := first.find(target)):
        frame = frame.with_columns(as_words(frame[own]))
    columns = replace(columns, target=target or None, ignore=())
    if not columns.group and (groups := _groups(each, file_of, by_path)) is not None:
        return frame.with_columns(groups), replace(columns, group=_GROUP)
    return frame, columns


def _concatenated(parts: list[pl.Series]) -> pl.Series:
    """A column that holds words in any file is text in all."""
    worded = any(part.dtype == pl.String for part in parts)
    return pl.concat(list(map(as_words, parts)) if worded else parts)


def _groups(each: list[Source], file_of: np.ndarray, by_path: bool) -> pl.Series | None:
    """Files that carry their own labels are just a table in parts, unless a pattern groups them."""
    stated = len({source.group for source in each}) > 1
    if not stated and not by_path:
        return None
    y = np.unique([source.label or "" for source in each], return_inverse=True)[1][file_of]
    names = [(source.group or "") if stated else source.recording for source in each]
    groups, group_names = held_out_together(names, file_of, y, stated)
    return None if groups is None else pl.Series(_GROUP, group_names).gather(groups)
