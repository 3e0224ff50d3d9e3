"""What every part of the model file's schema shares: types of keys, and errors that name a place.

A place is a path into the document, such as `features[0].terms['high'].lower`.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from fuzzc.errors import FuzzcError, suggestion

_T = TypeVar("_T")
# JSON can spell half of a surrogate pair, which no output could encode.
Text = Annotated[str, Meta(pattern="^[^\ud800-\udfff]*$")]
Finite = Annotated[float, Meta(ge=-1e39, le=1e39)]


class Strict(Struct, forbid_unknown_fields=True):
    pass


def numbered(names: Iterable[Hashable], place: str) -> dict[Hashable, int]:
    counts = Counter(names)
    for name, count in counts.items():
        require(count == 1, place, f"{name!r} is listed twice")
    return {name: index for index, name in enumerate(counts)}


def find(name: Hashable, known: Mapping[Any, int], place: str, kind: str) -> int:
    if name not in known:
        hint = suggestion(name, map(str, known)) if isinstance(name, str) else ""
        raise FuzzcError(f"{place}: there is no {kind} {name!r}{hint}")
    return known[name]


def convert(document: object, kind: type[_T], place: str) -> _T:
    try:
        return msgspec.convert(document, kind)
    except msgspec.ValidationError as error:
        cause, _, path = str(error).partition(" - at `$")
        where = (place + path.rstrip("`")).lstrip(".") or "top level"
        cause = "not valid Unicode" if "matching regex" in cause else cause[0].lower() + cause[1:]
        raise FuzzcError(f"{where}: {cause}") from None


def require(holds: bool, place: str, cause: str) -> None:
    if not holds:
        raise FuzzcError(f"{place}: {cause}")
