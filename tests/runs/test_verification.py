"""`verify` holds a run to its figures and verdicts, and not to its words."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from tests.web.parts import as_csv, predictions
from trueplumb import registry
from trueplumb.evidence.bundle import Bundle
from trueplumb.evidence.findings import Finding
from trueplumb.web.server import RECORDINGS

TWIN = b'"findings": [{"id": "calibration", "scope": {"type": "choice"}, "n": 1},'


def forge(bundle, name, old, new):
    """Edit a file, and its checksum with it."""
    path, sums = bundle / name, bundle / "SHA256SUMS"
    before = path.read_bytes()
    assert old in before
    path.write_bytes(after := before.replace(old, new))
    digests = (hashlib.sha256(content).hexdigest() for content in (before, after))
    sums.write_text(sums.read_text().replace(*digests))


@pytest.fixture
def failed(run, write):
    assert (
        run("calibration", write("p.csv", as_csv(*predictions(900, power=3))), "--gate").code == 3
    )
    return max(Path("results").glob("2*"))


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        ("findings.json", b'"verdict": "FAILS"', b'"verdict": "HOLDS"', "verdict is stored as"),
        ("findings.json", b'"tolerance": 0.05', b'"tolerance": 0.5', "details.tolerance is"),
        ("report.md", b"## FAILS", b"## HOLDS", "report.md shows other verdicts"),
        ("report.md", b" 0.", b" 0.00", "report.md has another figure or verdict"),
        ("report.html", b"FAILS", b"HOLDS", "report.html has another figure or verdict"),
        ("findings.json", b"ECE is 0.", b"ECE is 0.00", "text is stored as"),
        ("findings.json", b'"bins": [', b'"other": [', "its findings are incomplete"),
        ("findings.json", b'"findings": [', TWIN, ""),
    ],
)
def test_a_figure_or_verdict_that_was_forged_with_its_checksum_differs(
    run, failed, name, old, new, said
):
    forge(failed, name, old, new)
    found = json.loads(run("verify", "--json").out)
    assert (found["cause"], said in found["differences"][0]) == ("unexplained", True)


def test_other_words_in_a_report_are_told_of(run, failed):
    forge(failed, "report.md", b"a perfect model", b"an ideal model")
    result = run("verify")
    assert (result.code, "only the checksums vouch" in result.words) == (0, True)


def test_every_instrument_derives_no_sentence_and_verifies_when_reworded(run, monkeypatch):
    shutil.unpack_archive(RECORDINGS, "results")
    worded = Finding.worded
    monkeypatch.setattr(
        Finding, "worded", lambda own, text, **more: worded(own, f"{text} So.", **more)
    )
    for path in Path("results").glob("2*"):
        bundle = Bundle(path)
        derived = registry.instrument_of(bundle).derive(bundle.plan(), bundle.ledger())
        assert {finding.text for finding in derived} == {""}
        assert run("verify", path).code == 0


def test_a_run_whose_details_are_damaged_is_listed_as_unreadable(run, write):
    run("calibration", write("t.csv", "text,label\nup,a\ndown,b\n"), "--model", "mock")
    forge(max(Path("results").glob("2*")), "findings.json", b'"counts"', b'"other"')
    assert json.loads(run("runs", "--json").out)["runs"][0]["status"] == "unreadable"
