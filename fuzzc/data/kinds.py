"""Heuristics that tell a measurement from a column that must not be learned from.

Each takes one column, and says whether it is an id, a row number, a timestamp, free text, a copy of
the label (target leakage), or numbers that are damaged by a few words. They judge by what the
column holds. Its name only settles what the cells leave open, as when whole numbers all differ and
may be ids or readings.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import NDArray

from fuzzc.data.cells import NO_NUMBER, Text, all_numbers, no_category
from fuzzc.data.numbers import any_number

TIMESTAMP, ROW_NUMBER, ID, FREE_TEXT = "a timestamp", "a row number", "an id", "free text"

# Matched against a name's words, in lower case and parted by single spaces.
_ID_NAME = re.compile(r"(.* )?(id|uid|uuid|guid|identifier|rowid)|id .*|serial( no| number)?")
_INDEX_NAME = re.compile(r"row ?names|unnamed 0|index( level 0)?|idx|row( no| num| number)?|#")
_COUNTER_NAME = re.compile(
    r"(.* )?(n|i|no|nr|num|number|#|index|idx|key|row|line|record|sample|seq|sequence|obs|case)"
    r"|x0|tick|frame|packet|counter"
)
_CLOCK_NAME = re.compile(
    r"(t|ts|time|date|datetime|time ?stamp|epoch|millis|micros|uptime|elapsed)"
    r"( (s|sec|seconds|ms|us|ns|utc))?"
)
_CLOCK_WORD = re.compile(r"\b(ts|time|date|datetime|timestamp|epoch|unix|utc|when|datum|at$)\b")

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[-+]\d\d:?\d\d)?"
_DATE = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|\d{{8}}t\d{{6}}z?"
    rf"|\d\d?[- ]{_MONTH}[- ]\d\d(\d\d)?|{_MONTH} \d\d?,? \d{{4}}"
)
_STAMP = re.compile(rf"([a-z]{{3}},? )?({_DATE})([ t_,]+{_TIME})?|{_TIME}", re.IGNORECASE)
_FULL_STAMP = re.compile(r"\d{4}|/|:.*:")  # not a version such as 1.2.10, or a shift's start
_WITH_UNIT = re.compile(r"(?=.*[^-+\d.,]|.*-$)[-+]?([$€£¥<>(]?) ?[-+]?\d[\d.,]* ?([^\d\s]{0,5})")
_SENTINEL = re.compile(r"-9+(\.9+)?|99+(\.9+)?|-3276[78]|32767|65535")

_FEW = 20  # values, which may then be categories
_SAMPLE = 200  # distinct words, by which a column of text is judged


def name_words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return " ".join(re.findall(r"[^\W_]+|#", spaced))


def names_rows(name: str) -> bool:
    """Whether an id, a counter or a clock might have this name."""
    words, hints = name_words(name), (_ID_NAME, _INDEX_NAME, _COUNTER_NAME, _CLOCK_NAME)
    return bool(_CLOCK_WORD.search(words) or any(hint.fullmatch(words) for hint in hints))


def why_not_numbers(name: str, values: NDArray[np.float64]) -> str | None:
    """Why a column of numbers is no measurement. Being sorted or all distinct is not enough."""
    if not names_rows(name):
        return None
    words, values = name_words(name), values[np.isfinite(values)]
    distinct = np.unique(values)
    if len(distinct) < 3:
        return None
    whole, unique = (distinct == np.floor(distinct)).all(), len(distinct) >= 0.9 * len(values)
    if whole and _ID_NAME.fullmatch(words) and (unique or len(distinct) > 2 * _FEW):
        return ID
    if whole and _INDEX_NAME.fullmatch(words) and unique:
        return ROW_NUMBER
    if whole and _COUNTER_NAME.fullmatch(words) and len(distinct) == len(values):
        return ROW_NUMBER if _counts_up(distinct) else None
    if _CLOCK_WORD.search(words) and _are_dates(words, distinct[0], distinct[-1]):
        return TIMESTAMP
    rising = len(distinct) > _FEW and (values[1:] >= values[:-1]).all()
    temperature = name == "T"
    return TIMESTAMP if _CLOCK_NAME.fullmatch(words) and rising and not temperature else None


def _are_dates(words: str, low: float, high: float) -> bool:
    """Unix time of recent decades in s, ms, µs or ns, 20240131, or a spreadsheet's days."""
    spans = [(9e8 * 1000**k, 4e9 * 1000**k) for k in range(4)] + [(19000101, 21001231)]
    spans += [(30000, 60000)] * bool(re.search("dat|when", words))
    return any(first <= low and high <= last for first, last in spans)


def _counts_up(distinct: NDArray[np.float64]) -> bool:
    """Steps of one, but for rows that were taken out. Readings so dense would have repeated."""
    steps = np.diff(distinct)
    return bool((steps == 1).mean() > 0.9 or (steps == 1).sum() > max(_FEW, 0.1 * len(steps)))


def counts_rows(values: NDArray[np.float64]) -> bool:
    """Whether the values are 1, 2, 3 and so on, or a sample of those in any order."""
    start = values[: 10 * _SAMPLE]
    if len(values) < _FEW or (start != np.floor(start)).any() or not np.isfinite(values).all():
        return False
    distinct = np.unique(values)
    if len(distinct) < len(values) or not 0 <= distinct[0] < _FEW:
        return False
    every_nth = len(distinct) > _SAMPLE and not np.ptp(np.diff(distinct))
    return every_nth or _counts_up(distinct)


def labels_follow(values: NDArray[np.float64], y: NDArray[np.intp]) -> bool:
    """Whether a few bands of the values would halve the errors of always naming one class."""
    bands = np.array_split(y[np.argsort(values)] + 1, min(len(y) // 10, 2 * y.max() + 6))
    right = sum(np.bincount(band).max() for band in bands)
    return bool(2 * (len(y) - right) <= len(y) - np.bincount(y + 1).max())


def is_label_copy(readings: NDArray[np.float32], y: NDArray[np.intp], classes: int) -> bool:
    """Whether each class has one value of its own in the column, on too many rows for chance."""
    if len(np.unique(readings[: 2 * classes + _SAMPLE])) > classes + 1:
        return False
    known = ~np.isnan(readings) & (y >= 0)
    if known.sum() < max(_FEW, 3 * classes, 0.9 * len(y)):
        return False
    value_of = np.full(classes, np.nan, np.float32)
    value_of[y[known]] = readings[known]
    seen = value_of[~np.isnan(value_of)]
    return len(set(seen)) == len(seen) > 1 and (value_of[y[known]] == readings[known]).all()


def sentinel(values: NDArray[np.float64]) -> tuple[str, int] | None:
    """A code such as -999 that is piled up far from the other readings, and its count of rows."""
    for end, sign in ((np.fmin.reduce(values), -1), (np.fmax.reduce(values), 1)):
        code, at_end = f"{end:.10g}", values == end
        usual = _SENTINEL.fullmatch(code) and sign * end > 0
        if not (usual or (sign < 0 and end <= -9 and end.is_integer())) or at_end.sum() < 2:
            continue
        rest = values[~at_end & np.isfinite(values)]
        if len(rest) and (
            np.abs(rest - end).min() > np.ptp(rest) or (usual and end < 0 <= rest.min())
        ):
            return code, int(at_end.sum())
    return None


def _mostly(pattern: re.Pattern[str], words: Iterable[str]) -> bool:
    matches = [pattern.fullmatch(word[:80]) is not None for word in words]
    return sum(matches) > 0.8 * len(matches)


def _are_stamps(words: list[str]) -> bool:
    return _mostly(_STAMP, words) and bool(len(words) > _FEW or _FULL_STAMP.search(words[0]))


def _named_as_id(name: str) -> bool:
    return any(hint.fullmatch(name_words(name)) for hint in (_ID_NAME, _INDEX_NAME))


def why_not_categories(name: str, text: Text, missing: Collection[str]) -> str | None:
    """Why a column of words holds no categories. Damaged numbers are not for this to judge."""
    counts = text.counts(without=no_category(text.words[:_SAMPLE], missing))
    sample, named_so = list(counts)[:_SAMPLE], _named_as_id(name)
    if _are_stamps(sample):
        return TIMESTAMP
    if len(sample) <= (1 if named_so else _FEW / 2):
        return None
    if not named_so and words_among_numbers(text, missing):
        return None
    share = len(counts) / counts.total()
    prose = sum(word.count(" ") for word in sample) >= 2 * len(sample)
    if prose and len(sample) > _FEW and share > 0.5:
        return FREE_TEXT
    alone = 2 * sum(rows == 1 for rows in counts.values()) > len(text.places)
    return ID if share >= 0.9 or ((named_so or alone) and len(sample) > 2 * _FEW) else None


def words_among_numbers(text: Text, missing: Collection[str]) -> list[str]:
    """The words in a damaged column of numbers, or none if the column holds categories.

    The codes 2, 3, 4 and "more" are categories: few values, and the word is a common one.
    """
    counts = text.counts()
    cells = {w: any_number(w) for w in text.words[: 25 * _SAMPLE] if w not in NO_NUMBER}
    numbers = {word: value for word, value in cells.items() if value is not None}
    words = [word for word in cells if word not in numbers and word not in missing]
    if not words:  # the word comes later, or two decimal marks are mixed
        late = (w for w in text.words if w not in NO_NUMBER and any_number(w) is None)
        rarer = min(([w for w in numbers if mark in w] for mark in ",."), key=len)
        return [word for word in late if word not in missing] or rarer
    if _are_stamps(words[:_SAMPLE]) and len(words) > len(numbers):
        return []
    units = {match.groups() for word in words if (match := _WITH_UNIT.fullmatch(word[:80]))}
    word_rows, number_rows = (sum(counts[word] for word in part) for part in (words, numbers))
    fractions = sum(not value.is_integer() for value in numbers.values())
    few_codes = len(numbers) <= _FEW / 2 and not fractions
    damaged = (
        (len(words) > _FEW and len(units) <= 2 and _mostly(_WITH_UNIT, words))
        or word_rows < max(0.05 * number_rows, min(2, number_rows))
        or (not few_codes and len(words) <= min(_FEW, len(numbers)))
        or (len(numbers) > _FEW and 2 * fractions > len(numbers) > len(words))
    )
    return words if damaged else []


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
