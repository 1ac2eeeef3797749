"""The finding about how the input was read."""

from trueplumb.evidence.findings import Finding
from trueplumb.files.table import Reading
from trueplumb.metrics.findings import RowsDetails, SetAsideRow

_SET_ASIDE_SHOWN = 200


def rows_read(reading: Reading, scored: int) -> Finding:
    """Return how the input was read. `n` counts every row, and `value` those that were scored."""
    aside = reading.set_aside
    details = RowsDetails(
        source=reading.source,
        unit=reading.unit,
        read_as=reading.description,
        roles=reading.roles,
        scale=reading.scale,
        options=reading.options,
        reading_notes=reading.notes,
        set_aside=len(aside),
        set_aside_rows=[SetAsideRow(**row.model_dump()) for row in aside[:_SET_ASIDE_SHOWN]],
    )
    return Finding(id="rows", value=scored, n=scored + len(aside), details=details.dump())
