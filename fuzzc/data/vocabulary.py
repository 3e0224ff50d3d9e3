"""Give codes to the words of a column, which are a feature's categories or the classes.

New words are coded in sorted order, after any that an earlier model knows. A known word is matched
as it is written, or else loosely, so that `Yes` finds `yes` and `2.0` finds `2`.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from fuzzc.data.cells import NO_CODE, all_numbers
from fuzzc.data.table import folded
from fuzzc.model.types import Label

_TRUTHS = {"true": "1", "false": "0"}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")


def as_readings(codes: NDArray[np.intp]) -> NDArray[np.float32]:
    return np.where(codes == NO_CODE, np.nan, codes).astype(np.float32)


def in_order(words: Collection[str]) -> list[str]:
    """Sorted, by value where all are numbers."""
    return sorted(sorted(words), key=float) if all_numbers(words) else sorted(words)


def typed_labels(words: Sequence[str]) -> tuple[Label, ...]:
    """Integers if each word is how an int64 is written, else the words themselves."""
    if all(_INTEGER.fullmatch(word) and -(2**63) <= int(word) < 2**63 for word in words):
        return tuple(map(int, words))
    return tuple(words)


def loose(word: str) -> str:
    """What is left of a word without the differences that typing and exporting make."""
    if len(word) == 1:
        return word  # as codes, a and A differ
    word = re.sub(r"(?<=\d)[.,]0+$|(?<=\w)\.$", "", folded(word))
    return _TRUTHS.get(word, word)


def matcher(known: Sequence[Label]) -> Callable[[str], int]:
    """Look a word up as it is written, else by the only entry that it loosely equals."""
    exact = {str(entry): code for code, entry in enumerate(known)}
    alike: dict[str, int] = {}
    for word, code in exact.items():
        alike[loose(word)] = NO_CODE if loose(word) in alike else code
    return lambda word: exact[word] if word in exact else alike.get(loose(word), NO_CODE)


def extended(known: Sequence[Label], counts: Counter[str]) -> tuple[list[str], dict[str, int]]:
    """The words that `known` lacks, sorted, and every word's code once they are appended.

    Words that differ only in how Unicode composes an accent are one, in its commonest spelling.
    """
    find = matcher(known)
    codes = {word: find(word) if known else NO_CODE for word in counts}
    commonest: dict[str, str] = {}
    spelled = {
        word: commonest.setdefault(unicodedata.normalize("NFC", word), word)
        for word, _ in counts.most_common()
        if codes[word] == NO_CODE
    }
    new = in_order(commonest.values())
    places = {word: len(known) + index for index, word in enumerate(new)}
    return new, codes | {word: places[spelling] for word, spelling in spelled.items()}


def near_twins(words: Iterable[str]) -> tuple[str, str] | None:
    """Two words that are probably one, mistyped."""
    seen: dict[str, str] = {}
    for word in words:
        if seen.setdefault(loose(word), word) != word:
            return seen[loose(word)], word
    return None
