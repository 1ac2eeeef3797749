"""A change that a plain call does not show never holds, and a sound one beside it does."""

import pytest

from benchmarks.refactor.pairs import DRIFTING, SOUND, report_on, version
from tests.refactor.parts import by_function
from trueplumb.refactor.source.change import Change
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.survey import Survey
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
    "exception_code": ("find(", "(404, ", "(500, "),
}
UNSEEN = {
    "duration": "differs in a duration",
    "year_at_import": "after an import at 2024-12-30",
    "encoding_by_place": "leaves a text's encoding to the machine",
    "slots_added": "has a __dict__",
    "mail_body": "tries to connect",
    "far_default": "the default of most",
    "other_option": "the parameter options",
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


def test_a_public_value_is_compared(found):
    assert found["whole"].details["gaps"] == [
        "bad_public_constant.py: the value of NAMES changed, which any importer would see."
    ]


def read_from_the_text(pair):
    old, new = (Program({"shop.py": version(pair, side).encode()}, ["."]) for side in (1, 2))
    change = Change(Survey(old, ["shop.py"], []), new)
    said = Gaps(change, []).doubts + [own for t in change.due for own in touched(change, t)]
    return " ".join(doubt.text for doubt in said)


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
        ("far_constant", "5,000 became 9,000"),
        ("async_timeout", "5 became 3"),
        ("app_setting", "outside any function"),
    ],
)
def test_the_text_alone_shows_some_changes(name, said):
    assert said in read_from_the_text(DRIFTING[name])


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
