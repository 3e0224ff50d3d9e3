"""Tables whose columns have types: pandas and Polars frames, arrays, and Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fuzzc.data.numbers import EXACT
from fuzzc.data.options import TableFile
from fuzzc.data.table import RawBlocks, Table, numbered_names
from fuzzc.errors import FuzzcError

SOURCE = "the table"
BLOCK_CELLS = 2**21

_CATEGORY_TYPES = ("category", "bool", "categorical", "enum")


def read_frame(data: Any, file: TableFile) -> Table:
    """Cells keep their types, and a column of a category type is declared as categories."""
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if hasattr(data, "iloc") and data.ndim == 1 and data.index.inferred_type == "string":
        data = data.to_frame().T  # one row of a pandas frame
    if isinstance(data, pl.DataFrame):
        names, columns = data.columns, data.get_columns()
    elif hasattr(data, "iloc") and data.ndim == 2:
        names, columns = list(data.columns), [column for _, column in data.items()]
    else:
        array = data if isinstance(data, np.ndarray) else np.array(data, dtype=object)
        if array.ndim != 2:
            raise FuzzcError(f"expected a path, a frame or a 2-D array, got shape {array.shape}")
        names, columns = [], list(np.asarray(array).T)
    named = bool(names) and all(isinstance(name, str) for name in names)

    def parts(wanted: list[int]) -> RawBlocks:
        size, height = block_rows(len(columns)), len(columns[0])
        chosen = [columns[index] for index in wanted]
        for start in range(0, height, size):
            end = min(start + size, height)
            cells = chosen if height <= size else [rows_of(c, start, end) for c in chosen]
            yield list(map(_series, cells)), np.arange(start, end) + 1

    header = names if named else numbered_names(len(columns))
    declared = _declared(header, [column.dtype for column in columns])
    return Table(SOURCE, header, parts, file, named=named, categories=declared)


def read_parquet(source: str, content: Path | bytes, file: TableFile) -> Table:
    @contextmanager
    def explained() -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = str(error).partition("\n")[0]
            raise FuzzcError(f"{source}: not a Parquet file that can be read ({cause})") from None

    def parts(wanted: list[int]) -> RawBlocks:
        with explained():
            chosen, start = scan.select(pl.nth(wanted or [0])), 1  # one column, to count the rows
            for part in chosen.collect_batches(chunk_size=block_rows(len(schema))):
                yield list(map(_series, part)) if wanted else [], np.arange(len(part)) + start
                start += len(part)

    with explained():
        scan = pl.scan_parquet(content, glob=False, hive_partitioning=False)
        schema = scan.collect_schema()
    names = schema.names()
    return Table(source, names, parts, file, categories=_declared(names, schema.dtypes()))


def rows_of(data: Any, start: int, end: int) -> Any:
    """Rows of a frame, a column or an array, by position."""
    return getattr(data, "iloc", data)[start:end]


def block_rows(width: int) -> int:
    return max(BLOCK_CELLS // max(width, 1), 1000)


def _declared(names: Sequence[str], types: Sequence[Any]) -> dict[str, tuple[str, ...]]:
    pairs = zip(names, types, strict=True)
    return {name: () for name, kind in pairs if str(kind).lower().startswith(_CATEGORY_TYPES)}


def _series(column: Any) -> pl.Series:
    """Numbers or text, converted without PyArrow. A duration is its seconds."""
    if isinstance(column, pl.Series):
        if column.dtype.is_numeric():
            return column
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
            return _from_objects(column.to_list())
        if column.dtype != pl.Duration:
            return column.cast(pl.String)
        column = column.to_numpy()
    kind = column.dtype.kind
    if kind == "c":
        raise FuzzcError("Complex data not supported")
    if kind == "m":
        return pl.Series(np.asarray(column) / np.timedelta64(1, "s"))
    if kind in "iuf" and isinstance(column.dtype, np.dtype):
        return pl.Series(
            np.asarray(column, column.dtype.newbyteorder("=") if kind != "f" else float)
        )
    if hasattr(column, "iloc"):
        return _from_objects(column.astype(object).where(column.notna(), None).tolist())
    return _from_objects((column.astype(str) if kind == "M" else column).tolist())


def _from_objects(cells: list[Any]) -> pl.Series:
    """Text, in which a number has no decimal mark that could be doubted."""

    def text(cell: object) -> str | None:
        if isinstance(cell, float | np.floating):
            return None if cell != cell else str(cell).removesuffix(".0") + EXACT
        return str(cell).lower() if isinstance(cell, bool | np.bool_) else str(cell)

    return pl.Series(
        [c if c is None or type(c) is str else text(c) for c in cells], dtype=pl.String
    )
