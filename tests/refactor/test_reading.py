"""The readers, with no sandbox: Python files, git trees, and what a run stores."""

import ast
import codecs
import contextlib
import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.refactor.parts import FEE, FROZEN, SOUND, git, save
from trueplumb.errors import InputError, TrueplumbError
from trueplumb.evidence.ledger import Ledger
from trueplumb.refactor.inputs.literals import read_probe
from trueplumb.refactor.instrument import INSTRUMENT
from trueplumb.refactor.options import RefactorOptions
from trueplumb.refactor.plan.experiment import Experiment
from trueplumb.refactor.records import Records
from trueplumb.refactor.source.change import Change
from trueplumb.refactor.source.program import Program, encoded_like, parsed, unzipped, zipped
from trueplumb.refactor.source.survey import Survey

CAFE = 'def name(short):\n    if short:\n        return "né"\n    return "café"\n'


def planned(*files, **options):
    return INSTRUMENT.plan(RefactorOptions(files=files, **options))


@st.composite
def saved(draw):
    """The same code, as one editor or another would save it."""
    head, encoding = draw(
        st.sampled_from(
            [
                ("", "utf-8"),
                ("", "utf-8-sig"),
                ("# -*- coding: latin-1 -*-\n", "latin-1"),
                ("#!/usr/bin/env python\n# vim: fileencoding=cp1252\n", "cp1252"),
            ]
        )
    )
    text = head + draw(st.sampled_from(["", "\f\n"])) + CAFE
    text = text.replace("    ", draw(st.sampled_from(["    ", "\t", "  "])))
    text = text[:-1] + draw(st.sampled_from(["", "\n", " \n\n"]))
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"]))).encode(encoding)


@st.composite
def mangled(draw, contents):
    content = draw(contents)
    at = draw(st.integers(0, len(content)))
    return content[:at] + draw(st.binary(max_size=4)) + content[at + draw(st.integers(0, 9)) :]


@given(saved(), saved())
def test_how_a_file_is_saved_is_no_change(before, after):
    assert ast.dump(parsed(before, "old.py")) == ast.dump(ast.parse(CAFE))
    original, candidate = (Program({"old.py": own}, ["."]) for own in (before, after))
    change = Change(Survey(original, ["old.py"], []), candidate, [])
    assert (change.targets, change.gaps, change.notes) == ({}, [], [])


@given(saved())
def test_a_rewrite_is_saved_as_its_original_was(content):
    assert encoded_like(content, Program({"a.py": content}, ["."]).source("a.py")) == content


def test_a_rewrite_keeps_a_character_that_its_encoding_lacks():
    content = encoded_like(b"", "# coding: latin-1\n'€'")
    assert ast.literal_eval(parsed(content, "").body[0].value) == "€"


CODINGS = ["hex", "rot13", "utf-16", "punycode", "idna", "undefined", "unicode_escape", "nothing"]
ODD_CODING = st.sampled_from(CODINGS).map(lambda name: f"# coding: {name}\n{CAFE}".encode())


@given(mangled(saved()) | ODD_CODING)
def test_mangled_python_is_parsed_or_refused_by_name(content):
    try:
        tree = parsed(content, "old.py")
    except InputError as error:
        tree = str(error)
    assert isinstance(tree, ast.Module) or tree.startswith("old.py")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (CAFE.encode("cp1252"), "line 3: this is not UTF-8"),
        ("#\n# é\n".encode("cp1252"), "line 2: this is not UTF-8"),
        (codecs.BOM_UTF8 + b"\n\n\n'\xe9'", "line 4: this is not UTF-8"),
        (b"# coding: ascii\n\n'\xe9'", "line 3: this is not ASCII"),
        (b"# coding: hex\n", "by its coding line"),
        (CAFE.encode("utf-16"), "cannot read this as text"),
        (b"if 1:\n\tpass\n        pass\n", "line 3: .* tabs"),
        (b"def f(:\n", "line 1: this is not valid Python"),
        (b"-" * 100_000 + b"1", "not valid Python"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_python_refuses_is_refused_with_its_cause(content, said):
    with pytest.raises(InputError, match=said):
        parsed(content, "encoding.py")


NAMES = st.lists(st.text("aé _", min_size=1, max_size=4), min_size=1, max_size=3).map("/".join)
FILES = st.dictionaries(NAMES, st.binary(max_size=9), min_size=1, max_size=3)


@given(FILES, mangled(FILES.map(zipped)))
def test_a_stored_program_is_read_back_or_refused(files, damaged):
    assert unzipped(zipped(files)) == files
    with contextlib.suppress(InputError):
        unzipped(damaged)


@given(mangled(st.just((FROZEN / "answers.jsonl").read_bytes())))
def test_mangled_pins_are_read_or_refused(content):
    with contextlib.suppress(TrueplumbError):
        assert len(Records(Ledger(lines=content.splitlines())).every) <= 6


def test_a_damaged_stage_is_named():
    line = json.dumps({"seq": 2, "kind": "stage", "stage": "pin", "pins": 3}).encode()
    with pytest.raises(InputError, match="entry 2, of the pin stage"):
        Records(Ledger(lines=[line]))


LEAVES = st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | st.text("{}'\n\\é")


@given(
    LEAVES | st.lists(LEAVES | st.tuples(LEAVES) | st.fixed_dictionaries({"{": LEAVES}), max_size=3)
)
def test_a_pins_call_is_read_back_as_it_was_written(value):
    call = ast.parse(str(read_probe([f"see(m.f, {value!r})"])), mode="eval").body
    assert repr(ast.literal_eval(call.args[1])) == repr(value)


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
    assert own.original.differing(own.given) == sorted([*gone, "shop/new.py"])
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
    (gap,) = Change(Survey(own.original, ["old.py"], []), own.given, []).gaps
    assert gap.startswith("new.py: code outside any function changed, at line 3")
    save("b", {"old.py": "import rates\n", "rates.py": "(\n"})
    with pytest.raises(InputError, match=r"^b.rates.py, line 1"):
        planned("old.py", "b/old.py")
