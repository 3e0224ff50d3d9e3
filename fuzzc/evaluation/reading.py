"""Read labelled rows with what evaluation needs beside them: groups, and columns to score by."""

from collections.abc import Mapping, Sequence

import polars as pl

from fuzzc.data import inputs, training
from fuzzc.data.options import Columns, Data
from fuzzc.data.recordings.finding import is_several
from fuzzc.data.recordings.joining import joined
from fuzzc.errors import FuzzcError, suggestion
from fuzzc.evaluation.slices import Partition, of_codes, of_numbers, of_text
from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Model


def for_training(data: Data, columns: Columns, by: Sequence[str]) -> training.TrainingTable:
    table = inputs.read_training(data, columns, None, keep=by)
    training.remark_on_left_out(table.left_out, table.unlabelled)
    return table


def for_model(
    model: Model, data: Data, columns: Columns, by: Sequence[str] = ()
) -> tuple[Dataset, dict[str, Partition]]:
    """Rows coded for the model, and their parts by the values of each column in `by`."""
    if model.window is not None:
        if columns.group or columns.time or columns.weight:
            raise FuzzcError("recordings take their groups from their paths, as with {group}")
        rows = inputs.read_labelled(model, data, columns.target)
        return rows, parts_by(by, rows)
    data, columns = joined(data, columns, model) if is_several(data) else (data, columns)
    table = training.read_labelled_table(model, data, columns, by)
    read = {model.features[index].name for index in model.used_features}
    unread = {name: cells for name, cells in table.kept.items() if name not in read}
    return table.data, parts_by(by, table.data, unread)


def parts_by(
    names: Sequence[str], data: Dataset, cells: Mapping[str, pl.Series] | None = None
) -> dict[str, Partition]:
    """Each column's parts: by its `cells` if they are given, else by the feature of that name."""
    places = {feature.name: index for index, feature in enumerate(data.features)}

    def parts(name: str) -> Partition:
        if cells and name in cells:
            return of_text(cells[name])
        if name not in places:
            raise FuzzcError(f"there is no feature {name!r} to score by{suggestion(name, places)}")
        column, categories = data.x[:, places[name]], data.features[places[name]].categories
        return of_numbers(column) if categories is None else of_codes(column, categories)

    return {name: parts(name) for name in names}
