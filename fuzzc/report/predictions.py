"""The table that `fuzzc predict` prints, made a block of rows at a time.

Blocks of readings come in, and frames of labels, probabilities and flags go out in the same order.
Reading a block takes about as long as labelling it, and neither holds Python's lock for long, so a
second thread labels each block while the next is read.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.data.rows import CodedBlock
from fuzzc.errors import FuzzcError
from fuzzc.model import reference
from fuzzc.model.types import Model

# Larger parts take more memory, and smaller ones more calls.
_SCORES_AT_ONCE = 2**20
_TRACES_AT_ONCE = 2**18  # rows times rules, each of which --explain makes a phrase of
_FEWEST_ROWS = 1000


def tables(
    model: Model,
    blocks: Iterable[CodedBlock],
    columns_of: Callable[[NDArray[np.float32]], dict[str, Any]],
    explain: bool,
    hold: int,
) -> Iterator[pl.DataFrame]:
    """Each row's kept columns, and then those that `columns_of` gives for its readings."""
    size = _SCORES_AT_ONCE // (1 + len(model.classes))
    if explain:
        size = min(size, _TRACES_AT_ONCE // (1 + len(model.rules)))
    size = max(size, _FEWEST_ROWS)

    def parts(block: CodedBlock) -> Iterator[tuple[CodedBlock, NDArray[np.intp] | None]]:
        answers = block.held(reference.predict(model, block.x), hold) if hold > 1 else None
        for start in range(0, max(len(block.x), 1), size):
            rows = slice(start, start + size)
            part = CodedBlock(block.x[rows], [column[rows] for column in block.kept])
            yield part, None if answers is None else answers[rows]

    def table(part: CodedBlock, answers: NDArray[np.intp] | None) -> pl.DataFrame:
        columns = columns_of(part.x)
        if answers is not None:
            columns |= {"prediction": _labels(model, answers), "unheld": columns["prediction"]}
        kept = {column.name: column for column in part.kept}
        if clash := kept.keys() & columns.keys():
            raise FuzzcError(f"cannot keep {min(clash)!r}: the output has a column of that name")
        return pl.DataFrame(kept | columns)

    with ThreadPoolExecutor(max_workers=1) as worker:
        jobs = (worker.submit(table, *part) for block in blocks for part in parts(block))
        for job, _next_job in pairwise(chain(jobs, [None])):
            assert job is not None
            yield job.result()


def label_columns(
    model: Model, x: NDArray[np.float32], probabilities: bool, status: bool, explain: bool
) -> dict[str, Any]:
    """A classifier's `prediction`, and what each of the options adds to it."""
    if not (probabilities or status or explain):
        return {"prediction": _labels(model, reference.predict(model, x))}
    # With each class's scores together in memory, NumPy compares classes several times faster.
    scores = np.asfortranarray(reference.scores(model, x))
    columns: dict[str, Any] = {"prediction": _labels(model, reference.labels(model, scores))}
    if probabilities:
        each = reference.probabilities(model, scores).astype(np.float32)
        columns |= {f"probability_{c}": each[:, i] for i, c in enumerate(model.classes)}
    if status or explain:
        flags = reference.status(model, x)
        columns["margin"] = reference.margins(model, scores).astype(np.float32)
        can_doubt = model.decision is not None and model.decision.unsure_below > 0
        shown = [flag for flag in reference.Status if can_doubt or flag != flag.UNSURE]
        columns |= {str(flag.name).lower(): flags & flag.value > 0 for flag in shown}
    if explain:
        from fuzzc.report.explain import explain as explanation

        columns |= explanation(model, x).columns()
    return columns


def _labels(model: Model, codes: NDArray[np.intp]) -> pl.Series:
    return pl.Series(model.classes).gather(codes)
