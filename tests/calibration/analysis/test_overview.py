"""What is derived holds no sentence, so that a rewording cannot fail `verify`."""

import numpy as np
import polars as pl
import pytest

from benchmarks.calibration.scenarios import softmax_rows
from trueplumb.calibration.instrument import INSTRUMENT
from trueplumb.calibration.options import CalibrationOptions
from trueplumb.evidence.ledger import Ledger

WORDS = {"lead", "notes", "note", "warning", "hint", "cautions", "title"}


@pytest.mark.parametrize(
    "options",
    [
        {"max_error": 0.2, "escalation_cost": 1, "error_cost": 5},
        {"max_error": 0.01, "by": ["part"], "ordered": True},
        {"max_error": 0.2, "cut_after_map": True, "tolerance": 0},
    ],
)
def test_wording_adds_sentences_and_changes_no_number(tmp_path, options):
    p, gold = softmax_rows(np.random.default_rng(0), 400, 2)
    columns = {f"p_{at}": column for at, column in enumerate(p.T)}
    file = tmp_path / "rows.csv"
    pl.DataFrame(columns | {"label": gold, "part": ["a", "b"] * 200}).write_csv(file)
    derived = INSTRUMENT.derive(INSTRUMENT.plan(CalibrationOptions(file=file, **options)), Ledger())
    for bare, worded in zip(derived, INSTRUMENT.worded(derived), strict=True):
        assert not bare.text
        assert WORDS.isdisjoint(bare.details)
        assert worded.text
        assert bare.details.items() <= worded.details.items()
        assert worded.details.keys() - bare.details.keys() <= WORDS
        assert worded.model_copy(update={"text": "", "details": bare.details}) == bare
