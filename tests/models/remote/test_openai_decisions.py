"""OpenAI's decisions route, beside its own SDK."""

import pytest

from tests.models.remote.vendors import KEY, THREE, assert_sent_alike
from tests.scripted import decisions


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


@pytest.mark.parametrize(
    ("state", "as_json"),
    [({"a": [0] * 9_000}, True), ({"a": [0] * 10_001}, False), ({"a": "é" * 140_000}, False)],
)
def test_a_state_over_the_limits_of_a_json_part_goes_as_text(server, ours, state, as_json):
    ours("openai-decisions:gpt-6-luna", THREE, state)
    assert isinstance(server.seen[0].body["input"], list) == as_json
