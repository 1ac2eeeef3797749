"""Hosted vendors: their own SDKs and our adapters against one loopback server."""

import json

import pytest

from tests.scripted import Reply, chat, decisions, jev, messages, shares, token
from trueplumb.engine.http import Poster
from trueplumb.models.lineup import read_lineup
from trueplumb.models.protocol import Material
from trueplumb.models.providers import open_service
from trueplumb.questions import Question, Request

KEY = "test-key-0123456789"
CAUSE = Question(
    type="choice",
    instructions="Cause?",
    options=("transit", "factory"),
    descriptions=("Courier damage", None),
)
SEVERITY = Question(
    type="score", instructions="Severity?", options=("mild", "bad"), descriptions=(None, None)
)
USABLE = Question(
    type="noul", instructions="Usable?", options=("no", "yes"), descriptions=(None, None)
)
THREE = {"c": CAUSE, "s": SEVERITY, "n": USABLE}


@pytest.fixture
def ours(server, monkeypatch):
    """Send one request as the engine would, and return the answers that are read from its reply."""

    def ours(model, questions, state="Lid cracked", base=""):
        for vendor in ("TYPESAFE", "OPENAI", "ANTHROPIC", "OPENROUTER"):
            monkeypatch.setenv(f"{vendor}_API_KEY", KEY)
            monkeypatch.setenv(f"{vendor}_BASE_URL", server.url)
        (spec,) = read_lineup([model], {"base_url": server.url + base}).specs.values()
        service, request = (
            open_service(spec, Material()),
            Request(id="1", model="", state=state, questions=questions),
        )
        poster = Poster(service.endpoint)
        posted = poster.post(json.dumps(service.body(request)).encode())
        poster.close()
        return service.answers(request, json.loads(posted.text))

    return ours


def assert_sent_alike(server, *headers):
    theirs, own = server.seen
    assert (own.path, own.body) == (theirs.path, theirs.body)
    for name in ("authorization", "content-type", *headers):
        assert own.headers[name] == theirs.headers[name]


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


@pytest.mark.parametrize("state", ["Lid cracked", {"subject": "Lid cracked"}])
def test_openais_sdk_sends_and_reads_the_same_decisions(server, ours, state):
    from openai import OpenAI

    questions = [
        {
            "type": "choice",
            "name": "c",
            "instructions": "Cause?",
            "choices": [
                {"value": "transit", "description": "Courier damage"},
                {"value": "factory"},
            ],
        },
        {
            "type": "score",
            "name": "s",
            "instructions": "Severity?",
            "levels": [{"label": "mild"}, {"label": "bad"}],
        },
        {"type": "predicate", "name": "n", "instructions": "Usable?"},
    ]
    given = (
        state
        if isinstance(state, str)
        else [{"role": "user", "content": [{"type": "input_json", "data": state}]}]
    )
    with OpenAI(
        api_key=KEY, base_url=f"{server.url}/v1", _strict_response_validation=True
    ) as client:
        c, s, n = client.decisions.create(
            model="gpt-6-luna", input=given, questions=questions
        ).answers
    own = ours("openai-decisions:gpt-6-luna", THREE, state, "/v1")
    assert_sent_alike(server)
    assert (own["c"].chosen, own["n"].probabilities[1]) == (c.choice, n.probability)
    assert own["s"].probabilities == tuple(entry.probability for entry in s.probabilities)


def test_openais_sdk_sends_and_reads_the_same_chat(server, ours):
    from openai import OpenAI

    prompt = "Text:\nLid cracked\n\nQuestion: Cause?\nOptions:\nA. transit: Courier damage\nB. factory\n\nAnswer with the letter of one option, and nothing else."
    with OpenAI(
        api_key=KEY, base_url=f"{server.url}/v1", _strict_response_validation=True
    ) as client:
        client.chat.completions.create(
            model="gpt-4o-mini",
            messages=[{"role": "user", "content": prompt}],
            logprobs=True,
            top_logprobs=20,
            temperature=0,
            max_completion_tokens=1,
        )
    own = ours("openai:gpt-4o-mini", {"c": CAUSE}, base="/v1")
    assert_sent_alike(server)
    assert own["c"].probabilities == pytest.approx(shares(prompt, 2))


def test_anthropics_sdk_sends_the_same(server, ours):
    from anthropic import Anthropic

    prompt = "Text:\nLid cracked\n\nQuestion: Cause?\nOptions:\n- transit: Courier damage\n- factory\n\nAnswer with the name of one option, and nothing else."
    schema = {
        "type": "object",
        "properties": {"answer": {"type": "string", "enum": ["transit", "factory"]}},
        "required": ["answer"],
        "additionalProperties": False,
    }
    with Anthropic(api_key=KEY, base_url=server.url, _strict_response_validation=True) as client:
        client.messages.create(
            model="claude-haiku-4-5",
            max_tokens=1024,
            messages=[{"role": "user", "content": prompt}],
            output_config={"format": {"type": "json_schema", "schema": schema}},
        )
    own = ours("anthropic:claude-haiku-4-5", {"c": CAUSE})
    assert_sent_alike(server, "anthropic-version")
    assert (own["c"].chosen, own["c"].probabilities) == ("transit", None)


def test_the_hubs_client_sends_what_the_packaged_examples_do(server, ours, monkeypatch):
    from huggingface_hub import InferenceClient

    monkeypatch.setenv("HF_TOKEN", KEY)
    server.script = lambda seen: [scores] if "top_k" in seen.body["parameters"] else scores
    scores = [{"label": "factory", "score": 0.7}, {"label": "transit", "score": 0.3}]
    client = InferenceClient(model=f"{server.url}/model", token=KEY)
    for example, call in (
        (
            "hub-zero-shot",
            lambda: client.zero_shot_classification("Lid cracked", ["transit", "factory"]),
        ),
        ("hub-classifier", lambda: client.text_classification("Lid cracked", top_k=100)),
    ):
        server.seen.clear()
        assert call()[0].score == 0.7
        answers = ours(f"http:{example},key_env=HF_TOKEN", {"c": CAUSE}, base="/model")
        assert answers["c"].probabilities == (0.3, 0.7)
        theirs, own = server.seen
        theirs.body["parameters"].pop("multi_label", None)
        assert (own.body, own.headers["authorization"]) == (
            theirs.body,
            theirs.headers["authorization"],
        )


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


def test_a_refusal_leaves_its_siblings_standing(server, ours):
    def refusing(seen):
        reply = decisions(seen.body)
        reply["answers"][1] = {"type": "refusal", "name": None}
        return reply

    server.script = refusing
    assert [a.failure for a in ours("openai-decisions:gpt-6-luna", THREE).values()] == [
        None,
        "refused",
        None,
    ]


def choice_of(count):
    return {
        "c": Question(
            type="choice",
            options=tuple(f"o{at}" for at in range(count)),
            descriptions=(None,) * count,
        )
    }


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


def test_spellings_of_a_letter_are_one_option(server, ours):
    server.script = lambda seen: chat(
        seen.body, [token(" B", {" B": 0.4, "B": 0.2, "A": 0.2, "The": 0.1})]
    )
    answer = ours("openai:m", choice_of(2))["c"]
    assert answer.chosen == "o1"
    assert (*answer.probabilities, answer.covered) == pytest.approx((0.25, 0.75, 0.8))
    assert not answer.partial


@pytest.mark.parametrize(
    ("top", "least"),
    [
        ({"A": 0.6, "The": 0.1, "I": 0.05}, 0.6 / (0.6 + 2 * 0.05)),
        ({"A": 0.9, "The": 0.09}, 0.9 / (0.9 + 0.01)),
    ],
    ids=["bounded by the last entry", "bounded by what is left over"],
)
def test_an_option_missing_from_the_top_tokens_is_not_a_zero(server, ours, top, least):
    sentinel = {"token": "B", "logprob": -9999.0}
    step = token("A", top)
    server.script = lambda seen: chat(
        seen.body, [step | {"top_logprobs": [*step["top_logprobs"], sentinel]}]
    )
    answer = ours("openai:m", choice_of(3))["c"]
    assert answer.probabilities == (pytest.approx(least), None, None)
    assert (answer.partial, answer.slack) == (True, pytest.approx(1 - least))


def test_a_mark_of_two_tokens_is_followed_along_its_path(server, ours):
    server.script = lambda seen: chat(
        seen.body, [token("B", {"B": 0.7, "AC": 0.3}), token("A", {"A": 0.9, "B": 0.1})]
    )
    answer = ours("openai:m", choice_of(28))["c"]
    assert answer.chosen == "o26"
    assert [answer.probabilities[at] for at in (2, 26, 27)] == pytest.approx([0.3, 0.63, 0.07])


@pytest.mark.parametrize(
    ("text", "chosen"),
    [
        ("factory", "factory"),
        ("**Transit**.", "transit"),
        ("<think>transit?</think>\nAnswer: factory", "factory"),
        ("transit: Courier damage", "transit"),
        ("not transit", None),
        ("transit or factory", None),
    ],
)
def test_a_written_answer_must_be_one_option(server, ours, text, chosen):
    server.script = lambda seen: chat(seen.body, text=text)
    answer = ours("openai:m,read=text", {"c": CAUSE})["c"]
    assert (answer.chosen, answer.failure) == (chosen, None if chosen else "off_label")


@pytest.mark.parametrize(
    "stop", ["refusal", "max_tokens", "model_context_window_exceeded", "schema_enforcement_failed"]
)
def test_anthropics_stop_reasons_are_failures(server, ours, stop):
    server.script = lambda seen: messages(seen.body) | {"stop_reason": stop}
    assert stop in ours("anthropic:claude", {"c": CAUSE})["c"].cause


def test_two_tokens_that_print_alike_are_added(server, ours):
    first = token("A", {"A": 0.5, "B": 0.4})
    first["top_logprobs"] += token("A", {"A": 0.1})["top_logprobs"]
    server.script = lambda seen: chat(seen.body, [first])
    assert ours("openai:m", choice_of(2))["c"].probabilities == pytest.approx((0.6, 0.4))


def test_a_model_that_thinks_first_is_not_read_by_its_first_token(server, ask):
    server.script = lambda seen: chat(seen.body, [token("<think>", {"<think>": 0.99, "A": 0.001})])
    assert ("thinks before it answers" in ask("openai:m").err, len(server.seen)) == (True, 1)


@pytest.mark.usefixtures("quick_retries")
def test_a_failure_inside_a_choice_is_no_answer(server, ask):
    def script(seen):
        reply = chat(seen.body)
        reply["choices"][0]["finish_reason"] = "error" if seen.number == 3 else "stop"
        return reply

    server.script = script
    assert (ask("openai:m")["spend"]["details"]["retries"], len(server.seen)) == (1, 13)


def test_null_logprobs_stop_the_run_with_their_cause(server, ask):
    server.script = lambda seen: chat(seen.body, text="A")
    result = ask("openai:m")
    assert (result.code, len(server.seen)) == (1, 1)
    assert "without log-probabilities" in result.err
    assert "read=text" in result.err
    server.script = lambda _: None
    assert ask("openai:m")["answered"]["value"] == 1


def test_generation_gives_accuracy_and_no_calibration(ask):
    result = ask("anthropic:claude-haiku-4-5", "--yes")
    assert result["accuracy"]["value"] == pytest.approx(1 / 3)
    assert "no probability" in result["calibration"]["text"]
    assert not result.all("ece")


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
