"""fuzzc tune"""

from typing import Any

import click

from fuzzc import api
from fuzzc.api.models import guard_model_output, load_classifier_model
from fuzzc.cli import training_options
from fuzzc.cli.console import print_json
from fuzzc.cli.options import Sectioned, force_option, gathered, json_option, table_options
from fuzzc.report.text import as_text, decision_lines, model_json


@click.command("tune", cls=Sectioned)
@click.argument("model", metavar="MODEL.json")
@click.argument("data", metavar="DATA...", nargs=-1, required=True)
@click.option(
    "-o", "--output", metavar="OUT.json", help="Where the tuned model goes.  [default: MODEL.json]"
)
@training_options.goal_options
@training_options.row_options
@click.option("--independent-rows", is_flag=True, help="Count every row in full, even in a log.")
@force_option
@json_option
@table_options("data")
def command(
    model: str, data: api.Data, output: str | None, force: bool, as_json: bool, **values: Any
) -> None:
    """Set where a model raises its alarm, on labelled rows that it was not trained on.

    The rules and probabilities stay. With no goal, the one that the model records is met again.

    \b
    Example:
      fuzzc tune pump.json next-month.csv --alarm worn --false-alarms 1%
    """
    loaded, output = load_classifier_model(model, "tune"), output or model
    guard_model_output(output, data, force=force)
    columns = api.Columns(**gathered(api.Columns, values))
    tuned = api.tune(loaded, data, columns=columns, **values)
    api.save(tuned, output, force=force)
    if as_json:
        print_json({"model": output, "decision": model_json(tuned)["decision"]})
    else:
        click.echo(as_text([*decision_lines(tuned), "", f"Wrote {output}."]))
