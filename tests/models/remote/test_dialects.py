"""Current OpenAI models, and models that think first, with no option given."""

import pytest

from tests.models.remote.chat_servers import (
    MARKS,
    always_reasoning,
    openai,
    refusal,
    structured,
    sure,
    thinker,
)
from tests.models.remote.vendors import CAUSE, KEY, assert_sent_alike
from tests.scripted import chat, messages, token


def assert_right_and_80_percent_sure(result):
    assert (result["answered"]["value"], result["accuracy"]["value"]) == (1, 1)
    assert result["ece"]["value"] == pytest.approx(0.2)


def test_openais_sdk_sends_the_same_to_a_current_model(server, ours, monkeypatch):
    from openai import OpenAI

    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj-1")
    prompt = "Text:\nLid cracked\n\nQuestion: Cause?\nOptions:\nA. transit: Courier damage\nB. factory\n\nAnswer with the letter of one option, and nothing else."
    with OpenAI(api_key=KEY, base_url=server.url) as client:
        client.chat.completions.create(
            model="gpt-6-luna",
            messages=[{"role": "user", "content": prompt}],
            logprobs=True,
            top_logprobs=5,
            temperature=0,
            reasoning_effort="none",
            max_completion_tokens=16,
        )
    ours("openai:gpt-6-luna", {"c": CAUSE})
    assert_sent_alike(server, "openai-organization", "openai-project")


@pytest.mark.parametrize(
    "model", ["gpt-6-luna", "gpt-6-sol", "gpt-5.4-mini", "gpt-5.6-terra,read=field"]
)
def test_a_current_model_is_refused_nothing(server, ask, model):
    server.script = openai
    assert_right_and_80_percent_sure(ask(f"openai:{model}", "--yes"))
    assert len(server.seen) == 12


def test_a_name_that_hides_the_model_is_learned_from_the_refusals(server, ask):
    server.script = openai
    result = ask("openai:prod")
    assert_right_and_80_percent_sure(result)
    assert len(server.seen) == 12 + 4
    assert "asked not to think" in result["model"]["text"]


@pytest.mark.parametrize(
    "model", ["gpt-6.3-astra", "gpt-6.2-sol", "gpt-6-luna,body.reasoning_effort=high"]
)
def test_a_model_that_reasons_states_its_confidence(server, ask, model):
    server.script = always_reasoning
    result = ask(f"openai:{model}", "--yes")
    assert_right_and_80_percent_sure(result)
    assert result["ece"]["details"]["probability_kind"] == "stated_confidence"
    assert len(server.seen) == 12


@pytest.mark.parametrize("model", ["prod", "gpt-6.3-astra,read=logprobs", "prod,read=field"])
def test_a_model_that_refuses_log_probabilities_is_told_the_other_ways(server, ask, model):
    server.script = always_reasoning
    result = ask(f"openai:{model}", "--yes")
    assert (result.code, len(server.seen) <= 6) == (1, True)
    assert "read=stated" in result.err
    assert "read=samples" in result.err


def test_a_list_that_was_asked_for_is_not_shortened(server, ask):
    server.script = openai
    assert "Lower ,top=" in ask("openai:gpt-6-luna,top=20", "--yes").err


@pytest.mark.parametrize("switch", ["reasoning_effort", "chat_template_kwargs"])
def test_thinking_is_switched_off(server, ask, switch):
    server.script = thinker(obeys=switch)
    assert_right_and_80_percent_sure(ask("openai:qwen3"))
    assert (len(server.seen), server.seen[-1].body["max_tokens"]) == (13, 1)


@pytest.mark.parametrize(
    "script",
    [
        *map(thinker, MARKS),
        thinker(apart="reasoning_content"),
        thinker("harmony", apart="reasoning"),
        thinker(None, apart="reasoning"),
        thinker(apart="reasoning_content", lists_thought=False),
    ],
)
def test_thinking_that_cannot_be_switched_off_is_skipped(server, ask, script):
    server.script = script
    result = ask("openai:m")
    assert_right_and_80_percent_sure(result)
    assert result["answered"]["details"]["counts"]["thought"] == 12
    assert len(server.seen) == 14


@pytest.mark.parametrize(
    "words", ["Harmony does not support reasoning_effort='none'", "Bad request"]
)
def test_a_switch_that_is_refused_is_dropped(server, ask, words):
    think = thinker()
    server.script = lambda seen: refusal(words) if "reasoning_effort" in seen.body else think(seen)
    assert_right_and_80_percent_sure(ask("openai:m"))


def test_replies_after_thinking_come_from_the_cache(server, ask):
    server.script = thinker()
    ask("openai:m", rows=60)
    server.seen.clear()
    assert_right_and_80_percent_sure(ask("openai:m", rows=60))
    assert len(server.seen) == 20 + 2


def test_thinking_that_the_user_asks_for_is_left_on(server, ask):
    server.script = thinker(obeys="reasoning_effort")
    result = ask("openai:m,body.chat_template_kwargs.enable_thinking=true")
    assert result["answered"]["details"]["counts"]["thought"] == 12
    assert server.seen[-1].body["chat_template_kwargs"] == {"enable_thinking": True}


def test_thinking_that_never_ends_is_no_answer(server, ask):
    server.script = thinker(None, apart="reasoning")
    assert "cut short" in ask("openai:m,max_tokens=3").err


@pytest.mark.parametrize(
    "answer",
    [
        [token(">B", {">B": 0.6, ">A": 0.2, "A": 0.1})],
        [*sure(">", "\n", "Answer", ":", " **"), token("B", {"B": 0.6, "A": 0.2}), *sure("**")],
        [*sure(">", "The answer is"), token(" B", {" B": 0.3, "B": 0.3, " A": 0.2})],
    ],
)
def test_the_letter_is_found_after_the_thinking(server, ours, answer):
    server.script = lambda seen: chat(
        seen.body, [*sure("<reasoning>", "A", "</reasoning"), *answer]
    )
    assert ours("openai:m", {"c": CAUSE})["c"].probabilities == pytest.approx((0.25, 0.75))


@pytest.mark.parametrize("fault", ["refused", "no log-probabilities"])
def test_a_schema_that_stands_in_the_way_is_dropped(server, ask, fault):
    def script(seen):
        if "response_format" not in seen.body:
            return structured(seen)
        if fault == "refused":
            return refusal("This response_format type is unavailable now")
        return chat(seen.body, text='{"answer": "billing"}')

    server.script = script
    assert_right_and_80_percent_sure(ask("openai:m,read=field"))


def test_claude_is_given_room_when_its_thinking_takes_it_all(server, ask):
    def script(seen):
        reply, thought = messages(seen.body), {"type": "thinking", "thinking": "", "signature": ""}
        if seen.body["max_tokens"] < 2_000:
            return reply | {"content": [thought], "stop_reason": "max_tokens"}
        return reply | {"content": [thought, *reply["content"]]}

    server.script = script
    assert (ask("anthropic:claude", "--yes")["answered"]["value"], len(server.seen)) == (1, 13)


def test_one_odd_row_changes_nothing_for_the_others(server, ask):
    def script(seen):
        odd = chat(seen.body, [token("<", {"<": 0.5, "A": 0.4})])
        odd["choices"][0]["finish_reason"] = "length"
        return {3: odd, 5: refusal("This temperature reading is invalid")}.get(seen.number)

    server.script = script
    assert (ask("openai:m")["answered"]["value"], len(server.seen)) == (11 / 12, 12)
