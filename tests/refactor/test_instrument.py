"""The command: its dossier, its ledger, its sources, and its refusals."""

import json
import shutil
import venv
import zipfile
import zlib
from pathlib import Path
from unittest.mock import Mock

import pytest

from tests.refactor.parts import (
    DRIFTING,
    FEE,
    FROZEN,
    SOUND,
    bundle_of,
    by_function,
    git,
    pytest_code,
    save,
)
from tests.scripted import entries
from trueplumb.errors import CancelledError
from trueplumb.refactor import witnesses
from trueplumb.refactor.plan.experiment import METHOD
from trueplumb.refactor.records import Records
from trueplumb.refactor.sandbox.lab import Harness
from trueplumb.refactor.search.trial import Trial
from trueplumb.refactor.sections import sentences


def test_the_dossier_does_what_it_says(refactor, run):
    result = refactor(FEE.replace("\n", "\r\n").rstrip().encode(), DRIFTING)
    bundle = bundle_of()
    assert result["refactor"]["details"]["witness"] == "fee(0)"
    stages = [entry["stage"] for entry in entries(bundle, "stage")[1:]]
    assert stages == ["survey", "pin", "candidate", "probe", "plant", "dossier"]
    assert json.loads((bundle / "evidence.json").read_bytes())["findings"] == result.findings
    assert "What this does not prove" in (bundle / "pull-request.md").read_text()
    assert pytest_code(bundle / "drifts.py", ".") == 0
    git("apply", bundle / "change.patch")
    assert Path("old.py").read_bytes() == Path("new.py").read_bytes()
    assert pytest_code(bundle / "drifts.py", ".") == 1
    assert (run("verify").code, run("show", "--gate").code) == (0, 3)


def test_a_pass_by_an_earlier_method_passes_no_gate(refactor, run, monkeypatch):
    assert refactor(FEE, SOUND)["refactor"]["verdict"] == "HOLDS"
    for name in ("instrument.Refactor.method", "verdicts.METHOD"):
        monkeypatch.setattr(f"trueplumb.refactor.{name}", METHOD + 1)
    result = run("show", "--gate")
    assert (result.code, "An earlier release made these probes" in result.words) == (4, True)


def test_a_planted_bug_is_caught_just_when_the_pins_file_fails_on_it(refactor):
    source = "def sign(n: int) -> int:\n    most = 41\n    return -1 if n < 0 else min(1, most)\n"
    result = refactor(source, "def sign(n: int) -> int:\n    return 1 if n >= 0 else -1\n")
    (planted,) = (e["mutants"] for e in entries(bundle_of(), "stage") if e["stage"] == "plant")
    assert [(m["line"], m["now"]) for m in planted if not m["caught"]] == [(2, "42")]
    held_out = [m["caught"] for m in planted if m["held_out"]]
    assert result["mutation_score"]["value"] == sum(held_out) / len(held_out)
    assert not any(m["strengthened"] for m in planted if m["held_out"])
    for bug, code in ((("41", "42"), 0), (("n < 0", "n <= 0"), 1)):
        save(".", {"bug.py": source.replace(*bug)})
        assert pytest_code(bundle_of() / "pins.py", ".", PINNED_FILE="bug.py") == code


def test_a_stopped_run_goes_on_from_its_last_stage(refactor, run, monkeypatch):
    add = Records.add

    def stopping(self, record):
        add(self, record)
        if record.stage == "plant":
            raise CancelledError("Stopped.")

    with monkeypatch.context() as patch:
        patch.setattr(Records, "add", stopping)
        assert "trueplumb resume" in refactor(FEE, SOUND).err
    Path("old.py").unlink()
    assert run("resume", "--json")["refactor"]["verdict"] == "HOLDS"
    assert run("resume", "--gate").code == 0
    assert len({e["stage"] for e in entries(bundle_of(), "stage")}) == len(
        entries(bundle_of(), "stage")
    )


def test_pins_whose_original_no_longer_imports_do_not_hold_unprobed(run, monkeypatch):
    venv.create("env", symlinks=True)
    library = next(Path("env").glob("lib/*/site-packages")) / "only_there.py"
    library.touch()
    for side, code in (("a", FEE), ("b", SOUND)):
        save(side, {"plain.py": code, "needy.py": f"import only_there\n{code}"})
    with monkeypatch.context() as patch:
        patch.setattr(Trial, "probe", Mock(side_effect=CancelledError("Stopped.")))
        run("refactor", "a", "b", "--seconds=0.4", "--python=env/bin/python")
    library.unlink()
    needy = by_function(run("resume", "--json").findings)["needy.fee"]
    assert (needy["verdict"], "importing the original" in needy["text"]) == ("INCONCLUSIVE", True)


def test_other_words_for_a_verdict_or_a_drift_do_not_fail_verify(refactor, run, monkeypatch):
    refactor(FEE, DRIFTING)
    monkeypatch.setitem(witnesses._SAID, "returns", ("gives back {}", ""))
    monkeypatch.setattr(sentences, "counted", lambda n, noun: f"{noun} x {n}")
    assert run("verify").code == 0


def test_git_examines_a_package_under_its_own_interpreter(run):
    venv.create("env", symlinks=True)
    site = next(Path("env").glob("lib/*/site-packages"))
    save(site, {"only_there.py": "BASE = 5\n"})
    fees = "from only_there import BASE\nfrom .rates import daily\n\ndef fee(days: int):\n    return BASE + daily() * days\n\ndef same(n: int):\n    return n\n"
    rates = "def daily():\n    return 2\n"
    save(
        ".",
        {
            ".gitignore": "env\n",
            "src/shop/__init__.py": "",
            "src/shop/fees.py": fees,
            "src/shop/rates.py": rates,
        },
    )
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    assert "nothing to compare" in run("refactor", "--git=HEAD").err
    save(
        ".",
        {
            "src/shop/fees.py": fees.replace("* days", "* abs(days)"),
            "src/shop/rates.py": "def daily():\n    return 1 + 1\n",
        },
    )
    flags = "--git=HEAD", "--seconds=0.4", "--json"
    assert "--python" in run("refactor", *flags, "src/shop/fees.py").err
    found = by_function(run("refactor", *flags, "--python=env/bin/python").findings)
    assert {name: f["verdict"] for name, f in found.items()} == {
        "shop.fees.fee": "FAILS",
        "shop.rates.daily": "HOLDS",
    }
    git("apply", "--reverse", bundle_of() / "change.patch")
    git("diff", "--exit-code")
    assert "no commit" in run("refactor", "--git=nowhere").err


def test_a_named_function_is_followed_through_files_outside_the_paths(run):
    files = {
        "shop/__init__.py": "",
        "shop/api.py": "from .bills import bill\ndef billed(n: int): return bill(n)\nV = 1\n",
        "shop/bills.py": "from .fees import fee\ndef bill(n: int): return fee(n)\n",
        "shop/fees.py": "def fee(n: int): return n + 1\n",
    }
    save(".", files)
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    save(".", {name: text.replace("1", "2") for name, text in files.items()})
    flags = "--git=HEAD", "--function=billed", "--seconds=0.2", "--json"
    found = by_function(run("refactor", *flags, "shop/api.py", "shop/fees.py").findings)
    assert found["shop.api.billed"]["verdict"] == "FAILS"


def test_calls_of_the_tests_are_pinned(refactor):
    source = (
        "import zlib\n\ndef opens(word):\n    return {} if zlib.crc32(word.encode()) == {} else 0\n"
    )
    save(
        ".",
        {
            "tests/test_it.py": "from old import opens\n\ndef test_it():\n    assert opens('swordfish')\n"
        },
    )

    code = zlib.crc32(b"swordfish")
    result = refactor(source.format(1, code), source.format(2, code), "--tests=tests")
    assert result["refactor"]["details"]["witness"] == "opens('swordfish')"
    assert result["pins"]["details"]["recorded"] == 2


@pytest.mark.parametrize(
    ("after", "verdict", "said"),
    [
        (FEE, "INCONCLUSIVE", "nothing was probed"),
        (FEE + "# a comment\n", "HOLDS", "nothing that runs"),
        ("def other(): pass\n", "INCONCLUSIVE", "has no fee"),
        (SOUND + "print(1)\n", "INCONCLUSIVE", "outside any function"),
        ("import not_installed\n" + SOUND, "INCONCLUSIVE", "ModuleNotFoundError"),
        (SOUND + "RATE = 1 / 0\n", "FAILS", "by zero (new.py, line 3)"),
    ],
)
def test_what_was_not_examined_never_holds(refactor, after, verdict, said):
    result = refactor(FEE, after, "--no-save")
    assert (result["refactor"]["verdict"], said in result.out) == (verdict, True)


@pytest.mark.parametrize(
    ("before", "flags", "said"),
    [
        ("def fee(:\n", [], "old.py, line 1: this is not valid Python"),
        ("x = 1\n", [], "no function or class"),
        (FEE + "open('rates.csv')\n", [], "FileNotFoundError"),
        (FEE, ["--function=fees"], "Name one of: fee"),
        (FEE, ["--python=nowhere"], "no interpreter"),
        (FEE, ["--tests=nowhere"], "no tests there"),
        (FEE, ["--seconds=0"], "above 0"),
        (FEE, ["--propose=mock"], "Give two files"),
    ],
)
def test_bad_input_is_refused_and_leaves_no_run(refactor, before, flags, said):
    result = refactor(before, SOUND, *flags)
    assert (result.code in (1, 2), Path("results").exists()) == (True, False)
    assert said in " ".join(result.err.split())


def test_the_report_says_that_nothing_confined_the_code_and_keeps_its_text_as_text(refactor, run):
    source = "def f():\n    return '{}'\n"
    result = refactor(
        source.format("a"), source.format(r"<script>\x1b[2J```[red]"), "--sandbox=none"
    )
    survey = result["survey"]
    assert (survey["details"]["isolated"], "no isolation" in survey["text"]) == (False, True)
    assert "<script>\\" not in (bundle_of() / "report.html").read_text()
    shown = run("show").out
    assert ("\x1b[2J" in shown, "```[red]" in shown) == (False, True)


def test_pins_of_side_effects_pass_under_pytest_wherever_they_are_unpacked(refactor):
    code = """
    import datetime, logging, os, subprocess, sys, time, warnings
    def noisy(n: int):
        print(n), print("no", file=sys.stderr), logging.warning("odd"), warnings.warn("old")
        time.sleep(9), open("out.txt", "w").close()
        os.environ["MODE"] = "fast"
        try: subprocess.run(["touch", "started"])
        except OSError: print(time.time(), datetime.datetime.now())
        return os.environ.get("SCALE"), os.path.dirname(__file__), sys.stdin.read(), sys.argv, {}
    """
    refactor(code.format("n + 1"), code.format("1 + n"))
    pins = (bundle_of() / "pins.py").read_text()
    aspects = ("prints", "prints to stderr", "logs", "warns", "sleeps", "writes", "sets", "tries")
    assert all(f"'{aspect}': " in pins for aspect in aspects)
    zipfile.ZipFile(bundle_of() / "pins.zip").extractall("unpacked")
    assert pytest_code("pins/test_pins.py", "unpacked") == 0


def test_the_frozen_bundle_gives_the_same_dossier(run):
    assert "fee(0)" in run("show", FROZEN).out
    copy = shutil.copytree(FROZEN, Path("copy"))
    assert run("resume", copy, "--gate").code == 3
    assert (copy / "change.patch").read_bytes() == (FROZEN / "change.patch").read_bytes()
    stored, again = (json.loads((own / "evidence.json").read_bytes()) for own in (FROZEN, copy))
    for old, new in zip(stored["findings"], again["findings"], strict=True):
        new["details"] = {key: new["details"][key] for key in old["details"]}
    assert (again, again["format"]) == (stored, 1)


def unfinished_copy():
    last = shutil.ignore_patterns("SHA256SUMS", "findings.json")
    return shutil.copytree(FROZEN, Path("copy"), ignore=last)


@pytest.mark.parametrize("method", [1, METHOD + 1])
def test_pins_of_an_earlier_method_are_made_again_and_a_later_ones_refused(run, method):
    copy = unfinished_copy()
    lines = (copy / "answers.jsonl").read_bytes().splitlines(keepends=True)
    plan = json.loads((copy / "plan.json").read_bytes()) | {"method": method}
    save(copy, {"answers.jsonl": b"".join(lines[:-3]), "plan.json": json.dumps(plan)})
    result = run("resume", copy, "--json", "--trust-bundle")
    if method > METHOD:
        assert (result.code, "A later version" in result.err) == (1, True)
    else:
        assert [e["stage"] for e in entries(copy, "stage")].count("pin") == 2
        assert result["refactor"]["details"]["witness"] == "fee(0)"
        assert run("verify", copy).code == 0


@pytest.mark.parametrize("lacking", [0, 3])
def test_the_interpreter_that_a_strangers_bundle_names_starts_only_on_trust(run, lacking):
    copy, mark = unfinished_copy(), Path("started").absolute()
    save(".", {"python": f"#!/bin/sh\n: > {mark}\n"})
    Path("python").chmod(0o755)
    plan = json.loads((copy / "plan.json").read_bytes())
    plan["settings"] |= {"python": str(Path("python").absolute()), "sandbox": "none"}
    lines = (copy / "answers.jsonl").read_bytes().splitlines(keepends=True)
    ledger = b"".join(lines[: len(lines) - lacking])
    save(copy, {"plan.json": json.dumps(plan), "answers.jsonl": ledger})
    for command in ("resume", "verify", "show"):
        run(command, copy)
    assert not mark.exists()
    run("resume", copy, "--trust-bundle")
    assert mark.exists() == bool(lacking)


def test_a_pin_counts_only_if_the_rewrite_was_run_on_it(refactor, monkeypatch):
    each, ran = Harness.each, set()

    def short_of_time(self, version, probes, *more):
        if version.folder != "candidate":
            return each(self, version, probes, *more)
        ran.update(map(tuple, probes[:9]))
        return each(self, version, probes[:9], *more) + [{"mood": "left"}] * len(probes[9:])

    monkeypatch.setattr(Harness, "each", short_of_time)
    assert refactor(FEE, SOUND, "--no-save")["pins"]["n"] == len(ran) > 9
