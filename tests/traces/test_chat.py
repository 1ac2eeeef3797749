"""The short path gives what the general one does."""

from hypothesis import example, given, settings
from hypothesis import strategies as st

from trueplumb.traces.chat import usual_messages
from trueplumb.traces.messages import read_messages

USE = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}
ODD = [USE | {"output": "done"}, USE | {"function": {"name": "f", "arguments": {"a": 1}}}, "f x"]
MESSAGES = st.fixed_dictionaries(
    {
        "role": st.sampled_from(["assistant", "user", "tool", "system"]),
        "content": st.sampled_from(["A", "", " ", None, "\ud800", [{"type": "text", "text": "B"}]]),
    },
    optional={
        "tool_calls": st.sampled_from([None, [], [USE], [USE, USE], *([own] for own in ODD)]),
        "tool_call_id": st.just("c"),
        "name": st.just("f"),
        "refusal": st.sampled_from([None, "No."]),
        "providerSpecificFields": st.sampled_from([{"refusal": None}, {"refusal": "No."}]),
    },
)


@settings(max_examples=400)
@given(MESSAGES)
@example({"role": "assistant", "content": "A", "text": "B", "status": "incomplete"})
def test_any_message_is_read_alike_or_left_alone(message):
    assert usual_messages([message]) in (None, read_messages([message], strict=False))


def test_an_agents_usual_messages_take_it():
    turns = [
        {"role": "assistant", "content": None, "tool_calls": [USE], "function_call": None},
        {"role": "tool", "tool_call_id": "c", "content": "7"},
    ]
    assert usual_messages(turns) == read_messages(turns)
