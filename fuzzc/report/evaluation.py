"""What `evaluate` prints, as lines of text."""

from collections.abc import Iterator, Sequence

from fuzzc.data.table import listed
from fuzzc.evaluation.curves import Ranking
from fuzzc.evaluation.scores import Scores
from fuzzc.evaluation.slices import Slice
from fuzzc.evaluation.study import Evaluation
from fuzzc.model.types import Label
from fuzzc.report.decision import RATE_NAMES, rate_text, span_text
from fuzzc.report.text import Readable, aligned, as_text, counted, percent

_MOST_CLASSES = 30
_MOST_RECALL_COLUMNS = 4
_MOST_SLICES = 40
_MOST_RULES = 20


class PrintedEvaluation(Readable, Evaluation):
    """An evaluation that prints as `fuzzc evaluate` does."""

    def __str__(self) -> str:
        return as_text(evaluation_lines(self))


def recall_lines(scores: Scores, confusion: bool, ranking: Ranking | None = None) -> list[str]:
    confusion = confusion and len(scores.classes) <= _MOST_CLASSES
    columns = {"recall": scores.recall, "precision": scores.precision}
    auc = ranking.auc_by_class if ranking and len(ranking.auc_by_class) > 2 else {}
    header = ["class", "rows", *columns, *["AUC"] * bool(auc)]
    header += [f"as {label}" for label in scores.classes if confusion]
    rows = [
        [
            label,
            f"{row.sum():,}",
            *(percent(column.get(label)) for column in columns.values()),
            *[_decimal(auc.get(label))] * bool(auc),
            *(f"{count:,}" for count in row if confusion),
        ]
        for label, row in zip(scores.classes, scores.confusion, strict=True)
    ]
    never = [f"Never predicted: {listed(scores.never_predicted, _MOST_CLASSES)}"]
    return aligned([header, *rows]) + (never if scores.never_predicted else [])


def evaluation_lines(result: Evaluation) -> list[str]:
    outcome, rows = result.outcome, counted(result.scores.rows, "row")
    size = f"{outcome.rules:.3g} rules, {outcome.conditions:.4g} conditions"
    if result.method is None:
        title, facts = f"The model on {rows}", f"{size}; the baselines are fitted to these rows"
    else:
        folds = outcome.fold_accuracies
        title = f"Cross-validation on {rows}: {len(folds)} folds, {result.method}"
        facts = f"folds from {percent(min(folds))} to {percent(max(folds))}; on average {size}"
    contenders = [
        ["", "accuracy", "balanced"],
        ["fuzzc", *_accuracies(result.scores)],
        ["single threshold", *_accuracies(result.threshold)],
        ["majority class", *_accuracies(result.majority)],
    ]
    lines = [title, "", *aligned(contenders), "", f"Log loss {outcome.log_loss:.3f}; {facts}"]
    if (ranking := result.ranking).auc is not None:
        whose = "on average over the classes" if ranking.alarm is None else f"for {ranking.alarm}"
        precision = _decimal(ranking.average_precision)
        lines.append(f"AUC {_decimal(ranking.auc)} and average precision {precision}, {whose}")
    if result.always_read:
        lines.append(f"Every fold's rules read {listed(result.always_read, _MOST_RULES)}")
    lines += ["", *recall_lines(result.scores, True, ranking)]
    for heading, table, left in _sections(result):
        if len(table) > 1:
            lines += ["", heading, "", *aligned(table, left)]
    return lines


Section = tuple[str, Sequence[Sequence[object]], int]
"""A heading, a table with its header, and how many of its columns are flush left."""


def _sections(result: Evaluation) -> Iterator[Section]:
    yield _promises(result)
    ranking = result.ranking
    points = [[f"{p.probability:.4g}", *map(percent, p[1:])] for p in ranking.thresholds]
    header = ["from probability", "false alarms", "recall", "precision"]
    yield f"Other thresholds for {ranking.alarm}", [header, *points], 0
    whose = "the likeliest class" if ranking.alarm is None else ranking.alarm
    bins = [[f"{b.rows:,}", percent(b.predicted), percent(b.observed)] for b in ranking.calibration]
    heading = f"Calibration for {whose}: {percent(ranking.calibration_error)} off on average"
    yield heading, [["rows", "predicted", "observed"], *bins], 0
    yield _slices("group", result.groups, result.scores.classes)
    for name, parts in result.by.items():
        yield _slices(name, parts, result.scores.classes)
    yield _recurrence(result)
    sweep = [
        [limit, f"{each.rules:.1f}", f"{each.conditions:.1f}", *_accuracies(each.scores)]
        for limit, each in result.sweep.items()
    ]
    header = ["--max-rules", "rules", "conditions", "accuracy", "balanced"]
    yield "What each rule buys", [header, *sweep], 0
    if result.failures:
        header = ["feature", "fault", "accuracy", *(f"recall {c}" for c in result.scores.recall)]
        cases = [("", "none", result.scores)]
        cases += [(each.feature, each.fault, each.scores) for each in result.failures]
        failed = [
            [feature, fault, *map(percent, (scores.accuracy, *scores.recall.values()))]
            for feature, fault, scores in cases
        ]
        yield "With a failed sensor", [header, *failed], 2


def _promises(result: Evaluation) -> Section:
    folds = len(result.outcome.fold_accuracies)
    header = ["", "rows", "seen", "asked", "expected", "stated interval", "folds inside"]
    rows = [
        [
            RATE_NAMES[name],
            f"{each.rows:,}",
            *(
                "-" if r is None else rate_text(name, r)
                for r in (each.rate, each.asked, each.expected)
            ),
            "-" if each.interval is None else span_text(name, each.interval),
            f"{each.folds_inside} of {folds}",
        ]
        for name, each in result.promises.items()
    ]
    return "The decision", [row[: None if result.method else -1] for row in (header, *rows)], 1


def _slices(name: str, parts: list[Slice], classes: Sequence[Label]) -> Section:
    heading = f"By {name}"
    if len(parts) > _MOST_SLICES:
        worst = sorted(parts, key=lambda part: part.rows * (part.accuracy - 1))[:_MOST_SLICES]
        worst = [part for part in worst if part.accuracy < 1]
        which = f"the {len(worst)} of {len(parts):,} with most errors"
        heading += f": {which if worst else f'no error in any of {len(parts):,}'}; --json lists all"
        parts = worst
    shown = classes if len(classes) <= _MOST_RECALL_COLUMNS else ()
    header = [name, "rows", "accuracy", "balanced", *(f"recall {label}" for label in shown)]
    rows = [
        [
            part.value,
            f"{part.rows:,}",
            *_accuracies(part),
            *map(percent, map(part.recall.get, shown)),
        ]
        for part in parts
    ]
    return heading, [header, *rows], 1


def _recurrence(result: Evaluation) -> Section:
    folds = len(result.outcome.fold_accuracies)
    shown = [pair for pair in result.recurrence if pair[1] > 1][:_MOST_RULES]
    rows = [[f"{count} of {folds}", rule] for rule, count in shown]
    if rest := result.recurrence[len(shown) :]:
        rows.append(
            [f"{rest[0][1]} of {folds}", f"at most, for {counted(len(rest), 'other rule')}"]
        )
    return "Rules that recur, whatever their breakpoints", [["folds", "rule"], *rows], 2


def _accuracies(scores: Scores | Slice) -> list[str]:
    return [percent(scores.accuracy), percent(scores.balanced_accuracy)]


def _decimal(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
