"""fuzzc show"""

from pathlib import Path

import click

from fuzzc import api
from fuzzc.cli.console import print_json
from fuzzc.cli.options import json_option, table_options
from fuzzc.cli.outputs import refuse_to_replace
from fuzzc.files import write_files
from fuzzc.report.text import model_json, model_text


@click.command("show")
@click.argument("source", metavar="MODEL.json")
@click.option("--html", metavar="FILE", help="Write one self-contained page instead.")
@click.option("--data", metavar="DATA", help="Labelled rows for the page's plots and tables.")
@click.option("--target", metavar="COL", help="DATA's column of labels, if not the model's own.")
@json_option
@table_options("data")
def command(
    source: str, html: str | None, data: api.TableFile | None, target: str | None, as_json: bool
) -> None:
    """Print a model's rules and what their terms mean, or write a page for a design review.

    \b
    Examples:
      fuzzc show pump.json
      fuzzc show pump.json --html pump.html --data readings.csv
    """
    if html is None and data is not None:
        raise click.UsageError("--data goes with --html; `fuzzc evaluate` scores a model")
    model = api.load(source)
    if html is not None:
        from fuzzc.data.rows import read_labelled
        from fuzzc.report.html import page

        refuse_to_replace(html, source, data.path if data else None)
        rows = None if data is None else read_labelled(model, data, target)
        write_files({Path(html): page(model, rows).encode()})
    if as_json:
        print_json(model_json(model))
    else:
        click.echo(model_text(model) if html is None else f"Wrote {html}.")
