"""fuzzc show"""

import click

from fuzzc import api
from fuzzc.cli.console import print_json
from fuzzc.cli.options import force_option, json_option, table_options
from fuzzc.report.text import model_json


@click.command("show")
@click.argument("source", metavar="MODEL.json")
@click.option("--html", metavar="FILE", help="Write one self-contained page instead.")
@click.option("--data", metavar="DATA", help="Labelled rows for the page's plots and tables.")
@click.option("--target", metavar="COL", help="DATA's column of labels, if not the model's own.")
@force_option
@json_option
@table_options("data")
def command(
    source: str,
    html: str | None,
    data: api.TableFile | None,
    target: str | None,
    force: bool,
    as_json: bool,
) -> None:
    """Print a model's rules and what their terms mean, or write a page for a design review.

    \b
    Examples:
      fuzzc show pump.json
      fuzzc show pump.json --html pump.html --data readings.csv
    """
    model = api.load_model(source)
    text = api.show(model, html=html, data=data, target=target, force=force)
    if as_json:
        print_json(model_json(model))
    else:
        click.echo(text if html is None else f"Wrote {html}.")
