"""The one error that fuzzc raises for a fault in what it was given."""

from collections.abc import Iterable
from difflib import get_close_matches


class FuzzcError(ValueError):
    """Bad input or a missing tool. The message names the cause and the place."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A "did you mean" clause to end a message with, or nothing when no name is close."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(name.casefold(), by_folded, n=1)
    return f"; did you mean {by_folded[close[0]]!r}?" if close else ""
