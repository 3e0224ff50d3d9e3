"""The command line, built with Click.

Each command has a file, which declares its options, makes one or two calls to `api`, and prints the
result. A file is imported only when its command is run. This one turns each expected failure into
one line of text and an exit status.
"""

from importlib import import_module
from typing import Any

import click

from fuzzc.cli.console import for_terminal, remarks_on_stderr
from fuzzc.errors import FuzzcError, suggestion
from fuzzc.version import VERSION

_SUMMARIES = {
    "train": "Learn rules from a table or from sensor recordings.",
    "evaluate": "Estimate accuracy by cross-validation, or score a saved model.",
    "tune": "Set a model's alarm rate on new rows.",
    "predict": "Label the rows of a table, or the windows of recordings.",
    "show": "Print a model's rules, or write them as a web page.",
    "compile": "Turn a model into verified C or ONNX.",
    "verify": "Check a compiled file against its model.",
    "diff": "Say what changed between two models.",
    "minimize": "Shrink a decision table or a model.",
    "import": "Read a fuzzy controller from a .fis, .fcl or .fll file.",
}
_INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_SUMMARIES)

    def get_command(self, ctx: click.Context, name: str) -> click.Command:
        if name not in _SUMMARIES:
            ctx.fail(f"no such command {name!r}{suggestion(name, _SUMMARIES)}")
        module = import_module(f"fuzzc.cli.{'import_' if name == 'import' else name}")
        command: click.Command = module.command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_SUMMARIES.items()))

    def invoke(self, ctx: click.Context) -> Any:
        """End every expected failure in one line. Click itself ends a broken pipe quietly."""
        try:
            with remarks_on_stderr():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (FuzzcError, OSError) as error:
            raise click.ClickException(for_terminal(str(error))) from None
        except MemoryError:
            raise click.ClickException("out of memory") from None
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(_INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="fuzzc")
def main() -> None:
    """Learn a few readable fuzzy rules, or import them, and compile them to verified C or ONNX.

    \b
    Example:
      fuzzc train readings.csv -o pump.json
      fuzzc compile pump.json -o pump.c
    """
