"""What a ruling may say, and what is refused before there is one."""

import gzip
import json

import numpy as np
import pytest

from tests.identity.responses import (
    OLDER,
    ROUTE,
    SEEN,
    SIBLING,
    UNSEEN,
    essays,
    programs,
    records,
    swapped,
    texts,
)
from trueplumb import identity
from trueplumb.identity.archives.reader import open_archive
from trueplumb.identity.options import Reading

JUNE = [row | {"time": f"2026-06-{at % 30 + 1:02}"} for at, row in enumerate(records()[:40])]
CALL = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": '{"q": "x"}'}}
CALLING = {"role": "assistant", "content": None, "tool_calls": [CALL]}


def dated(*times):
    return [row | {"time": times[at % len(times)]} for at, row in enumerate(records()[:40])]


def reasons(report):
    return report["identity"].details["ruling"]["reasons"][:-1]


def test_a_pass_names_its_candidates_and_claims_nothing_of_others(run, score):
    text = score(save=True)["identity"]["text"]
    line = run("identity", "certify").out
    for said in (text, line):
        assert f"by {OLDER} or {SIBLING}, with 95% confidence" in said
        assert "no other model is ruled out" in said.lower()
    assert f"show no swap to {OLDER} or {SIBLING}." in text


def test_other_work_on_the_same_items_is_undetermined_and_a_swap_in_like_work_is_found():
    items = range(80)
    model = identity.fit({"a": programs(0, items), "b": programs(1, items)}, items=items)
    other = [
        f"{essay} {code[0][:48]}"
        for essay, code in zip(essays(0, items), programs(0, items), strict=True)
    ]
    assert "NEW_KINDS_OF_ITEM" in reasons(identity.score(model, other, route="a", items=items))
    swap = identity.score(model, programs(1, items, seed=1), route="a", items=items)
    assert swap["identity"].verdict == "FAILS"


def test_short_answers_of_another_form_are_a_swap_only_if_the_prompts_are_the_same():
    rng, prompts = np.random.default_rng(0), SEEN[:80]
    letters, numbers = rng.choice(list("ABCD"), 80), [f"= {n}" for n in range(80)]
    model = identity.fit({"a": letters}, items=range(80), prompts=prompts)
    unknown = identity.score(model, numbers, items=range(80))
    assert "OTHER_WORK" in reasons(unknown)
    assert (unknown["identity"].value, unknown["identity"].interval) == (None, (0, 1))
    known = identity.score(model, numbers, items=range(80), prompts=prompts)
    assert known["identity"].verdict == "FAILS"


@pytest.mark.parametrize(
    ("fitted", "scored"), [("comprehend", "refactor_dev"), ("refactor_dev", "comprehend")]
)
def test_one_real_task_is_not_ruled_on_by_a_model_of_the_other(run, write, data, fitted, scored):
    def part_of(task):
        for path in sorted(data.glob(f"archives/spaghetti/{task}__*.gz")):
            lines = sorted(gzip.decompress(path.read_bytes()).splitlines())
            rows = map(json.loads, lines[::17])
            kept = [row | {"raw_outputs": row["raw_outputs"][:1]} for row in rows]
            yield write(path.name.removesuffix(".gz"), kept)

    run("identity", "fit", *part_of(fitted), "--out", "m", "--no-save")
    result = run("identity", "score", *part_of(scored), "--against", "m", "--json", "--no-save")
    assert [found["verdict"] for found in result.all("identity")] == ["INCONCLUSIVE"] * 4


def test_a_few_odd_rows_that_lean_to_a_rival_are_no_swap_but_the_rivals_own_are():
    model = identity.fit({"a": essays(0, range(100)), "b": essays(1, range(100), habit=0.2)})
    usual, theirs = essays(2, range(200, 335)), essays(3, range(400, 415), habit=0.2)
    tables = [text.replace(" ", " | ") + " indeed indeed indeed" for text in theirs]
    assert reasons(identity.score(model, usual + tables, route="a")) == ["SUSPECTS_UNLIKE"]
    assert reasons(identity.score(model, usual + theirs, route="a")) == ["LIKE_A_RIVAL"]


@pytest.mark.parametrize(
    ("rows", "window", "message"),
    [
        (JUNE, "2026-07-01/2026-07-31", "line 1: its time, 2026-06-01T00:00:00Z, is outside"),
        (JUNE, "2026-06-01/2026-06-29", "line 30: its time, 2026-06-30"),
        (dated("03/14/2025 10:00"), "2026-07", "line 1: its time, 2025-03-14T10:00:00Z, is out"),
        (dated("07/06/2026"), "2026-07", 'line 1: its time, "07/06/2026", cannot be read'),
        (dated("07/20/2026", "20/07/2026", "07/06/2026"), "2026-07", 'line 3: its time, "07/06'),
        (dated("2026-07-02", "Tuesday"), "2026-07", 'line 2: its time, "Tuesday", cannot be read'),
        (dated(46176), "2026-07", "Write times as in 2026-06-01T09:30:00Z"),
        (JUNE, "2026-07", "outside the window 2026-07"),
        ([*JUNE, {"response": None, "time": "2026-07-01"}], "2026-06", "line 41"),
        (
            [row | {"window": "2026-07-01/2026-07-31"} for row in records()[:40]],
            "2026-06-01/2026-06-30",
            "declares the window 2026-07-01/2026-07-31, which is not within",
        ),
    ],
)
def test_a_window_that_the_rows_contradict_files_nothing(score, tmp_path, rows, window, message):
    result = score(rows, "--window", window, save=True)
    assert result.code in (1, 2)
    assert message in " ".join(result.err.split())
    assert not [*tmp_path.glob("results/2*"), *tmp_path.glob("results/rulings*")]


@pytest.mark.parametrize("window", ["2026-06-01/2026-06-30", "2026-06", "summer"])
def test_a_window_that_holds_the_rows_is_taken(score, window):
    assert score(JUNE, "--window", window)["identity"]["scope"]["window"] == window


@pytest.mark.parametrize(
    ("times", "window"),
    [
        (["06/03/2026", "06/30/2026 11:00 PM"], "2026-06"),
        (["03/06/2026", "30/06/2026"], "2026-06"),
        ([0.8, 2400], "2026-06"),
        (["Tuesday"], "summer"),
    ],
)
def test_dates_in_one_order_and_durations_do_not_bar_a_window(score, times, window):
    assert score(dated(*times), "--window", window)["identity"]["scope"]["window"] == window


@pytest.mark.parametrize("nobody", ["unknown", "N/A"])
def test_a_placeholder_names_no_item(model, score, nobody):
    rows = records()[:75] + [{"item": nobody, "response": text} for text in texts(OLDER)[75:]]
    found = score(rows)["identity"]
    assert (found["verdict"], found["n"]) == ("FAILS", 150)
    items = [row["item"] for row in rows]
    assert identity.score(model, swapped(75), route=ROUTE, items=items)["identity"].n == 150


@pytest.mark.parametrize(("hot", "draws"), [(1, 150), (5, 60), (8, 7)])
def test_a_pass_bounds_the_responses_however_uneven_the_draws(model, hot, draws):
    archive = texts()[:-hot] + [[text] * draws for text in texts(OLDER)[-hot:]]
    found = identity.score(model, archive, route=ROUTE)["identity"]
    assert found.verdict != "HOLDS"
    assert found.interval[0] <= hot * draws / (150 - hot + hot * draws) <= found.interval[1]


def test_true_archives_pass_with_uneven_draws_but_not_with_one_items_many_failures(model):
    once, thrice, uneven = (
        identity.score(model, archive, route=ROUTE)["identity"]
        for archive in (
            texts(),
            [[text] * 3 for text in texts()],
            [[text] * (1 + 4 * (at < 10)) for at, text in enumerate(texts())],
        )
    )
    assert thrice.interval == pytest.approx(once.interval)
    assert (uneven.verdict, uneven.interval[1] >= once.interval[1]) == ("HOLDS", True)
    failing = identity.score(model, [*texts(), [None] * 30], route=ROUTE)
    assert reasons(failing) == ["FAILED_REQUESTS"]


def test_routes_that_tie_are_named_as_often_as_by_chance():
    same = essays(0, range(40))
    found = identity.describe(identity.fit({"a": same, "b": same, "c": same}))["separation"]
    assert found.value == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    "record",
    [
        {"response": {"choices": [{"message": CALLING}]}},
        {"response": CALLING | {"content": ""}},
        {"response": json.dumps(CALLING)},
        {"response": None, "tool_calls": [CALL]},
        {"response": "", "tool_calls": json.dumps([CALL])},
        {"response": {"role": "assistant", "function_call": CALL["function"]}},
        {"content": [{"type": "tool_use", "id": "t", "name": "find", "input": {"q": "x"}}]},
        {"output": [{"type": "function_call", **CALL["function"]}]},
        {
            "response": {
                "candidates": [{"content": {"parts": [{"functionCall": CALL["function"]}]}}]
            }
        },
        {"messages": [{"role": "user", "content": "q"}, CALLING, {"role": "tool", "content": "7"}]},
    ],
)
def test_a_tool_call_is_a_response(write, record):
    rows = open_archive(str(write("a.jsonl", [record] * 2)), Reading()).rows
    assert next(iter(rows)).draws == ('[tool call] find {"q": "x"}',)


def test_tool_calls_are_tested_only_if_the_reference_has_some(model):
    archive = [CALLING] * 15 + texts()[15:]
    report = identity.score(model, archive, route=ROUTE)
    assert (report["failed_requests"].value, report["identity"].verdict) == (0, "HOLDS")
    assert report["identity"].interval[1] > 0.1
    mostly = identity.score(model, [CALLING] * 90 + texts()[90:], route=ROUTE)
    assert reasons(mostly) == ["NEW_KINDS_OF_ITEM"]
    fit = identity.fit({r: [CALLING] * 10 + texts(r, SEEN[:90]) for r in (ROUTE, OLDER)})
    assert identity.score(fit, archive, route=ROUTE)["identity"].interval[1] < 0.1


@pytest.mark.parametrize("prompted", [False, True])
def test_a_cached_reply_is_no_failed_request_but_one_text_for_half_the_rows_is(model, prompted):
    longest = sorted(range(150), key=lambda at: -len(texts()[at]))
    asked = [*range(150), *longest[:5] * 4, *longest[-1:] * 3]
    columns = {
        "items": range(len(asked)),
        "prompts": [UNSEEN[at] for at in asked] if prompted else None,
    }
    report = identity.score(model, [texts()[at] for at in asked], route=ROUTE, **columns)
    assert (report["failed_requests"].value, report["identity"].verdict) == (0, "HOLDS")
    stuck = identity.score(model, [texts()[longest[0]]] * 75 + texts()[75:], route=ROUTE)
    assert "FAILED_REQUESTS" in reasons(stuck)


def test_no_damage_to_the_swapped_rows_earns_a_pass():
    model = identity.fit({"a": essays(0, range(80)), "b": essays(1, range(80), habit=0.2)})
    own, rng = essays(2, range(200, 270)), np.random.default_rng(0)
    theirs = essays(3, range(300, 340), habit=0.2)
    assert identity.score(model, own, route="a")["identity"].verdict == "HOLDS"
    for _ in range(12):
        damages = [None, "", CALLING, "Error: rate limit", {"error": {"code": 500}}, theirs[0]]
        used, share = rng.choice(len(damages), 2), rng.choice([0.3, 0.7, 1])
        hidden = [damages[rng.choice(used)] if rng.random() < share else text for text in theirs]
        assert identity.score(model, own + hidden, route="a")["identity"].verdict != "HOLDS"


def test_another_route_is_not_taken_as_the_only_reference(run, write, tmp_path):
    later = write("later.jsonl", [row | {"model": "big"} for row in records()[:40]])
    earlier = write("small.jsonl", records(texts(SIBLING))[:40])
    result = run("identity", "score", later, "--against", earlier)
    assert result.code == 2
    assert "credited to big, and the only reference is of small" in " ".join(result.err.split())
    assert not [*tmp_path.glob("results/rulings*")]
    named = run("identity", "score", later, "--against", earlier, "--route", "big")
    assert "small.jsonl was the reference of big." in named.words


def test_one_archive_against_another_gives_one_share():
    model = identity.fit({ROUTE: texts()}, items=range(150))
    found = identity.score(model, swapped(50, SIBLING), items=range(150))["identity"]
    assert "PARTLY_UNLIKE" in found.details["ruling"]["reasons"]
    assert f"About {found.details['ruling']['share']:.1%} of its responses" in found.text


def test_a_pass_is_not_certified_while_a_swap_in_the_same_rows_stands(run, score):
    rows = records(swapped(2)[-60:])
    passed = score(rows, "--far", 0.002, "--fraction", 0.5, save=True)["identity"]
    assert run("identity", "certify", "--out", "c.json", "--gate").code == 0
    failed = score(rows, "--far", 0.25, save=True)["identity"]
    assert (passed["verdict"], failed["verdict"]) == ("HOLDS", "FAILS")
    assert run("identity", "certify", passed["details"]["ruling_id"], "--gate").code == 3
    assert run("identity", "verify", "c.json").code == 1
    run("identity", "supersede", failed["details"]["ruling_id"], "--reason", "The rate was wrong.")
    assert run("identity", "verify", "c.json").code == 0
