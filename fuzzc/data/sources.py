"""Open a table, whatever holds it. A file's first bytes tell its format, not its name."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from fuzzc.data.arff import is_arff, read_arff
from fuzzc.data.cells import Spelling
from fuzzc.data.delimited import Text, first_lines, read_delimited
from fuzzc.data.frames import block_rows, read_frame, typed_table
from fuzzc.data.options import Data, TableFile
from fuzzc.data.table import Table
from fuzzc.errors import FuzzcError

_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1\x15", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@contextmanager
def open_table(data: Data) -> Iterator[Table]:
    """The table in `data`, whose blocks can be read until the context ends."""
    file = TableFile(data) if isinstance(data, str | os.PathLike) else data
    if not isinstance(file, TableFile):
        yield read_frame(data)
        return
    piped = os.fspath(file.path) == "-"
    source = "standard input" if piped else os.fspath(file.path)
    try:
        with ExitStack() as stack:
            stream = sys.stdin.buffer if piped else stack.enter_context(Path(source).open("rb"))
            yield _read(source, stream, file, stack)
    except UnicodeError:
        raise FuzzcError(
            f"{source}: not {file.encoding or 'UTF-8'} text; name its encoding with --encoding "
            "(such as cp1252 or utf-16)"
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise FuzzcError(
            f"cannot read {source}: {getattr(error, 'strerror', 0) or error}"
        ) from None


def _read(source: str, raw: Any, file: TableFile, stack: ExitStack) -> Table:
    stream: Any = io.BufferedReader(raw)
    stack.callback(stream.detach)  # standard input stays open
    start = stream.peek(8)
    if start.startswith(_PARQUET):
        regular = Path(file.path).is_file()
        return _read_parquet(source, Path(file.path).absolute() if regular else stream.read(), file)
    if start.startswith(_WORKBOOKS):
        from fuzzc.data.workbook import read_workbook

        return read_workbook(source, stream.read(), file)
    if start.startswith(_GZIP):
        stream = gzip.GzipFile(fileobj=stream)
    try:
        decoded = io.TextIOWrapper(stream, file.encoding or "utf-8-sig")
    except LookupError:
        raise FuzzcError(f"there is no text encoding {file.encoding!r}") from None
    stack.callback(decoded.detach)
    text = Text(source, decoded)
    return (read_arff if is_arff(first_lines(text)) else read_delimited)(text, file)


def _read_parquet(source: str, content: Path | bytes, file: TableFile) -> Table:
    @contextmanager
    def explained() -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = str(error).partition("\n")[0]
            raise FuzzcError(f"{source}: not a Parquet file that can be read ({cause})") from None

    def parts() -> Iterator[pl.DataFrame]:
        with explained():
            yield from scan.collect_batches(chunk_size=block_rows(len(schema)))

    with explained():
        scan = pl.scan_parquet(content, glob=False, hive_partitioning=False)
        schema = scan.collect_schema()
    table = typed_table(source, schema, parts())
    return replace(table, spelling=Spelling(file.decimal, frozenset(file.missing)))
