"""Options that several commands share."""

from collections.abc import Callable
from dataclasses import Field, fields
from functools import wraps
from typing import Any

import click

from fuzzc.data.options import Columns, TableFile
from fuzzc.model.tuning import Goal
from fuzzc.training.settings import Settings

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
force_option = click.option(
    "--force", is_flag=True, help="Replace an input, or a file that fuzzc did not write."
)


class Sectioned(click.Command):
    """A command whose help lists its options under headings, by the dataclass that takes them."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                sections.setdefault(_heading(option.name, record[1]), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def _heading(name: str | None, help: str) -> str:
    if help.startswith("IVTURS"):
        return "The first stage of training"
    kinds = {"Reading files": TableFile, "Columns": Columns, "Alarms": Goal, "Training": Settings}
    return next((h for h, kind in kinds.items() if name in kind.__annotations__), "Options")


def stacked(*decorators: Decorator) -> Decorator:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def declared_by(kind: Any) -> Decorator:
    """An option for each field of a dataclass in `fuzzc.options`."""

    def option(field: Field[Any]) -> Decorator:
        flag = field.name.replace("_", "-")
        name = f"--{flag}/--no-{flag}" if field.default is True else f"--{flag}"
        is_flag = field.metadata["metavar"] is None
        return click.option(name, default=field.default, is_flag=is_flag, **field.metadata)

    return stacked(*map(option, fields(kind)))


def gathered(kind: Any, values: dict[str, Any]) -> dict[str, Any]:
    """Take out of `values` those that are fields of the dataclass `kind`."""
    return {field.name: values.pop(field.name) for field in fields(kind) if field.name in values}


_FILE_OPTIONS = stacked(
    click.option("--separator", metavar="CHAR", help="What separates cells: , ; | tab or space."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The table's decimal mark."),
    click.option("--encoding", metavar="NAME", help="The text encoding, such as shift_jis."),
    click.option("--header/--no-header", default=None, help="Whether a row names the columns."),
    click.option(
        "--skip-rows",
        type=click.IntRange(0),
        metavar="N",
        help="How many lines are above the header.",
    ),
    click.option("--sheet", metavar="NAME", help="The workbook's sheet that holds the table."),
    click.option(
        "--missing",
        metavar="TEXT",
        multiple=True,
        help="What marks a missing cell, such as -999. Repeatable.",
    ),
    click.option(
        "--unit",
        "units",
        metavar="TEXT",
        multiple=True,
        help="Read numbers without this unit, such as % or kg. Repeatable.",
    ),
)


def _files(given: str | tuple[str, ...] | None, how: dict[str, Any]) -> Any:
    files = [
        TableFile(path, **how) for path in ([given] if isinstance(given, str) else given or ())
    ]
    return files if len(files) > 1 else next(iter(files), None)


def table_options(*parameters: str) -> Decorator:
    """Add the options for reading tables, and pass each of `parameters` as a `TableFile`.

    Put it last, just above the function. A parameter that was not given is None, and one that was
    given several paths is a list.
    """

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> None:
            how = gathered(TableFile, values)
            command(**values | {p: _files(values[p], how) for p in parameters})

        return _FILE_OPTIONS(run)

    return decorate
