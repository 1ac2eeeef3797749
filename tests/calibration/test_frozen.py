"""Runs that were saved in any format give what they gave then."""

from pathlib import Path

import pytest

from trueplumb.calibration.instrument import INSTRUMENT
from trueplumb.evidence.bundle import Bundle


@pytest.mark.parametrize(
    "name", ["format-1-comparison", "format-1-policy-check", "format-2-unscored"]
)
def test_a_frozen_run_gives_its_findings_again(name):
    frozen = Bundle(Path(__file__).parent / "frozen" / name)
    stored, derived = (
        frozen.findings().findings,
        INSTRUMENT.findings(frozen.plan(), frozen.ledger()),
    )
    assert [(f.id, f.scope, f.n) for f in derived] == [(f.id, f.scope, f.n) for f in stored]
    assert [f.value for f in derived] == pytest.approx([f.value for f in stored])
    assert INSTRUMENT.sections(stored).title.endswith(frozen.record().subject)


def test_an_old_run_of_compare_is_derived_with_todays_gate():
    frozen = Bundle(Path(__file__).parent / "frozen" / "format-1-old-and-new")
    derived = INSTRUMENT.findings(frozen.plan(), frozen.ledger())
    assert [(f.id, f.verdict) for f in derived if f.gates] == [("no_worse", "FAILS")]
