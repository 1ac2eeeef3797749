"""The instrument as a function."""

from pathlib import Path

import pytest

from tests.refactor.parts import DRIFTING, FEE, SOUND, git, save
from trueplumb import refactor
from trueplumb.errors import InputError, UsageError
from trueplumb.refactor.sandbox.local import LocalSandbox


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(".", {"old.py": FEE, "new.py": DRIFTING})


def test_a_call_makes_one_sandbox_and_no_dossier(monkeypatch):
    made, make = [], LocalSandbox.__init__
    monkeypatch.setattr(LocalSandbox, "__init__", lambda *a, **k: made.append(make(*a, **k)))
    monkeypatch.setattr("trueplumb.refactor.instrument.Refactor.attachments", None)
    report = refactor.measure(Path("old.py"), "new.py", function="fee", seconds=0.2, tests=None)
    assert (report["refactor"].details["witness"], len(made)) == ("fee(0)", 1)
    assert sorted(path.name for path in Path().iterdir()) == ["new.py", "old.py"]


def test_a_commit_is_compared_with_the_working_tree():
    git("init")
    git("add", "old.py")
    git("commit", "-m", "Start")
    save(".", {"old.py": DRIFTING})
    assert refactor.measure(git="HEAD", seconds=0.2)["refactor"].verdict == "FAILS"


def test_a_function_proposes():
    report = refactor.measure("old.py", propose=lambda *_: SOUND, seconds=0.4)
    assert [f.verdict for f in report if f.gates] == ["HOLDS", "HOLDS"]


def test_an_error_is_raised_and_names_a_keyword():
    with pytest.raises(UsageError, match="seconds is 0"):
        refactor.measure("old.py", "new.py", seconds=0)
    save(".", {"old.py": f"import not_installed\n{FEE}"})
    with pytest.raises(InputError, match="its libraries with python="):
        refactor.measure("old.py", "new.py")
