"""Which functions get a verdict, and in what way. It is read from the text alone."""

import pytest

from benchmarks.refactor.pairs import DRIFTING, version
from trueplumb.refactor.source.change import Change
from trueplumb.refactor.source.counterparts import importers
from trueplumb.refactor.source.marks import Marks, touched
from trueplumb.refactor.source.program import Program, is_examined
from trueplumb.refactor.source.survey import Survey
from trueplumb.refactor.unseen.gaps import Gaps

CART = """
    class Cart:
        _RATE = «2|3»
        def __init__(self, n): self.n = n
        def total(self): return self._twice() + «1|2»
        def tax(self): return self.n * self._RATE
        def size(self): return self._half()
        def other(self): return self.total()
        def _half(self): return self.n «/|//» 2
        def _twice(self): return self.n * 2
"""
CASES = {
    "methods": (
        CART,
        {"Cart.total": "called", "Cart._half": "private Cart.size", "Cart.tax": "called unedited"},
    ),
    "shared_decorator": (
        """
        import click
        @click.group()
        def cli(): pass
        @cli.command()
        def add(): print(«1|2»)
        @cli.command()
        def drop(): print(0)
        """,
        {"add": "called"},
    ),
    "extracted": (
        "«|def _half(n): return n / 2»\ndef fee(n): return «n / 2|_half(n)»",
        {"fee": "called"},
    ),
    "inlined": (
        "«def _half(n): return n / 2|»\ndef fee(n): return «_half(n)|n / 2»",
        {"fee": "called", "_half": "through fee"},
    ),
    "new_parameter": (
        "def _part(n«|, by»): return n / «2|by»\ndef fee(n): return _part(n«|, 2»)",
        {"fee": "called", "_part": "through fee"},
    ),
    "renamed": (
        "«_A|_B» = 2\ndef «_a|_b»(n): return n * «_A|_B»\ndef fee(n): return «_a|_b»(n)",
        {"fee": "proved", "_a": "proved _b"},
    ),
    "constant_extracted": (
        """
        «|_DAY = 86_400»
        «|_MOST = 9»
        «|_COUNT = 0»
        def seconds(n): return n * «86_400|_DAY»
        def capped(n): return min(n, «10|_MOST»)
        def counted(): return «0|_COUNT»
        «|def _count(): globals().update(_COUNT=1)»
        class Heap(list):
            «|__FACTOR = 2»
            def room(self): return len(self) * «2|self.__FACTOR»
        """,
        {"seconds": "proved", "capped": "called", "counted": "called", "Heap.room": "proved"},
    ),
    "moved": (
        {
            "s/api.py": "«def fee(n): return n + 1|from .fees import fee»\ndef bill(n): return fee(n)",
            "s/fees.py": "«|def fee(n): return n + 1»",
        },
        {"fee": "proved s.fees.fee"},
    ),
    "moved_beside_another_constant": (
        {
            "s/api.py": "_R = 1\n«def fee(n): return n + _R|from .fees import fee»",
            "s/fees.py": "_R = 2\n«|def fee(n): return n + _R»",
        },
        {"fee": "called s.fees.fee"},
    ),
    "moved_to_a_base": (
        """
        class Base:
            «pass|def total(self): return 1»
        class Cart(Base):
            «def total(self): return 1|pass»
        """,
        {"Cart.total": "called Base.total"},
    ),
    "another_source": (
        {
            "s/api.py": "from .«a|b» import rate\ndef fee(n): return rate(n)",
            "s/a.py": "def rate(n): return 1",
            "s/b.py": "def rate(n): return 2",
        },
        {"s.api.fee": "called unedited"},
    ),
    "another_library": (
        "from «math|numpy» import floor\ndef fee(n): return floor(n)\ndef other(floor): return floor",
        {"fee": "called unedited"},
    ),
    "constant_through_a_helper": (
        "_A = «1|2»\n_B = _A + 1\ndef _b(): return _B\ndef fee(): return _b()\ndef bill(): fee()",
        {"fee": "called unedited"},
    ),
    "registered": (
        """
        from functools import singledispatch
        @singledispatch
        def size(x): return 0
        @size.register
        def _(x: «int|float»): return 1
        """,
        {"size": "called", "_": "private size"},
    ),
    "read_annotation": (
        "import typer\ndef main(n: «int|float»): pass\nAPP = typer.run(main)",
        {"main": "called"},
    ),
    "new_special_method": (
        "class Cart:\n    def total(self): return 1\n    «|def __len__(self): return 0»",
        {"Cart": "called unedited"},
    ),
    "fields_reordered": (
        "import dataclasses\n@dataclasses.dataclass\nclass P:\n    «x|y»: int\n    «y|x»: int",
        {"P": "called unedited"},
    ),
    "format_version": (
        "VERSION = «1|2»\ndef head(): return [VERSION]",
        {"head": "called unedited"},
    ),
    "public_attribute_inlined": (
        "class Cart:\n    «RATE = 2|»\n    def tax(self): return «self.RATE|2»",
        {"Cart": "called", "Cart.tax": "called"},
    ),
    "stopped": (
        "class A:\n    def one(self, a): return next(a)\n"
        "    def all(self, b): return «list(map(self.one, b))|[self.one(a) for a in b]»",
        {"A.all": "called"},
    ),
    "listed": ("def page(n: «int|str»): pass\nPAGES = {'a': page}", {"page": "called"}),
    "hook": (
        "import cmd\nclass Shell(cmd.Cmd):\n    def _hook(self): return «1|2»",
        {"Shell._hook": "called"},
    ),
}
TIDIED = {
    "s/__init__.py": """
        from .fees import fee«|, bill»
        __version__ = "«1.0|1.1»"
        __all__ = [«|"bill", »"fee"]
    """,
    "s/README.md": "«old|new»",
    "s/tests/rates.csv": "«1|2»",
    "s/fees.py": """
        «|from __future__ import annotations»
        «import os, math|import math»
        from «typing|collections.abc» import Sequence
        from typing import «List, Union|TYPE_CHECKING, Union»
        «from decimal import Decimal|if TYPE_CHECKING: from decimal import Decimal»
        «|from . import __version__»
        Number = Union[int, float«|, complex»]
        def fee(n: «List|list»[Decimal], m: Sequence) -> Number: return math.floor(n)
        def bill(n): return fee(n)  # «old|new»
    """,
}


def change_of(pair, wanted=()):
    files = pair if isinstance(pair, dict) else {"shop.py": pair}
    files = files | ({"s/__init__.py": ""} if "s/api.py" in files else {})
    old, new = (
        Program({name: version(text, side).encode() for name, text in files.items()}, ["."])
        for side in (1, 2)
    )
    return Change(Survey(old, [name for name in files if is_examined(name)], wanted), new)


def ways(change):
    def words(edit):
        return [edit.way, *edit.callers, edit.now, not edit.edited and "unedited"]

    return {own.label: " ".join(filter(None, words(own))) for own in change.edits.values()}


@pytest.mark.parametrize("name", CASES)
def test_a_verdict_goes_to_what_was_edited_and_what_that_affects(name):
    pair, expected = CASES[name]
    assert ways(change_of(pair)) == expected


def test_a_module_that_is_named_like_a_test_or_calls_a_private_method_is_surveyed_too():
    files = {
        "s/__init__.py": "from .test_client import A",
        "s/test_client.py": "A = «1|2»",
        "s/test_cart.py": "B = «1|2»",
        "s/cart.py": "class Cart:\n    def _part(self«|, by»): pass",
        "s/heir.py": "def share(cart): return cart._part()",
    }
    change = change_of(files)
    surveyed = importers(change.survey.original, change.program, ["s/cart.py"], named=False)
    assert {*surveyed} == {*files} - {"s/test_cart.py"}


def test_a_class_stands_for_its_methods_and_a_method_for_itself():
    assert {*ways(change_of(CART, ["Cart"]))} == {*CASES["methods"][1]}
    assert ways(change_of(CART, ["size"])) == {"Cart.size": "called unedited"}
    assert ways(change_of(CART, ["Cart._half"])) == {"Cart._half": "called"}


def test_tidying_leaves_nothing_to_probe_and_no_gap():
    change = change_of(TIDIED)
    assert (ways(change), Gaps(change, []).doubts) == ({"fee": "proved"}, [])


def test_a_public_function_that_is_renamed_is_lost_under_its_new_name():
    (gap,) = Gaps(change_of("def «calc|scaled»(n): return n"), []).doubts
    assert (gap.cause, "no calc (it became shop.scaled)" in gap.text) == ("lost_name", True)


@pytest.mark.parametrize(("base", "gaps"), [("cmd.Cmd", 1), ("object", 0)])
def test_a_private_method_that_is_dropped_may_have_been_a_librarys_to_call(base, gaps):
    pair = f"import cmd\nclass Shell({base}):\n    «def _hook(self): return 1|pass»"
    assert len(Gaps(change_of(pair), []).doubts) == gaps


@pytest.mark.parametrize("name", DRIFTING)
def test_no_drift_passes_on_its_text(name):
    change = change_of(DRIFTING[name])
    assert change.due or Gaps(change, []).doubts


@pytest.mark.parametrize(
    ("pair", "lines"),
    [
        ("def f(n=«1|2»):\n    if n:\n        n += 1\n    return n", [2]),
        ("def f(n):\n    «a|b» = n\n    if «a|b»:\n        n += «a|b»\n    return n + «1|2»", [5]),
        (
            "_T = «1|2»\ndef f(n):\n    n += 1\n    if n > _T:\n        n = 0\n    return n",
            [4, 5, 4],
        ),
    ],
)
def test_only_the_lines_that_an_edit_bears_on_must_be_reached(pair, lines):
    change = change_of(pair)
    marks = (Marks(own, ["shop.py"], 0) for own in (change.survey.original, change.program))
    assert [place.line for place in touched(change, change.due[0], *marks)[0]] == lines
