"""fuzzc evaluate"""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from fuzzc import api
from fuzzc.cli import training_options
from fuzzc.cli.console import print_json, progress_bars
from fuzzc.cli.options import Sectioned, json_option, table_options
from fuzzc.cli.recordings import window_options

_HARMLESS = {"ignore", "seed", "threads"}


def _limits(_context: Any, _option: Any, text: str | None) -> list[int]:
    try:
        return [int(part) for part in text.split(",")] if text else []
    except ValueError:
        raise click.BadParameter(f"expected whole numbers such as 1,2,5,10, not {text!r}") from None


@click.command("evaluate", cls=Sectioned)
@click.argument("first", metavar="[MODEL.json]")
@click.argument("second", metavar="DATA...", nargs=-1)
@click.option("--folds", metavar="N", default=5, show_default=True, help="How many folds.")
@click.option("--shuffle", is_flag=True, help="Shuffle the rows even if they are a log.")
@click.option("--sweep", metavar="N,N,...", callback=_limits, help="Also try these --max-rules.")
@click.option("--by", metavar="COL", multiple=True, help="Score by a column's values. Repeatable.")
@click.option("--failed-sensors", is_flag=True, help="Score with each feature missing, and stuck.")
@window_options
@training_options.column_options
@training_options.settings_options
@json_option
@table_options("first", "second")
def command(
    first: api.TableFile,
    second: api.Data,
    failed_sensors: bool,
    as_json: bool,
    **values: Any,
) -> None:
    """Cross-validate training on DATA, or score MODEL.json on the labelled rows of DATA.

    \b
    Examples:
      fuzzc evaluate readings.csv --group machine --sweep 2,5,10
      fuzzc evaluate pump.json next-month.csv --failed-sensors
    """
    rest = second if isinstance(second, list) else [second] * (second is not None)
    if rest and not _are_alike(Path(first.path), Path(rest[0].path)):
        asked = {name: values.pop(name) for name in ("target", "group", "by", "alarm")}
        _refuse_if_given(values)
        result = api.evaluate(first.path, second, failed_sensors=failed_sensors, **asked)
    elif str(first.path).lower().endswith(".json"):
        raise click.UsageError("a model needs a table to be scored on: evaluate MODEL.json DATA")
    else:
        has_goal = any(values[name] is not None for name in ("false_alarms", "recall", "cost"))
        alarm = None if has_goal else values.pop("alarm")
        columns, settings = training_options.columns_and_settings(values)
        with progress_bars() as progress:
            values |= {"failed_sensors": failed_sensors, "progress": progress, "alarm": alarm}
            result = api.cross_validate(
                [first, *rest] if rest else first, settings, columns=columns, **values
            )
    if as_json:
        print_json(result.as_json())
    else:
        click.echo(str(result))


def _are_alike(first: Path, second: Path) -> bool:
    """Whether the first argument is more of the data, and no model."""
    return first.is_dir() or first.suffix == second.suffix not in ("", ".json")


def _refuse_if_given(values: dict[str, Any]) -> None:
    context = click.get_current_context()
    for name in sorted(values.keys() - _HARMLESS):
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            flag = f"--{name.replace('_', '-')}"
            raise click.UsageError(f"{flag} is for cross-validation, not for a saved model")
