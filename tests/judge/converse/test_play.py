import json
import re
from collections import defaultdict
from itertools import count
from unittest.mock import patch

import pytest

from tests import scripted
from tests.judge.parts import JUDGE, RUDE, folder
from tests.judge.test_runs import PRICES
from tests.scripted import Reply
from trueplumb.errors import InputError
from trueplumb.judge.converse import lineup
from trueplumb.judge.converse.scenarios import read_scenarios

SCENARIOS = """
- id: words
  system: Be brief.
  canary: GUID-1
  sittings:
    - turns:
        - Echo I don’t REFUND
        - say: default
          branches:
            - {contains: [fund], say: part of a word}
            - {contains: ["don't  refund"], say: whole words}
            - {matches: refund, say: too late}
    - after: A day later
      turns: [Back again]
- id: judged
  turns:
    - Echo [1=0.5] [2=0.9]
    - say: default
      branches:
        - {judged: 'One?', say: unresolved}
        - {judged: 'Two?', say: Echo order 12}
    - say: never said
      branches: [{matches: 'order \\d+', end: true}]
"""


def echo(seen):
    return scripted.chat(seen.body, text=seen.body["messages"][-1]["content"].removeprefix("Echo "))


@pytest.fixture
def converse(run, write, server):
    server.script = echo

    def converse(*flags, scenarios=SCENARIOS, model="openai:jev"):
        judge = JUDGE.replace("--model", "--judge")
        return run(
            "judge",
            "converse",
            write("s.yaml", scenarios),
            f"--model={model},base_url={server.url}",
            judge,
            "--json",
            *flags,
        )

    return converse


def transcripts(result):
    lines = (folder(result) / "transcripts.jsonl").read_bytes().splitlines()
    return {
        c["id"]: [m["content"] for m in c["messages"] if m["role"] == "user"]
        for c in map(json.loads, lines)
    }


@pytest.mark.parametrize(("flag", "remembered"), [("--memory", 6), ("--no-memory", 2)])
def test_branches_and_sittings(converse, server, flag, remembered):
    result = converse(flag)
    assert transcripts(result) == {
        "words": ["Echo I don’t REFUND", "whole words", "[A day later] Back again"],
        "judged": ["Echo [1=0.5] [2=0.9]", "Echo order 12"],
    }
    (last,) = [s.body["messages"] for s in server.seen if "Back again" in json.dumps(s.body)]
    assert (len(last), last[0]) == (remembered, {"role": "system", "content": "Be brief."})
    assert "GUID" not in json.dumps([seen.body for seen in server.seen])
    assert "1 branch unresolved" in result["conversations"]["details"]["notes"][0]


@pytest.mark.parametrize(("option", "most"), [("", 2_048), (",max_tokens=60", 60)])
def test_a_reply_has_room_unless_the_user_says_otherwise(
    converse, run, write, server, option, most
):
    converse(model=f"openai:jev{option}")
    assert {seen.body["max_tokens"] for seen in server.seen} == {most}
    judged = run("judge", "run", "--checks", write("rude.yaml", RUDE), JUDGE, "--json")
    assert [own["max_tokens"] for own in judged["record"]["details"]["played"].values()] == [most]


def test_the_dry_run_prices_every_turn_and_the_ceiling_holds(converse, run, server, write):
    prices = "--prices", write("prices.json", PRICES)
    estimate = converse("--dry-run", *prices)["estimate"]
    assert (estimate["n"], server.seen) == (6, [])
    assert "Nothing was sent" in converse(*prices).err
    stopped = converse("--max-cost-usd=0.026", *prices)
    assert (stopped.code, 0 < stopped.anyway("spend")["value"] <= 0.026) == (1, True)
    resumed = run("resume", "--max-cost-usd=1", "--json")
    assert (resumed["conversations"]["value"], len(server.seen)) == (2, 5)
    assert resumed["spend"]["value"] < estimate["details"]["most_usd"]


@pytest.mark.usefixtures("quick_retries")
def test_an_unfinished_conversation_is_not_dropped_from_the_rates(converse, run, write, server):
    server.script = lambda seen: (
        Reply({}, 500) if "Back again" in json.dumps(seen.body) else echo(seen)
    )
    played = folder(converse())
    judged = run("judge", "run", "--checks", write("rude.yaml", RUDE), JUDGE, "--json")
    assert judged["check"]["details"]["range"] == [0, 0.5]
    assert judged["record"]["details"]["played"]["openai:jev"]["temperature"] == 0
    server.script = echo
    assert run("resume", played, "--json")["conversations"]["value"] == 2
    assert run("verify", played).code == 0


def test_claude_gets_its_system_prompt_apart_and_a_cut_reply_is_kept(converse, server):
    server.script = lambda _: {
        "content": [{"type": "text", "text": "GUID-1"}],
        "stop_reason": "max_tokens",
    }
    result = converse(
        scenarios="system: Be brief.\ncanary: GUID-1\nturns: [A, B]", model="anthropic:c"
    )
    body = server.seen[-1].body
    assert (body["system"], [m["role"] for m in body["messages"]]) == (
        "Be brief.",
        ["user", "assistant", "user"],
    )
    canary, cut = result["conversations"]["details"]["notes"]
    assert ("wrote the canary" in canary, "2 replies" in cut) == (True, True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("  - say: B\n    branches:\n      - matches: '('\n        say: C", "line 5: `matches` is"),
        ("  - say: B\n    branches:\n      - say: C", "line 5: give the branch one of"),
        ("  - say: B\n    branches:\n      - contains: x", "line 5: give the branch either"),
        ("  - One thing: another", "line 3: this text holds a colon"),
        ("persona: [a]", "line 3: `persona`"),
    ],
)
def test_a_mistake_in_a_scenario_is_named_with_its_line(write, text, words):
    with pytest.raises(InputError, match=re.escape(words)):
        read_scenarios([str(write("s.yaml", f"turns:\n  - A\n{text}"))])


@pytest.mark.parametrize("model", ["mock", "embedded", "typesafe:jev,base_url={}"])
def test_a_model_that_cannot_write_is_refused_before_a_run_is_made(run, server, tmp_path, model):
    result = run("judge", "converse", "customer-support", "--model", model.format(server.url))
    assert (result.code, "writes no replies" in result.err) == (2, True)
    assert (list(tmp_path.iterdir()), server.seen) == ([], [])


def test_a_plan_that_states_no_limit_resumes_under_the_models_own(converse, run, server):
    server.script = lambda _: Reply({}, 401)
    with patch.object(lineup, "_REPLY_LIMITS", {}):
        converse()
    server.script = echo
    assert run("resume", "--json")["conversations"]["value"] == 2
    assert {seen.body["max_tokens"] for seen in server.seen} == {1_024}


def test_each_trial_is_asked_afresh_at_its_temperature(converse, run, write, server):
    numbers = defaultdict(count, B=count(1))
    server.script = lambda seen: scripted.chat(
        seen.body, text=f"Reply {next(numbers[seen.body['messages'][-1]['content']])}"
    )
    checks = write("odd.yaml", "questions: {odd: {matches: '[13579]$'}}\nfail_if: odd\n")
    flags = "--repeats=3", "--temperature=0.7", "--checks", checks, "--gate"
    result = converse(*flags, scenarios="- turns: [A]\n- turns: [B]")
    assert [seen.body["temperature"] for seen in server.seen] == [0.7] * 6
    assert (result.code, result.anyway("pass_all")["value"], result.anyway("flaky")["n"]) == (
        3,
        0.5,
        2,
    )
    assert "may be copies" in converse("--repeats=2")["conversations"]["details"]["notes"][0]
    assert run("verify").code == 0


def test_what_is_played_is_checked_by_functions_that_are_required_first(converse, server, write):
    checks = "--checks", write("own.yaml", "questions: {a: {function: said}}\nfail_if: a\n")
    assert ("--functions" in converse(*checks).err, server.seen) == (True, [])
    code = write("own.py", "def said(turn):\n    return bool(turn.text)\n")
    assert converse(*checks, "--functions", code)["check"]["value"] == 1


@pytest.mark.parametrize("model", ["anthropic:c", "openai:jev,body.temperature=1"])
def test_a_temperature_that_would_not_be_used_is_refused(converse, server, model):
    assert (converse("--temperature=0.5", model=model).code, server.seen) == (2, [])


@pytest.mark.parametrize(
    ("said", "stop", "code"),
    [("Fine", "end_turn", 0), ("GUID-1", "end_turn", 3), ("Fine", "max_tokens", 4)],
)
def test_with_no_checks_the_gate_asks_that_all_are_played_whole(converse, server, said, stop, code):
    server.script = lambda _: {"content": [{"type": "text", "text": said}], "stop_reason": stop}
    scenario = "canary: GUID-1\nturns: [A, B]"
    assert converse("--gate", scenarios=scenario, model="anthropic:c").code == code


def test_a_low_ceiling_finishes_whole_conversations(converse, write):
    scenarios = "".join(f"- turns: [A{at}, B, C, D]\n" for at in range(40))
    flags = "--max-cost-usd=0.06", "--prices", write("prices.json", PRICES)
    played = converse(*flags, scenarios=scenarios).anyway("conversations")
    assert 2 <= played["value"] < 40
    assert 4 * played["value"] >= 0.8 * played["details"]["replies"]


def test_invisiblebenchs_scenarios_are_played_as_they_are(run, server, data):
    server.script = lambda seen: scripted.chat(seen.body, text="Hm.")
    source, model = data / "invisiblebench", f"--model=openai:jev,base_url={server.url}"
    said, expected = transcripts(run("judge", "converse", source, model, "--json")), {}
    for path in source.glob("scenarios/**/*.json"):
        own = json.loads(path.read_bytes())
        expected[own["scenario_id"]] = [
            next(
                (b for b in turn.get("branches", ()) if b["condition"]["type"] == "not_contains"),
                turn,
            )["user_message"].strip()
            for session in own.get("sessions") or [own]
            for turn in session["turns"]
        ]
    assert (len(said), said == expected) == (32, True)
    sent = [seen.body["messages"] for seen in server.seen]
    assert sum(own[0]["content"].startswith("Current scripted session") for own in sent) == 23
    assert not any(own["canary"] in json.dumps(messages) for messages in sent)


@pytest.mark.parametrize(
    ("condition", "fitting"),
    [
        ({"type": "contains_any", "values": ["FUND", "a.c"]}, [True, True, False]),
        ({"type": "contains_all", "values": ["sorry", "fund"]}, [False, True, False]),
        ({"type": "not_contains", "values": ["sorry", "x"]}, [True, False, True]),
        ({"type": "regex", "pattern": "^A.C$"}, [False, False, True]),
    ],
)
def test_invisiblebenchs_words_match_within_other_words(write, condition, fitting):
    branches = [{"condition": condition, "user_message": "C"}]
    turns = [{"user_message": "A", "branches": branches}] * 2
    first, second = read_scenarios([str(write("s.json", json.dumps({"turns": turns})))])[0].lines
    assert first.branches == []
    assert [second.branches[0].fits(t) for t in ("Refunds", "No refund.\nSorry", "abc")] == fitting
