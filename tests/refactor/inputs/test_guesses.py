"""What a parameter with no annotation is taken for."""

import ast
from textwrap import dedent

import pytest

from trueplumb.refactor.inputs.analysis.ranks import ranked, untested
from trueplumb.refactor.inputs.inference import Uses
from trueplumb.refactor.source.program import Program


def uses_in(text):
    return Uses([Program({"a.py": dedent(text).encode()}, ["."])], "a.py")


@pytest.mark.parametrize(
    ("text", "forms"),
    [
        ("def f(path='a.json'): return open(path).read()", ["str"]),
        ("def f(gap=' '): return gap.join(['a'])", ["str"]),
        ("def f(tz=None): return START.astimezone(tz)", ["tzinfo", "object"]),
    ],
)
def test_plain_evidence_leaves_no_other_guess(text, forms):
    assert ranked(uses_in(text).of("f", 0)) == forms


def test_what_is_only_tested_for_being_a_list_may_be_one_value():
    text = "def f(ids): return [own + 1 for own in ids] if isinstance(ids, list) else [ids]"
    assert untested(uses_in(text).of("f", 0)) == ["number"]


def test_a_session_gives_rows_of_the_model_that_is_named():
    text = "def f(db, key): return db.get(Item, key), db.scalars(select(User)).all()"
    get, scalars = uses_in(text).of("f", 0).calls
    assert "is Item" in get.reply.root.flags
    assert "is User" in scalars.reply.root.calls[0].reply.part("item").flags


def test_a_large_file_is_read_only_around_the_function_that_is_asked_about():
    others = "".join(f"def other{at}(x):\n    return x + 1\n" for at in range(500))
    text = "def f(a, b): return g(a)\ndef g(c): return c.upper()\ndef user(): f(0, {'k': 1})\n"
    uses = uses_in(others + text)
    assert [ranked(uses.of("f", at))[0] for at in (0, 1)] == ["str", "dict"]
    assert isinstance(uses.scope("g").node, ast.FunctionDef)
    assert uses.scope("other7") is None
