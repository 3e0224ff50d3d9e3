"""What commands write: results on standard output, remarks and progress on standard error."""

import io
import json
import logging
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

# Erase the line, where a progress bar may stand. Click drops the code outside a terminal.
_CLEAR_LINE = "\r\x1b[K"
_ABOUT_A_FILE, _FILES_NAMED = "%s: ", 2  # a folder may hold thousands of files with one quirk
_PATIENCE = 0.5  # seconds that a stage runs before it gets a bar
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def for_terminal(text: str) -> str:
    """Text whose control codes, but for tabs and line ends, are shown and not obeyed."""
    return _CONTROL.sub(lambda code: ascii(code[0])[1:-1], text)


def write_utf8() -> None:
    """Windows gives a pipe or a file its local code page, which cannot hold every label."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def print_data(content: bytes) -> None:
    """UTF-8 for another program, which gets it unchanged; a terminal gets no control codes."""
    click.echo(for_terminal(content.decode()) if sys.stdout.isatty() else content, nl=False)


class _Remarks(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._said: Counter[object] = Counter()

    def emit(self, record: logging.LogRecord) -> None:
        before, text = self._said[record.msg], record.getMessage()
        self._said[record.msg] += 1
        if before and record.name.startswith("fuzzc.training"):  # each fold would say it again
            return
        if before >= _FILES_NAMED and record.msg.startswith(_ABOUT_A_FILE):
            if before > _FILES_NAMED:
                return
            text += " (further such files are not listed)"
        start = _CLEAR_LINE if sys.stderr.isatty() else ""
        kind = "Warning: " if record.levelno >= logging.WARNING else ""
        click.echo(start + kind + for_terminal(text), err=True)


@contextmanager
def remarks_on_stderr() -> Iterator[None]:
    logger, handler = logging.getLogger("fuzzc"), _Remarks()
    level, handlers = logger.level, logger.handlers
    logger.handlers = [handler]  # in place of the one that raises Python's warnings
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.handlers = handlers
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
