"""Tables that are already in memory: pandas and Polars frames, and arrays."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from fuzzc.data.table import Block, Table, checked_names, numbered_names
from fuzzc.errors import FuzzcError

SOURCE = "the table"
BLOCK_CELLS = 2**21


def read_frame(data: Any) -> Table:
    """Cells keep their types, and a column of a category type is declared as categories."""
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        return typed_table(SOURCE, data.schema, data.iter_slices(block_rows(data.width)))
    if hasattr(data, "iloc") and data.ndim == 2:
        named = all(isinstance(name, str) for name in data.columns)
        names = checked_names(
            SOURCE, list(data.columns) if named else numbered_names(data.shape[1])
        )
        columns = [column for _, column in data.items()]
    else:
        array = data if isinstance(data, np.ndarray) else np.array(data, dtype=object)
        if array.ndim != 2:
            raise FuzzcError(f"expected a path, a frame or a 2-D array, got shape {array.shape}")
        named, names = False, checked_names(SOURCE, numbered_names(array.shape[1]))
        columns = list(np.asarray(array).T)
    frame = pl.DataFrame([_series(c).alias(n) for n, c in zip(names, columns, strict=True)])
    return typed_table(SOURCE, frame.schema, frame.iter_slices(block_rows(frame.width)), named)


def block_rows(width: int) -> int:
    return max(BLOCK_CELLS // max(width, 1), 1000)


def typed_table(
    source: str, schema: pl.Schema, parts: Iterable[pl.DataFrame], named: bool = True
) -> Table:
    def blocks() -> Iterator[Block]:
        start = 1
        for part in parts:
            yield Block(part, np.arange(start, start + part.height))
            start += part.height

    if not schema:
        raise FuzzcError(f"{source}: there are no columns")
    kinds = (pl.Categorical, pl.Enum, pl.Boolean)
    declared = {name: () for name, kind in schema.items() if kind in kinds}
    names = checked_names(source, schema.names())
    return Table(source, names, blocks(), named=named, categories=declared)


def _series(column: Any) -> pl.Series:
    """A NumPy or pandas column, converted without PyArrow."""
    in_pandas, kind = hasattr(column, "iloc"), column.dtype.kind
    if str(column.dtype) == "category":
        values = [_text(value) for value in column.cat.categories]
        codes = column.cat.codes.to_numpy().astype(np.int64) % (len(values) + 1)
        return pl.Series([*values, None], dtype=pl.String).gather(codes).cast(pl.Categorical)
    if kind == "c":
        raise FuzzcError("Complex data not supported")
    if kind in "iub" and isinstance(column.dtype, np.dtype):
        return pl.Series(np.asarray(column, dtype=column.dtype.newbyteorder("=")))
    if kind == "f":
        floats = column.to_numpy(np.float64, na_value=np.nan) if in_pandas else column
        return pl.Series(np.asarray(floats, dtype=np.float64))
    if in_pandas:
        column = column.astype(object).where(column.notna(), None)
    cells = column.astype(str).tolist() if kind == "M" and not in_pandas else column.tolist()
    return pl.Series([_text(cell) for cell in cells], dtype=pl.String)


def _text(cell: object) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    return str(cell).removesuffix(".0") if isinstance(cell, float | np.floating) else str(cell)
