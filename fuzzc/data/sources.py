"""Open a table, whatever holds it.

A file's first bytes tell its format, so its name does not matter. Text is decompressed and decoded
here, and handed to its format's reader in blocks of whole lines.
"""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from fuzzc.data.arff import read_arff
from fuzzc.data.delimited import read_delimited
from fuzzc.data.frames import read_frame, read_parquet
from fuzzc.data.layout import SAMPLE_ROWS
from fuzzc.data.notation import with_notation
from fuzzc.data.options import Data, TableFile
from fuzzc.data.table import Expected, Table
from fuzzc.errors import FuzzcError
from fuzzc.files import encoding_of
from fuzzc.limits import MAX_LINE_CHARACTERS

BLOCK_BYTES = 2**21  # larger blocks take more memory, and smaller ones more calls
_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1\x15", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARFF = re.compile(r"(\s*+%.*+)*+\s*+@(relation|attribute)", re.IGNORECASE)
_NAME_IT = "name its encoding with --encoding"


@contextmanager
def open_table(data: Data, expected: Expected | None = None) -> Iterator[Table]:
    """The table in `data`, which can be read until the context ends."""
    file = TableFile(data) if isinstance(data, str | os.PathLike) else data
    expected = expected or Expected()
    if not isinstance(file, TableFile):
        yield read_frame(data, with_notation(TableFile(""), expected.notation))
        return
    file = with_notation(file, expected.notation)
    piped = os.fspath(file.path) == "-"
    source = "standard input" if piped else os.fspath(file.path)
    try:
        with ExitStack() as stack:
            raw: Any = sys.stdin.buffer if piped else stack.enter_context(Path(source).open("rb"))
            stream = io.BufferedReader(raw)
            stack.callback(stream.detach)  # standard input stays open
            yield _read(source, stream, file, expected)
    except UnicodeDecodeError as error:
        raise FuzzcError(f"{source}: not all of it is {error.encoding} text; {_NAME_IT}") from None
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise FuzzcError(f"cannot read {source}: {cause}") from None


def _read(source: str, stream: Any, file: TableFile, expected: Expected) -> Table:
    start = stream.peek(8)
    if start.startswith(_PARQUET):
        path = Path(file.path).absolute()
        return read_parquet(source, path if path.is_file() else stream.read(), file)
    if start.startswith(_WORKBOOKS):
        from fuzzc.data.workbook import read_workbook

        return read_workbook(source, stream.read(), file, expected)
    if start.startswith(_GZIP):
        stream = gzip.GzipFile(fileobj=stream)
    texts, head = _whole_lines(source, _decoded(source, stream, file.encoding)), ""
    for text in texts:
        head += text
        if head.count("\n") > (file.skip_rows or 0) + (20 if len(head) > 2**20 else SAMPLE_ROWS):
            break
    head = head.removeprefix("\ufeff")
    if "\0" in head.partition("\n")[0]:
        raise FuzzcError(f"{source}: not text that can be read unaided; {_NAME_IT}")
    if _ARFF.match(head):
        return read_arff(source, chain([head], texts), file)
    return read_delimited(source, chain([head], texts), file, expected)


def _decoded(source: str, stream: Any, encoding: str | None) -> Iterator[str]:
    """The text, in pieces. ASCII is the same in any encoding, so the first other piece decides."""
    try:
        "".encode(encoding or "ascii")
    except LookupError:
        raise FuzzcError(f"there is no text encoding {encoding!r}") from None
    decoder = codecs.getincrementaldecoder(encoding or "ascii")()
    while content := stream.read(BLOCK_BYTES):
        if encoding is None and not content.isascii():
            whole = bytearray(content)  # which must not end inside a character
            while whole[-1] > 127 and len(whole) < 2 * BLOCK_BYTES and (more := stream.read(2)):
                whole += more
            encoding = encoding_of(content := bytes(whole), source, f"; {_NAME_IT}")
            decoder = codecs.getincrementaldecoder(encoding)()
        yield decoder.decode(content)
    yield decoder.decode(b"", final=True)


def _whole_lines(source: str, pieces: Iterator[str]) -> Iterator[str]:
    """The same text, cut at line ends, which all become \\n. Blank lines at its end are dropped."""
    newlines, left = io.IncrementalNewlineDecoder(None, translate=True), ""
    for piece in pieces:
        text = left + newlines.decode(piece)
        end = text.rfind("\n") + 1
        if text.endswith("\n\n", 0, end) or end == 1:
            end = len(whole := text[:end].rstrip("\n")) + bool(whole)
        if len(left := text[end:]) > MAX_LINE_CHARACTERS:
            raise FuzzcError(f"{source}: a line is over {MAX_LINE_CHARACTERS:,} characters long")
        if end:
            yield text[:end]
    if left := left.rstrip("\n"):
        yield left + "\n"
