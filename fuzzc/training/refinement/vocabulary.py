"""Every feature's terms under one numbering, and the degrees to which conjunctions of them fire."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.dataset import Dataset
from fuzzc.training.kernels import kernel
from fuzzc.training.refinement.glossary import Glossary, glossary
from fuzzc.training.simd import LANES, aligned_zeros, padded

Terms = tuple[int, ...]
"""A conjunction: the numbers of its terms, rising."""

_CACHED_DEGREES = 2**24


class Packed(NamedTuple):
    """The glossaries as kernels read them. Each one's terms fill whole vectors."""

    knot_starts: NDArray[np.intp]
    term_starts: NDArray[np.intp]
    degree_starts: NDArray[np.intp]
    degrees: NDArray[np.float32]
    """For each glossary, [vectors of terms, knots, lanes]."""
    glossary_of: NDArray[np.intp]
    knots: NDArray[np.uint32]
    """[glossaries, rows]: the knot at or below each reading, numbered through, times LANES."""
    fractions: NDArray[np.float32]
    knots_by_row: NDArray[np.uint32]
    fractions_by_row: NDArray[np.float32]


class Vocabulary:
    def __init__(self, data: Dataset, most_knots: int, most_in_use: int) -> None:
        """`most_in_use` is how many conjunctions and their prefixes are needed at once."""
        found = (glossary(data, feature, most_knots) for feature in range(len(data.features)))
        self.glossaries = [each for each in found if each is not None]
        rows = padded(len(data.y))
        self.packed = _pack(self.glossaries, rows)
        self.surcharges = np.full(len(self.packed.glossary_of), np.inf)
        for each, start in zip(self.glossaries, self.packed.term_starts, strict=False):
            self.surcharges[start : start + len(each.surcharges)] = each.surcharges
        self.columns = aligned_zeros(most_in_use + min(1000, _CACHED_DEGREES // rows), rows)
        self._slots: dict[Terms, int] = {}

    def look_up(self, term: int) -> tuple[Glossary, int]:
        index = self.packed.glossary_of[term]
        return self.glossaries[index], int(term - self.packed.term_starts[index])

    def column(self, terms: Terms) -> NDArray[np.float32]:
        """A conjunction's degree on each row, which holds until many others are asked for."""
        column: NDArray[np.float32] = self.columns[self._slot(terms)]
        return column

    def slots(self, conjunctions: Iterable[Terms]) -> NDArray[np.intp]:
        """Where in `columns` their degrees are."""
        return np.fromiter(map(self._slot, conjunctions), np.intp)

    def _slot(self, terms: Terms) -> int:
        slot = self._slots.pop(terms, None)
        if slot is None:
            prefix, slot = self.column(terms[:-1]) if terms else None, len(self._slots)
            if slot == len(self.columns):  # the longest unused makes room
                slot = self._slots.pop(next(iter(self._slots)))
            if terms:
                multiply(self.packed, terms[-1], prefix, self.columns[slot])
            else:
                self.columns[slot] = 1
        self._slots[terms] = slot
        return slot


def _pack(glossaries: list[Glossary], rows: int) -> Packed:
    knot_starts = np.cumsum([0, *(len(each.degrees) for each in glossaries)])
    widths = np.array([padded(len(each.surcharges)) for each in glossaries], np.intp)
    degree_starts = np.cumsum([0, *(widths * np.diff(knot_starts))])
    degrees = aligned_zeros(degree_starts[-1] + LANES)
    knots = np.empty((len(glossaries), rows), np.uint32)
    fractions = np.zeros(knots.shape, np.float32)
    for index, each in enumerate(glossaries):
        block = np.zeros((len(each.degrees), widths[index]))
        block[:, : len(each.surcharges)] = each.degrees
        in_vectors = block.reshape(len(block), -1, LANES).transpose(1, 0, 2)
        degrees[degree_starts[index] : degree_starts[index + 1]] = in_vectors.ravel()
        below = np.floor(each.places)
        knots[index] = knot_starts[index] * LANES
        knots[index, : len(below)] = (knot_starts[index] + below) * LANES
        fractions[index, : len(below)] = each.places - below
    term_starts, glossary_of = np.cumsum([0, *widths]), np.repeat(np.arange(len(widths)), widths)
    by_row = knots.T.copy(), fractions.T.copy()
    return Packed(
        knot_starts, term_starts, degree_starts, degrees, glossary_of, knots, fractions, *by_row
    )


@kernel
def multiply(packed: Any, term: int, degrees: Any, out: Any) -> None:
    """Write `degrees` times a term's."""
    index = packed.glossary_of[term]
    first, local = packed.knot_starts[index], term - packed.term_starts[index]
    vector = local // LANES * (packed.knot_starts[index + 1] - first)
    base = packed.degree_starts[index] + (vector - first) * LANES + local % LANES
    knots, fractions = packed.knots[index], packed.fractions[index]
    for row in range(len(out)):
        at = np.uintp(base + knots[row])
        here, onward = packed.degrees[at], packed.degrees[at + np.uintp(LANES)]
        out[row] = degrees[row] * (here + fractions[row] * (onward - here))
