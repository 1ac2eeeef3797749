"""The Jev format: TypeSafe's own SDK and our adapter against one loopback server."""

import json

import pytest

from tests.models.remote.vendors import (
    CAUSE,
    KEY,
    SEVERITY,
    THREE,
    USABLE,
    assert_sent_alike,
    choice_of,
)
from tests.scripted import Reply, jev
from trueplumb.questions import Question


def test_typesafes_sdk_sends_and_reads_the_same(server, ours):
    from typesafe_sdk import Choice, Noul, Score, TypeSafeClient

    questions = {
        "c": Choice(instructions="Cause?", criteria={"transit": "Courier damage", "factory": None}),
        "s": Score(instructions="Severity?", criteria=["mild", "bad"]),
        "n": Noul(instructions="Usable?"),
    }
    state = {"subject": "Lid cracked", "tags": ["é", 1]}
    with TypeSafeClient(api_key=KEY, base_url=server.url) as client:
        theirs = client.system_one(state, questions, model="jev-1.14.0").answers
    own = ours("typesafe:jev-1.14.0", THREE, state)
    assert_sent_alike(server)
    assert own["c"].chosen == theirs["c"].choice
    assert own["c"].probabilities == tuple(theirs["c"].probabilities[o] for o in CAUSE.options)
    assert own["s"].probabilities == tuple(theirs["s"].probabilities.values())
    assert own["n"].probabilities[1] == theirs["n"].noul


def test_openrouter_gets_no_null_and_may_give_no_probabilities(server, ours):
    server.script = lambda _: {
        "answers": {
            "c": {"type": "choice", "choice": "factory"},
            "s": {"type": "score", "score": 0.8},
        }
    }
    own = ours("openrouter:typesafe/jev-1.14", {"c": CAUSE, "s": SEVERITY})
    assert server.seen[0].path == "/api/alpha/decisions"
    assert "null" not in json.dumps(server.seen[0].body)
    assert [(a.chosen, a.probabilities) for a in own.values()] == [("factory", None), ("bad", None)]


@pytest.mark.parametrize("base", ["", "/", "/v1", "/v1/systemone"])
def test_a_base_url_may_end_in_part_of_the_route(server, ours, base):
    ours("typesafe:jev", {"n": USABLE}, base=base)
    assert server.seen[0].path == "/v1/systemone"


@pytest.mark.parametrize(
    ("stated", "chosen", "failure"),
    [
        ([0.33] * 3, "o0", None),
        ([0.79] + [0.01] * 39, "o0", None),
        ([0.2, 0.8], "o0", None),
        ([0.0] * 200, "o0", "unreadable"),
        ([0.5, 0.3], "o0", "unreadable"),
        ([0.9, 0.9], "o0", "unreadable"),
        ([float("nan"), 0.5], "o1", "unreadable"),
        ([-0.2, 1.2], "o1", "unreadable"),
        (["0.5", "0.5"], "o1", "unreadable"),
        ([0.5, 0.5], "other", "off_label"),
        ([0.5, 0.5], None, "abstained"),
    ],
)
def test_rounding_is_accepted_as_stated_and_nonsense_fails(server, ours, stated, chosen, failure):
    probabilities = {f"o{at}": p for at, p in reversed(list(enumerate(stated)))}
    server.script = lambda _: {
        "answers": {"c": {"choice": chosen, "probabilities": probabilities, "new_field": 1}}
    }
    answer = ours("typesafe:jev", choice_of(len(stated)))["c"]
    assert answer.failure == failure
    assert (answer.chosen, answer.probabilities) == (
        (None, None) if failure else (chosen, tuple(stated))
    )


def test_every_outcome_is_a_rate_and_the_model_that_answered_is_named(server, ask, run):
    def script(seen):
        reply = jev(seen.body) | {"model": "jev-1.14.0" if seen.ticket else "jev-1.13.0"}
        label = reply["answers"]["label"]
        match seen.ticket:
            case 1 | 2:
                label["probabilities"] = dict.fromkeys(label["probabilities"], 0.33)
            case 3:
                reply["usage"]["truncated"] = True
            case 4:
                label["choice"] = None
            case 5:
                label["type"] = "refusal"
            case 6:
                return Reply({"detail": {"error_type": "max_tokens_exceeded"}}, 400)
            case 7:
                label["choice"] = "<b>sales\x1b"
            case 8:
                return {"answers": []}
        return Reply(reply, headers={"x-typesafe-request-id": f"id-{seen.ticket}"})

    server.script = script
    result = ask("typesafe:jev-latest", "--yes", rows=20)
    answered = result["answered"]
    assert {key: rate for key, rate in answered["details"]["rates"].items() if rate} == {
        "renormalised": 0.1,
        **dict.fromkeys(
            ("truncated", "abstained", "refused", "over_limit", "off_label", "unreadable"), 0.05
        ),
    }
    assert (answered["value"], result["accuracy"]["n"], len(server.seen)) == (0.75, 15, 20)
    assert answered["details"]["accuracy_of_all_rows"] == pytest.approx(
        result["accuracy"]["value"] * 0.75
    )
    assert (answered["gates"], answered["verdict"]) == (True, "INCONCLUSIVE")
    assert result["model"]["details"]["details"]["asked"] == "jev-latest"
    assert result["model"]["details"]["answered_by"] == {"jev-1.13.0": 1, "jev-1.14.0": 17}
    assert "More than one model answered" in run("show").words
    assert "\x1b" not in run("show").out
    assert run("resume").code == 0
    assert len(server.seen) == 20
    assert run("verify").code == 0


def test_a_question_over_the_limit_is_not_sent(server, ask, write):
    rows = [
        {"id": n, "text": "ticket 1", "labels": [f"o{at}" for at in range(n)], "gold_label": "o0"}
        for n in (255, 256)
    ]
    result = ask("typesafe:jev", rows=write("rows.jsonl", rows))
    assert result["answered"]["details"]["counts"]["over_limit"] == len(server.seen) == 1


def test_a_yes_and_no_with_names_of_their_own_keep_them(server, ours):
    mood = Question(type="noul", options=("negative", "positive"), descriptions=(None, None))
    ours("typesafe:jev", {"n": mood})
    ours("openai:m", {"n": mood})
    native, lettered = (seen.body for seen in server.seen)
    assert native["questions"]["n"]["criteria"] == {"true": "positive", "false": "negative"}
    assert "A. negative\nB. positive" in lettered["messages"][0]["content"]


@pytest.mark.parametrize("described", [(None, "It works"), ("It is broken", None)])
def test_openrouter_is_told_both_sides_of_a_yes_and_no_or_neither(server, ours, described):
    one_sided = USABLE.model_copy(update={"descriptions": described})
    ours("openrouter:typesafe/jev-1.14", {"one": one_sided, "none": USABLE})
    one, none = server.seen[0].body["questions"].values()
    assert [one["criteria"][side] for side in ("false", "true")] == [
        text or "Any other case" for text in described
    ]
    assert "criteria" not in none


def test_layas_server_is_sent_its_budgets_and_names_the_checkpoint(server, ask):
    server.script = lambda seen: jev(seen.body) | {"routing": {"model": "multilingual"}}
    result = ask("laya:auto,max_len=2048,head_max_len=300")
    assert (server.seen[0].body["max_len"], server.seen[0].body["head_max_len"]) == (2048, 300)
    assert result["model"]["details"]["answered_by"] == {"multilingual": 12}
    assert "a server chooses its own" in ask("laya:english,revision=main").err
