"""Files and git trees, with no sandbox."""

import os
from pathlib import Path

import pytest

from tests.refactor.parts import FEE, SOUND, git, save
from trueplumb.errors import InputError
from trueplumb.refactor.instrument import INSTRUMENT
from trueplumb.refactor.options import RefactorOptions
from trueplumb.refactor.plan.experiment import Experiment
from trueplumb.refactor.source.change import Change
from trueplumb.refactor.source.survey import Survey
from trueplumb.refactor.unseen.gaps import Gaps


def planned(*files, **options):
    return INSTRUMENT.plan(RefactorOptions(files=files, **options))


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """A package as it is checked out on Windows, with a generated module and a link."""
    monkeypatch.chdir(tmp_path)
    package = {"__init__.py": "", "tarif été.py": FEE, "fees.py": FEE, "rates.csv": "a\nb\n"}
    save("shop", {name: text.replace("\n", "\r\n").encode() for name, text in package.items()})
    save(".", {".gitattributes": "* text eol=crlf\n", ".gitignore": "_version.py\n"})
    save(".", {"shop/_version.py": "VERSION = 1\n", "tool.v2.py": FEE})
    Path("shop/old_fees.py").symlink_to("fees.py")
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")


@pytest.mark.usefixtures("repository")
def test_a_commit_differs_from_the_working_tree_only_where_git_says_so():
    save(".", {"shop/fees.py": SOUND, "shop/new.py": SOUND, "tool.v2.py": SOUND})
    Path("shop/tarif été.py").unlink()
    own = Experiment(planned(git="HEAD"))
    gone = ["shop/fees.py", "shop/old_fees.py", "shop/tarif été.py"]
    assert own.original.differing(own.rewrite) == sorted([*gone, "shop/new.py"])
    assert {own.original.files[file] for file in gone} == {FEE.replace("\n", "\r\n").encode()}
    assert "shop/_version.py" in own.original.files
    assert own.settings.data == ["tool.v2.py"]


@pytest.mark.usefixtures("repository")
def test_a_file_that_cannot_be_read_is_named_with_its_version():
    save(".", {"shop/fees.py": "def fee(:\n"})
    with pytest.raises(InputError, match=r"^shop.fees.py, line 1"):
        planned(git="HEAD")
    git("commit", "-am", "Break it")
    save(".", {"shop/fees.py": SOUND})
    with pytest.raises(InputError, match=r"^HEAD:shop/fees.py, line 1"):
        planned(git="HEAD")
    save(".", {os.fsdecode(b"shop/caf\xe9.txt"): ""})
    with pytest.raises(InputError, match="Rename it"):
        planned(git="HEAD~")


def test_a_rewrite_and_its_neighbours_are_named_as_the_user_knows_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(".", {"old.py": FEE, "new.py": SOUND + "print(1)\n"})
    own = Experiment(planned("old.py", "new.py"))
    (gap,) = Gaps(Change(Survey(own.original, ["old.py"], []), own.rewrite), []).doubts
    assert gap.text.startswith("new.py: code outside any function changed, at line 3")
    save("b", {"old.py": "import rates\n", "rates.py": "(\n"})
    with pytest.raises(InputError, match=r"^b.rates.py, line 1"):
        planned("old.py", "b/old.py")


def test_a_lone_app_brings_its_templates_and_its_schema(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = FEE + "render_template, schema = None, 'schema.sql'\n"
    save(".", {"old.py": app, "new.py": app + "\n", "schema.sql": "", "dump.sql": ""})
    save("templates", {"a/page.html": "", ".draft.html": ""})
    files = Experiment(planned("old.py", "new.py")).original.files
    assert {*files} == {"old.py", "schema.sql", "templates/a/page.html"}


SECRET = [
    *(f"{at}/{name}" for at in ("shop", "tests") for name in (".env.local", "env.production")),
    *(f"shop/{name}" for name in ("prod.env.bak", "credentials.json", "token.json", "id_rsa")),
    *(f"shop/{name}" for name in ("settings.local.yaml", "client_secret_1.json", "a.tfvars")),
]
IGNORED = ["shop/local_settings.py", "shop/instance/app.cfg", "shop/new/mine.py", "tests/mine.json"]
NEEDED = ["shop/reset_password.html", "shop/tokens.json", "shop/secrets.py", "shop/_version.py"]


@pytest.mark.parametrize(
    "way",
    [
        {"git": "HEAD"},
        {"files": (".", "../b")},
        {"files": ("shop/fees.py", "../b/shop/fees.py"), "tests": ("tests",)},
    ],
)
def test_no_secret_and_nothing_that_git_ignores_is_copied(tmp_path, monkeypatch, way):
    files = {"shop/__init__.py": "", "shop/fees.py": "import keys\n" + FEE, "shop/new/x.txt": ""}
    files |= {"tests/test_it.py": "import keys\ndef test_it(): open('notes.txt')"}
    files |= dict.fromkeys([*SECRET, *IGNORED, "keys.py"], "'hunter2'") | dict.fromkeys(NEEDED, "")
    files |= {"shop/a.db": "SQLite format hunter2", "shop/a.txt": "PRIVATE KEY----- hunter2"}
    files |= {".gitignore": "local_*\ninstance/\nmine.*\nkeys.py\n_version.py\n"}
    for name in "ba":
        save(tmp_path / name, files)
        monkeypatch.chdir(tmp_path / name)
        git("init")
        git("add", ".", ":!shop/new")
        git("commit", "-m", "Start")
        save(".", {"shop/fees.py": SOUND + f"# {name}", "notes.txt": "hunter2"})
    own = Experiment(INSTRUMENT.plan(RefactorOptions(**way)))
    copied = {**own.original.files, **own.rewrite.files, **own.tests}
    assert [file for file, content in copied.items() if b"hunter2" in content] == []
    assert {*NEEDED, "tests/test_it.py"} <= copied.keys()
