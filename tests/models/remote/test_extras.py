"""Fields and headers that the user adds, and OpenRouter's chat route."""

import pytest

from tests.models.remote.vendors import CAUSE, KEY
from trueplumb.errors import UsageError
from trueplumb.models.specs import read_lineup


def test_fields_are_added_nested_and_taken_out(server, ours):
    extras = (
        'body.service_tier=flex,body.a.b=False,body.a.c={"d": [1, 2], "e": 3},body.temperature=null'
    )
    ours(f"openai:m,{extras}", {"c": CAUSE})
    body = server.seen[0].body
    assert (body["service_tier"], body["a"]) == ("flex", {"b": False, "c": {"d": [1, 2], "e": 3}})
    assert "temperature" not in body


def test_a_field_joins_those_that_are_there(server, ours):
    ours("anthropic:claude,body.output_config.effort=low,header.anthropic-beta=b", {"c": CAUSE})
    (seen,) = server.seen
    assert seen.body["output_config"].keys() == {"format", "effort"}
    assert {"anthropic-beta", "anthropic-version"} <= seen.headers.keys()


def test_a_key_in_a_header_is_sent_and_never_kept(server, ask, monkeypatch, tmp_path):
    monkeypatch.setenv("GATEWAY_KEY", KEY)
    result = ask("openai:m,header.Helicone-Auth=Bearer ${GATEWAY_KEY},header.X-Team=risk")
    assert result["model"]["details"]["name"] == "openai:m"
    assert [server.seen[0].headers[n] for n in ("helicone-auth", "x-team")] == [
        f"Bearer {KEY}",
        "risk",
    ]
    assert not any(KEY.encode() in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        (f"header.x-api-key={KEY}", "holds a key"),
        (f"header.X-Gateway=Bearer {KEY}", "holds a key"),
        (f"body.api_key={KEY}", "holds a key"),
        (f'body.byok={{"apiKey": "{KEY}"}}', "holds a key"),
        ("body.user=${OPENAI_API_KEY}", "a variable"),
        ("header.Host=elsewhere", "not a header"),
        ("body.max_completion_tokens=9000", "max_tokens=N"),
        ("body.n=5", "read=samples"),
        ("body.a={b:1}", "not valid JSON"),
        ("read=samples,body.seed=1", "every sample the same"),
    ],
)
def test_what_cannot_be_kept_or_sent_is_refused(option, cause):
    with pytest.raises(UsageError, match=cause) as refused:
        read_lineup([f"openai:m,{option}"])
    assert KEY not in str(refused.value)


@pytest.mark.parametrize(
    "model", ["openrouter-chat:openai/gpt-6-luna", "openrouter:openai/gpt-6-luna,read=logprobs"]
)
def test_openrouter_has_a_chat_route(server, ours, model):
    assert ours(model, {"c": CAUSE})["c"].probabilities
    (seen,) = server.seen
    assert (seen.path, seen.headers["authorization"]) == (
        "/api/v1/chat/completions",
        f"Bearer {KEY}",
    )
    assert seen.body["reasoning_effort"] == "none"
