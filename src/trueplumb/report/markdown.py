"""Sections as Markdown, in which users' text stays text."""

import re
from collections.abc import Iterable, Iterator, Mapping

from trueplumb.report.sections import (
    Code,
    Document,
    Heading,
    Notes,
    Paragraph,
    Plots,
    Ruling,
    Section,
    Table,
    visible,
)

# Markup that works anywhere in a line; and what opens a link, a mention or an emoji on its own.
_MARKUP = re.compile(r"[\\`*\[\]|~$@#!]|(?<![^\W_])_|_(?![^\W_])|:(?=[^\s])|(?<=www)\.")
_LINE_START = re.compile(r"^(\d*)([-+=.)])(?=\s|[-=]|$)")


def as_markdown(document: Document, plots: Mapping[int, str] | None = None) -> str:
    """Return a whole report. `plots` gives the name of each plot's file by the plot's id."""
    head = [f"# {escaped(document.title)}", escaped(document.subtitle)]
    return "\n\n".join(filter(None, [*head, markdown_of(document.page, plots)])) + "\n"


def markdown_of(sections: Iterable[Section], plots: Mapping[int, str] | None = None) -> str:
    """Return some sections, with a blank line between them."""
    return "\n\n".join(filter(None, (b for s in sections for b in _blocks(s, plots or {}))))


def escaped(text: str) -> str:
    """Return text as one line that Markdown shows as it is."""
    line = _MARKUP.sub(r"\\\g<0>", visible(" ".join(text.split())))
    line = line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _LINE_START.sub(r"\1\\\2", line)


def fenced(text: str, language: str) -> str:
    """Return lines in a fence that none of them can close."""
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}{language}\n{visible(text)}\n{fence}"


def _blocks(section: Section, plots: Mapping[int, str]) -> Iterator[str]:
    match section:
        case Ruling():
            yield f"## {section.verdict}{': ' + escaped(section.title) if section.title else ''}"
            yield f"**{escaped(section.lead)}**"
            yield from map(escaped, section.paragraphs)
        case Heading():
            yield f"{'###' if section.minor else '##'} {escaped(section.text)}"
        case Paragraph():
            yield escaped(section.text)
        case Notes():
            yield "\n".join(f"- {escaped(item)}" for item in section.items)
        case Code():
            yield fenced(section.text, "python")
        case Table():
            yield f"**{escaped(section.folded)}**" if section.folded else ""
            rule = ["---:" if at in section.numeric else "---" for at in range(len(section.header))]
            rows = [
                map(escaped, section.header),
                rule,
                *(map(escaped, row) for row in section.rows),
            ]
            yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
        case Plots():
            for plot in section.plots:
                yield f"![{escaped(plot.title)}](plots/{plots[id(plot)]}.svg)"
                yield f"**{escaped(plot.title)}.** {escaped(plot.caption)}"
