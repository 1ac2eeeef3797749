"""Pasted code, and what a server lets run."""

import json

import pytest

from tests.refactor.parts import DRIFTING, FEE, FROZEN, SOUND
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.plan import Plan
from trueplumb.refactor import page
from trueplumb.refactor.instrument import INSTRUMENT
from trueplumb.refactor.options import RefactorOptions
from trueplumb.refactor.page import PAGE
from trueplumb.refactor.plan.experiment import Experiment
from trueplumb.refactor.sandbox.local import LocalSandbox
from trueplumb.runs.page import Preview


def planned(**options):
    return INSTRUMENT.plan(RefactorOptions(**{"before": FEE, "after": SOUND, **options}))


def test_the_page_is_offered_no_path_program_or_sandbox():
    offered = RefactorOptions.definitions("page")
    assert {"before", "after", "seconds", "function", "seed"} <= offered.keys()
    assert not {"files", "git", "python", "tests", "sandbox", "base_url"} & offered.keys()
    assert offered["propose"].option.takes == "model"


def test_pasted_code_is_planned_as_it_stands_with_no_neighbour(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "settings.py").write_text("KEY = 'mine'\n")
    plan = planned(before="    import settings\n    def fee(n): return n\n")
    assert plan.record.subject == "fee (pasted)"
    assert Experiment(plan).original.files == {
        "original.py": b"import settings\ndef fee(n): return n\n"
    }
    assert plan.record.settings["candidate"] == "rewrite.py"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"before": None}, "The original is empty"),
        ({"after": " "}, "The rewrite is empty"),
        ({"after": "def f(:"}, "rewrite.py, line 1"),
        ({"after": FEE + "# a comment"}, "the same code"),
        ({"after": "def other(): pass"}, "the same name in both"),
        ({"after": DRIFTING, "propose": "mock"}, "not both"),
    ],
)
def test_pasted_code_with_nothing_to_compare_is_refused(options, said):
    with pytest.raises((InputError, UsageError), match=said):
        planned(**options)


@pytest.mark.parametrize("options", [{"after": SOUND}, {"propose": "mock"}])
def test_a_preview_runs_no_code(options, monkeypatch):
    monkeypatch.setattr(LocalSandbox, "start", lambda *_: pytest.fail("the sandbox was started"))
    preview = Preview()
    PAGE.preview(INSTRUMENT, RefactorOptions(before=FEE, dry_run=True, **options), preview)
    assert preview.asks == ("propose" in options)


@pytest.mark.parametrize(
    ("served", "means", "settings", "said"),
    [
        ("auto", ["bubblewrap"], None, None),
        ("auto", ["seccomp"], None, "--sandbox none"),
        ("auto", ["seccomp"], {}, "--sandbox none"),
        ("none", [], {"sandbox": "none"}, None),
        ("nebius", ["bubblewrap"], None, "Nebius"),
        ("auto", ["bubblewrap"], {"sandbox": "none"}, 'has the sandbox "none"'),
        ("none", [], {"sandbox": "nebius"}, 'has the sandbox "nebius"'),
        ("none", [], {"python": "/bin/sh"}, "an interpreter of its own"),
    ],
)
def test_a_server_runs_code_with_no_more_rights_than_it_was_given(
    served, means, settings, said, monkeypatch
):
    monkeypatch.setattr(page, "_confinement", lambda: (means, None))
    record = planned().record
    plan = Plan(record.model_copy(update={"settings": record.settings | (settings or {})}), {})
    refusal = PAGE.refusal(RefactorOptions(sandbox=served), None if settings is None else plan)
    assert refusal is None if said is None else said in refusal


def test_a_stage_is_sent_as_its_counts():
    entries = map(json.loads, (FROZEN / "answers.jsonl").read_bytes().splitlines())
    stages = {entry["stage"]: entry for entry in entries if entry["kind"] == "stage"}
    assert PAGE.stage_event(stages["survey"])["targets"] == ["fee"]
    assert PAGE.stage_event(stages["pin"])["pins"] == len(stages["pin"]["pins"])
    assert PAGE.stage_event(stages["probe"])["drifts"] == 1
    assert PAGE.stage_event(stages["plant"]).keys() == {"target", "pins", "held_out", "caught"}
