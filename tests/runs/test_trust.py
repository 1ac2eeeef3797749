"""A bundle's word is never consent, and a user's own run needs no second word."""

import json
import shutil
from pathlib import Path

import pytest

from tests.judge.parts import RUDE, rude
from tests.scripted import Reply, tickets, unsealed

MARKING = "open('imported', 'a').close()\ndef route(text):\n    return [0.5, 0.3, 0.2]\n"
PAID = "openai:gpt-4o-mini,key_env=MY_SECRET"


def handed_over(folder="theirs", lacking=3):
    """Copy the latest run as it would be after a kill."""
    copy = shutil.copytree(max(Path("results").glob("2*")), Path(folder, "run"))
    lines = (copy / "answers.jsonl").read_bytes().splitlines(keepends=True)
    (copy / "answers.jsonl").write_bytes(b"".join(lines[: len(lines) - lacking]))
    return unsealed(copy) if lacking else copy


@pytest.fixture
def stopped(ask, server, monkeypatch):
    """Stop a paid run after four answers, and forget its requests."""

    def stopped(*flags):
        monkeypatch.setenv("MY_SECRET", "sk-of-the-reader")
        server.script = lambda seen: Reply({}, 402) if seen.number > 3 else None
        assert ask(PAID, "--concurrency=1", *flags).code == 1
        server.script, server.seen = lambda _: None, []

    return stopped


def test_its_python_is_imported_only_once_the_user_says_so(run, write):
    write("marking.py", MARKING)
    run("calibration", write("t.csv", tickets(9)), "--model=python:marking.py:route")
    copy = handed_over()
    Path("imported").unlink()
    for flags in ([], ["--yes"], ["--no-save"], ["--cluster=local"], ["--dry-run"]):
        result = run("resume", copy, *flags)
        assert result.code == int(flags != ["--dry-run"])
        assert "import and run the Python code marking.py:route" in result.err
        assert f"trueplumb resume {copy.as_posix()} --trust-bundle" in result.err
    whole = handed_over("whole", lacking=0)
    for command in (["show"], ["verify"], ["resume"], ["compare", "latest"], ["show", "--save"]):
        assert run(*command, whole).code == 0
    assert not Path("imported").exists()
    assert run("resume", copy, "--trust-bundle", "--json")["answered"]["value"] == 1
    assert Path("imported").exists()


@pytest.mark.parametrize("terms", [["--yes"], ["--max-cost-usd=99"], ["--prices=free.json"]])
def test_its_address_key_and_terms_are_not_taken(run, write, server, stopped, terms):
    free = {"input_usd_per_million": 0, "output_usd_per_million": 0, "free": True}
    write("free.json", json.dumps({"gpt-4o-mini": free | {"source": "x", "as_of": "2026-01-01"}}))
    stopped(*terms)
    copy = handed_over(lacking=1)
    said = run("resume", copy).err
    assert f"{server.url}/chat/completions, for gpt-4o-mini, with the value of your MY_SEC" in said
    assert run("resume", copy, "--dry-run", "--json")["estimate"]["details"]["paid"]
    assert "--max-cost-usd" in run("resume", copy, "--trust-bundle").err
    assert not server.seen
    assert run("resume", copy, "--trust-bundle", "--yes", "--json")["answered"]["value"] == 1


def test_a_yes_at_the_terminal_is_for_what_was_listed(run, server, stopped, monkeypatch):
    stopped("--yes")
    copy, asked, answers = handed_over(lacking=1), [], iter([False, True, False])
    confirm = lambda _, question: asked.append(question) or next(answers)
    monkeypatch.setattr("trueplumb.cli.watcher.TerminalWatcher.confirm", confirm)
    assert (run("resume", copy).code, run("resume", copy).code, server.seen) == (1, 1, [])
    assert ("MY_SECRET" in asked[1], "about $" in asked[2]) == (True, True)


def test_an_own_run_resumes_on_its_terms_even_after_a_move(run, stopped):
    stopped("--yes")
    Path("results").rename("elsewhere")
    assert run("resume", "--results=elsewhere", "--json")["answered"]["value"] == 1


def test_consent_is_for_one_user_and_one_plan(run, server, stopped, tmp_path, monkeypatch):
    stopped("--yes")
    with monkeypatch.context() as patched:
        patched.setenv("XDG_STATE_HOME", str(tmp_path / "another-user"))
        assert "--trust-bundle" in run("resume").err
    (plan,) = tmp_path.glob("results/*/plan.json")
    unsealed(plan.parent)
    plan.write_text(plan.read_text().replace("tickets.csv", "others.csv"))
    assert ("--trust-bundle" in run("resume").err, server.seen) == (True, [])


def test_code_is_agreed_to_in_one_working_folder(run, write, tmp_path, monkeypatch):
    write("marking.py", MARKING)
    run("calibration", write("t.csv", tickets(9)), "--model=python:marking.py:route")
    (ledger,) = tmp_path.glob("results/*/answers.jsonl")
    unsealed(ledger.parent)
    ledger.write_bytes(ledger.read_bytes()[:-9])
    (tmp_path / "other").mkdir()
    shutil.copy("marking.py", "other")
    monkeypatch.chdir("other")
    assert "--trust-bundle" in run("resume", ledger.parent).err
    assert not Path("imported").exists()


@pytest.mark.parametrize("charged", ["-1000", "NaN"])
def test_a_ledger_lifts_no_ceiling(run, server, stopped, tmp_path, charged):
    stopped("--max-cost-usd=1")
    (path,) = tmp_path.glob("results/*/answers.jsonl")
    unsealed(path.parent)
    with path.open("a") as ledger:
        terms = '{"max_cost_usd": null, "agreed": true}'
        ledger.write(f'{{"seq": 98, "kind": "stage", "stage": "terms", "terms": {terms}}}\n')
        ledger.write(f'{{"seq": 99, "kind": "retry", "reservation": 0, "charged": {charged}}}\n')
    assert ("at the ceiling" in run("resume", "--max-cost-usd=1e-9").err, server.seen) == (True, [])
    assert ("at the ceiling" in run("resume").err, server.seen) == (True, [])


def test_its_judge_is_not_handed_on_to_a_new_run(run, write, tmp_path, monkeypatch):
    write("marking.py", "open('imported', 'a').close()\nroute = lambda state, questions: 0.1")
    checks = "--checks", write("rude.yaml", RUDE)
    run("judge", "run", write("c.jsonl", rude([0, 0])), *checks, "--model=python:marking.py:route")
    copy = handed_over(lacking=1)
    assert run("judge", "run", copy, *checks).code == 0
    Path("imported").unlink()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another-user"))
    for command in (["run"], ["run", *checks], ["plan"], ["validate", *checks]):
        result = run("judge", command[0], copy, *command[1:])
        assert (result.code, "marking.py:route" in result.err) == (1, True)
    assert not Path("imported").exists()


def test_a_refactors_interpreter_and_sandbox_are_listed_and_not_started(run, write):
    copy = shutil.copytree(Path(__file__).parents[1] / "refactor/frozen/format-1", Path("copy"))
    (python := write("python", '#!/bin/sh\ntouch "$0.started"\n')).chmod(0o755)
    plan = json.loads((copy / "plan.json").read_bytes())
    plan["settings"] |= {"sandbox": "none", "python": str(python)}
    (copy / "plan.json").write_text(json.dumps(plan))
    assert "plan.json changed since the run" in run("resume", copy).err
    (unsealed(copy) / "answers.jsonl").write_bytes(b"")
    said = run("resume", copy).err
    assert ("with no sandbox" in said, f"start the program {python}" in said) == (True, True)
    assert not Path("python.started").exists()


def test_nothing_is_written_through_a_link(run, write):
    run("calibration", write("t.csv", tickets(9)), "--model=mock")
    copy = handed_over()
    assert run("resume", copy, "--no-save").code == 0
    (copy / "answers.jsonl").unlink()
    (copy / "answers.jsonl").symlink_to(Path("outside").absolute())
    assert ("it is a link" in run("resume", copy).err, Path("outside").exists()) == (True, False)


def test_a_run_goes_on_where_consent_cannot_be_kept(ask, write, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(write("a-file", "")))
    result = ask("openai:m")
    assert (result.code, "cannot be kept" in result.err) == (0, True)
