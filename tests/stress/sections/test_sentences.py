"""Derived findings hold numbers, and the sections hold their words."""

from pathlib import Path

import pytest

from trueplumb import registry
from trueplumb.evidence.bundle import Bundle
from trueplumb.stress.sections import sentences

FROZEN = Path(__file__).parents[1] / "frozen"


@pytest.mark.parametrize("name", ["1-asked", "1-given", "1-canary", "2-extras"])
def test_every_finding_is_derived_without_words_and_then_gets_some(name):
    bundle = Bundle(FROZEN / f"format-{name}")
    instrument = registry.instrument_of(bundle)
    derived = instrument.derive(bundle.plan(), bundle.ledger())
    assert not any(f.text or f.details.keys() & {"lead", "why"} for f in derived)
    assert all(" " not in key for finding in derived for key in finding.unseen)
    worded = instrument.worded(derived)
    assert all(finding.text for finding in worded)
    assert [(f.id, f.verdict) for f in worded] == [(f.id, f.verdict) for f in derived]


def test_rewording_fails_no_verify(run, monkeypatch):
    assert run("stress", "log_triage", "--model=mock", "--limit=8").code == 0
    for id_ in sentences.CHECKS:
        monkeypatch.setitem(sentences.CHECKS, id_, sentences.Check("Other", "it", "Reworded."))
    monkeypatch.setattr(sentences, "why_skipped", str.upper)
    assert run("verify").code == 0
