import pytest

from trueplumb.calibration.instrument import INSTRUMENT
from trueplumb.calibration.options import CalibrationOptions
from trueplumb.calibration.page import PAGE
from trueplumb.runs.page import Preview


@pytest.mark.parametrize(
    ("content", "model", "roles"),
    [
        ("p,y\n0.9,1\n0.2,0\n", None, {"p": "probability", "y": "true label"}),
        ("text,y\nup,a\ndown,b\n", "mock", {"text": "text", "y": "true label"}),
    ],
)
def test_a_preview_reads_the_file_and_saves_nothing(write, tmp_path, content, model, roles):
    file, found = write("rows.csv", content), Preview()
    options = CalibrationOptions(file=file, model=model, results=tmp_path, dry_run=True)
    PAGE.preview(INSTRUMENT, options, found)
    assert (found.roles, found.asks, len(found.estimates)) == (roles, bool(model), int(bool(model)))
    assert list(tmp_path.iterdir()) == [file]
