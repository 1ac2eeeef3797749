"""The rows that could not be used, as sections."""

from trueplumb.evidence.findings import Finding
from trueplumb.phrases import counted
from trueplumb.report.sections import Heading, Paragraph, Section, Table

_SET_ASIDE_ON_SCREEN = 3


def set_aside_notes(rows: Finding, most: int = _SET_ASIDE_ON_SCREEN) -> list[str]:
    """Count the rows that were set aside, and give the first few."""
    count, unit = rows.details["set_aside"], rows.details["unit"]
    if not count:
        return []
    which = "listed below" if not most else "as follows" if count <= most else "starting with these"
    return [
        f"{count:,} of {counted(rows.n, 'row')} set aside, {which}.",
        *(
            f"{unit.capitalize()} {r['line']}: {r['cause']}. {r['mend']}"
            for r in rows.details["set_aside_rows"][:most]
        ),
    ]


def set_aside_table(rows: Finding) -> list[Section]:
    """List the rows that were set aside."""
    listed, count = rows.details["set_aside_rows"], rows.details["set_aside"]
    if not count:
        return []
    header = [rows.details["unit"].capitalize(), "Cause", "Mend"]
    found: list[Section] = [
        Heading("Rows set aside"),
        Table(header, [[str(r["line"]), r["cause"], r["mend"]] for r in listed], numeric={0}),
    ]
    if count > len(listed):
        found.append(Paragraph(f"All {count:,} are in the bundle's inputs/reading.json."))
    return found
