"""Other tools' logs, reduced record by record to plain columns before any layout sees them.

`reader` tells which tool wrote an input. Each tool has a file with a subclass of `log.Log`, and
its name in `reader.LOGS`. `reduction` reads one log, and `table` puts them together.
"""

from dataclasses import replace

from trueplumb.files.table import Table
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.layouts.logs import fasttext
from trueplumb.predictions.layouts.logs.log import CONFIDENCE, NUMBERS
from trueplumb.spelling import named


def recast(table: Table, hints: Hints) -> tuple[Table, Hints] | None:
    """Say what a reduced log's numbers are, so that nothing is guessed from their values."""
    if not table.tool:
        return None if hints.probability else fasttext.recast(table, hints)
    own = next((column for column in table.columns if column.name in NUMBERS), None)
    if table.advice and not hints.probability:
        return table, replace(hints, no_probabilities=True)
    if own is None or hints.no_probabilities:
        return table, hints
    if hints.scale is not None:
        raise table.error(f"the log says what its numbers are. Leave out {named('scale')}.")
    if hints.positive is not None and own.name == CONFIDENCE:
        raise table.error(
            f"{named('positive')} needs the probability of each class, and this log gives only "
            "that of the answer. Leave it out."
        )
    return table, replace(hints, probability=(own.name,), of_answer=own.name == CONFIDENCE)
