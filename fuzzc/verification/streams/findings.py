"""Verifies any output of a model of recordings: its rules as a table's, and then the chain."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fuzzc.model.reference import Rows
from fuzzc.model.types import Model
from fuzzc.options import Checks
from fuzzc.verification.findings import Findings
from fuzzc.verification.streams.c import StreamFindings, examine_stream
from fuzzc.verification.streams.signals import features_of


@dataclass(frozen=True)
class ChainFindings(Findings):
    """`agreement` speaks of the rules on rows of features. The first of `costs` is a push's."""

    stream: StreamFindings | None = None


def examine_chain(
    examine_rules: Callable[[Model, Path, Rows | None, Checks, bool], Findings],
    model: Model,
    path: Path,
    data: Rows | None,
    checks: Checks,
    run: bool,
) -> Findings:
    """`data` is the user's recordings, as a stream."""
    assert model.window is not None
    if path.suffix == ".onnx":
        from fuzzc.verification.streams.onnx import examine_windows

        if not run:
            return Findings()
        agreement, stream = examine_windows(model, path.read_bytes(), data)
        return ChainFindings(agreement, stream=stream)
    if data is None:
        # Random rows say nothing of rounding here: a minimum of whole samples is never between two.
        lenient = replace(checks, accept_rounding=True)
        rules = replace(examine_rules(model, path, None, lenient, run), rounding=None)
    else:
        rows = features_of(model.window, data).astype(np.float32)
        rules = examine_rules(model, path, rows, checks, run)
    if not run or path.suffix != ".c":  # a byte table holds rules alone
        return rules
    stream, costs = examine_stream(model, path, data, checks)
    return replace(ChainFindings(**vars(rules), stream=stream), costs=(*costs, *rules.costs))
