"""How the input was read, and the rows that could not be used."""

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.findings import RowsDetails
from trueplumb.phrases import counted
from trueplumb.report.sections import Heading, Paragraph, Section, Table

_SET_ASIDE_ON_SCREEN = 3


def rows(finding: Finding) -> Finding:
    """Count the rows, and say how they were read."""
    read = RowsDetails.of(finding)
    also = f", {read.set_aside:,} set aside" if read.set_aside else ""
    text = f"{counted(finding.n - read.set_aside, 'row')} scored{also}. {read.read_as}"
    return finding.worded(text, notes=read.reading_notes)


def set_aside_notes(rows: Finding, most: int = _SET_ASIDE_ON_SCREEN) -> list[str]:
    """Count the rows that were set aside, and give the first few."""
    read = RowsDetails.of(rows)
    if not (count := read.set_aside):
        return []
    which = "listed below" if not most else "as follows" if count <= most else "starting with these"
    unit = read.unit.capitalize()
    first = [f"{unit} {row.line}: {row.cause}. {row.mend}" for row in read.set_aside_rows[:most]]
    return [f"{count:,} of {counted(rows.n, 'row')} set aside, {which}.", *first]


def set_aside_table(rows: Finding) -> list[Section]:
    """List the rows that were set aside."""
    read = RowsDetails.of(rows)
    cells = [[str(row.line), row.cause, row.mend] for row in read.set_aside_rows]
    table = Table([read.unit.capitalize(), "Cause", "Fix"], cells, numeric={0})
    sections: list[Section] = [Heading("Rows set aside"), table] if cells else []
    whole = Paragraph(f"All {read.set_aside:,} are in the run's inputs/reading.json.")
    return [*sections, whole] if read.set_aside > len(cells) else sections
