"""Gather one column from a table's blocks, and turn it into a feature and its readings."""

import logging
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.data import kinds
from fuzzc.data.cells import Numbers, Spelling, all_as_text, as_float32, as_numbers, as_text
from fuzzc.data.roles import Slot
from fuzzc.data.table import Block, Table
from fuzzc.data.vocabulary import as_readings, coded, counted, extended, near_twins
from fuzzc.limits import MAX_CATEGORIES
from fuzzc.model.numbers import to_float32
from fuzzc.model.scales import LARGEST_CODE
from fuzzc.model.text import number
from fuzzc.model.types import Feature

Lines = NDArray[np.intp]
Readings = NDArray[np.float32]

_TRUTHS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}
_log = logging.getLogger(__name__)


class Gathered:
    """A column's blocks: numbers for as long as they all are, since text takes far more room."""

    def __init__(self, table: Table, name: str, numeric: bool | None) -> None:
        self.table, self.name, self.numeric = table, name, numeric
        self.is_text = numeric is False
        self._numbers: list[NDArray[np.float64]] = []
        self._text: list[pl.Series] = []

    def add_numbers(self, numbers: Numbers, block: Block) -> None:
        """Take the block's numbers, unless words among them show that the column is text."""
        if not len(numbers.words):
            self._numbers.append(numbers.values)
            return
        if self.numeric or not all(np.isnan(part).all() for part in self._numbers):
            text = as_text(block.cells.get_column(self.name))
            raise self._not_a_number(text, numbers.words[0], block.lines)
        self.is_text = True
        self._text = [pl.Series(self.name, [""] * len(part), pl.String) for part in self._numbers]

    def add_text(self, text: pl.Series) -> None:
        self._text.append(text)

    def finish(self, lines: Lines) -> NDArray[np.float64] | pl.Series:
        """The whole column, as numbers or as text. The blocks are let go."""
        numbers, parts = self._numbers, self._text
        self._numbers, self._text = [], []
        if not self.is_text:
            return np.concatenate(numbers)
        text = pl.concat(parts)
        if self.numeric is None and kinds.has_numerals(text):
            [parsed] = as_numbers([text], self.table.spelling)
            if kinds.meant_as_numbers(text, parsed):
                raise self._not_a_number(text, parsed.words[0], lines)
        return text

    def _not_a_number(self, text: pl.Series, row: int, lines: Lines) -> Exception:
        other = "" if self.numeric else f", --categorical {self.name!r} or --ignore {self.name!r}"
        return kinds.not_a_number(self.table, self.name, text[int(row)], lines[row], other)


def gather(columns: Collection[Gathered], block: Block, spelling: Spelling) -> None:
    cells = block.cells.to_dict()
    hopeful = [column for column in columns if not column.is_text]
    parsed = as_numbers([cells[column.name] for column in hopeful], spelling)
    for column, numbers in zip(hopeful, parsed, strict=True):
        column.add_numbers(numbers, block)
    worded = [column for column in columns if column.is_text]
    for column, text in zip(worded, all_as_text([cells[c.name] for c in worded]), strict=True):
        column.add_text(text)


def why_left_out(table: Table, name: str, cells: NDArray[np.float64] | pl.Series) -> str | None:
    if not isinstance(cells, pl.Series):
        return kinds.why_not_numbers(name, cells, first=name == table.names[0])
    return kinds.why_not_categories(name, cells, table.spelling.no_category)


def as_feature(
    table: Table, slot: Slot, cells: NDArray[np.float64] | pl.Series
) -> tuple[Feature, Readings]:
    if isinstance(cells, pl.Series):
        return _categories(table, slot, cells)
    readings = as_float32(cells)
    _check_declared(slot.feature, readings)
    return slot.feature, readings


def _categories(table: Table, slot: Slot, text: pl.Series) -> tuple[Feature, Readings]:
    name, known = slot.feature.name, slot.feature.categories or ()
    if (count := text.n_unique()) > 2 * MAX_CATEGORIES:
        raise _too_many(table, name, count)
    counts = counted(text)
    if not known and _TRUTHS.keys() & counts.keys():  # as a frame's booleans are spelled
        text = text.replace(_TRUTHS)
        counts = counted(text)
    declared = [word for word in table.categories.get(text.name, ()) if word != "?"]
    for word in table.spelling.no_category - {*known, *declared}:
        del counts[word]
    counts.update(dict.fromkeys((_TRUTHS.get(word, word) for word in declared), 0))
    new, codes = extended(known, counts)
    if len(known) + len(new) > MAX_CATEGORIES:
        raise _too_many(table, name, len(known) + len(new))
    if slot.numeric is None and (twins := near_twins(new)):
        _log.warning("%r holds both %r and %r, which count as two categories", name, *twins)
    feature = replace(slot.feature, categories=(*known, *new) or None)
    return feature, as_readings(coded(text, codes))


def _too_many(table: Table, name: str, count: int) -> Exception:
    cause = f"has {count:,} categories, and the limit is {MAX_CATEGORIES:,}; --ignore leaves it out"
    return table.error(f"the column {name!r} {cause}")


def _check_declared(feature: Feature, readings: Readings) -> None:
    """Warn of readings that a declared range excludes, or that a scale's codes cannot reach."""
    spans = []
    if feature.range is not None:
        spans.append((*feature.range, "its declared range", "--range declares another"))
    if feature.scale is not None:
        step, offset = feature.scale
        reach = LARGEST_CODE * step
        effect = "integer code saturates there; --scale declares another, changing the interface"
        spans.append((offset - reach, offset + reach, "what its scale can code", effect))
    for low, high, what, advice in spans:
        values = readings.astype(np.float64)
        if count := np.count_nonzero((values < low) | (values > high)):
            span = " to ".join(number(to_float32(end)) for end in (low, high))
            _log.warning(
                "%r: %s readings lie outside %s, %s; %s", feature.name, count, what, span, advice
            )
