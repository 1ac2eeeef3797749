"""How the input was read, and the rows that could not be used."""

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.findings import RowsDetails
from trueplumb.phrases import counted
from trueplumb.report.sections import Heading, Paragraph, Section, Table

_SET_ASIDE_ON_SCREEN = 3


def rows(finding: Finding) -> Finding:
    """Count the rows, and say how they were read."""
    own = RowsDetails.of(finding)
    also = f", {own.set_aside:,} set aside" if own.set_aside else ""
    text = f"{counted(finding.n - own.set_aside, 'row')} scored{also}. {own.read_as}"
    return finding.worded(text, notes=own.reading_notes)


def set_aside_notes(rows: Finding, most: int = _SET_ASIDE_ON_SCREEN) -> list[str]:
    """Count the rows that were set aside, and give the first few."""
    own = RowsDetails.of(rows)
    if not (count := own.set_aside):
        return []
    which = "listed below" if not most else "as follows" if count <= most else "starting with these"
    return [
        f"{count:,} of {counted(rows.n, 'row')} set aside, {which}.",
        *(
            f"{own.unit.capitalize()} {r.line}: {r.cause}. {r.mend}"
            for r in own.set_aside_rows[:most]
        ),
    ]


def set_aside_table(rows: Finding) -> list[Section]:
    """List the rows that were set aside."""
    own = RowsDetails.of(rows)
    if not own.set_aside:
        return []
    cells = [[str(row.line), row.cause, row.mend] for row in own.set_aside_rows]
    sections: list[Section] = [
        Heading("Rows set aside"),
        Table([own.unit.capitalize(), "Cause", "Fix"], cells, numeric={0}),
    ]
    if own.set_aside > len(cells):
        sections.append(
            Paragraph(f"All {own.set_aside:,} are in the bundle's inputs/reading.json.")
        )
    return sections
