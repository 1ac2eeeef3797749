"""Code with one normal form behaves alike, and a slip never shares its original's."""

import ast
from itertools import product

import pytest

from benchmarks.refactor.pairs import version
from trueplumb.refactor.source.normal import normal
from trueplumb.refactor.source.syntax import type_text

SAME = {
    "annotations": "def f(a«|: int», b«|: 'T'»)«| -> int»:\n c«|: int» = a\n return c + b",
    "locals": "def f(a, b):\n «c|total» = a + b\n return [«x|y» * «c|total» for «x|y» in (a, b)]",
    "closure": "def f(a, b):\n «c|d» = a\n return (lambda: «c|d» + b)()",
    "handler": "def f(a, b):\n try: a / b\n except Exception as «e|error»: return type(«e|error»)",
    "guard": "def f(a, b):\n if a: return 1\n «else:|pass»\n « |»b += 1\n « |»return b",
    "denied": "def f(a, b):\n if «not |»a: c = «1|b»\n else: c = «b|1»\n return c, c",
    "choice": "def f(a, b):\n «if a: return b|pass»\n return «0|b if a else 0»",
    "membership": "def f(a, b): return «not a in|a not in» [b], «not a is|a is not» None",
    "nested": ("def f(a, b):\n if a:\n  if b: return 1", "def f(a, b):\n if a and b: return 1"),
    "temporary": "def f(a, b):\n «c = a + b|pass»\n return «c|a + b»",
    "format": "def f(a, b): return «'{0:>3} {b!r}{{'.format(a, b=b)|f'{a:>3} {b!r}{{'»",
    "displays": "def f(a, b): return «dict(a=a)|{'a': a}», «list()|[]», «f'x'|'x'», «IO|OS»Error",
    "set": "def f(a, b): return a in «set(['x', 'y'])|{'x', 'y'}»",
    "comprehension": "def f(a, b): return «dict((x, 1) for x in (a, b))|{x: 1 for x in (a, b)}»",
    "joined": "def f(a, b): return «'x' + 'y{}'.format(a)|f'xy{a}'», «'a' + 'b'|'ab'»",
    "copied": "def f(a, b): return «[x for x in a]|list(a)»",
    "mapped": "def f(a, b): return «list(map(str, (a, b)))|[str(x) for x in (a, b)]»",
    "lambda": "def f(a, b): return «list(map(lambda x: x + a, [b]))|[y + a for y in [b]]»",
    "beside_prying": "def f(a, b): return «list(map(str, [a]))|[str(x) for x in [a]]», locals()",
    "end": "def f(a, b):\n a + b\n «return None|pass»",
}
OTHER = {
    "parameter": "def f(«a|c», b): return «a|c» + b",
    "swapped": "def f(a, b):\n c, d = a, b\n return «c - d|d - c»",
    "captured": "def f(a, b):\n «c|len» = a\n return len([«c|len»]), b",
    "unbound": "def f(a, b):\n «pass|max = max(a, b)»\n return «max(a, b)|max»",
    "first_iterable": "def f(a, b): return [«x|y» for «x|y» in «x|y»]",
    "pried": "def f(a, b):\n «c|d» = a\n return locals()",
    "queried": "def f(a, b):\n «c|d» = a\n return b.query('n > @c')",
    "shown": "def f(a, b):\n «c|d» = a\n return f'{«c|d»=}'",
    "global": "def f(a, b):\n global «c|d»\n «c|d» = a",
    "inner_name": "def f(a, b):\n def «g|h»(): pass\n return «g|h»",
    "inner_annotation": "def f(a, b):\n def g(c«|: Missing»): pass",
    "finally": "def f(a, b):\n try:\n  «b = a|pass»\n  return «b|a»\n finally: print(b)",
    "comparison": "def f(a, b): return «not a < b|a >= b»",
    "equality": "def f(a, b): return «not a == b|a != b»",
    "falls_through": "def f(a, b):\n if a: b = 1\n «else:|pass»\n « |»return b",
    "percent": "def f(a, b): return «'%s' % a|f'{a}'»",
    "unused_argument": "def f(a, b): return «'{}'.format(a, b())|f'{a}'»",
    "evaluated_twice": "def f(a, b): return «'{0}{0}'.format(a())|f'{a()}{a()}'»",
    "own_list": "def f(list, b): return «list()|[]»",
    "set_of_numbers": "def f(a, b): return «set([8, 0, 16])|{8, 0, 16}»",
    "stopped": "def f(a, b): return «list(next(a) for _ in b)|[next(a) for _ in b]»",
    "mapped_by_anything": "def f(a, b): return «list(map(a, b))|[a(x) for x in b]»",
    "late_binding": "def f(a): return «list(map(lambda x: lambda: x, a))|[lambda: x for x in a]»",
    "pried_inside": "def f(a, b): return [eval(b) for «x|y» in a]",
    "asynchronous": "async def f(a): return «list(x async for x in a)|[x async for x in a]»",
    "named_in_a_text": "def f(a, b):\n «c|d» = a\n return b.sql('select * from c')",
    "left_unbound": "def f(a, b):\n if a: return c\n «c = b|pass»\n return «c|b»",
    "read_annotation": "def f(a: Annotated[int, Query(«gt|ge»=0)]): return a",
    "type": "def f(a, b): return «1|1.0»",
}


def texts(pair):
    return pair if isinstance(pair, tuple) else [version(pair, side) for side in (1, 2)]


def forms(pair, **context):
    return {normal(ast.parse(text).body[0], **context) for text in texts(pair)}


def outcomes(text):
    exec(text, names := {})
    for a, b in product([0, 2, "", "x", None, [1]], repeat=2):
        try:
            yield repr(names["f"](a, b))
        except Exception as error:
            yield type(error)


@pytest.mark.parametrize("name", SAME)
def test_a_respelling_has_the_same_form_and_the_same_results(name):
    old, new = texts(SAME[name])
    assert old != new
    assert len(forms(SAME[name])) == 1
    assert [*outcomes(old)] == [*outcomes(new)]


@pytest.mark.parametrize("name", OTHER)
def test_what_may_run_otherwise_has_another_form(name):
    assert len(forms(OTHER[name])) == 2


def test_what_the_module_does_may_keep_a_difference():
    assert len(forms(SAME["annotations"], annotated=True)) == 2
    assert len(forms(SAME["displays"], taken=["dict"])) == 2
    assert len(forms(OTHER["inner_annotation"], postponed=True)) == 1
    method = "def f(self): return super(«Cart, self|»).f()"
    assert [len(forms(method, owner=owner)) for owner in ("Cart", "Other")] == [1, 2]


def test_a_type_has_one_text():
    hints = [
        "Optional[List['Cart']]",
        "list[Cart] | None",
        "t.Union[list[Cart], None]",
        "list[int]",
    ]
    assert [type_text(ast.parse(hint).body[0].value) for hint in hints] == [
        *["list[Cart] | None"] * 3,
        "list[int]",
    ]
