"""OpenAI-compatible chat, beside OpenAI's own SDK."""

import pytest

from tests.models.remote.vendors import CAUSE, KEY, assert_sent_alike
from tests.scripted import chat, shares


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
