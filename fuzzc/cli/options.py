"""Options that several commands share."""

from collections.abc import Callable
from dataclasses import Field, fields
from functools import wraps
from typing import Any

import click

from fuzzc.data.options import TableFile

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
force_option = click.option(
    "--force", is_flag=True, help="Replace an input, or a file that fuzzc did not write."
)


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
    click.option("--separator", metavar="CHAR", help="What parts cells: , ; | tab or space."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The table's decimal mark."),
    click.option("--encoding", metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252."),
    click.option("--header/--no-header", default=None, help="Whether a row names the columns."),
    click.option(
        "--skip-rows", type=click.IntRange(0), metavar="N", help="The lines above the header."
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
