"""Read recordings for a model that exists, whose window says which channels to look for."""

from collections.abc import Iterator, Sequence

from fuzzc.data.options import Data
from fuzzc.data.raw import TypedColumns, read_columns
from fuzzc.data.recordings.clock import is_time_name
from fuzzc.data.recordings.finding import Source, find_sources, with_known_label
from fuzzc.data.recordings.labels import LABEL_NAME, as_words
from fuzzc.data.recordings.recording import (
    Recording,
    as_recording,
    check_rate,
    may_play_a_part,
    open_source,
    time_column,
)
from fuzzc.data.table import name_key
from fuzzc.errors import FuzzcError
from fuzzc.model.types import Model


def read_for_model(
    model: Model, data: Data, target: str | None = None, keep: Sequence[str] = ()
) -> Iterator[Recording]:
    """Each recording, with the model's channels. One that no rule needs may be absent."""
    window = model.window
    assert window is not None
    names = [channel.name for channel in window.channels]
    needed = {names[c] for f in model.used_features for c in window.measures[f].channels}
    sources = find_sources(data)
    for source in sources.each:
        table = _read_some(source, model, needed, [target or model.target, *keep])
        labels = table.column(target, "for the labels") if target else None
        if not target and sources.labels != "path" and table.named:
            labels = _labels_for(model, table)
            source = with_known_label(source, model)
        if table.named:
            found = [table.column(n, "for the rules") if n in needed else None for n in names]
            time = time_column(table, None, {labels, *(table.find(name) for name in names)})
        else:
            found, time, last = _by_position(table, len(names))
            labels = labels or last
        recording = as_recording(source, table, found, time, labels, None, keep)
        check_rate(recording, window.rate, window.interval, "the model is for")
        yield recording


def _read_some(source: Source, model: Model, channels: set[str], text: list[str]) -> TypedColumns:
    """Only the columns that may matter: the first may be the time, and the last the labels."""
    with open_source(source, [*channels, *text], model) as table:
        names, needed = table.names, set(map(table.find, channels))
        if table.named and None not in needed:
            text = text if is_time_name(names[-1]) else [*text, names[-1]]
            wanted = {*needed, names[0], *map(table.find, text)}
            names = tuple(name for name in names if name in wanted or may_play_a_part(name))
        return read_columns(table, names, text, numbers=needed)


def _labels_for(model: Model, table: TypedColumns) -> str | None:
    """The model's own column, one with a label's name, or a last one that holds its classes."""
    assert model.window is not None
    usual = [name for name in table.columns if LABEL_NAME.fullmatch(name)]
    last, cells = list(table.columns.items())[-1]
    if name_key(last) not in (name_key(channel.name) for channel in model.window.channels):
        words = set(as_words(cells).unique()) - {""}
        usual += [last] if words and words <= set(map(str, model.classes)) else []
    return table.find(model.target) or next(iter(usual), None)


def _by_position(
    table: TypedColumns, count: int
) -> tuple[list[str | None], str | None, str | None]:
    """The channels, time and labels of a table with no header."""
    names = list(table.columns)
    time = time_column(table, None, set()) if len(names) > count else None
    names = [name for name in names if name != time]
    if len(names) - count not in (0, 1):
        cause = f"its {len(table.columns)} columns have no names"
        raise FuzzcError(f"{table.source}: {cause}, and the model has {count} channels")
    return [*names[:count]], time, names[-1] if len(names) > count else None
