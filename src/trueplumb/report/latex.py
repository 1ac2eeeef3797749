"""A document as one LaTeX file, whose tables and plots can be lifted into a paper."""

import math
import unicodedata
from collections.abc import Iterator

from trueplumb.report.sections import (
    Band,
    Bars,
    Document,
    Dots,
    Heading,
    Layer,
    Line,
    Mark,
    Notes,
    Numbers,
    Paragraph,
    Plot,
    Plots,
    Reference,
    Ruling,
    Section,
    Spans,
    Table,
    Tone,
    visible,
)

_PREAMBLE = r"""\documentclass[10pt]{article}
\usepackage[T1]{fontenc}
\usepackage[a4paper,margin=18mm]{geometry}
\usepackage{lmodern,array,booktabs,longtable,pgfplots}
\pgfplotsset{compat=1.16}
\setlength{\parindent}{0pt}
\setlength{\parskip}{5pt}
\setlength{\tabcolsep}{3pt}
\raggedright
\begin{document}"""
_SPECIAL = {c: f"\\{c}" for c in "#$%&{}"} | {
    "_": r"\_\allowbreak{}",
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    # After a command, a bracket or a star would be taken for its argument.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "-": "-{}",
    "…": r"\dots{}",
    "\u2013": "--",
    "\u2014": "---",
    "\u2019": "'",
    "\u2018": "'",
    "\u201c": "``",
    "\u201d": "''",
}
_COLOURS = {
    "main": "blue!60!black",
    "alert": "red!70!black",
    "good": "green!45!black",
    "open": "orange!80!black",
    "soft": "gray!50",
    "plain": "black",
}
_SERIES = ("blue!60!black", "orange", "green!45!black", "violet", "brown", "cyan!70!black")
_LINE_CHARACTERS = 105


def as_latex(document: Document) -> str:
    """Write a file that pdfLaTeX compiles as it is."""
    blocks = [_PREAMBLE, f"{{\\LARGE {_text(document.title)}\\par}}", _text(document.subtitle)]
    blocks += [block for section in document.page for block in _blocks(section)]
    return "\n\n".join([*blocks, "\\end{document}\n"])


def _text(text: str) -> str:
    """Escape text. A character that pdfLaTeX may lack is written as its code point."""

    def escaped(char: str) -> str:
        if char.isascii() or char in _SPECIAL or ("\xc0" <= char <= "\xff" and char.isalpha()):
            return _SPECIAL.get(char, char)
        return f"{{\\scriptsize U+{ord(char):04X}}}\\allowbreak{{}}"

    return "".join(map(escaped, unicodedata.normalize("NFC", visible(" ".join(text.split())))))


def _blocks(section: Section) -> Iterator[str]:
    match section:
        case Ruling():
            title = f": {_text(section.title)}" if section.title else ""
            yield f"\\textbf{{{section.verdict}{title}.}} {_text(section.lead)}"
            yield from map(_text, section.paragraphs)
        case Heading():
            yield f"\\{'sub' * section.minor}section*{{{_text(section.text)}}}"
        case Paragraph():
            yield _text(section.text)
        case Notes() if section.items:
            items = "".join(f"\\item {_text(item)}\n" for item in section.items)
            yield f"\\begin{{itemize}}\n{items}\\end{{itemize}}"
        case Table():
            yield from [f"\\subsection*{{{_text(section.folded)}}}"] if section.folded else []
            yield _table(section)
        case Plots():
            yield "\\hfill\n".join(map(_plot, section.plots))


def _table(table: Table) -> str:
    # A header may break between its words.
    widths = [
        min(max(map(_width, ["", *head.split(), *(row[at] for row in table.rows)])), 45) + 3
        for at, head in enumerate(table.header)
    ]
    room = max(sum(widths), _LINE_CHARACTERS) * 1.02 + 1.5 * len(widths)
    columns = "".join(
        f">{{\\ragged{'left' if at in table.numeric else 'right'}\\arraybackslash}}"
        f"p{{{width / room:.3f}\\linewidth}}"
        for at, width in enumerate(widths)
    )
    header, *rows = (" & ".join(map(_text, row)) + r" \\" for row in (table.header, *table.rows))
    lines = [
        f"\\begin{{longtable}}[l]{{{columns}}}",
        r"\toprule",
        header,
        r"\midrule\endhead",
        *rows,
    ]
    return "\n".join([r"{\footnotesize", *lines, r"\bottomrule", r"\end{longtable}}"])


def _width(text: str) -> float:
    return len(text) + 0.5 * sum(map(str.isupper, text))


def _plot(plot: Plot) -> str:
    height = 2.5 + 0.36 * len(plot.y_ticks) if plot.y_ticks else 6
    options = [
        f"width={0.66 if plot.y_ticks else 0.95}\\linewidth, height={height:.1f}cm",
        f"xlabel={{{_text(plot.x_label)}}}, ylabel={{{_text(plot.y_label)}}}",
        f"xmin={plot.x_range[0]:.5f}, xmax={plot.x_range[1]:.5f}, scaled ticks=false",
        r"font=\scriptsize, tick label style={/pgf/number format/fixed}",
        "legend style={at={(0,1.02)}, anchor=south west, draw=none}, legend cell align=left",
    ]
    if plot.y_range is not None:
        low, high = sorted(plot.y_range)
        options.append(f"ymin={low:.5f}, ymax={high:.5f}")
        if low != plot.y_range[0]:
            options.append("y dir=reverse")
    for axis, names in (("x", plot.x_ticks), ("y", plot.y_ticks)):
        if names:
            labels = ",".join(f"{{{_text(name)}}}" for name in names)
            places = ",".join(map(str, range(len(names))))
            options.append(f"{axis}tick={{{places}}}, {axis}ticklabels={{{labels}}}")
    return "\n".join(
        [
            f"\\begin{{minipage}}[t]{{0.48\\linewidth}}\\textbf{{{_text(plot.title)}}}\\par",
            "\\begin{tikzpicture}\\begin{axis}[" + ",\n  ".join(options) + "]",
            *(line for layer in plot.layers for line in _layer(layer)),
            "\\end{axis}\\end{tikzpicture}\\par",
            f"{{\\footnotesize {_text(plot.caption)}\\par}}\\medskip\\end{{minipage}}",
        ]
    )


def _layer(layer: Layer) -> Iterator[str]:
    match layer:
        case Band():
            x, y = [*layer.x, *layer.x[::-1]], [*layer.low, *layer.high[::-1]]
            yield _series("draw=none, fill=gray!20, area legend", x, y, layer.label)
        case Reference():
            yield _series("dashed, thin", layer.x, layer.y)
        case Line():
            style = f"{_colour(layer.tone)}, {'dashed' if layer.tone == 'plain' else 'thick'}"
            yield _series(style, layer.x, layer.y, layer.label)
        case Dots():
            yield _series(f"only marks, {_colour(layer.tone)}", layer.x, layer.y, layer.label)
        case Spans():
            for at, low, high in zip(layer.y, layer.low, layer.high, strict=True):
                yield _series(_colour(layer.tone), (low, high), (at, at))
            style = f"only marks, mark size=1.3pt, {_colour(layer.tone)}"
            yield _series(style, layer.x, layer.y, layer.label)
        case Bars() | Mark():
            raise NotImplementedError("only the reports that are not written in LaTeX hold these")


def _series(style: str, x: Numbers, y: Numbers, label: str | None = None) -> str:
    points = " ".join(f"({a:.5f},{b:.5f})" for a, b in zip(x, y, strict=True) if math.isfinite(b))
    if label is None:
        return f"\\addplot[{style}, forget plot] coordinates {{{points}}};"
    return f"\\addplot[{style}] coordinates {{{points}}}; \\addlegendentry{{{_text(label)}}}"


def _colour(tone: Tone) -> str:
    return _SERIES[tone % len(_SERIES)] if isinstance(tone, int) else _COLOURS[tone]
