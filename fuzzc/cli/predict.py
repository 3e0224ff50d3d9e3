"""fuzzc predict"""

from typing import Any

import click

from fuzzc import api
from fuzzc.cli.console import print_data, progress_bars
from fuzzc.cli.options import table_options
from fuzzc.cli.recordings import hold_option


@click.command("predict")
@click.argument("model", metavar="MODEL.json")
@click.argument("data", nargs=-1, required=True)
@click.option("--keep", metavar="COL", multiple=True, help="Copy a column of DATA. Repeatable.")
@click.option("--probabilities", is_flag=True, help="Add each class's probability.")
@click.option("--status", is_flag=True, help="Add the winning margin, and reasons for doubt.")
@click.option("--explain", is_flag=True, help="Add --status, the scores and the rules that fired.")
@hold_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a row, not CSV.")
@table_options("data")
def command(model: str, data: api.Data, as_json: bool, **extras: Any) -> None:
    """Print as CSV a label for each row of DATA (- for standard input), in the same order.

    A model of recordings gives a row for each window, with the samples that it spans.

    \b
    Example:
      fuzzc predict pump.json new.csv --keep serial --probabilities > labels.csv
    """
    from fuzzc.report.spreadsheet import as_csv

    # Once glibc has freed an allocation this large, it keeps smaller ones for reuse. Otherwise each
    # block's buffers are fresh pages, whose faults are a tenth of a long run.
    bytes(2**24)
    rows = 0
    with progress_bars() as progress:
        for index, table in enumerate(api.prediction_tables(model, data, **extras)):
            text = table.write_ndjson().encode() if as_json else as_csv(table, header=not index)
            print_data(text)
            rows += table.height
            progress("rows", rows, None)
