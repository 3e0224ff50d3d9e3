"""Read recordings for training, and choose among lengths of window."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from fuzzc.api.models import ModelLike, load_classifier_model
from fuzzc.data.options import Columns, Data
from fuzzc.errors import FuzzcError
from fuzzc.model.tuning import Goal
from fuzzc.training.settings import Progress, Settings, no_progress

if TYPE_CHECKING:
    from fuzzc.data.recordings.training import WindowTable

Lengths = int | Sequence[int]

_FOLDS = 3  # each costs one training for each length
_WORTH_THE_WAIT = 0.005  # the balanced accuracy that a longer window must add to be chosen
_log = logging.getLogger(__name__)


def read_recordings(
    data: Data,
    window: Lengths | None = None,
    hop: int | None = None,
    *,
    columns: Columns | None = None,
    like: ModelLike | None = None,
    settings: Settings | None = None,
    progress: Progress = no_progress,
) -> WindowTable:
    """Recordings as a row for each window. `train` and `cross_validate` take the result as data.

    Of several lengths of `window`, the one is taken that trains best with `settings`, on
    recordings that were held out. With `like`, that model's window and features are kept.
    """
    from fuzzc.data.notation import notation_of
    from fuzzc.data.recordings import training
    from fuzzc.data.recordings.reading import read_for_training

    columns = columns or Columns()
    old = None if like is None else load_classifier_model(like, "training from another model")
    notation = notation_of(old, data)
    lengths = (
        [] if window is None else sorted(set(window if isinstance(window, Sequence) else [window]))
    )
    for length in lengths:
        training.check_timing(length, hop)
    if columns.weight or columns.categorical:
        raise FuzzcError("--weight and --categorical are for tables; a channel holds readings")
    if old is not None:
        if old.window is None:
            raise FuzzcError("the old model reads a table's rows, so --window does not apply")
        if lengths not in ([], [old.window.length]) or hop not in (None, old.window.hop):
            timing = f"{old.window.length} samples every {old.window.hop}"
            raise FuzzcError(f"the old model's windows of {timing} are kept; give no others")
        table = training.with_features_of(read_for_training(data, columns, old), old)
        return replace(table, notation=notation)
    if not lengths:
        raise FuzzcError("--hop needs --window, the number of samples in a window")
    recordings = read_for_training(data, columns)
    tables = [
        replace(training.with_whole_bank(recordings, length, hop, columns), notation=notation)
        for length in lengths
    ]
    if len(tables) == 1:
        return tables[0]
    scores = [_held_out_score(table, settings or Settings(), progress) for table in tables]
    best = next(i for i, score in enumerate(scores) if score >= max(scores) - _WORTH_THE_WAIT)
    tried = ", ".join(f"{n}: {score:.1%}" for n, score in zip(lengths, scores, strict=True))
    _log.info("chose windows of %d by held-out balanced accuracy (%s)", lengths[best], tried)
    return tables[best]


def _held_out_score(table: WindowTable, settings: Settings, progress: Progress) -> float:
    from fuzzc.api.learning import cross_validate

    settings = replace(settings, **Goal().as_keywords())  # these models need no threshold
    return cross_validate(table, settings, folds=_FOLDS, progress=progress).scores.balanced_accuracy
