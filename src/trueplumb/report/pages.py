"""A document as one self-contained HTML page, and as all the files of a report."""

import re
from collections.abc import Mapping
from functools import cache

import jinja2
from markupsafe import Markup

from trueplumb.report.latex import as_latex
from trueplumb.report.markdown import as_markdown
from trueplumb.report.sections import (
    Document,
    Plot,
    Plots,
    visible,
)
from trueplumb.report.svg import draw_svg


def report_files(document: Document) -> dict[str, bytes]:
    """Return report.html, report.md, and the plots that the Markdown shows."""
    drawings = _drawings(document)
    files = {f"plots/{name}.svg": svg for name, svg in drawings.values()}
    files["report.md"] = as_markdown(document, {at: name for at, (name, _) in drawings.items()})
    files["report.html"] = _html(document, drawings, "page.html")
    if document.long:
        files["report.tex"] = as_latex(document)
    return {name: text.encode() for name, text in files.items()}


def html_fragment(document: Document) -> str:
    """Return the report as an element for another page, such as a notebook's."""
    return _html(document, _drawings(document), "report.html")


def _drawings(document: Document) -> dict[int, tuple[str, str]]:
    """Draw each plot once, and give its file name and SVG by its id."""
    plots = [plot for s in document.page if isinstance(s, Plots) for plot in s.plots]
    names = [
        f"{at}-{re.sub(r'[^a-z]+', '-', p.title.lower())[:60]}" for at, p in enumerate(plots, 1)
    ]
    return {id(plot): (name, draw_svg(plot)) for plot, name in zip(plots, names, strict=True)}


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
        return Markup(drawings[id(plot)][1])  # noqa: S704 - ElementTree has escaped its text

    page = _templates().get_template(template)
    return visible(page.render(document=document, svg=svg, kind=lambda s: type(s).__name__))
