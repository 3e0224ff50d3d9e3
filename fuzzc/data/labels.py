"""From a target column, or an array of labels, to the classes and each row's code."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzc.data import kinds
from fuzzc.data.cells import Text, no_label
from fuzzc.data.roles import Roles
from fuzzc.data.table import Table, listed
from fuzzc.data.vocabulary import extended, in_order, near_twins, typed_labels
from fuzzc.errors import FuzzcError
from fuzzc.limits import MAX_CLASSES
from fuzzc.model.types import Label, Model

Coded = tuple[tuple[Label, ...], NDArray[np.intp]]


def _no_target(table: Table, name: object, cause: str, more: str = "") -> FuzzcError:
    advice = f"fuzzc learns classes, so name their column with --target{more}"
    return table.error(f"the target {name!r} {cause}; {advice}")


def check_count(table: Table, name: str, text: Text) -> None:
    """Refuse at its first block a target that is far past the limit."""
    if len(text.words) > 2 * MAX_CLASSES:
        cause = f"has more values than the limit of {MAX_CLASSES:,} classes"
        raise _no_target(table, name, kinds.why_not_classes(text.counts()) or cause)


def from_text(table: Table, roles: Roles, text: Text, unlabelled: int, like: Model | None) -> Coded:
    name, declared = roles.target, table.categories.get(roles.target or "")
    counts = text.counts(without=no_label(text.words, table.file.missing) - set(declared or ()))
    known = like.classes if like else ()
    new, codes = extended(known, counts)
    if not roles.labels_as_written and declared is None:
        keep = f"pass --categorical {name!r}"
        cause = kinds.why_not_classes(counts)
        if 2 * len(counts) > counts.total() and unlabelled > counts.total():
            cause = f"looks like notes: {unlabelled:,} rows have none, and the rest mostly differ"
        if cause:
            raise _no_target(table, name, cause, f", or {keep} to take each value as a class")
        if twins := near_twins(new):
            rows = " and ".join(f"{word!r} (in {counts[word]:,} of the rows)" for word in twins)
            raise table.error(f"the target {name!r} holds {rows}; mend one, or {keep} to keep both")
    if len(set(codes.values())) < 2:
        raise table.error(f"the target {name!r} has a single class, {listed(list(counts)[:1])}")
    return _appended(known, typed_labels(new), new), text.coded(codes)


def _appended(
    known: tuple[Label, ...], new: tuple[Label, ...], written: list[str] | None = None
) -> tuple[Label, ...]:
    """A model's labels are all of one type, so new ones take the type of the old."""
    if known and isinstance(known[0], str):
        new = tuple(map(str, written or new))
    if known and new and type(new[0]) is not type(known[0]):
        raise FuzzcError(f"the new labels {listed(new)} are not of the old ones' type")
    if len(known) + len(new) > MAX_CLASSES:
        raise FuzzcError(f"{len(known) + len(new):,} classes; the limit is {MAX_CLASSES:,}")
    return (*known, *new)


def from_array(y: NDArray[Any], rows: int, like: Model | None) -> Coded:
    if y.shape != (rows,):
        raise FuzzcError(f"expected one label for each of the {rows} rows, got shape {y.shape}")
    try:
        distinct, inverse = np.unique(y, return_inverse=True)
    except TypeError:
        raise FuzzcError("labels must all be of one type, and none may be missing") from None
    labels = [label.item() if isinstance(label, np.generic) else label for label in distinct]
    if any(not isinstance(label, Label) or label != label for label in labels):
        raise FuzzcError("labels must be text, numbers or booleans, and none may be missing")
    known = like.classes if like else ()
    if isinstance(labels[0], str):
        labels = [str(label) for label in labels]
        new: list[Any] = in_order([label for label in labels if label not in known])
    else:
        new = [label for label in labels if label not in known]
    codes = {label: code for code, label in enumerate((*known, *new))}
    return _appended(known, tuple(new)), np.array([codes[v] for v in labels], np.intp)[inverse]
