"""A plot as SVG: the same bytes for the same numbers, whatever matplotlib's settings are."""

import io
import re
import warnings
from itertools import pairwise

import matplotlib as mpl
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from trueplumb.report.sections import (
    Band,
    Bars,
    Dots,
    Layer,
    Line,
    Mark,
    Plot,
    Reference,
    Spans,
    Tone,
    visible,
)

_COLOURS = {
    "main": "#1f5fa8",
    "alert": "#c8431f",
    "good": "#1b7340",
    "open": "#b07a12",
    "soft": "#b4bfcc",
    "plain": "#39424e",
}
_SERIES = ("#1f5fa8", "#d9730d", "#1b8a5a", "#a23f97", "#7a5c1e", "#3aa6c9")
_MARKERS = "os^Dv<"
_FEW_POINTS = 25
_STYLE = {
    "svg.fonttype": "none",
    "font.size": 9.5,
    "text.parse_math": False,
    "text.color": "#39424e",
    "axes.labelcolor": "#39424e",
    "axes.edgecolor": "#9aa5b1",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": "#5c6773",
    "ytick.color": "#5c6773",
    "legend.frameon": False,
}


def draw_svg(plot: Plot, name: str) -> str:
    """Draw a plot. `name` keeps its ids apart from those of other plots on one page."""
    with matplotlib.style.context(["default", _STYLE]), mpl.rc_context({"svg.hashsalt": name}):
        # Inches: named rows need a wide margin, and a line each.
        left, height = (1.65, 1.3 + 0.2 * len(plot.y_ticks)) if plot.y_ticks else (0.702, 4.1)
        figure = Figure(figsize=(3.9, height))
        axes = figure.add_axes((left / 3.9, 0.492 / height, 0.96 - left / 3.9, 1 - 1.189 / height))
        for layer in plot.layers:
            _draw(axes, layer)
        axes.set(xlabel=plot.x_label, ylabel=plot.y_label, xlim=plot.x_range, ylim=plot.y_range)
        axes.locator_params(nbins=3 if plot.y_ticks else 5)
        for axis, names in ((axes.xaxis, plot.x_ticks), (axes.yaxis, plot.y_ticks)):
            if names:
                axis.set_ticks(range(len(names)), list(map(visible, names)))
        handles, labels = axes.get_legend_handles_labels()
        figure.legend(
            handles,
            map(visible, labels),
            loc="upper left",
            bbox_to_anchor=(0.15 if len(labels) <= 3 else 0.02, 1.0),
            labelspacing=0.3,
            columnspacing=1,
            ncols=1 if len(labels) <= 3 else 2,
        )
        buffer = io.StringIO()
        blank = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        with warnings.catch_warnings():
            # The reader's own fonts draw the text, so a glyph that ours lack is no fault.
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            figure.savefig(buffer, format="svg", metadata=blank)
    svg = buffer.getvalue()
    return re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])


def _colour(tone: Tone) -> str:
    return _SERIES[tone % len(_SERIES)] if isinstance(tone, int) else _COLOURS[tone]


def _shown(label: str) -> str:
    """Matplotlib hides a label that starts with an underscore."""
    return f" {label}" if label.startswith("_") else label


def _draw(axes: Axes, layer: Layer) -> None:
    match layer:
        case Band():
            axes.fill_between(
                layer.x, layer.low, layer.high, color="#dfe5ec", lw=0, label=layer.label
            )
            if len(layer.x) <= _FEW_POINTS:
                axes.vlines(layer.x, layer.low, layer.high, color=_COLOURS["soft"], lw=2.5)
        case Line():
            dotted = isinstance(layer.tone, int) and len(layer.x) <= _FEW_POINTS
            axes.plot(
                layer.x,
                layer.y,
                color=_colour(layer.tone),
                ls="--" if layer.tone == "plain" else "-",
                lw=1 if layer.tone == "plain" else 1.8,
                marker=_MARKERS[int(layer.tone) % len(_MARKERS)] if dotted else "",
                ms=4,
                label=_shown(layer.label),
            )
        case Spans():
            colour, marker = _colour(layer.tone), layer.tone if isinstance(layer.tone, int) else 0
            axes.hlines(layer.y, layer.low, layer.high, color=colour, lw=1.4)
            shape = _MARKERS[marker % len(_MARKERS)]
            axes.plot(layer.x, layer.y, shape, color=colour, ms=4, label=_shown(layer.label))
        case Reference():
            axes.plot(layer.x, layer.y, color=_COLOURS["plain"], lw=0.8, ls="--")
        case Dots():
            axes.scatter(
                layer.x,
                layer.y,
                s=[16 + 110 * weight for weight in layer.weights],
                marker="D" if layer.tone == "alert" else "o",
                color=_colour(layer.tone),
                edgecolor="white",
                lw=0.7,
                label=layer.label,
                zorder=3,
                clip_on=False,
            )
        case Bars():
            axes.bar(
                layer.edges[:-1],
                layer.heights,
                [0.92 * (right - left) for left, right in pairwise(layer.edges)],
                layer.base,
                align="edge",
                color=_colour(layer.tone),
                label=layer.label,
            )
        case Mark():
            colour = _colour(layer.tone)
            axes.axvline(
                layer.x, color=colour, ls="--" if layer.tone == "plain" else "-", label=layer.label
            )
            if layer.interval is not None:
                axes.margins(y=0.15)
                across = axes.get_xaxis_transform()
                axes.plot(
                    layer.interval,
                    (0.95, 0.95),
                    "|-",
                    color=colour,
                    lw=2,
                    ms=9,
                    mew=2,
                    transform=across,
                    clip_on=False,
                )
