"""Guess what a column is: numbers, categories, or something that must not be learned from."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.data.cells import AMBIGUOUS, TWO_WAYS, Numbers, looks_numeric
from fuzzc.data.table import Table, quoted
from fuzzc.data.vocabulary import all_numbers
from fuzzc.errors import FuzzcError

TIMESTAMP, ROW_NUMBER, ID, FREE_TEXT = "a timestamp", "a row number", "an id", "free text"

# Matched against a name's words, in lower case and parted by single spaces.
_ID_NAME = re.compile(r"(.* )?(id|uid|uuid|guid|identifier|rowid)|id .*|serial( no| number)?")
_INDEX_NAME = re.compile(r"row names|unnamed 0|index( level 0)?|idx|row( no| num| number)?|#")
_COUNTER_NAME = re.compile(
    r"(.* )?(n|i|no|nr|num|number|#|index|idx|key|row|line|record|sample|seq|sequence|obs|case)"
)
_CLOCK_NAME = re.compile(
    r"(t|ts|time|date|datetime|time ?stamp|epoch|millis|micros|uptime|elapsed)"
    r"( (s|sec|seconds|ms|us|ns|utc))?"
)
_CLOCK_WORD = re.compile(r"\b(ts|time|date|datetime|timestamp|epoch|unix|utc|at)\b")

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[-+]\d\d:?\d\d)?"
_DATE = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|\d{{8}}t\d{{6}}z?"
    rf"|\d\d?[- ]{_MONTH}[- ]\d\d(\d\d)?|{_MONTH} \d\d?,? \d{{4}}"
)
_STAMP = re.compile(rf"([a-z]{{3}},? )?({_DATE})([ t_,]+{_TIME})?|{_TIME}", re.IGNORECASE)
_FULL_STAMP = re.compile(r"\d{4}|/|:.*:")  # not a version such as 1.2.10, or a shift's start
_NUMERAL = re.compile(r"\W*\d")
_WITH_UNIT = re.compile(r"[-+]?([$€£¥<>]?) ?[-+]?\d[\d.,]* ?([^\d\s]{0,5})")

_FEW = 20
_SAMPLE = 200


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return " ".join(re.findall(r"[^\W_]+|#", spaced))


def why_not_numbers(name: str, values: NDArray[np.float64], first: bool) -> str | None:
    """Why a column of numbers is no measurement. Being sorted or all distinct is not enough.

    Its name must say so too, unless it is the `first` column and counts the rows exactly.
    """
    words, rows = _words(name), len(values)
    if first and rows >= _FEW and values[0] in (0, 1) and _counts_rows(values):
        return ROW_NUMBER
    hints = (_ID_NAME, _INDEX_NAME, _COUNTER_NAME, _CLOCK_NAME)
    if not (_CLOCK_WORD.search(words) or any(hint.fullmatch(words) for hint in hints)):
        return None
    values = values[np.isfinite(values)]
    distinct = np.unique(values)
    if len(distinct) < 3:
        return None
    whole, unique = (distinct == np.floor(distinct)).all(), len(distinct) >= 0.9 * len(values)
    if whole and _ID_NAME.fullmatch(words) and (unique or len(distinct) > 2 * _FEW):
        return ID
    if whole and _INDEX_NAME.fullmatch(words) and unique:
        return ROW_NUMBER
    if whole and _COUNTER_NAME.fullmatch(words) and len(distinct) == len(values):
        return ROW_NUMBER if _counts_rows(distinct) else None
    if _CLOCK_WORD.search(words) and _are_dates(distinct[0], distinct[-1]):
        return TIMESTAMP
    rising = len(distinct) > _FEW and (values[1:] >= values[:-1]).all()
    temperature = name == "T"
    return TIMESTAMP if _CLOCK_NAME.fullmatch(words) and rising and not temperature else None


def _are_dates(low: float, high: float) -> bool:
    """Unix time of recent decades in s, ms, µs or ns, or dates written as 20240131."""
    spans = [(9e8 * 1000**k, 4e9 * 1000**k) for k in range(4)] + [(19000101, 21001231)]
    return any(first <= low and high <= last for first, last in spans)


def _counts_rows(values: NDArray[np.float64]) -> bool:
    """Steps of one, but for a few gaps where rows were taken out."""
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.diff(values)
    return bool((steps >= 1).all() and (steps == 1).mean() > 0.9)


def _mostly(pattern: re.Pattern[str], words: Iterable[str]) -> bool:
    matches = [pattern.fullmatch(word[:80]) is not None for word in words]
    return sum(matches) > 0.8 * len(matches)


def _first_words(text: pl.Series) -> list[str]:
    return text.unique(maintain_order=True).head(_SAMPLE).to_list()


def why_not_categories(name: str, text: pl.Series, missing: frozenset[str]) -> str | None:
    """Why a column of words holds no categories."""
    sample = [word for word in _first_words(text) if word not in missing]
    if _mostly(_STAMP, sample) and (len(sample) > _FEW or _FULL_STAMP.search(sample[0])):
        return TIMESTAMP
    words = _words(name)
    named_so = _ID_NAME.fullmatch(words) or _INDEX_NAME.fullmatch(words)
    if not sample or (len(sample) <= _FEW / 2 and not named_so):
        return None
    filled = text.filter(~text.is_in(missing))
    share = filled.n_unique() / len(filled)
    prose = sum(word.count(" ") for word in sample) >= 2 * len(sample)
    if prose and len(sample) > _FEW and share > 0.5:
        return FREE_TEXT
    return ID if share >= 0.9 or (named_so and len(sample) > 2 * _FEW) else None


def has_numerals(text: pl.Series) -> bool:
    return any(_NUMERAL.match(word) for word in _first_words(text))


def meant_as_numbers(text: pl.Series, numbers: Numbers) -> bool:
    """Whether a column with words in it is a damaged column of numbers, rather than categories.

    The codes 2, 3, 4 and "more" are categories: few values, and the word is a common one.
    """
    values = numbers.values[~np.isnan(numbers.values)]
    words = text.gather(numbers.words)
    sample = _first_words(words)
    if _mostly(AMBIGUOUS, sample):
        return True
    units = {match.groups() for word in sample if (match := _WITH_UNIT.fullmatch(word[:80]))}
    if len(sample) > _FEW and len(units) <= 2 and _mostly(_WITH_UNIT, sample):
        return True
    if len(words) < 0.05 * len(values) or (len(words) == 1 and len(values) > 1):
        return True
    codes = np.unique(values)
    few_codes = len(codes) <= _FEW / 2 and (codes == np.floor(codes)).all()
    return not few_codes and len(sample) <= min(_FEW, len(codes))


def not_a_number(table: Table, name: str, cell: str, line: object, more: str = "") -> FuzzcError:
    both_marks = looks_numeric(cell) and "." in cell and "," in cell
    if table.spelling.decimal is None and (both_marks or AMBIGUOUS.fullmatch(cell)):
        cause = TWO_WAYS
    else:
        cause = f"is not a number; mend it, or pass --missing {quoted(cell)}{more}"
    return table.error(f"{quoted(cell)} in the column {name!r} {cause}", line)


def why_not_classes(counts: Counter[str]) -> str | None:
    """Why a column whose values have these counts is no target for a classifier."""
    distinct, rows = len(counts), counts.total()
    numbers = [word.replace(",", ".") for word in counts]
    if all_numbers(numbers):
        fractions = any(not float(number).is_integer() for number in numbers)
        crowded = distinct > _FEW / 2 or (distinct > 4 and distinct > rows / 2)
        if (fractions and crowded) or (distinct > _FEW and distinct > rows / 10) or distinct > 200:
            return f"looks continuous: {distinct:,} different numbers in {rows:,} rows"
    elif distinct > _FEW and distinct > rows / 2:
        return f"looks like an id or free text: {distinct:,} different values in {rows:,} rows"
    return None
