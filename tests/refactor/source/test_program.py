"""Python files, however they were saved, and their stored copies."""

import ast
import codecs
import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.refactor.parts import mangled
from trueplumb.errors import InputError
from trueplumb.refactor.source.change import Change
from trueplumb.refactor.source.program import Program, encoded_like, parsed, unzipped, zipped
from trueplumb.refactor.source.survey import Survey
from trueplumb.refactor.unseen.gaps import Gaps

CAFE = 'def name(short):\n    if short:\n        return "né"\n    return "café"\n'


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


@given(saved(), saved())
def test_how_a_file_is_saved_is_no_change(before, after):
    assert ast.dump(parsed(before, "old.py")) == ast.dump(ast.parse(CAFE))
    original, candidate = (Program({"old.py": own}, ["."]) for own in (before, after))
    change = Change(Survey(original, ["old.py"], []), candidate)
    assert (change.edits, Gaps(change, []).doubts) == ({}, [])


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
