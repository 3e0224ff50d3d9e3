"""Streams samples through the C of a model of recordings, on the host and on a chip."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from fuzzc.errors import FuzzcError
from fuzzc.model import reference
from fuzzc.model.reference import Rows
from fuzzc.model.types import Model, Window
from fuzzc.model.windows import cut, held
from fuzzc.options import Checks
from fuzzc.verification import chips
from fuzzc.verification.c.harness import EntryPoint, Harness, Machine
from fuzzc.verification.c.header import Header, read_header
from fuzzc.verification.c.machines import on_chip, on_host
from fuzzc.verification.c.rounding import LARGEST_LOSS
from fuzzc.verification.compare import Agreement, VerificationError
from fuzzc.verification.streams import features, signals

_MEASURED_SAMPLES = 4096
_MEASURED_PIECES = 8  # of the user's recordings, evenly spaced


@dataclass(frozen=True)
class StreamFindings:
    """What the whole chain was seen to do. The figures of a chip are None without one."""

    samples: int
    windows: int
    changed_by_rounding: int | None = None
    """Of the user's windows, those whose label changes when the samples are rounded to codes."""
    steps_a_sample: float | None = None
    """The mean of the pushes that end no window."""
    steps_a_window: float | None = None
    """All the pushes from one answer to the next."""


def examine_stream(
    model: Model, source: Path, data: Rows | None, checks: Checks
) -> tuple[StreamFindings, tuple[chips.Cost, ...]]:
    """`data` is the user's recordings, as a stream."""
    window, header = model.window, read_header(source)
    assert window is not None
    _check_constants(window, header)
    changed = _rounding(model, data, checks) if header.integer and data is not None else None
    stream = signals.trial_stream(model, header.integer)
    stream = stream if data is None else np.concatenate([stream, data])
    entries = _entries(model, header)
    harness = Harness(source, tuple(entries.values()))
    check = partial(_check, model, header, entries, stream)
    found = StreamFindings(len(stream), on_host(harness, checks, check).rows, changed)
    usual = _usual(model, data)
    usual = signals.to_codes(window, usual) if header.integer else usual
    _, costs = on_chip(harness, checks, check, [(entries["push"], usual)])
    if costs:
        steps, answers = costs[0].steps, np.flatnonzero(costs[0].returned >= 0)
        a_hop = steps[answers[0] : answers[-1]].mean() if len(answers) > 1 else steps.mean()
        a_sample, a_window = (
            float(steps[costs[0].returned < 0].mean()) if window.hop > 1 else float(a_hop),
            float(a_hop * window.hop),
        )
        found = replace(found, steps_a_sample=a_sample, steps_a_window=a_window)
    return found, costs


def _check_constants(window: Window, header: Header) -> None:
    stated = {"WINDOW": window.length, "HOP": window.hop, "N_CHANNELS": len(window.channels)}
    for name, wanted in stated.items():
        if header.constant(name) != wanted:
            raise VerificationError(f"{header.prefix}_{name} is not {wanted}")
    listed: dict[str, list[float]] = {"CHANNEL_": list(range(len(window.channels)))}
    if header.integer:
        listed["SAMPLE_STEP_"] = [channel.scale.step for channel in window.channels]
        listed["SAMPLE_OFFSET_"] = [channel.scale.offset for channel in window.channels]
    for start, values in listed.items():
        if [value for name, value in header.constants.items() if name.startswith(start)] != values:
            raise VerificationError(f"the constants {header.prefix}_{start}* are not the model's")


def _rounding(model: Model, data: Rows, checks: Checks) -> int:
    window = model.window
    assert window is not None
    rounded = data.astype(np.float64)
    rounded[:, 1:] = signals.to_readings(window, signals.to_codes(window, data[:, 1:]))
    before, after = (
        reference.predict(model, signals.features_of(window, s)) for s in (data, rounded)
    )
    changed = int((before != after).sum())
    if changed > LARGEST_LOSS * len(before) and not checks.accept_rounding:
        raise FuzzcError(
            f"rounding the samples to int16 changes the label of {changed:,} of {len(before):,} "
            f"windows. The limit is {LARGEST_LOSS:.0%}: train with another --scale or --range for "
            "the channels, use float code, or pass --accept-rounding"
        )
    return changed


def _entries(model: Model, header: Header) -> dict[str, EntryPoint]:
    """`chain` takes a row of a stream. It gives the answer, the rules' own, and the features."""
    name, channels = header.name, header.count("CHANNELS")
    kind, suffix = ("int16_t", "_i16") if header.integer else ("float", "")
    function, state, reset = f"{name}_push{suffix}", f"{name}_state", f"{name}_reset"
    push = EntryPoint(
        function, f"*out = {function}(state, x);", kind, channels, "int32_t", (), 1, state, reset
    )

    def chain(answer: str, variant: str) -> EntryPoint:
        statement = (
            f"{{ if (x[0] != 0) {reset}(state); out[0] = ({kind})({answer});"
            f" if (out[0] >= 0) {{ {name}_features{suffix}(state, out + 2);"
            f" out[1] = ({kind}){name}_predict{suffix}(out + 2); }} }}"
        )
        shape = (2 + len(model.features),)
        return replace(
            push, statement=statement, width=1 + channels, gives=kind, shape=shape, variant=variant
        )

    entries = {"push": push, "chain": chain(f"{function}(state, x + 1)", "_chain")}
    if f"advance{suffix}" in header.functions:
        entries["advance"] = chain(f"{name}_advance{suffix}(state, x + 1) - 1", "_advance")
    if "quantize_sample" in header.functions:
        quantize = f"{name}_quantize_sample"
        call = f"{quantize}(x, out);"
        entries["quantize"] = EntryPoint(quantize, call, "float", channels, kind, (channels,))
    if header.integer and "push" in header.functions:
        call = f"*out = {name}_push(state, x);"
        entries["floats"] = replace(push, function=f"{name}_push", statement=call, takes="float")
    return entries


def _check(
    model: Model, header: Header, entries: dict[str, EntryPoint], stream: Rows, machine: Machine
) -> Agreement:
    window, chain = model.window, entries["chain"]
    assert window is not None
    rows = stream
    if header.integer:
        rows = np.column_stack([stream[:, 0], signals.to_codes(window, stream[:, 1:])])
    count = max(machine.affordable([chain], rows), window.length + window.hop)
    rows, stream = rows[:count], stream[:count]
    (out,) = machine.run([chain], rows)
    windows = sum(
        _check_recording(model, header, chain.function, samples, out[start : start + len(samples)])
        for start, samples in signals.recordings_of(rows)
    )
    few = len(next(signals.recordings_of(rows))[1])
    if advance := entries.get("advance"):
        (other,) = machine.run([advance], rows[:few])
        ends = out[:few, 0] >= 0
        same = np.array_equal(other[ends, 1:], out[:few][ends, 1:], equal_nan=True)
        if not same or not np.array_equal(other[:, 0] + 1, ends):
            raise VerificationError(f"{header.name}_advance does not keep step with push")
    if quantize := entries.get("quantize"):
        _check_quantize(window, quantize, stream[:few, 1:], machine)
    if quantize and (floats := entries.get("floats")):
        (codes,) = machine.run([quantize], stream[:few, 1:])
        wanted = machine.run([entries["push"]], codes)[0]
        if not np.array_equal(machine.run([floats], stream[:few, 1:])[0], wanted):
            raise VerificationError(f"{floats.function} differs from {chain.function}")
    return Agreement(windows, (chain.function,), 0, 0.0)


def _check_recording(model: Model, header: Header, function: str, samples: Rows, out: Rows) -> int:
    window = model.window
    assert window is not None
    ends = np.arange(window.length - 1, len(samples), window.hop)
    due = np.isin(np.arange(len(samples)), ends)
    if len(wrong := np.flatnonzero(np.where(due, out[:, 0] < 0, out[:, 0] != -1))):
        cause = "a window ends" if due[wrong[0]] else "no window ends"
        sample = f"sample {wrong[0]:,} after a reset"
        raise VerificationError(
            f"{function} gives {out[wrong[0], 0]:g} for {sample}, where {cause}"
        )
    check = features.check_codes if header.integer else features.check_floats
    windows = cut(window, signals.to_readings(window, samples) if header.integer else samples)
    check(model, windows, out[ends, 2:], f"{header.name}_features")
    wanted = held(out[ends, 1].astype(np.intp), int(header.constant("HOLD")))
    if len(wrong := np.flatnonzero(out[ends, 0] != wanted)):
        raise VerificationError(
            f"{function} gives class {out[ends[wrong[0]], 0]:g} for window {wrong[0]:,}, but its "
            f"rules and {header.prefix}_HOLD give {wanted[wrong[0]]}"
        )
    return len(ends)


def _check_quantize(window: Window, entry: EntryPoint, samples: Rows, machine: Machine) -> None:
    """A code may be the further one only where float32 cannot tell which is nearer."""
    wild = np.array([np.nan, np.inf, -np.inf, 3e38, -1e15, 1e15], np.float32)[:, None]
    steps = np.array([channel.scale.step for channel in window.channels])
    between = samples + steps * np.random.default_rng(0).uniform(-1, 1, samples.shape)
    x = np.concatenate([wild + 0 * steps, between]).astype(np.float32)
    (given,) = machine.run([entry], x)
    slack = 0.01 * steps + 2.0**-23 * np.abs(np.nan_to_num(x, posinf=0, neginf=0))
    low, high = (signals.to_codes(window, x + sign * slack) for sign in (-1, 1))
    if len(wrong := np.argwhere((given < low) | (given > high))):
        row, channel = wrong[0]
        reading = f"{window.channels[channel].name} = {x[row, channel]:.9g}"
        raise VerificationError(f"{entry.function} codes {reading} as {given[row, channel]}")


def _usual(model: Model, data: Rows | None) -> Rows:
    if data is None or len(data) < _MEASURED_SAMPLES:
        return signals.usual_samples(model, _MEASURED_SAMPLES)
    size = _MEASURED_SAMPLES // _MEASURED_PIECES
    starts = np.linspace(0, len(data) - size, _MEASURED_PIECES, dtype=np.intp)
    return data[(starts[:, None] + np.arange(size)).ravel(), 1:]
