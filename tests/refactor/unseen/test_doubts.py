"""A change that a plain call does not show never holds, and a sound one beside it does."""

import pytest

from benchmarks.refactor.pairs import DRIFTING, SOUND, report_on
from tests.refactor.parts import by_function
from tests.refactor.source.test_change import change_of
from trueplumb.refactor.unseen.declarations import touched
from trueplumb.refactor.unseen.gaps import Gaps

pytestmark = pytest.mark.xdist_group("refactor unseen")

# The witness, and what each version does.
FAILS = {
    "utc_stamp": ("stamp(0)", "2024-01-15T03:30:45", "2024-01-14T22:30:45"),
    "leap_day": ("-02-29 ", "returns", "raises ValueError"),
    "clock_by_another_name": ("The clock moves on to", "returns ('202", "returns ('202"),
    "payload": ("sell(", '{"total": ', '{"total": '),
    "route_method": ("POST /fee/", "answers 200", "answers 405"),
    "token_length": ("Count how often", "counts ", "counts "),
    "response": ("# The server answers", "returns", " at line "),
    "keyword": ("size=", "returns", "raises TypeError"),
    "other_option": ("fee(0, ", "returns", "returns"),
    "exception_code": ("find(", "(404, ", "(500, "),
}
UNSEEN = {
    "duration": "differs in a duration",
    "year_at_import": "after an import at 2024-12-30",
    "encoding_by_place": "leaves a text's encoding to the machine",
    "slots_added": "has a __dict__",
    "mail_body": "tries to connect",
    "far_default": "the default of most",
    "queued_job": "`JOBS.put(n)`, whose effect no probe shows",
    "enum_value": "1 became 3",
    "private_state": "another private state",
}
HOLDS = (
    "clock_read_once",
    "uuid_beside",
    "after_a_report",
    "route_kept",
    "other_calls",
    "same_encoding",
)


@pytest.fixture(scope="module")
def found():
    pairs = {f"bad_{name}.py": DRIFTING[name] for name in (*FAILS, *UNSEEN, "public_constant")}
    pairs |= {f"good_{name}.py": SOUND[name] for name in HOLDS}
    report = report_on(pairs, seconds=2)
    own = by_function([finding.model_dump() for finding in report])
    first = {name.partition(".")[0]: finding for name, finding in reversed(own.items())}
    return first | {"whole": report["refactor"]}


@pytest.mark.parametrize("name", FAILS)
def test_a_drift_beyond_the_result_has_a_witness(found, name):
    drift = found[f"bad_{name}"]["details"]["drifts"][0]
    said = (drift[part] for part in ("witness", "original", "candidate"))
    assert all(part in text for part, text in zip(FAILS[name], said, strict=True)), drift


@pytest.mark.parametrize("name", UNSEEN)
def test_what_was_not_examined_is_named_and_does_not_hold(found, name):
    own = found[f"bad_{name}"]
    assert own["verdict"] == "INCONCLUSIVE", own["text"]
    assert UNSEEN[name] in own["text"]
    assert any(UNSEEN[name] in part for part in own["unseen"])
    assert set(own["unseen"]) <= set(found["whole"].unseen)


@pytest.mark.parametrize("name", HOLDS)
def test_a_sound_rewrite_beside_such_a_thing_holds(found, name):
    assert found[f"good_{name}"]["verdict"] == "HOLDS", found[f"good_{name}"]["text"]


def test_a_changed_condition_must_have_been_false_too():
    found = report_on(DRIFTING["fall_through"], seconds=0.3)
    (own,) = by_function([finding.model_dump() for finding in found]).values()
    lines = [(line["line"], line["never_false"]) for line in own["details"]["unreached"]]
    assert (own["verdict"], lines) == ("INCONCLUSIVE", [(4, True), (4, True)])


def test_a_public_value_is_compared(found):
    assert found["whole"].details["gaps"] == [
        "bad_public_constant.py: the value of NAMES changed, which any importer would see."
    ]


def read_from_the_text(pair):
    change = change_of(pair)
    doubts = (own for t in change.due for own in touched(change, t, tried=["encoding", "http"]))
    return " ".join(doubt.text for doubt in (*Gaps(change, []).doubts, *doubts))


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("lost_function", "has no calc"),
        ("lost_constant", "no longer exports RATE"),
        ("lost_from_all", "no longer exports RATE"),
        ("lost_alias", "no longer has `from json import loads as parse`"),
        ("other_alias", "no longer has `from json import loads as parse`"),
        ("lost_version", "no longer exports __version__"),
        ("import_for_effect", "no longer has `import pytest`"),
        ("newline_dropped", "open no longer gets newline=''"),
        ("guard_dropped", "touches @_guarded"),
        ("registered_name", "@_on('payed')"),
        ("new_hook", "the decorator of _bye"),
        ("timer", "outlives the call"),
        ("far_constant", "5,000 became 9,000"),
        ("async_timeout", "5 became 3"),
        ("app_setting", "outside any function"),
    ],
)
def test_the_text_alone_shows_some_changes(name, said):
    assert said in read_from_the_text(DRIFTING[name])


ROUTES = """
    from fastapi import FastAPI
    app = FastAPI()
    @app.get("/users/«me|{name}»")
    def «me|user»(name="me"): return name
    @app.get("/users/«{name}|me»")
    def «user|me»(name="me"): return name
"""
HANDLERS = """
    class Bot:
        def on(self, kind): return getattr(self, "_on_" + kind, str)()
        {}
"""
PACKAGE = {
    "s/a.py": "def rate(): return 1",
    "s/b.py": "from .a import rate as base\ndef rate(): return 2\nbase.seen = True",
}
SILENT = {
    "routes_swapped": (ROUTES, "in the other order"),
    "middleware_swapped": ("from web import app\napp.use(«1|2»)\napp.use(«2|1»)", "other order"),
    "last_one_wins": ("def f(): return «1|2»\ndef f(): return «2|1»", "in the other order"),
    "import_raised": (
        "import dotenv\n«|import client»\ndotenv.load()\n«import client|»",
        "in the other order",
    ),
    "new_setting": ("DEBUG = False\n«|SESSION_COOKIE_SECURE = False»", "the new SESSION_COOKIE"),
    "new_class_setting": ("class Config:\n    DEBUG = False\n    «|TESTING = True»", "new TESTING"),
    "called_for_its_effect": ("from web import app, CORS\n_c = CORS(app, «'a'|'*'»)", "outside"),
    "handler_renamed": (HANDLERS.format("def _on_«a|b»(self): return 1"), "has no Bot._on_a"),
    "handler_dropped": (HANDLERS.format("«def _on_a(self): return 1|»"), "has no Bot._on_a"),
    "usage": ('"""Usage: «a|b»"""\nimport docopt\ndef f(): docopt.docopt(__doc__)', "docstring"),
    "still_used": ("«import lacking|»\n_A = lacking.A", "lacking, which it still uses"),
    "dependency": (
        "from web import Depends\ndef page(n«: int|»): return n\ndef f(p=Depends(page)): return p",
        "annotation of n",
    ),
    "mixin": (
        "from orm import Base, Mapped\nclass Dated:\n    at: Mapped[«int|str»]\n"
        "class Row(Dated, Base): pass",
        "the fields of Dated",
    ),
    "export_redirected": (PACKAGE | {"s/__init__.py": "from .«a|b» import rate"}, "s.b.rate as"),
    "new_import": (PACKAGE | {"s/__init__.py": "«|from . import b»"}, "more than define names"),
}
HARMLESS = {
    "imports_sorted": "import «os|numpy»\nimport «numpy|os»\nprint(os, numpy)",
    "functions_moved": "def «a|b»(): return «1|2»\ndef «b|a»(): return «2|1»",
    "commands_moved": ROUTES.replace("app.get", "app.command"),
    "dead_pattern": "import re\n«_A = re.compile('a')|»\ndef f(): pass",
    "help": '"""«a|b»"""\nimport argparse\ndef f(): argparse.ArgumentParser(description=__doc__)',
}


@pytest.mark.parametrize("name", SILENT)
def test_a_change_that_edits_no_line_of_a_function_is_named(name):
    pair, said = SILENT[name]
    assert said in read_from_the_text(pair)


@pytest.mark.parametrize("name", HARMLESS)
def test_tidying_outside_the_functions_is_no_gap(name):
    assert read_from_the_text(HARMLESS[name]) == ""


def test_the_fields_that_an_unknown_library_reads_are_doubted_unless_only_respelled():
    model = "from orm import Model, Text\nclass User(Model):\n    name: {} = Text({})"
    assert "the fields of User" in read_from_the_text(model.format("str", "«9|'9'»"))
    assert read_from_the_text(model.format("«List|list»[str]", 9)) == ""


def test_the_text_of_no_sound_pair_stands_against_it():
    modules = {name: pair for name, pair in SOUND.items() if isinstance(pair, str)}
    assert [name for name, pair in modules.items() if read_from_the_text(pair)] == []


def test_a_function_that_moves_and_is_still_offered_holds():
    found = report_on(SOUND["alias_moved"], seconds=0.4)["refactor"]
    assert found.verdict == "HOLDS", found.text


def test_code_that_was_not_tried_at_every_moment_does_not_hold(monkeypatch):
    monkeypatch.setattr("trueplumb.refactor.search.fuzzer._MOST_AT_MOMENTS", 0)
    found = report_on(SOUND["same_next_month"], seconds=0.2)["refactor"]
    assert found.verdict == "INCONCLUSIVE"
    assert any("too slow to try on every date" in part for part in found.unseen)
