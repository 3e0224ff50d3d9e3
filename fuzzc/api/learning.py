"""Train a model, and find out how good it is."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from fuzzc.api.models import ModelLike, load_classifier_model, load_model
from fuzzc.api.recordings import Lengths, read_recordings
from fuzzc.data.options import Columns, Data, as_list
from fuzzc.errors import FuzzcError
from fuzzc.model.types import Label, Model
from fuzzc.training.settings import Progress, Settings, no_progress

if TYPE_CHECKING:
    from fuzzc.data.training import TrainingSet, TrainingTable
    from fuzzc.evaluation.study import Evaluation


def read_table(
    data: Data, columns: Columns | None = None, like: ModelLike | None = None
) -> TrainingTable:
    """A table as training understands it. `train` and `cross_validate` take the result as data."""
    from fuzzc.data.inputs import read_training

    old = None if like is None else load_classifier_model(like, "training from another model")
    return read_training(data, columns or Columns(), old)


def training_table(
    data: Data,
    settings: Settings | None = None,
    *,
    columns: Columns | None = None,
    like: ModelLike | None = None,
    window: Lengths | None = None,
    hop: int | None = None,
    progress: Progress = no_progress,
) -> TrainingSet:
    """Recordings if there is a window, here or in `like`, and else a table."""
    if settings is not None and settings.start is not None:
        if like is not None:
            raise FuzzcError("--from keeps the old model's interface, so it needs no --like")
        like = settings.start
    if window is None and hop is None and (like is None or load_model(like).window is None):
        return read_table(data, columns, like)
    return read_recordings(
        data, window, hop, columns=columns, like=like, settings=settings, progress=progress
    )


def train(
    data: Data,
    settings: Settings | None = None,
    *,
    columns: Columns | None = None,
    like: ModelLike | None = None,
    start: ModelLike | None = None,
    window: Lengths | None = None,
    hop: int | None = None,
    max_flash: int | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Learn rules from a table whose target is its last column, unless `columns` names another.

    With `like`, the new model keeps that one's feature order, codes and integer scales.
    With `start`, it keeps that one's terms and rules too, but for changes that the rows pay for.
    With `window`, the data is recordings, as `read_recordings` takes them.
    With `max_flash`, it is the most accurate whose compact Cortex-M0+ code fits in so many bytes.
    """
    if start is not None:
        settings = replace(settings or Settings(), start=load_classifier_model(start, "retraining"))
    table, settings = _prepared(data, settings, columns, like, window, hop, progress)
    from fuzzc.training import pipeline

    if max_flash is None:
        return table.finished(pipeline.train(table.data, settings, progress))
    from fuzzc.budget import train_within

    rows = table.priced_by_flash()
    return table.finished(train_within(rows, settings, max_flash, table.finished, progress))


def cross_validate(
    data: Data,
    settings: Settings | None = None,
    *,
    columns: Columns | None = None,
    window: Lengths | None = None,
    hop: int | None = None,
    folds: int = 5,
    shuffle: bool = False,
    sweep: Sequence[int] = (),
    by: Sequence[str] = (),
    alarm: Label | None = None,
    failed_sensors: bool = False,
    progress: Progress = no_progress,
) -> Evaluation:
    """Estimate how well `train` does on rows that it has not seen.

    Folds keep `columns.group` together; else, unless `shuffle`, the neighbouring rows of a log;
    else they are stratified, with a row's copies together. `sweep` lists limits on rules to try,
    and `by` columns whose values are each scored apart. `alarm` is as for `evaluate`.
    """
    from fuzzc.data.training import TrainingSet, TrainingTable
    from fuzzc.evaluation import reading, study
    from fuzzc.report.evaluation import PrintedEvaluation
    from fuzzc.training.folds import make_folds

    by = as_list(by)
    if by and window is None and not isinstance(data, TrainingSet):
        data = reading.for_training(data, columns or Columns(), by)
    table, settings = _prepared(data, settings, columns, None, window, hop, progress)
    dealt = make_folds(table.data, folds, settings.seed, shuffle)
    kept = table.kept if isinstance(table, TrainingTable) else {}
    learned = {feature.name for feature in table.data.features}
    parts = reading.parts_by(by, table.data, {n: kept[n] for n in kept.keys() - learned})
    found = study.cross_validate(
        table.data, dealt, settings, sweep, failed_sensors, progress, parts, alarm
    )
    return PrintedEvaluation(**vars(found))


def evaluate(
    model: ModelLike,
    data: Data,
    *,
    target: str | None = None,
    group: str | None = None,
    by: Sequence[str] = (),
    alarm: Label | None = None,
    failed_sensors: bool = False,
) -> Evaluation:
    """Score a model on labelled rows. `target` names their column, if not the model's own.

    Each value of `group`, and of each column in `by`, is also scored apart. `alarm` is the class
    whose thresholds are listed, if not the model's own alarm or the rarer of two.
    """
    from fuzzc.evaluation import reading, study
    from fuzzc.report.evaluation import PrintedEvaluation

    model = load_classifier_model(model, "evaluate")
    rows, parts = reading.for_model(model, data, Columns(target=target, group=group), as_list(by))
    return PrintedEvaluation(**vars(study.on_new_rows(model, rows, failed_sensors, parts, alarm)))


def _prepared(
    data: Data,
    settings: Settings | None,
    columns: Columns | None,
    like: ModelLike | None,
    window: Lengths | None,
    hop: int | None,
    progress: Progress,
) -> tuple[TrainingSet, Settings]:
    from fuzzc.data.training import TrainingSet, TrainingTable, remark_on_left_out

    if isinstance(data, TrainingSet):
        table = data
    else:
        table = training_table(
            data, settings, columns=columns, like=like, window=window, hop=hop, progress=progress
        )
        if isinstance(table, TrainingTable):
            remark_on_left_out(table.left_out, table.unlabelled)
    settings = settings or Settings()
    if isinstance(settings.class_weight, Mapping):
        # A table's labels may be integers, where the command line has only text.
        labels = {str(label): label for label in table.data.classes}
        weights = {labels.get(str(k), k): weight for k, weight in settings.class_weight.items()}
        settings = replace(settings, class_weight=weights)
    return table, settings
