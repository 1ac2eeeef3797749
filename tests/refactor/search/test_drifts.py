"""What counts as drift, and what does not. One run examines every function here."""

import re

import pytest

from tests.refactor.parts import by_function, save
from trueplumb import refactor

pytestmark = pytest.mark.xdist_group("refactor behaviour")

IMPORTS = "import os, random, sys, time\n"
# The parameters, each version's body, and what must be said of the rewrite.
DRIFTS = {
    "type": ("n: int", "return n * 2", "return n * 2.0", "returns 0.0"),
    "order": ("n: int", "return {'a': n, 'b': 1}", "return {'b': 1, 'a': n}", "{'b': 1, 'a': 0}"),
    "zero": ("n: int", "return 0.0 - n", "return -float(n)", "returns -0.0"),
    "exception": ("n: int", "raise KeyError(n)", "raise IndexError(n)", "raises IndexError"),
    "code": ("", "raise ValueError('E404')", "raise ValueError('E500')", "('E500')"),
    "printing": ("n: int", "print(n)", "print(n, end='')", "prints '0'"),
    "argument": ("a: list[int]", "return [*a, 1][-1]", "a.append(1); return 1", "changes argument"),
    "sharing": ("a: list[int]", "return list(a)", "return a", "shares objects"),
    "laziness": ("n: int", "yield n", "return [n]", "returns [0]"),
    "second_call": ("n: int, _=[]", "return 1", "_.append(n); return len(_)", "returns 2"),
    "boundary": ("n: int", "return n < 73_519", "return n <= 73_519", "returns True"),
    "unannotated": ("name", "return name.strip()", "return name.lstrip()", "returns '"),
    "nesting": (
        "node",
        "return 1 + sum(nesting_(own) for own in node['parts'])",
        "return 1 + len(node['parts'])",
        "returns 2",
    ),
    "joining": ("a, b", "return a + b + '.'", "return b + a + '.'", "returns '"),
    "endless": ("", "return 1", "while True: pass", "running out of time"),
    "exiting": ("n: int", "return n", "sys.exit(3)", "raises SystemExit(3)"),
    "crashing": ("", "return 1", "os._exit(7)", "exit code 7"),
    "beside_chance": (
        "n: int",
        "return n, random.random()",
        "return n + 1, random.random()",
        "(1, ",
    ),
}
SOUND = {
    "faked": ("file: os.DirEntry", "return file.name + '.'", "return f'{file.name}.'"),
    "message": (
        "n: int",
        "if n < 0: raise ValueError('a')\n    return n + 1",
        "if n <= -1: raise ValueError('b')\n    return 1 + n",
    ),
    "clock": ("n: int", "return n + 1, time.time()", "return 1 + n, time.time()"),
    "other_types": ("n: int", "return n > 3", "return n >= 4"),
    "defaulted": (
        "names",
        "return names[0].upper() if names else None",
        "first = next(iter(names), None)\n    return first if first is None else first.upper()",
    ),
}
FLAKY = {
    "chance": ("n: int", "return n + 1, random.random()", "return 1 + n, random.random()"),
    "set_order": (
        "n: int",
        "return list({'a', 'b', 'c'}), n + 1",
        "return list({'c', 'b', 'a'}), 1 + n",
    ),
}
THIN = {
    "unreached": (
        "n: int",
        "return 1 if hash((n, 1)) == 5 else n + 1",
        "return 2 if hash((n, 1)) == 5 else n + 1",
    ),
}
CLASSES = """
class Stack:
    def __init__(self): self._items = []
    def push(self, item: int): self._items.append(item)
    def pop(self): return self._items.pop({})

class Point:
    def __init__(self, x): self.x = x

def made(n: int): return Point({})
"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder, cases = tmp_path_factory.mktemp("behaviour"), DRIFTS | SOUND | FLAKY | THIN
    for side, blanks in ((1, ("", "n + 1")), (2, ("0", "1 + n"))):
        own = (f"def {name}_({case[0]}):\n    {case[side]}\n" for name, case in cases.items())
        save(folder, {f"v{side}.py": IMPORTS + "".join(own) + CLASSES.format(*blanks)})
    report = refactor.measure(folder / "v1.py", folder / "v2.py", seconds=5)
    return [finding.model_dump() for finding in report]


@pytest.mark.parametrize("name", DRIFTS)
def test_each_kind_of_drift_has_its_smallest_witness(found, name):
    own = by_function(found)[f"{name}_"]
    assert own["verdict"] == "FAILS", own["text"]
    assert any(DRIFTS[name][3] in drift["candidate"] for drift in own["details"]["drifts"])


def test_a_class_is_probed_with_sequences_of_calls(found):
    steps = by_function(found)["Stack.pop"]["details"]["witness"].splitlines()
    assert [step.partition("(")[0] for step in steps] == [
        "it = Stack",
        "it.push",
        "it.push",
        "it.pop",
    ]


@pytest.mark.parametrize("name", [*(f"{name}_" for name in SOUND), "made"])
def test_a_sound_rewrite_holds_with_its_counts(found, name):
    own = by_function(found)[name]
    assert own["verdict"] == "HOLDS", own["text"]
    assert f"No drift in {own['n']:,} probes" in own["text"]


@pytest.mark.parametrize("name", FLAKY)
def test_what_varies_is_flaky_and_no_drift(found, name):
    (pins,) = (f for f in found if f["id"] == "pins" and f["scope"]["function"] == f"{name}_")
    assert pins["details"]["flaky"] > 0
    assert pins["details"]["runs"] == {"chance": 12, "set_order": 52}[name]
    assert by_function(found)[f"{name}_"]["verdict"] != "FAILS"


def test_thin_evidence_is_inconclusive_and_says_why(found):
    unreached = by_function(found)["unreached_"]
    assert unreached["verdict"] == "INCONCLUSIVE"
    assert {line["version"] for line in unreached["details"]["unreached"]} == {
        "original",
        "candidate",
    }


def test_the_survey_names_risks_and_leaves_what_did_not_change(found):
    (survey,) = (f for f in found if f["id"] == "survey")
    entries = {entry["label"]: entry for entry in survey["details"]["entries"]}
    assert [
        entries[name]["risks"] for name in ("clock_", "beside_chance_", "printing_", "Stack")
    ] == [["clock"], ["randomness"], ["I/O"], ["mutation"]]
    assert not entries["Point"]["examined"]


SHARED = """
import re
from typing import SupportsInt

RULES = [(r"(?i)(quiz)$", r"\\1zes"){}]
DIGITS = "[0-9]"
CODE = re.compile("^ZX-" + DIGITS + "{{4}}$")

def _add(one, many): RULES.append((one {} "$", many))
_add("child", "children")

def plural(word):
    for rule, new in RULES:
        if re.search(rule, word):
            return re.sub(rule, new, word)
    return word + "s"

def code(text: str): return {} if CODE.match(text) else 0
def untouched(n: int): return n + 1

def fee(n: SupportsInt, rush: bool):
    if rush:
        return {}
    return {}

def plain_fee(n: int): return fee(n, False) + 1
"""


def test_a_change_bears_on_what_uses_it_and_on_nothing_else(tmp_path):
    before = SHARED.format("", "+", "1", "n * 3", "n * 2")
    after = SHARED.format(', (r"(?i)(passer)s?by$", "folk")', "+", "2", "3 * n", "2 * n")
    save(tmp_path, {"old.py": before, "new.py": after})
    report = refactor.measure(tmp_path / "old.py", tmp_path / "new.py", seconds=2)
    own = by_function([finding.model_dump() for finding in report])
    assert {name: found["verdict"] for name, found in own.items()} == {
        "plural": "FAILS",
        "code": "FAILS",
        "fee": "HOLDS",
    }
    assert own["plural"]["details"]["witness"] == "plural('passerby')"
    assert not any("_add" in line["text"] for line in own["plural"]["details"]["unreached"])


AROUND = """
import logging, os, traceback
from collections import deque
from datetime import datetime, timedelta

RATES = dict()
def set_rate(code: str, rate: int): RATES[code.«upper|lower»()] = rate
def timeout(n: int): return n + len(os.environ.get("«APP_WAIT|WAIT»", ""))
def page(n: int): return n, map(«abs|str», [n])
def recent(n: int): return deque([n]«, 3|»)
def notify(n: int, done): «done(n)|pass»
def asset(n: int): return os.path.join(os.path.dirname(__file__), "«a|b»")
def reported(n: int): logging.«exception|error»("no")

class Refused(Exception):
    def __init__(self, code: int): self.code = code
def pay(n: int): raise Refused(«402|500»)

class Purse:
    def __init__(self, n: int): self._«n|count» = n
    def balance(self): return self._«n|count» + 1
def purse(n: int): return Purse(n * 2)
def debt(n: int): return Purse(«n|-n»)

def ratio(n: int):
    «|m = n»
    try: return 12 // n
    except ZeroDivisionError: traceback.print_exc()

def expiry(n: int): return n, datetime.now() + timedelta(«days|hours»=3)
def adder(n: int): return lambda m: m «+|-» n
def shown(n: int): return f"{n + 1 if hash((n, 1)) != 5 else «1|2»}"

class Spot:
    def __init__(self, x: int): self.x = x
    «|__hash__ = None»
"""


def version(text, side):
    return re.sub(r"«(.*?)\|(.*?)»", rf"\{side}", text)


@pytest.fixture(scope="module")
def around(tmp_path_factory):
    folder = tmp_path_factory.mktemp("around")
    save(folder, {f"v{side}.py": version(AROUND, side) for side in (1, 2)})
    report = refactor.measure(folder / "v1.py", folder / "v2.py", seconds=2.5)
    return by_function([finding.model_dump() for finding in report])


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("set_rate", "RATES"),
        ("timeout", "os.environ["),
        ("adder", "f("),
        ("page", "yields '0'"),
        ("recent", "maxlen=3"),
        ("notify", "calls done("),
        ("asset", "<program>/b"),
        ("reported", "with a traceback"),
        ("pay", "code=500"),
        ("debt", "balance()="),
        ("expiry", "2024-01-15T01:30:45"),
    ],
)
def test_a_drift_beside_the_plain_result_is_found(around, name, said):
    assert any(
        said in own
        for drift in around[name]["details"]["drifts"]
        for own in map(str, drift.values())
    )


@pytest.mark.parametrize("name", ["Purse.__init__", "Purse.balance", "ratio"])
def test_private_names_and_line_numbers_are_no_behaviour(around, name):
    assert around[name]["verdict"] == "HOLDS", around[name]["text"]


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("shown", "not wholly reached"),
        ("Spot", "only the original can be hashed"),
    ],
)
def test_a_change_that_cannot_be_seen_does_not_hold(around, name, said):
    assert (around[name]["verdict"], said in around[name]["text"]) == ("INCONCLUSIVE", True)


def test_a_change_is_followed_into_files_that_did_not_change(tmp_path):
    api = "from .core import _RUSH\nfrom .kinds import Order\ndef bill(n: int): return n + _RUSH\n"
    order = (
        "class Order:\n    def __init__(self, n): self.n = n\n    def __repr__(self): return 'O'"
    )
    core = "from .kinds import Order\n_RUSH = {}\nFILE = 'rates.json'\ndef make(n: int): return Order({})"
    for side, blanks, exports in (("a", (5, "n"), "from .core import make"), ("b", (50, 0), "")):
        package = {"__init__": exports, "api": api, "kinds": order, "core": core.format(*blanks)}
        save(tmp_path / side, {f"shop/{name}.py": text for name, text in package.items()})
        save(tmp_path / side, {"rates.json": side, "README.md": side})
    whole = refactor.measure(tmp_path / "a", tmp_path / "b", seconds=0.3)["refactor"]
    assert whole.text == 'It behaves differently in "shop.core.make", "shop.api.bill".'
    assert whole.details["gaps"] == [
        "shop/__init__.py no longer exports make.",
        "What changed in rates.json was not examined.",
    ]


CLASSES_MET = {
    "__init__.py": "",
    "rates.json": "«1|2»",
    "notes.txt": "«1|2»",
    "bases.py": "class Base(Exception): pass\nclass Lost(«Base|Exception»): pass\n",
    "late.py": "from .bases import Base\nclass Late(«Base|Exception»): pass\n",
    "far.py": "from .bases import Lost\nclass Far(Lost): pass\n",
    "further.py": "from .far import Far\nclass Further(Far): pass\n",
    "fees.py": "def fee(n: int): return n + «1|2»\n",
    "bills.py": "from .fees import fee\ndef bill(n: int): return fee(n)\n",
    "heirs.py": "from .bases import Lost\nclass Heir(Lost): pass\n",
    "api.py": """
from dataclasses import dataclass
from . import heirs
from .bases import Base

class Refused(«Base|Exception»): pass
class _Both(Base«, KeyError|»): pass
class Home: FILE, DATA = __file__, "rates.json"

@dataclass«(frozen=True)|»
class _Sum:
    n: int

def pay(n: int): raise Refused(«n + 1|1 + n»)
def heir(n: int): raise heirs.Heir(«n + 1|1 + n»)
def both(n: int): raise _Both(n)
def summed(n: int): return _Sum(«n + 1|1 + n»)
def inside(n: int): return _Sum(«n + 1|1 + n»).n, Home.DATA
def late(n: int):
    from .late import Late
    raise Late(«n + 1|1 + n»)
def further(n: int):
    from . import further
    raise further.Further(«n + 1|1 + n»)
def looked_up(n: int):
    module = __import__("shop.late").late
    raise module.Late(n + 1)
def billed(n: int):
    from .bills import bill
    return bill(n)
""",
}


def test_a_named_function_answers_for_the_classes_that_its_callers_meet(tmp_path):
    for side in (1, 2):
        save(tmp_path / f"{side}/shop", {f: version(t, side) for f, t in CLASSES_MET.items()})
    said = {
        "pay": "only the original's Refused is a kind of Base",
        "heir": "only the original's Heir is a kind of Base",
        "late": "only the original's Late is a kind of Base",
        "further": "only the original's Further is a kind of Base",
        "looked_up": "only the original's Late is a kind of Base",
        "billed": "It fails",
        "summed": "only the original's _Sum can be hashed and is frozen",
        "both": "It fails",
        "inside": "No drift in",
    }
    report = refactor.measure(tmp_path / "1", tmp_path / "2", function=[*said], seconds=0.1)
    own = by_function([finding.model_dump() for finding in report])
    assert [name for name in said if said[name] not in own[f"shop.api.{name}"]["text"]] == []
    assert [name for name in own if own[name]["verdict"] == "HOLDS"] == ["shop.api.inside"]
    assert report["refactor"].details["gaps"] == [
        "What changed in shop/rates.json was not examined."
    ]
