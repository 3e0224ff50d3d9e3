"""Read a table's columns as numbers or as text, and refuse a column that mixes the two.

Blocks of cells go in, and whole columns come out. A column of unknown kind is parsed as numbers
until a word turns up. If words came first it is text. If numbers came first it has a fault, which
is raised only when somebody asks for that column.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.data import kinds
from fuzzc.data.cells import Text, TextBuilder, no_category
from fuzzc.data.numbers import NumberReader, looks_numeric, shared_unit, without_unit
from fuzzc.data.table import Block, Table, listed, quoted
from fuzzc.errors import FuzzcError

Column = NDArray[np.float64] | Text

_MOST_SPELLINGS = 3  # a column with more different words is not just marking what is missing


class ColumnReader:
    """`numeric` names the columns, each with whether it holds numbers, or None to find that out.

    Such a column is held as numbers for as long as it can be, since text takes far more room.
    Those in `keep` are held as text besides.
    """

    def __init__(
        self, table: Table, numeric: Mapping[str, bool | None], keep: Sequence[str] = ()
    ) -> None:
        declared = dict(table.numeric) | dict.fromkeys(table.categories, False)
        self.numeric = {n: declared.get(n) if k is None else k for n, k in numeric.items()}
        self.kept = {name: (table.column(name, "to keep"), TextBuilder()) for name in keep}
        self.names = list(dict.fromkeys([*numeric, *(own for own, _ in self.kept.values())]))
        pairs = self.numeric.items()
        self._readers = {n: NumberReader(table, n, bool(k)) for n, k in pairs if k is not False}
        self._table, self._commas = table, False
        self.clear()

    def clear(self) -> None:
        """Forget the rows so far, but not what they have shown of each column's decimal mark."""
        self._lines = [np.empty(0, np.intp)]
        self._numbers = {name: [np.empty(0)] for name in self._readers}
        self._text = {name: TextBuilder() for name, kind in self.numeric.items() if not kind}

    def add(self, block: Block) -> None:
        self._lines.append(block.lines)
        for name, reader in list(self._readers.items()):
            values = reader.read(block.cells[name], block.lines)
            if reader.words and name in self._text:
                del self._readers[name], self._numbers[name]
                continue
            self._numbers[name].append(values)
            self._commas |= reader.mark == ","
            if name in self._text and not np.isnan(values).all():
                del self._text[name]
        for name, builder in (*self._text.items(), *self.kept.values()):
            builder.add(block.cells[name])

    @property
    def lines(self) -> NDArray[np.intp]:
        return np.concatenate(self._lines)

    def take(self, name: str) -> Column:
        """The whole column, faults or none. Its blocks are let go."""
        if name in self._text:
            text = self._text.pop(name).text()
            # With no number among them, None and - are words, and may be a mark among blanks.
            marks = set(text.words) - no_category((), self._table.file.missing)
            if name not in self._numbers or (marks and len(text.words) > 1):
                return text
        return np.concatenate(self._numbers.pop(name))

    def checked(self, name: str, column: Column | None = None) -> Column:
        """The column, which is going to be used, unless it has a fault."""
        column, reader = self.take(name) if column is None else column, self._readers.get(name)
        if fault := self._table.faults.get(name):
            raise fault
        if reader and reader.words:
            raise self._not_numbers(name, list(reader.words), min(reader.words.values()))
        if reader and (fault := reader.doubt(self._commas)):
            raise fault
        if self.numeric[name] is None and isinstance(column, Text):
            file, cells = self._table.file, pl.Series(column.words, dtype=pl.String)
            bare = column.renamed(without_unit(cells, file.units)[0])
            if words := kinds.words_among_numbers(bare, file.missing):
                row = np.argmax(bare.places == bare.words.index(words[0]))
                raise self._not_numbers(name, words, self.lines[row])
        return column

    def text(self, name: str) -> Text:
        column = self.checked(name)
        assert isinstance(column, Text)
        return column

    def _not_numbers(self, name: str, words: list[str], line: object) -> FuzzcError:
        """The error for a numeric column's words, with only such options as would get past them."""
        place, options = f"{quoted(words[0])} in the column {name!r}", []
        if looks_numeric(words[0]):
            cause = "does not have the column's decimal mark; mend it, or check --decimal"
            return self._table.error(f"{place} {cause}", line)
        unit, is_file = shared_unit(words), bool(self._table.file.path)
        if is_file and unit:
            options.append(f"--unit {unit!r} to read the numbers without their unit")
        elif is_file and len(words) <= _MOST_SPELLINGS:
            options.append(" ".join(f"--missing {quoted(word)}" for word in words))
        if not self.numeric[name]:
            options += [f"--categorical {name!r}"] * (not unit) + [f"--ignore {name!r}"]
        others = f", nor {'is' if len(words) == 2 else 'are'} {listed(words[1:], 2)}"
        advice = "mend it" if len(words) == 1 else "mend them"
        advice += f", or pass {', or '.join(options)}" * bool(options)
        return self._table.error(
            f"{place} is not a number{others * (len(words) > 1)}; {advice}", line
        )


def read_whole(table: Table, numeric: Mapping[str, bool | None]) -> ColumnReader:
    reader = ColumnReader(table, numeric)
    for block in table.read(numeric):
        reader.add(block)
    if not len(reader.lines):
        raise table.error("the table has no rows")
    return reader
