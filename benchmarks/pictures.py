"""The charts in docs/. The suffix of the path chooses SVG or PNG."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

OURS = "tab:red"
_LINES = {
    "tree": ("tab:brown", "v"),
    "forest": ("tab:green", "^"),
    "logistic, int16": ("tab:purple", "D"),
    "network, int8": ("tab:blue", "s"),
    "fuzzc": (OURS, "o"),
}
_POINTS = {
    "forest of 10": ("tab:green", "^"),
    "forest of 100": ("tab:green", "*"),
    "network, float": ("tab:blue", "s"),
    "EBM, int16": ("tab:orange", "P"),
}


class Panel(NamedTuple):
    title: str
    lines: dict[str, list[float]]
    """Each program's accuracy within each budget."""
    points: dict[str, tuple[float, float]]
    """The bytes and the accuracy of each that has no budget."""


def _save(figure: Figure, path: Path) -> None:
    """Text stays text, and the same chart gives the same file."""
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "fuzzc"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def _bytes(count: float, _: int) -> str:
    return f"{count:.0f} B" if count < 1024 else f"{count / 1024:.0f} KB"


def accuracy_against_flash(budgets: Sequence[int], panels: Sequence[Panel], path: Path) -> None:
    figure, legend = Figure(figsize=(1.5 + 3.3 * len(panels), 4.4), layout="constrained"), {}
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        for name, (colour, marker) in reversed(_LINES.items()):
            if name in panel.lines:
                style = {"linewidth": 2.5, "zorder": 3} if name == "fuzzc" else {"linewidth": 1}
                style |= {"color": colour, "marker": marker, "markersize": 5}
                (legend[name],) = axes.plot(budgets, panel.lines[name], **style)
        for name, point in panel.points.items():
            colour, marker = _POINTS[name]
            style = {"color": colour, "marker": marker, "markersize": 9, "fillstyle": "none"}
            (legend[f"{name}, no budget"],) = axes.plot(*point, linestyle="", **style)
        axes.set(
            title=panel.title, xlabel="Cortex-M0+ flash, or its budget", ylabel="Mean accuracy, %"
        )
        axes.set_xscale("log", base=4)
        axes.xaxis.set_major_formatter(FuncFormatter(_bytes))
        axes.grid(color="gainsboro")
    figure.legend(
        legend.values(), legend, loc="outside lower center", ncols=5, frameon=False, fontsize=9
    )
    _save(figure, path)


def accuracy_against_rules(points: dict[str, tuple[float, float]], path: Path) -> None:
    """Each learner's rules and accuracy. One that has no rules is a dotted line."""
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="Rules or leaves", ylabel="Accuracy, %")
    for name, (rules, accuracy) in points.items():
        colour = OURS if name.startswith("fuzzc") else "dimgray"
        if np.isnan(rules):
            axes.axhline(accuracy, color="silver", linestyle=":", zorder=0)
            axes.text(0.99, accuracy, name, transform=axes.get_yaxis_transform(), ha="right")
        else:
            axes.scatter(rules, accuracy, color=colour)
            crowded = any(
                1 < r / rules < 1.5 and 0 <= a - accuracy < 0.3 for r, a in points.values()
            )
            side = {"xytext": (-6, -3), "ha": "right"} if crowded else {"xytext": (6, -3)}
            axes.annotate(name, (rules, accuracy), color=colour, textcoords="offset points", **side)
    axes.margins(x=0.25, y=0.1)
    _save(figure, path)
