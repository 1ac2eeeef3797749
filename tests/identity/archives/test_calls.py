"""The logs of gateways and tracers as archives."""

import json

import pytest

from tests.identity.archives.test_reader import read
from tests.identity.responses import OLDER, ROUTE, UNSEEN, texts
from tests.traces.exports import FORMS, JUNE, SAMPLES, TOOLS, langfuse, litellm, turns
from trueplumb import identity
from trueplumb.errors import InputError

DAY = 86_400


def log_of(tool, responses, model=ROUTE, start=0):
    pairs = enumerate(zip(UNSEEN, responses, strict=True), start)
    return [tool(at, turns(prompt), text, model) for at, (prompt, text) in pairs]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("tool", TOOLS)
def test_each_export_gives_prompts_times_routes_and_sessions(write, tool, form):
    calls = [
        tool(1, [{"role": "system", "content": "Rules"}, *turns("A")], "B", session="s"),
        tool(2, turns("A", "B", "C"), "D", session="s"),
        tool(3, turns("E"), None, "other", session="t"),
    ]
    rows, origin = read(write(form, FORMS[form](calls)))
    assert [(r.item, r.draws, r.group, r.time - JUNE, r.route) for r in rows] == [
        ("A", ("B",), "s", 1, "m"),
        ("A\nB\nC", ("D",), "s", 2, "m"),
        ("E", (None,), "t", 3, "other"),
    ]
    assert origin.window == "2026-06-01T00:00:01Z/2026-06-01T00:00:03Z"


@pytest.mark.parametrize(
    "name", ["litellm.jsonl", "litellm-spend.json", "langfuse.json", "otel-openinference.jsonl"]
)
def test_real_logs(name):
    rows, _ = read(SAMPLES / f"{name}.gz")
    small = [row for row in sorted(rows, key=lambda row: row.time) if row.route.startswith("small")]
    assert [row.draws for row in small] == [
        ('[tool call] find_order {"order": 7}',),
        ("It ships today.",),
        ("You are welcome.",),
        (None,),
    ]
    assert (len(rows), len({row.route for row in rows})) == (7, 2)
    assert small[0].group == small[2].group != small[3].group


def test_a_window_picks_the_calls_that_are_ruled_on(write, model):
    file = write(
        "a.jsonl", log_of(langfuse, texts()) + log_of(langfuse, texts(OLDER), start=40 * DAY)
    )
    june, july = (identity.score(model, file, window=month) for month in ("2026-06", "2026-07"))
    assert [own["identity"].verdict for own in (june, july)] == ["HOLDS", "FAILS"]
    assert june["identity"].details["ruling"]["rows_left_out"] == len(UNSEEN)


def test_the_model_that_answered_is_told_and_can_be_picked(write):
    calls = [litellm(n, turns(f"Q{n}"), "A", "alias", returned=f"m{n % 3 > 0:d}") for n in range(9)]
    file = write("a.jsonl", [*calls, litellm(9, turns("Q"), "A", "other")])
    rows, origin = read(file, route="alias")
    assert (len(rows), "answered by m1 (6), m0 (3)" in origin.notes[0]) == (9, True)
    assert len(read(file, route="m0")[0]) == 3
    with pytest.raises(InputError, match=r'no call is to "m2".*alias, other'):
        read(file, route="m2")


def test_named_columns_and_broken_lines(write):
    calls = [litellm(n, turns("Q"), "A") | {"metadata": {"team": f"t{n % 2}"}} for n in range(9)]
    file = write("a.jsonl", "\n".join([*map(json.dumps, calls), '{"id": "cut']))
    rows, origin = read(file, group="metadata.team", item="id")
    assert [(row.item, row.group) for row in rows[:2]] == [("call-0", "t0"), ("call-1", "t1")]
    assert (rows[-1].draws, "line 10" in origin.notes[0]) == ((None,), True)
    # One prompt for all names no item.
    assert {row.item for row in read(file)[0]} == {None}
    with pytest.raises(InputError, match='no call has a value of "squad"'):
        read(file, group="squad")
