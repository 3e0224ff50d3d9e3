"""The options for recordings, and what the commands print of them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from fuzzc.cli.options import stacked
from fuzzc.report.text import counted

if TYPE_CHECKING:
    from fuzzc.verification.chips import Cost
    from fuzzc.verification.streams.c import StreamFindings


def _lengths(_context: Any, _option: Any, texts: tuple[str, ...]) -> list[int] | None:
    try:
        return [int(part) for text in texts for part in text.split(",")] or None
    except ValueError:
        given = ",".join(texts)
        raise click.BadParameter(f"expected samples, as in 128 or 64,128, not {given!r}") from None


window_options = stacked(
    click.option(
        "--window",
        metavar="N[,N...]",
        multiple=True,
        callback=_lengths,
        help="DATA holds recordings: learn from windows of N samples. Of several, take the best.",
    ),
    click.option(
        "--hop",
        type=int,
        metavar="N",
        help="Start a window every N samples.  [default: half a window]",
    ),
)
hold_option = click.option(
    "--hold",
    type=int,
    default=1,
    metavar="N",
    help="Recordings: change the answer only once N windows in a row agree.",
)


def stream_lines(found: StreamFindings, cost: Cost | None) -> Iterator[str]:
    yield (
        f"Verified from samples to the class, on {found.samples:,} samples that make "
        f"{found.windows:,} windows."
    )
    if found.changed_by_rounding is not None:
        changed = counted(found.changed_by_rounding, "window")
        yield f"Rounding the samples to codes changes the label of {changed} of the data."
    if cost is not None and found.steps_a_sample is not None:
        yield (
            f"A usual sample takes {found.steps_a_sample:,.0f} {cost.unit}, and a whole hop "
            f"with its window {found.steps_a_window:,.0f}. RAM is {cost.state + cost.stack:,} "
            f"bytes: {cost.state:,} of state and {cost.stack:,} of stack."
        )
