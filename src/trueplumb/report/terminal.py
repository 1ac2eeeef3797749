"""Sections as lines of styled text."""

import textwrap
from collections.abc import Iterable, Iterator

from rich.cells import cell_len
from rich.text import Text

from trueplumb.report.sections import Code, Notes, Paragraph, Ruling, ScreenSection, Table, visible

WIDEST = 100

_STYLES = {
    "HOLDS": "bold green",
    "FAILS": "bold red",
    "INCONCLUSIVE": "bold yellow",
    "UNVALIDATED": "bold yellow",
}


def render_terminal(sections: Iterable[ScreenSection], width: int) -> Text:
    """Lay sections out in `width` columns, with a blank line between them."""
    blocks = (Text("\n").join(_lines(section, max(width, 40))) for section in sections)
    return Text("\n\n").join(block for block in blocks if block)


def _lines(section: ScreenSection, width: int) -> Iterator[Text]:
    match section:
        case Ruling():
            indent = " " * (len(section.verdict) + 2)
            lead = f"{section.title}: {section.lead}" if section.title else section.lead
            first, *more = _wrapped(lead, width - len(indent))
            yield Text.assemble(
                (section.verdict, _STYLES.get(section.verdict, "bold cyan")), "  ", (first, "bold")
            )
            yield from (Text(indent + line, "bold") for line in more)
            for paragraph in section.paragraphs:
                yield from (
                    Text(indent + line) for line in _wrapped(paragraph, width - len(indent))
                )
        case Paragraph():
            yield from map(Text, _wrapped(section.text, width))
        case Notes():
            for item in section.items:
                for at, line in enumerate(_wrapped(item, width - 2)):
                    yield Text(("  " if at else "- ") + line)
        case Code():
            for line in visible(section.text).split("\n"):
                yield Text(f"    {line}", "" if line.startswith("#") else "bold")
        case Table():
            yield from _table(section)


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(visible(text), width, break_on_hyphens=False, break_long_words=False)


def _table(table: Table) -> Iterator[Text]:
    rows = [
        [visible(" ".join(cell.split())) for cell in row] for row in (table.header, *table.rows)
    ]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for number, row in enumerate(rows):
        cells = []
        for at, cell in enumerate(row):
            padding = " " * (widths[at] - cell_len(cell))
            cells.append(padding + cell if at in table.numeric else cell + padding)
        yield Text("  ".join(cells).rstrip(), "" if number else "dim")
