"""What commands write: results on standard output, remarks and progress on standard error."""

import json
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

# Erase the line, where a progress bar may stand. Click drops the code outside a terminal.
_CLEAR_LINE = "\r\x1b[K"
_PATIENCE = 0.5  # seconds that a stage runs before it gets a bar


class _Remarks(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._said: set[object] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith("fuzzc.training"):  # or each fold would say the same again
            if record.msg in self._said:
                return
            self._said.add(record.msg)
        start = _CLEAR_LINE if sys.stderr.isatty() else ""
        kind = "Warning: " if record.levelno >= logging.WARNING else ""
        click.echo(start + kind + record.getMessage(), err=True)


@contextmanager
def remarks_on_stderr() -> Iterator[None]:
    logger, handler = logging.getLogger("fuzzc"), _Remarks()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int | None], None]]:
    """A `Progress` callback that draws a bar for each long stage, in a terminal only."""
    drawn = sys.stderr.isatty()
    bar: Any = None

    def report(stage: str, done: int, total: int | None) -> None:
        nonlocal bar
        if not drawn:
            return
        if bar is None or bar.desc != stage or done < bar.n:
            from tqdm import tqdm

            if bar is not None:
                bar.close()
            bar = tqdm(desc=stage, total=total, unit="", leave=False, delay=_PATIENCE)
        bar.update(done - bar.n)

    try:
        yield report
    finally:
        if bar is not None:
            bar.close()


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))
