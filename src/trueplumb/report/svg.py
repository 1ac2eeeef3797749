"""A plot as SVG: the same bytes for the same numbers.

These few kinds of layer are written out here, since importing a plotting library and drawing with
it take longer than all the statistics of a usual report.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from xml.etree.ElementTree import Element, tostring

from trueplumb.report.sections import (
    Band,
    Bars,
    Dots,
    Layer,
    Line,
    Mark,
    Numbers,
    Plot,
    Reference,
    Spans,
    Tone,
    visible,
)

Scale = Callable[[float], float]

_COLOURS = {
    "main": "#1f5fa8",
    "alert": "#c8431f",
    "good": "#1b7340",
    "open": "#b07a12",
    "soft": "#b4bfcc",
    "plain": "#39424e",
}
_SERIES = ("#1f5fa8", "#d9730d", "#1b8a5a", "#a23f97", "#7a5c1e", "#3aa6c9")
# Each marker is a regular polygon: its corners, and the angle of the first from straight up.
_MARKERS = ((16, 0), (4, 45), (3, 0), (4, 0), (3, 180), (3, 270))
_BAND, _AXES = "#dfe5ec", "#9aa5b1"
_WIDTH, _LINE, _LETTER, _FEW_POINTS = 375, 17, 6.6, 25


def draw_svg(plot: Plot) -> str:
    """Draw a plot, under its legend."""
    keyed = [layer for layer in plot.layers if not isinstance(layer, Reference) and layer.label]
    labels = [layer.label for layer in keyed]
    across = 2 if len(keyed) > 3 and max(map(len, labels)) * _LETTER < _WIDTH / 2 - 30 else 1
    top = 14 + _LINE * max(math.ceil(len(keyed) / across), 3)
    bottom = top + (10 + 19 * len(plot.y_ticks) if plot.y_ticks else 280)
    y_range = plot.y_range or _fitted(plot.layers)
    ups = _ticks(y_range, plot.y_ticks, 5)
    left = (30 if plot.y_label else 12) + _LETTER * max(5, *(len(name) for _, name in ups))
    right = _WIDTH - 16
    x, y = _scale(plot.x_range, left, right), _scale(y_range, bottom, top)

    svg = _element("svg", xmlns="http://www.w3.org/2000/svg", font_family="Arial, sans-serif")
    svg.attrib |= {
        "viewBox": f"0 0 {_WIDTH} {bottom + 46}",
        "width": str(_WIDTH),
        "font-size": "12",
    }
    svg.append(_element("rect", width="100%", height="100%", fill="white"))
    svg.append(_line([(left, top), (left, bottom), (right, bottom)], _AXES, 1))
    for at, name in ups:
        svg.append(_line([(left - 4, y(at)), (left, y(at))], _AXES, 1))
        svg.append(_text(name, left - 7, y(at) + 4, "end"))
    for at, name in _ticks(plot.x_range, plot.x_ticks, 3 if plot.y_ticks else 5):
        svg.append(_line([(x(at), bottom), (x(at), bottom + 4)], _AXES, 1))
        svg.append(_text(name, x(at), bottom + 18))
    middle = min((left + right) / 2, _WIDTH - _LETTER * len(plot.x_label) / 2)
    svg.append(_text(plot.x_label, middle, bottom + 38))
    svg.append(upright := _text(plot.y_label, -(top + bottom) / 2, 14))
    upright.set("transform", "rotate(-90)")

    # Plots on one page share their ids, so the same id must mean the same box.
    clip = _element("clipPath", id=f"within-{left:.0f}-{top}-{bottom}")
    clip.append(_box(round(left) - 1, right + 7, top - 7, bottom + 1, None))
    svg.extend([clip, inside := _element("g", clip_path=f"url(#{clip.get('id')})")])
    for layer in plot.layers:
        (svg if isinstance(layer, Dots) else inside).extend(_drawn(layer, x, y, top, bottom))
    for at, layer in enumerate(keyed):
        start = (left if len(keyed) <= 3 and not plot.y_ticks else 10) + at % across * _WIDTH / 2
        height = 12 + _LINE * (at // across)
        svg.extend(
            [*_key(layer, start, height), _text(labels[at], start + 26, height + 4, "start")]
        )
    return tostring(svg, encoding="unicode") + "\n"


def _drawn(layer: Layer, x: Scale, y: Scale, top: float, bottom: float) -> Iterator[Element]:
    def points(xs: Numbers, ys: Numbers) -> list[tuple[float, float]]:
        return [(x(a), y(b)) for a, b in zip(xs, ys, strict=True) if math.isfinite(a + b)]

    match layer:
        case Band():
            below, above = points(layer.x, layer.low), points(layer.x, layer.high)
            yield _shape([*below, *above[::-1]], _BAND)
            if len(layer.x) <= _FEW_POINTS:
                yield from (
                    _line(post, _COLOURS["soft"], 3) for post in zip(below, above, strict=True)
                )
        case Reference():
            yield _stroke(points(layer.x, layer.y), "plain")
        case Line():
            yield _stroke(curve := points(layer.x, layer.y), layer.tone)
            if isinstance(layer.tone, int) and len(curve) <= _FEW_POINTS:
                yield from (_marker(*point, layer.tone) for point in curve)
        case Spans():
            for at, value, low, high in zip(layer.y, layer.x, layer.low, layer.high, strict=True):
                yield _line([(x(low), y(at)), (x(high), y(at))], _colour(layer.tone), 1.8)
                yield _marker(x(value), y(at), layer.tone)
        case Dots():
            for a, b, weight in zip(layer.x, layer.y, layer.weights, strict=True):
                yield _marker(x(a), y(b), layer.tone, math.sqrt(9 + 50 * weight))
        case Bars():
            for (start, end), (low, high) in zip(
                pairwise(layer.edges), _heights(layer), strict=True
            ):
                yield _box(x(start), x(start + 0.92 * (end - start)), y(low), y(high), layer.tone)
        case Mark():
            yield _stroke([(x(layer.x), top), (x(layer.x), bottom)], layer.tone)
            if layer.interval is not None:
                ends = [(x(end), top + 14) for end in layer.interval]
                for line in (ends, *([(at, top + 8), (at, top + 20)] for at, _ in ends)):
                    yield _line(line, _colour(layer.tone), 2.5)


def _key(layer: Layer, x: float, y: float) -> Iterator[Element]:
    if isinstance(layer, Band | Bars):
        yield _box(x, x + 20, y - 5, y + 5, layer.tone if isinstance(layer, Bars) else None)
    if isinstance(layer, Line | Mark):
        yield _stroke([(x, y), (x + 20, y)], layer.tone)
    if isinstance(layer, Dots | Spans) or (isinstance(layer, Line) and isinstance(layer.tone, int)):
        yield _marker(x + 10, y, layer.tone, 4)


def _heights(bars: Bars) -> list[tuple[float, float]]:
    bases = [0.0] * len(bars.heights) if bars.base is None else bars.base
    return [(base, base + height) for base, height in zip(bases, bars.heights, strict=True)]


def _fitted(layers: Sequence[Layer]) -> tuple[float, float]:
    """Return a range that holds 0 and every value, with room for an interval above them."""
    values, room = [0.0], 1.06
    for layer in layers:
        if isinstance(layer, Bars):
            values += (high for _, high in _heights(layer))
        elif isinstance(layer, Mark):
            room = room if layer.interval is None else 1.18
        else:
            values += [*layer.low, *layer.high] if isinstance(layer, Band) else list(layer.y)
    values = list(filter(math.isfinite, values))
    return 1.06 * min(values), room * max(values) or (0.0 if min(values) else 1.0)


def _ticks(ends: tuple[float, float], names: Sequence[str], most: int) -> list[tuple[float, str]]:
    """Return the named places or, with no names, round numbers."""
    if names:
        return list(enumerate(names))
    low, high = sorted(ends)
    least = (high - low or 1) / most
    power = 10.0 ** math.floor(math.log10(least))
    step = next(n * power for n in (1, 2, 2.5, 5, 10) if n * power >= least * (1 - 1e-9))
    places = len(f"{step:.10f}".rstrip("0").partition(".")[2])
    counts = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return [(n * step, f"{n * step:,.{places}f}") for n in counts]


def _scale(ends: tuple[float, float], start: float, end: float) -> Scale:
    low, high = ends
    return lambda value: start + (end - start) * min(max((value - low) / (high - low or 1), -9), 9)


def _colour(tone: Tone) -> str:
    return _SERIES[tone % len(_SERIES)] if isinstance(tone, int) else _COLOURS[tone]


def _marker(x: float, y: float, tone: Tone, radius: float = 3.2) -> Element:
    """A series or an alert has its own shape, so that none is told by colour alone."""
    corners, turn = _MARKERS[
        tone % len(_MARKERS) if isinstance(tone, int) else 3 * (tone == "alert")
    ]
    angles = (math.radians(turn) + math.tau * at / corners for at in range(corners))
    reach = radius * (1 + 1 / corners)
    marker = _shape(
        [(x + reach * math.sin(a), y - reach * math.cos(a)) for a in angles], _colour(tone)
    )
    marker.attrib |= {"stroke": "white", "stroke-width": "0.7"}
    return marker


def _box(left: float, right: float, low: float, high: float, tone: Tone | None) -> Element:
    corners = [(left, low), (right, low), (right, high), (left, high)]
    return _shape(corners, _BAND if tone is None else _colour(tone))


def _stroke(points: Iterable[tuple[float, float]], tone: Tone) -> Element:
    if tone != "plain":
        return _line(points, _colour(tone), 2.2)
    return _line(points, _colour(tone), 1.1, stroke_dasharray="5 3")


def _line(points: Iterable[tuple[float, float]], colour: str, width: float, **more: str) -> Element:
    drawn = {"fill": "none", "stroke": colour, "stroke_width": width, "stroke_linejoin": "round"}
    return _element("polyline", points=_listed(points), **drawn, **more)


def _shape(points: Iterable[tuple[float, float]], colour: str) -> Element:
    return _element("polygon", points=_listed(points), fill=colour)


def _listed(points: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _text(text: str, x: float, y: float, anchor: str = "middle") -> Element:
    element = _element("text", x=x, y=y, text_anchor=anchor, fill=_COLOURS["plain"])
    element.text = visible(text)
    return element


def _element(tag: str, **attributes: object) -> Element:
    written = {k: f"{v:.1f}" if isinstance(v, float) else str(v) for k, v in attributes.items()}
    return Element(tag, {name.replace("_", "-"): value for name, value in written.items()})
