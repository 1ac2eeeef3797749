"""Anthropic's messages route, beside its own SDK."""

import pytest

from tests.models.remote.vendors import CAUSE, KEY, assert_sent_alike
from tests.scripted import messages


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


@pytest.mark.parametrize(
    "stop", ["refusal", "max_tokens", "model_context_window_exceeded", "schema_enforcement_failed"]
)
def test_anthropics_stop_reasons_are_failures(server, ours, stop):
    server.script = lambda seen: messages(seen.body) | {"stop_reason": stop}
    assert stop in ours("anthropic:claude", {"c": CAUSE})["c"].cause


def test_generation_gives_accuracy_and_no_calibration(ask):
    result = ask("anthropic:claude-haiku-4-5", "--yes")
    assert result["accuracy"]["value"] == pytest.approx(1 / 3)
    assert "no probability" in result["calibration"]["text"]
    assert not result.all("ece")
