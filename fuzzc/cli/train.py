"""fuzzc train"""

from typing import Any

import click

from fuzzc import api
from fuzzc.api.learning import training_table
from fuzzc.api.models import guard_model_output, load_classifier_model
from fuzzc.cli import training_options
from fuzzc.cli.console import print_json, progress_bars
from fuzzc.cli.options import Sectioned, force_option, json_option, table_options
from fuzzc.cli.recordings import window_options
from fuzzc.report.text import as_text, model_json, model_text


@click.command("train", cls=Sectioned)
@click.argument("data", nargs=-1, required=True)
@click.option("-o", "--output", metavar="MODEL.json", required=True, help="Where the model goes.")
@window_options
@training_options.column_options
@click.option("--like", metavar="OLD.json", help="Keep this model's features, codes and scales.")
@click.option(
    "--from",
    "start",
    metavar="OLD.json",
    help="Start from this model's rules, and change only what the new rows call for.",
)
@click.option("--weights-only", is_flag=True, help="With --from, refit the weights alone.")
@training_options.declarations
@training_options.settings_options
@click.option(
    "--max-flash",
    type=click.IntRange(1),
    metavar="BYTES",
    help="The most flash that compact Cortex-M0+ code may take.",
)
@force_option
@json_option
@table_options("data")
def command(
    data: api.Data, output: str, like: str | None, force: bool, as_json: bool, **values: Any
) -> None:
    """Learn rules from the table DATA (- for standard input), and print them.

    DATA may be several files, a folder, or a pattern such as '{label}/s{group}_*.csv'.

    \b
    Examples:
      fuzzc train readings.csv -o pump.json --target state --max-rules 5
      fuzzc train recordings/ --window 128 --hop 64 -o har.json
    """
    from fuzzc.evaluation.scores import scored
    from fuzzc.report.training import training_lines, understood

    old = values["start"]
    guard_model_output(
        output, *(data if isinstance(data, list) else [data]), like, old, force=force
    )
    values["start"] = old and load_classifier_model(old, "train --from")
    columns, settings = training_options.columns_and_settings(values)
    timing = {name: values.pop(name) for name in ("window", "hop")}
    with progress_bars() as progress:
        table = training_table(
            data, settings, columns=columns, like=like, progress=progress, **timing
        )
    summary, lines = understood(table)
    if not as_json:
        click.echo(as_text(lines) + "\n", err=True)
    with progress_bars() as progress:
        model = api.train(table, settings, max_flash=values["max_flash"], progress=progress)
    api.save(model, output, force=force)
    scores = scored(model, table.rows_of(model))
    if as_json:
        size = {"rules": model.rule_count, "conditions": model.condition_count}
        found = {"training": scores.as_json(), "decision": model_json(model)["decision"]}
        print_json({"table": summary, "model": output, **size, **found})
    else:
        click.echo(f"{model_text(model)}\n\n{as_text(training_lines(scores))}")
