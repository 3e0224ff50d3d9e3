"""fuzzc diff"""

import click

from fuzzc import api
from fuzzc.cli.console import print_json
from fuzzc.cli.options import json_option, table_options


@click.command("diff")
@click.argument("old", metavar="OLD.json")
@click.argument("new", metavar="NEW.json")
@click.option("--data", metavar="DATA", help="Rows on which to compare labels and recall.")
@click.option("--target", metavar="COL", help="DATA's column of labels, if not the models' own.")
@click.option(
    "--ignore-scales",
    is_flag=True,
    help="Allow other integer scales, since no caller uses integer code.",
)
@click.option(
    "--no-new-sensors", is_flag=True, help="Also fail if NEW reads a feature that OLD did not."
)
@json_option
@table_options("data")
def command(
    old: str,
    new: str,
    data: api.TableFile | None,
    target: str | None,
    ignore_scales: bool,
    no_new_sensors: bool,
    as_json: bool,
) -> None:
    """Say what changed. The exit status is 1 if code written for OLD cannot call NEW.

    \b
    Example:
      fuzzc diff pump.json retrained.json --data readings.csv
    """
    if data is not None and data.path == "-":
        raise click.UsageError("each model reads --data for itself, so it must be a file")
    found = api.diff(old, new, data=data, target=target, ignore_scales=ignore_scales)
    if as_json:
        print_json(found.as_json())
    else:
        click.echo(str(found))
    if not found.compatible or (no_new_sensors and found.newly_read):
        raise click.exceptions.Exit(1)
