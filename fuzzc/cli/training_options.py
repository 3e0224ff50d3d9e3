"""The options of `train` and `evaluate`: the parts that columns play, and every setting."""

import csv
from typing import Any

import click

from fuzzc.cli.options import Decorator, gathered, stacked
from fuzzc.data.options import Columns
from fuzzc.training.settings import CODINGS, Settings


def _named_numbers(counts: tuple[int, ...], form: str, text: str) -> tuple[str, tuple[float, ...]]:
    """Split NAME=1,2. The name may itself hold = or a comma."""
    name, equals, listing = text.rpartition("=")
    try:
        numbers = tuple(map(float, listing.split(",")))
    except ValueError:
        numbers = ()
    if not equals or len(numbers) not in counts:
        raise click.BadParameter(f"expected {form}, not {text!r}")
    return name, numbers


def _declaration(flag: str, name: str, form: str, counts: tuple[int, ...], help: str) -> Decorator:
    def parse(_context: Any, _option: Any, texts: tuple[str, ...]) -> dict[str, tuple[float, ...]]:
        return dict(_named_numbers(counts, form, text) for text in texts)

    return click.option(flag, name, metavar=form, multiple=True, callback=parse, help=help)


def _class_weight(_context: Any, _option: Any, texts: tuple[str, ...]) -> Any:
    if texts == ("balanced",):
        return "balanced"
    pairs = (_named_numbers((1,), "balanced, or CLASS=WEIGHT", text) for text in texts)
    return {label: weight for label, (weight,) in pairs} or None


def _constraint(flag: str, change: str) -> Decorator:
    def parse(_context: Any, _option: Any, texts: tuple[str, ...]) -> dict[str, str] | None:
        found: dict[str, str] = {}
        for column, equals, label in (text.rpartition("=") for text in texts):
            if not equals:
                raise click.BadParameter(f"expected COL=CLASS, not {label!r}")
            if found.setdefault(column, label) != label:
                raise click.BadParameter(f"{column!r} is given two classes")
        return found or None

    help = f"A higher reading never makes the class {change} likely. Repeatable."
    return click.option(flag, metavar="COL=CLASS", multiple=True, callback=parse, help=help)


def _costs(_context: Any, _option: Any, texts: tuple[str, ...]) -> dict[str, float] | None:
    pairs = (_named_numbers((1,), "CLASS=COST", text) for text in texts)
    return {label: cost for label, (cost,) in pairs} or None


def _rate(flag: str, help: str) -> Decorator:
    def parse(_context: Any, _option: Any, text: str | None) -> float | None:
        try:
            return None if text is None else float(text.replace("%", "e-2"))
        except ValueError:
            raise click.BadParameter(f"expected a rate such as 0.01 or 1%, not {text!r}") from None

    return click.option(flag, metavar="RATE", callback=parse, help=help)


def _column(flag: str, help: str, multiple: bool = False) -> Decorator:
    return click.option(flag, metavar="COL", multiple=multiple, help=help)


def _setting(name: str, help: str, kind: Any = int) -> Decorator:
    default = getattr(Settings, name)
    flag, metavar = f"--{name.replace('_', '-')}", {int: "N", float: "X"}.get(kind)
    return click.option(
        flag, type=kind, metavar=metavar, default=default, show_default=True, help=help
    )


def _names(_context: Any, _option: Any, texts: tuple[str, ...]) -> list[str]:
    return [name for names in csv.reader(texts, skipinitialspace=True) for name in names]


_KINDS = stacked(
    click.option(
        "--features",
        metavar="COL,COL,...",
        multiple=True,
        callback=_names,
        help="Learn from these columns alone. Repeatable.",
    ),
    _column("--ignore", "Leave a column out. Repeatable.", multiple=True),
    _column("--numeric", "Learn from a column as numbers. Repeatable.", multiple=True),
    _column("--categorical", "Take a column's values as categories. Repeatable.", multiple=True),
)
row_options = stacked(
    _column("--target", "The column of labels.  [default: the model's, or the last]"),
    _column("--weight", "The column of row weights."),
    _column("--group", "The machine or person of each row. Whole groups are held out."),
    _column("--time", "The column that orders a log. Whole runs of rows are held out."),
)
column_options = stacked(row_options, _KINDS)
declarations = stacked(
    _declaration(
        "--scale",
        "scales",
        "COL=STEP[,OFFSET]",
        (1, 2),
        "How integer code takes a column: reading = OFFSET + STEP × code. Repeatable.",
    ),
    _declaration("--range", "ranges", "COL=LOW,HIGH", (2,), "A column's valid range. Repeatable."),
)
goal_options = stacked(
    click.option("--alarm", metavar="CLASS", help="The class that is the alarm."),
    _rate("--false-alarms", "The share of the other classes' rows that may raise the alarm."),
    _rate("--recall", "The share of the alarm's rows that must raise it."),
    click.option(
        "--cost",
        metavar="CLASS=COST",
        multiple=True,
        callback=_costs,
        help="What it costs to mislabel a row of this class, 1 by default. Repeatable.",
    ),
    _rate("--max-error", "Flag rows as unsure until at most this share of the rest is wrong."),
)
settings_options = stacked(
    _setting("max_rules", "The most rules.  [default: as many as the data supports]"),
    _setting("max_conditions", "The most conditions in a refined rule."),
    _setting("max_rows", "The most rows to sample from a long table.  [default: 30000]"),
    click.option(
        "--class-weight",
        metavar="balanced|CLASS=WEIGHT",
        multiple=True,
        callback=_class_weight,
        help="Count all classes alike, or one class's rows WEIGHT times. Repeatable.",
    ),
    _constraint("--increasing", "less"),
    _constraint("--decreasing", "more"),
    goal_options,
    click.option("--refine/--no-refine", default=True, help="Refine the rules that IVTURS finds."),
    click.option("--minimize/--no-minimize", default=True, help="Shrink the rules with RRC."),
    click.option(
        "--independent-rows", is_flag=True, help="Count every row in full, even in a log."
    ),
    _setting("seed", "Seeds the folds, and the evolution of IVTURS."),
    _setting("threads", "How many threads; the model is the same.  [default: every core]"),
    _setting("labels", "IVTURS: terms for each feature."),
    _setting("width", "IVTURS: how far an upper term reaches past the lower.", float),
    _setting("min_support", "IVTURS: the least support of a mined rule.", float),
    _setting("confidence", "IVTURS: a rule this confident is not extended.", float),
    _setting("depth", "IVTURS: the most conditions in a mined rule."),
    _setting("kt", "IVTURS: how often screening covers each row."),
    _setting("population", "IVTURS: individuals in the evolution."),
    _setting("evaluations", "IVTURS: the evolution's budget."),
    _setting("coding", "IVTURS: how genes code the exponents.", click.Choice(CODINGS)),
)


def columns_and_settings(values: dict[str, Any]) -> tuple[Columns, Settings]:
    return Columns(**gathered(Columns, values)), Settings(**gathered(Settings, values))
