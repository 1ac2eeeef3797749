from tests.tiny.instrument import INSTRUMENT
from tests.tiny.options import TinyOptions
from trueplumb.runs.library import keywords, report_of


@keywords(TinyOptions)
def measure(file, **given):
    """Count the rude lines of a file."""
    return report_of(INSTRUMENT, TinyOptions(file=file, **given))
