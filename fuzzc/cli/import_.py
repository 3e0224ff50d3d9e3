"""fuzzc import"""

import click

from fuzzc import api
from fuzzc.cli.console import print_json
from fuzzc.cli.options import json_option, table_options
from fuzzc.cli.outputs import refuse_to_replace
from fuzzc.report.text import model_json, model_text


@click.command("import")
@click.argument("database")
@click.argument("rulebase")
@click.option("--data", metavar="TRAIN.dat", required=True, help="The KEEL file it trained on.")
@click.option("-o", "--output", metavar="MODEL.json", required=True, help="Where the model goes.")
@json_option
@table_options("data")
def command(database: str, rulebase: str, data: api.TableFile, output: str, as_json: bool) -> None:
    """Make a model of the two files that the IVTURS authors' program writes.

    Labels, weights and exponents are taken as written. Voting is assumed to be additive.

    \b
    Example:
      fuzzc import database.txt rulebase.txt --data train.dat -o model.json
    """
    refuse_to_replace(output, database, rulebase, data.path)
    model = api.import_ivturs(database, rulebase, data)
    api.save(model, output)
    if as_json:
        print_json(model_json(model))
    else:
        click.echo(model_text(model))
