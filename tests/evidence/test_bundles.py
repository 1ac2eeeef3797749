import json
import shutil
from pathlib import Path

import pytest

from trueplumb.calibration.instrument import INSTRUMENT
from trueplumb.errors import InputError, TrueplumbError
from trueplumb.evidence.bundle import Bundle
from trueplumb.evidence.findings import Findings
from trueplumb.evidence.ledger import Ledger
from trueplumb.report.pages import report_files

FROZEN = Path(__file__).parent / "frozen"
PREDICTIONS = "secret,p,y\nhunter2,0.9,1\nx,0.3,0\ny,0.6,0\nz,,1\n"
TEXTS = "text,label,secret\nmy card,card,hunter2\nsend money,transfer,x\nlate card,card,y\n"


@pytest.fixture(params=[[PREDICTIONS], [TEXTS, "--model", "mock"]], ids=["predictions", "texts"])
def bundle(request, run, write, tmp_path):
    content, *flags = request.param
    name = json.loads(run("calibration", write("rows.csv", content), "--json", *flags).out)["run"]
    return Bundle(tmp_path / "results" / name)


def test_a_moved_bundle_derives_the_same_bytes_without_its_source(bundle, tmp_path):
    (tmp_path / "rows.csv").unlink()
    moved = Bundle(Path(shutil.move(bundle.path, tmp_path / bundle.name)))
    found = INSTRUMENT.findings(moved.plan(), moved.ledger())
    derived = report_files(INSTRUMENT.sections(found))
    derived["findings.json"] = Findings(run=moved.name, findings=found).as_json().encode()
    assert len(derived) >= 7
    for name, content in derived.items():
        assert (moved.path / name).read_bytes() == content, name


def test_a_bundle_holds_no_unused_column_and_no_path(bundle, tmp_path):
    for path in filter(Path.is_file, bundle.path.rglob("*")):
        assert b"hunter2" not in path.read_bytes()
        assert str(tmp_path).encode() not in path.read_bytes()
    assert (tmp_path / "results" / ".gitignore").read_text() == "*\n"


def test_a_changed_input_is_noticed(bundle):
    (bundle.path / "inputs" / "reading.json").write_text("{}")
    with pytest.raises(InputError, match=r"reading\.json: it is missing or has changed"):
        bundle.plan()


def test_runs_in_one_second_never_share_a_folder(bundle):
    plan = bundle.plan()
    paths = set()
    for _ in range(5):
        with Bundle.create(bundle.path.parent, plan) as made:
            assert made.is_locked()
        assert not made.is_locked()
        paths.add(made.path)
    assert len(paths - {bundle.path}) == 5


def test_a_folder_with_other_things_in_it_is_not_hidden_from_git(bundle, tmp_path):
    with Bundle.create(tmp_path, bundle.plan()) as made:
        assert not (tmp_path / ".gitignore").exists()
    assert (made.path / ".gitignore").read_text() == "*\n"


def test_the_lock_keeps_a_second_writer_out(tmp_path):
    with Bundle(tmp_path).locked(), pytest.raises(TrueplumbError, match="another process"):
        Bundle(tmp_path).locked().__enter__()


def test_a_torn_last_line_costs_that_entry_only(tmp_path):
    path = tmp_path / "answers.jsonl"
    Ledger(path).append("answer", [{"request": "a"}, {"request": "b"}])
    path.write_bytes(path.read_bytes()[:-5])
    assert [entry["request"] for entry in Ledger(path).entries("answer")] == ["a"]
    Ledger(path).append("answer", [{"request": "c"}])
    assert [(e["seq"], e["request"]) for e in Ledger(path).entries("answer")] == [
        (0, "a"),
        (1, "c"),
    ]


@pytest.mark.parametrize("name", ["format-1-predictions", "format-1-texts"])
def test_frozen_bundles_open_whole(run, name):
    frozen = Bundle(FROZEN / name)
    stored = {finding.id: finding for finding in frozen.findings().findings[::-1]}
    assert run("show", frozen.path).out.startswith(stored["calibration"].verdict)
    derived = {
        finding.id: finding for finding in INSTRUMENT.findings(frozen.plan(), frozen.ledger())[::-1]
    }
    for id_ in ("rows", "accuracy", "ece", "brier", "brier_multiclass", "nll"):
        assert derived[id_].value == pytest.approx(stored[id_].value)


def test_a_newer_format_asks_for_an_upgrade(run, tmp_path):
    copy = Path(shutil.copytree(FROZEN / "format-1-texts", tmp_path / "copy"))
    (copy / "findings.json").write_text('{"format": 99}')
    assert "format 99" in run("show", copy).err
