"""Turn a training table's columns into features and their float32 readings.

A column of numbers stays numeric, and a column of words gets a code for each category. Columns that
would let a model cheat, such as ids, timestamps and copies of the label, are left out with a
reason. `kinds` holds the tests for those.
"""

import logging
import re
from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fuzzc.data import kinds
from fuzzc.data.cells import Text, no_category
from fuzzc.data.columns import Column, ColumnReader
from fuzzc.data.numbers import as_float32
from fuzzc.data.roles import Roles
from fuzzc.data.table import Table, listed
from fuzzc.data.vocabulary import as_readings, extended, near_twins
from fuzzc.errors import FuzzcError
from fuzzc.limits import MAX_CATEGORIES, MAX_FEATURES
from fuzzc.model.dataset import Dataset
from fuzzc.model.numbers import to_float32
from fuzzc.model.scales import LARGEST_CODE
from fuzzc.model.text import number
from fuzzc.model.types import Feature

Readings = NDArray[np.float32]

LABEL_COPY = "the label under another spelling"
_TRUTHS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}
_YEAR_FIRST = re.compile(r"(\d{4}[-/.]?\d\d[-/.]?\d\d(\D\d\d:?\d\d.*)?)?")
_FEWEST_STEPS = 16  # of float32 across a column's range; with fewer, its readings are lost
_log = logging.getLogger(__name__)


def with_features(
    labels: Dataset, table: Table, roles: Roles, whole: ColumnReader, guess: bool
) -> tuple[Dataset, dict[str, str]]:
    """`labels` with the features in `whole`, and why each other column is left out.

    Unless `guess`, every column is a feature. The first timestamp gives the rows their times.
    """
    features, readings, left_out = [], [], dict(roles.left_out)
    faults: dict[str, FuzzcError] = {}
    for feature, name, numeric in roles.slots:
        if name is None:
            features.append(feature)
            readings.append(np.full(len(labels.y), np.nan, np.float32))
            continue
        column, free = whole.take(name), guess and numeric is None
        reason = _why_left_out(table, name, column, labels) if free else None
        if reason is None or (reason == kinds.ROW_NUMBER and len(roles.slots) == 1):
            try:
                column = whole.checked(name, column)
            except FuzzcError as fault:
                faults[name] = fault
                continue
            if isinstance(column, Text):
                feature, values = _categories(table, name, feature, column, numeric is None)
            else:
                values = _readings(table, feature, column)
            if not (free and len(roles.slots) > 1 and _is_label_copy(feature, values, labels)):
                features.append(feature)
                readings.append(values)
                continue
        left_out[name] = reason or LABEL_COPY
        if reason == kinds.TIMESTAMP and labels.times is None:
            labels = replace(labels, times=in_time_order(column))
    if faults:  # all are named at once, so that they are not met one run at a time
        first, *others = faults
        raise FuzzcError(f"{faults[first]}" + f". Also at fault: {listed(others)}" * bool(others))
    if not features:
        why = "".join(f"; {name!r} is left out ({why})" for name, why in left_out.items())
        raise table.error(f"there is no column to learn from{why[:300]}; --features names some")
    if len(features) > MAX_FEATURES:
        raise table.error(f"{len(features):,} features; the limit is {MAX_FEATURES:,}")
    return replace(labels, features=tuple(features), x=np.column_stack(readings)), left_out


def in_time_order(times: Column) -> NDArray[np.intp]:
    if not isinstance(times, Text):
        return np.unique(times, return_inverse=True)[1]
    if all(map(_YEAR_FIRST.fullmatch, times.words)):
        return times.ranks()
    # 01/02/2024 is two different days, and a time of day comes round again: trust the file's order.
    return np.cumsum(np.diff(times.places, prepend=times.places[0]) != 0)


def why_no_measurement(table: Table, name: str, column: Column) -> str | None:
    if not isinstance(column, Text):
        return kinds.why_not_numbers(name, column)
    declared = name in table.categories
    return None if declared else kinds.why_not_categories(name, column, table.file.missing)


def _why_left_out(table: Table, name: str, column: Column, labels: Dataset) -> str | None:
    reason = why_no_measurement(table, name, column)
    if name != table.names[0] or isinstance(column, Text) or not kinds.counts_rows(column):
        return reason
    # It may be a reading that was swept, such as an age. If so, the labels follow it.
    if reason or not kinds.labels_follow(column, labels.y):
        return reason if reason == kinds.TIMESTAMP else kinds.ROW_NUMBER
    _log.warning("%r counts up as rows do; --ignore it if it is a row number", name)
    return None


def _is_label_copy(feature: Feature, readings: Readings, labels: Dataset) -> bool:
    if not kinds.is_label_copy(readings, labels.y, len(labels.classes)):
        return False
    # A switch may well decide the class, unless it is named after it.
    label_words = kinds.name_words(" ".join(map(str, (labels.target, *labels.classes)))).split()
    named_so = not set(label_words).isdisjoint(kinds.name_words(feature.name).split())
    if feature.categories == ("false", "true") and not named_so:
        _log.warning("%r alone gives every label; --ignore it if it is no reading", feature.name)
        return False
    advice = "to learn from it, name it in --features, --numeric or --categorical"
    _log.warning("left out %r, which is %s; %s", feature.name, LABEL_COPY, advice)
    return True


def _categories(
    table: Table, name: str, feature: Feature, text: Text, guessed: bool
) -> tuple[Feature, Readings]:
    known, declared = feature.categories or (), table.categories.get(name, ())
    if not known:  # as a frame's booleans are spelled
        text = text.renamed(_TRUTHS.get(word, word) for word in text.words)
    blank = no_category(text.words, table.file.missing) - {*known, *declared}
    counts = Counter(dict(sorted(text.counts(without=blank).items())))
    counts.update(dict.fromkeys((_TRUTHS.get(word, word) for word in declared), 0))
    new, codes = extended(known, counts)
    if (count := len(known) + len(new)) > MAX_CATEGORIES:
        cause = f"has {count:,} categories, and the limit is {MAX_CATEGORIES:,}"
        raise table.error(f"the column {name!r} {cause}; --ignore leaves it out")
    if guessed and (twins := near_twins(new)):
        _log.warning("%r holds both %r and %r, which count as two categories", name, *twins)
    return replace(feature, categories=(*known, *new) or None), as_readings(text.coded(codes))


def _readings(table: Table, feature: Feature, values: NDArray[np.float64]) -> Readings:
    readings, name = as_float32(values), feature.name
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if 0 < high - low < _FEWEST_STEPS * 2**-23 * max(-low, high):
        exact = np.unique(values[~np.isnan(values)])
        meant = len(exact) > _FEWEST_STEPS or (exact == np.floor(exact)).all()  # not mere noise
        if meant and len(np.unique(as_float32(exact))) < len(exact):
            raise table.error(
                f"the column {name!r} runs from {low:.17g} to {high:.17g}, which float32's "
                "precision of 7 digits cannot tell apart; subtract an offset, or --ignore it"
            )
    if found := kinds.sentinel(values):
        advice = f"if it means no reading, pass --missing {found[0]} here and when predicting"
        _log.warning("%r: %s is in %d rows, far from the other readings; %s", name, *found, advice)
    _check_declared(feature, readings)
    return readings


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
