"""What `train` prints besides the model: how it read the data, and how the rules fit those rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzc.data.recordings.training import WindowTable, channel_ranges
from fuzzc.data.table import listed
from fuzzc.data.training import TrainingSet, TrainingTable
from fuzzc.evaluation.scores import Scores
from fuzzc.model.dataset import Dataset
from fuzzc.model.numbers import shortest
from fuzzc.model.text import number
from fuzzc.model.types import Feature
from fuzzc.report.evaluation import recall_lines
from fuzzc.report.text import aligned, counted, percent

_MOST_FEATURES = 40
_MOST_CLASSES = 30


def understood(table: TrainingSet) -> tuple[dict[str, Any], list[str]]:
    """How the data was read, for the user to check: as JSON, and as lines of text."""
    if isinstance(table, WindowTable):
        return (summary := recordings_summary(table)), recordings_lines(summary)
    assert isinstance(table, TrainingTable)
    return (summary := table_summary(table)), table_lines(summary)


def table_summary(table: TrainingTable) -> dict[str, Any]:
    """What was understood of the table, as plain values that JSON can hold."""
    data = table.data
    return {
        "source": table.source,
        "rows": len(data.y),
        "unlabelled_rows": table.unlabelled,
        "target": data.target,
        "classes": _class_rows(data),
        "features": [_feature_facts(f, data.x[:, index]) for index, f in enumerate(data.features)],
        "left_out": [{"name": name, "reason": why} for name, why in table.left_out.items()],
    }


def _feature_facts(feature: Feature, column: NDArray[np.float32]) -> dict[str, Any]:
    known = column[~np.isnan(column)]
    # A column of one mark and blanks varies, in whether it is missing.
    constant = len(known) == len(column) and (known == known[0]).all()
    facts: dict[str, Any] = {
        "name": feature.name,
        "kind": "numeric" if feature.categories is None else "categories",
        "missing": len(column) - len(known),
        "unused": "empty" if not len(known) else "constant" if constant else None,
    }
    if feature.categories is not None:
        return facts | {"categories": feature.categories}
    finite = known[np.isfinite(known)]
    ends = [shortest(finite.min()), shortest(finite.max())] if len(finite) else None
    return facts | {"range": ends}


def table_lines(summary: dict[str, Any]) -> list[str]:
    features, classes = summary["features"], summary["classes"]
    lines = [
        f"{summary['source']}: {counted(summary['rows'], 'row')}, "
        f"{counted(len(features), 'feature')}",
        f"Target {summary['target']!r}, {len(classes):,} classes: {_class_list(classes)}",
    ]
    if summary["unlabelled_rows"]:
        lines.append(f"Left out for want of a label: {counted(summary['unlabelled_rows'], 'row')}")
    rows = [_feature_row(feature) for feature in features]
    if len(rows) > _MOST_FEATURES:  # those with something to check come first
        rows.sort(key=lambda row: (row[1] == "numeric", not row[3]))
        rows[_MOST_FEATURES:] = [_more(rows[_MOST_FEATURES:])]
    rows += [(column["name"], "left out", column["reason"], "") for column in summary["left_out"]]
    joined = [(name, kind, "; ".join(filter(None, rest))) for name, kind, *rest in rows]
    return [*lines, "", *aligned(joined, left=3)]


def _more(rows: list[tuple[str, ...]]) -> tuple[str, ...]:
    numeric = sum(row[1] == "numeric" for row in rows)
    return ("...", f"{len(rows):,} more", f"{numeric:,} numeric; --json lists them", "")


def _feature_row(feature: dict[str, Any]) -> tuple[str, ...]:
    if feature["kind"] == "numeric":
        values = " to ".join(map(number, feature["range"] or ()))
    else:
        values = listed(feature["categories"], 4)
    notes = [f"{feature['missing']:,} missing"] if feature["missing"] else []
    notes += [f"{feature['unused']}, so not learned from"] if feature["unused"] else []
    return feature["name"], feature["kind"], values, "; ".join(notes)


def recordings_summary(table: WindowTable) -> dict[str, Any]:
    """What was understood of the recordings, as plain values that JSON can hold."""
    data, recordings, window = table.data, table.recordings, table.data.window
    assert window is not None
    missing = sum(np.isnan(r.samples).sum(axis=0) for r in recordings.each)
    facts = zip(
        window.channels, channel_ranges(recordings), np.ravel(missing).tolist(), strict=True
    )
    return {
        "recordings": len(recordings.each),
        "samples": sum(len(r.samples) for r in recordings.each),
        "gaps": sum(len(r.clock.gaps) for r in recordings.each if r.clock),
        "rate": window.rate,
        "window": window.length,
        "hop": window.hop,
        "rows": len(data.y),
        "bank": len(data.features),
        "target": recordings.target,
        "classes": _class_rows(data),
        "groups": list(data.group_names),
        "channels": [
            {"name": name, "range": [*map(shortest, seen)], "missing": count, **scale._asdict()}
            for (name, scale), seen, count in facts
        ],
        "left_out": [{"name": n, "reason": why} for n, why in recordings.left_out.items()],
    }


def recordings_lines(summary: dict[str, Any]) -> list[str]:
    classes, rate, gaps = summary["classes"], summary["rate"], summary["gaps"]
    origin = "paths" if summary["target"] is None else f"column {summary['target']!r}"
    held_out = counted(len(summary["groups"]), "group") if summary["groups"] else "runs"
    rows = [
        (
            channel["name"],
            "channel",
            " to ".join(map(number, channel["range"]))
            + (f"; {channel['missing']:,} missing" if channel["missing"] else ""),
        )
        for channel in summary["channels"][:_MOST_FEATURES]
    ]
    rows += (
        [("...", f"{more:,} more", "")] if (more := len(summary["channels"]) - len(rows)) else []
    )
    rows += [(column["name"], "left out", column["reason"]) for column in summary["left_out"]]
    return [
        f"{counted(summary['recordings'], 'recording')}, {counted(summary['samples'], 'sample')}"
        + (f" at {rate:g} Hz" if rate else "")
        + (f", {counted(gaps, 'gap')} in time" if gaps else ""),
        f"{counted(summary['rows'], 'window')} of {summary['window']:,} samples every "
        f"{summary['hop']:,}, held out in {held_out}; {summary['bank']:,} features to choose from",
        f"{len(classes):,} classes, from the {origin}: {_class_list(classes)}",
        "",
        *aligned(rows, left=3),
    ]


def _class_rows(data: Dataset) -> list[dict[str, Any]]:
    counts = np.bincount(data.y, minlength=len(data.classes)).tolist()
    return [{"label": c, "rows": n} for c, n in zip(data.classes, counts, strict=True)]


def _class_list(classes: list[dict[str, Any]]) -> str:
    named = [f"{each['label']} ({each['rows']:,})" for each in classes[:_MOST_CLASSES]]
    return ", ".join(named + ["..."] * (len(classes) > _MOST_CLASSES))


def training_lines(scores: Scores) -> list[str]:
    return [
        *recall_lines(scores, confusion=False),
        "",
        f"Accuracy on the training rows: {percent(scores.accuracy)}. "
        "That is not an estimate for new rows; `fuzzc evaluate` gives one.",
    ]
