"""A document as Markdown and as one self-contained HTML page."""

import re
from collections.abc import Iterator, Mapping
from functools import cache

import jinja2
from markupsafe import Markup

from trueplumb.report.drawing import draw_svg
from trueplumb.report.latex import as_latex
from trueplumb.report.sections import (
    Code,
    Document,
    Heading,
    Notes,
    Paragraph,
    Plot,
    Plots,
    Ruling,
    Section,
    Table,
    visible,
)

# Markup that works anywhere in a line; and what opens a link, a mention or an emoji on its own.
_MARKUP = re.compile(r"[\\`*\[\]|~$@#!]|(?<![^\W_])_|_(?![^\W_])|:(?=[^\s])|(?<=www)\.")
_LINE_START = re.compile(r"^(\d*)([-+=.)])(?=\s|[-=]|$)")


def report_files(document: Document) -> dict[str, bytes]:
    """Return report.html, report.md, and the plots that the Markdown shows."""
    drawings = _drawings(document)
    files = {f"plots/{name}.svg": svg for name, svg in drawings.values()}
    files["report.md"] = _markdown(document, drawings)
    files["report.html"] = _html(document, drawings, "page.html")
    if document.long:
        files["report.tex"] = as_latex(document)
    return {name: text.encode() for name, text in files.items()}


def as_markdown(document: Document) -> str:
    """Return a document that has no plots as Markdown."""
    return _markdown(document, {})


def html_fragment(document: Document) -> str:
    """Return the report as an element for another page, such as a notebook's."""
    return _html(document, _drawings(document), "report.html")


def _drawings(document: Document) -> dict[int, tuple[str, str]]:
    """Draw each plot once, and give its file name and SVG by its id."""
    plots = [plot for s in document.page if isinstance(s, Plots) for plot in s.plots]
    names = [
        f"{at}-{re.sub(r'[^a-z]+', '-', p.title.lower())[:60]}" for at, p in enumerate(plots, 1)
    ]
    return {id(plot): (name, draw_svg(plot, name)) for plot, name in zip(plots, names, strict=True)}


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("trueplumb.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def _html(document: Document, drawings: Mapping[int, tuple[str, str]], template: str) -> str:
    def svg(plot: Plot) -> Markup:
        return Markup(drawings[id(plot)][1])  # noqa: S704 - matplotlib escapes the text it draws

    page = _templates().get_template(template)
    return visible(page.render(document=document, svg=svg, kind=lambda s: type(s).__name__))


def _markdown(document: Document, drawings: Mapping[int, tuple[str, str]]) -> str:
    blocks = [f"# {_text(document.title)}", _text(document.subtitle)]
    blocks += [block for section in document.page for block in _blocks(section, drawings)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _blocks(section: Section, drawings: Mapping[int, tuple[str, str]]) -> Iterator[str]:
    match section:
        case Ruling():
            yield f"## {section.verdict}{': ' + _text(section.title) if section.title else ''}"
            yield f"**{_text(section.lead)}**"
            yield from map(_text, section.paragraphs)
        case Heading():
            yield f"{'###' if section.minor else '##'} {_text(section.text)}"
        case Paragraph():
            yield _text(section.text)
        case Notes():
            yield "\n".join(f"- {_text(item)}" for item in section.items)
        case Code():
            fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", section.text)))
            yield f"{fence}python\n{visible(section.text)}\n{fence}"
        case Table():
            yield f"**{_text(section.folded)}**" if section.folded else ""
            rule = ["---:" if at in section.numeric else "---" for at in range(len(section.header))]
            rows = [map(_text, section.header), rule, *(map(_text, row) for row in section.rows)]
            yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
        case Plots():
            for plot in section.plots:
                yield f"![{_text(plot.title)}](plots/{drawings[id(plot)][0]}.svg)"
                yield f"**{_text(plot.title)}.** {_text(plot.caption)}"


def _text(text: str) -> str:
    line = _MARKUP.sub(r"\\\g<0>", visible(" ".join(text.split())))
    line = line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _LINE_START.sub(r"\1\\\2", line)
