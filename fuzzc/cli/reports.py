"""What `train` and `evaluate` print, as lines of text."""

from collections.abc import Sequence
from typing import Any

from fuzzc.data.table import listed
from fuzzc.evaluation.scores import Scores
from fuzzc.evaluation.study import Evaluation
from fuzzc.model.text import number
from fuzzc.report.text import counted, printable

_MOST_FEATURES = 40
_MOST_CLASSES = 30


def aligned(rows: Sequence[Sequence[object]], left: int = 1) -> list[str]:
    """A table whose first `left` columns are flush left and the rest flush right."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]

    def line(row: list[str]) -> str:
        pad = [str.ljust if i < left else str.rjust for i in range(len(row))]
        return "  ".join(f(cell, w) for f, cell, w in zip(pad, row, widths, strict=True))

    return [f"  {line(row)}".rstrip() for row in cells]


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def table_lines(summary: dict[str, Any]) -> list[str]:
    features, classes = summary["features"], summary["classes"]
    counts = ", ".join(f"{c['label']} ({c['rows']:,})" for c in classes[:_MOST_CLASSES])
    lines = [
        f"{summary['source']}: {counted(summary['rows'], 'row')}, "
        f"{counted(len(features), 'feature')}",
        f"Target {summary['target']!r}, {len(classes):,} classes: {counts}"
        + (", ..." if len(classes) > _MOST_CLASSES else ""),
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


def recall_lines(scores: Scores, confusion: bool) -> list[str]:
    confusion = confusion and len(scores.classes) <= _MOST_CLASSES
    recall = scores.recall
    header = ["class", "rows", "recall", *(f"as {c}" for c in scores.classes if confusion)]
    rows = [
        [
            label,
            f"{row.sum():,}",
            _percent(recall.get(label)),
            *(f"{n:,}" for n in row if confusion),
        ]
        for label, row in zip(scores.classes, scores.confusion, strict=True)
    ]
    never = [f"Never predicted: {listed(scores.never_predicted, _MOST_CLASSES)}"]
    return aligned([header, *rows]) + (never if scores.never_predicted else [])


def training_lines(scores: Scores) -> list[str]:
    return [
        *recall_lines(scores, confusion=False),
        "",
        f"Accuracy on the training rows: {_percent(scores.accuracy)}. "
        "That is not an estimate for new rows; `fuzzc evaluate` gives one.",
    ]


def _accuracies(scores: Scores) -> list[str]:
    return [_percent(scores.accuracy), _percent(scores.balanced_accuracy)]


def evaluation_lines(result: Evaluation) -> list[str]:
    outcome, rows = result.outcome, counted(result.scores.rows, "row")
    size = f"{outcome.rules:.3g} rules, {outcome.conditions:.4g} conditions"
    if result.method is None:
        title, facts = f"The model on {rows}", f"{size}; the baselines are fitted to these rows"
    else:
        folds = outcome.fold_accuracies
        title = f"Cross-validation on {rows}: {len(folds)} folds, {result.method}"
        facts = f"folds from {_percent(min(folds))} to {_percent(max(folds))}; on average {size}"
    contenders = [
        ["", "accuracy", "balanced"],
        ["fuzzc", *_accuracies(result.scores)],
        ["single threshold", *_accuracies(result.threshold)],
        ["majority class", *_accuracies(result.majority)],
    ]
    lines = [title, "", *aligned(contenders), "", f"Log loss {outcome.log_loss:.3f}; {facts}", ""]
    lines += recall_lines(result.scores, confusion=True)
    if result.sweep:
        header = ["--max-rules", "rules", "conditions", "accuracy", "balanced"]
        sweep = [
            [limit, f"{each.rules:.1f}", f"{each.conditions:.1f}", *_accuracies(each.scores)]
            for limit, each in result.sweep.items()
        ]
        lines += ["", "What each rule buys", "", *aligned([header, *sweep], left=0)]
    if result.failures:
        header = ["feature", "fault", "accuracy", *(f"recall {c}" for c in result.scores.recall)]
        cases = [("", "none", result.scores)]
        cases += [(each.feature, each.fault, each.scores) for each in result.failures]
        failed = [
            [feature, fault, *map(_percent, (scores.accuracy, *scores.recall.values()))]
            for feature, fault, scores in cases
        ]
        lines += ["", "With a failed sensor", "", *aligned([header, *failed], left=2)]
    return lines
