"""Find the header among the first rows of a file, and name the columns.

A sample of rows of text goes in. Above the header there may be titles and comments, and there may
be no header at all. The header is the row that holds the names that a model or the user gave. Where
none were given, it is the row with the most words above the columns of numbers. If that row looks
like those below it, the table has no header; if it could be either, the user is asked.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import median_high

from fuzzc.data.cells import NO_NUMBER
from fuzzc.data.kinds import names_rows
from fuzzc.data.numbers import any_number, looks_numeric
from fuzzc.data.options import TableFile
from fuzzc.data.table import ROW_NAMES, Expected, folded, name_key, numbered_names
from fuzzc.errors import FuzzcError

COMMENT = re.compile(r"#+(\s|$)|```")

Row = Sequence[str]
_UNIT = re.compile(
    r"\(.*\)|\[.*\]|[%$€£¥]|°.?|deg ?.?|bar|psi|ppm|rpm|lux|dB|"
    r"[nµμumchkM]?([mgsAVWNlL]|Hz|Pa)(/\S+)?"
)
_ORANGE_PARTS = {"", "class", "meta", "ignore", "weight", "m", "i", "w"}
_log = logging.getLogger(__name__)


def first_row(
    source: str, rows: Mapping[int, Row], file: TableFile, expected: Expected
) -> tuple[int, bool]:
    """The line that the table starts on, and whether it is a header."""
    width = usual_width(rows.values()) or len(rows[max(rows)])
    even = {n: row for n, row in rows.items() if len(row) == width and not COMMENT.match(row[0])}
    words = {folded(word) for word in expected.words}
    names = {name_key(name) for name in expected.names} - words - {""}

    def merit(line: int) -> tuple[int, ...]:
        row = rows[line]
        keys = set(map(name_key, row)) if names else set()
        known = names & keys if keys >= names or any(map(is_word, names & keys)) else set()
        # Export details can be as wide as the header, which then follows a blank line.
        set_apart = line > 1 and line - 1 not in rows and not _recurs(row, rows.values())
        own = set(filter(is_word, row)) - {"#"}
        return len(known), len(own) <= width, len(own), not COMMENT.match(row[0]), set_apart

    if file.skip_rows is not None:
        candidates = [min(rows)]
    elif expected.features and file.header is not False:
        candidates = list(rows)
    else:
        candidates = _above_the_numbers(rows, list(even.values()), width)
    top = max(candidates, key=merit, default=min(even or rows))
    if file.header is not False and merit(top)[0]:
        return top, True
    if file.skip_rows is None and (expected.features or file.header is False):
        top = min(even or rows)
    if file.header is not None:
        return top, file.header
    if expected.features:  # it has none of the model's names: is it a row that the model can read?
        cells = [cell for cell in rows[top] if cell not in NO_NUMBER]
        return top, bool(cells) and all(is_word(c) and folded(c) not in words for c in cells)
    named = _is_header(source, rows[top], [row for line, row in even.items() if line > top])
    if not named:
        _log.info("%s: took line %d as a row of data, not as a header", source, top)
    return top, named


def usual_width(rows: Iterable[Row]) -> int:
    widths = Counter(len(row) for row in rows if not COMMENT.match(row[0]))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def is_word(cell: str) -> bool:
    return cell not in NO_NUMBER and not looks_numeric(cell)


def _numeric_columns(rows: Sequence[Row]) -> list[int]:
    """Those where the last rows hold more numbers than words."""
    columns = zip(*rows[-min(20, (len(rows) + 1) // 2) :], strict=False)
    return [i for i, c in enumerate(columns) if sum(map(looks_numeric, c)) > sum(map(is_word, c))]


def _recurs(row: Row, rows: Iterable[Row]) -> bool:
    """Whether a word of the row stands in the same column of a different row."""
    words = [(i, cell) for i, cell in enumerate(row) if is_word(cell)]
    return any(other != row and cell in other[i : i + 1] for other in rows for i, cell in words)


def _above_the_numbers(rows: Mapping[int, Row], even: list[Row], width: int) -> list[int]:
    """The lines that may be the header. A title fills too few cells, and a comment too many."""
    usual, numeric = median_high([_filled(row) for row in even] or [0]), _numeric_columns(even)
    lines: list[int] = []
    numbered = 0
    for line, row in rows.items():
        if COMMENT.match(row[0]) and not (
            numeric and width in (len(row), len(row) - (row[0] == "#"))
        ):
            continue
        if 2 * _filled(row) <= usual and not (len(row) == width > 1 and all(row[1:])):
            continue
        cells = [row[i] for i in numeric] if len(row) == width else []
        if not numeric or any(looks_numeric(cell) or cell == "?" for cell in cells):
            numbered += 1
            # Among words alone, only a blank line tells a title from the header below it.
            titled = not numeric and numbered == 2 and line - 1 not in rows and len(even) > 4
            if not lines or (titled and not _recurs(row, even)):
                lines.append(line)
        elif not numbered or (len(set(filter(is_word, cells))) > 1 and not _recurs(row, even)):
            lines.append(line)  # columns are sometimes numbered above their names
        if numbered > 2:
            break
    return lines


def _is_header(source: str, row: Row, body: Sequence[Row]) -> bool:
    """Whether the first row stands out from the rest. If it may or may not, the user must say."""
    body = [other for other in body if other != row]
    numeric = _numeric_columns(body or [row])
    if (body and len(row) != len(body[0])) or any(is_word(row[i]) for i in numeric):
        return True
    words = [i for i, cell in enumerate(row) if is_word(cell)]
    recurring = [i for i in words if any(other[i] == row[i] for other in body)]
    numbers = {i: v for i, cell in enumerate(row) if (v := any_number(cell)) is not None}
    values = list(numbers.values())
    # An id is new on every row, so it tells nothing; a new word among a few repeated ones does.
    repeating = (i for i in words if len({other[i] for other in body}) < 0.8 * len(body))
    novel = [i for i in repeating if i not in recurring]

    def is_far(i: int) -> bool:
        seen = [value for other in body if (value := any_number(other[i])) is not None]
        return len(seen) > 9 and abs(numbers[i] - median_high(seen)) > 2 * (max(seen) - min(seen))

    if not numbers:
        if not recurring or 2 * len(recurring) > len(words) or len(body) > 20:
            return len(recurring) <= min(len(novel), len(words) / 2)
    elif len(body) > 9 and any(all(is_word(other[i]) for other in body) for i in numbers):
        return True
    elif recurring or sorted(set(values)) not in (values, values[::-1]):
        return False  # names that are numbers, such as years or wavelengths, come in order
    elif len(values) > 2 and [row[i] for i in numbers] == [str(i) for i in range(len(values))]:
        _log.warning("%s: took 0, 1, 2 ... as pandas's names; --no-header takes a row", source)
        return True
    elif ((far := all(map(is_far, numbers))) and novel) or (words and len(values) > 4):
        return True
    elif not (novel or far or len(values) > 4):
        return False
    cause = "the first row may hold names or readings; pass --header or --no-header"
    raise FuzzcError(f"{source}: {cause}")


def unnamed_columns(width: int, body: Sequence[Row], expected: Expected) -> list[str]:
    """Names for the columns, short of the empty ones that a trailing separator makes."""
    while width > max(expected.features, 1) and not any(row[width - 1] for row in body):
        width -= 1
    return list(numbered_names(width))


def column_names(source: str, header: Row, body: Sequence[Row], expected: Expected) -> list[str]:
    """A name for each cell of a row; empty for a margin, and for the notes beyond one."""
    names, width = list(header), len(body[0] if body else header)
    if names[0] == "#" and len(names) > width:
        del names[0]
    names[0] = re.sub(r"^#+\s+(?!of )", "", names[0])
    filled = [sum(bool(row[i]) for row in body) for i in range(width)]
    if any(filled[len(names) :]):  # R gives the column of row names no name
        if len(names) != width - 1 or not _have_row_names(names, body):
            cause = f"the header names {len(names)} columns, but rows have {width} cells"
            raise FuzzcError(f"{source}: {cause}; name each column, and quote a decimal comma")
        _log.info("%s: took the first column, which the header lacks, as row names", source)
        names.insert(0, "")
    while len(names) > width and not names[-1]:
        names.pop()
    for i, count in enumerate(filled[: len(names)]):
        if not names[i] and count:
            names[i] = f"column {i + 1}" if i else ROW_NAMES
        elif not names[i] and any(names[:i]) and 0 < 2 * max(filled[i:]) < len(body):
            if not set(map(name_key, expected.names)).isdisjoint(map(name_key, names[i:])):
                continue
            _log.warning("%s: took what is right of column %d as notes", source, i)
            return names[:i] + [""] * (len(names) - i)
    return names


def _have_row_names(header: Row, body: Sequence[Row]) -> bool:
    """Whether the cell that the header lacks is a row's name, and not the half of a bare 20,5."""
    firsts = {row[0] for row in body if not re.fullmatch(r"-?\d*[.,]\d+", row[0])}
    halves = all(re.fullmatch(r"([^.]*,)?-?\d+,\d+(,[^.]*)?", ",".join(row)) for row in body)
    return len(firsts) == len(body) and not (halves and (len(body) < 20 or names_rows(header[0])))


def describing_rows(rows: Sequence[Row], body: Sequence[Row], expected: Expected) -> Sequence[Row]:
    """The first `rows`, if they describe the columns: units, or Orange's kinds and parts."""
    if len(rows) > 1 and "class" in rows[1] and set(rows[1]) <= _ORANGE_PARTS and "" in rows[1]:
        return rows[:2]
    first = rows[0] if rows else ()
    if len(first) > 1 and not "".join(first).strip("-") and not expected.features:
        return rows[:1]
    cells = [first[i] for i in _numeric_columns(body[1:]) if i < len(first)]
    units = any(map(_UNIT.fullmatch, filter(is_word, cells))) and not any(map(looks_numeric, cells))
    return rows[:1] if units and not _recurs(first, rows) else []
