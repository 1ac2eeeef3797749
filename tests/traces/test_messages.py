import base64
import json

import pytest

from tests.traces.exports import completion, turns
from trueplumb.traces.bodies import messages_of, replies_of
from trueplumb.traces.messages import read_messages

TERMS = base64.b64encode("Refunds à la carte".encode()).decode()
ARGUMENTS = '{"a": 1}'


def user(*parts):
    return read_messages([{"role": "user", "content": list(parts)}])[0]


@pytest.mark.parametrize(
    "part",
    [
        {"type": "document", "source": {"type": "text", "data": "Refunds à la carte"}},
        {
            "type": "document",
            "source": {
                "type": "content",
                "content": [{"type": "text", "text": "Refunds à la carte"}],
            },
        },
        {"type": "document", "source": {"type": "base64", "media_type": "text/csv", "data": TERMS}},
        {"type": "document", "document": f"data:text/plain;base64,{TERMS}"},
        {"type": "file", "file": {"file_data": f"data:text/markdown;charset=utf-8;base64,{TERMS}"}},
        {"type": "input_file", "file_data": "data:text/plain,Refunds%20%C3%A0%20la%20carte"},
        {"type": "file", "mediaType": "text/plain", "data": TERMS},
        {"type": "blob", "mime_type": "text/plain", "content": TERMS},
        {"inlineData": {"mimeType": "application/json", "data": TERMS}},
        {"document": {"format": "txt", "source": {"bytes": TERMS}}},
        {"type": "input_audio", "transcript": "Refunds à la carte"},
        {"type": "search_result", "content": [{"type": "text", "text": "Refunds à la carte"}]},
    ],
)
def test_a_text_document_is_its_text(part):
    assert (user(part).text, user(part).has_media) == ("Refunds à la carte", False)


@pytest.mark.parametrize(
    "part",
    [
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": TERMS}},
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{TERMS}"}},
        {"type": "document", "source": {"type": "base64", "media_type": "application/pdf"}},
        {"type": "document", "source": {"media_type": "text/plain", "data": "/w=="}},
        {"type": "input_file", "file_id": "file-1"},
    ],
)
def test_what_is_not_text_is_only_named(part):
    assert (user(part).text, user(part).has_media) == (f"[{part['type']}]", True)


@pytest.mark.parametrize(
    "message",
    [
        {"content": "Hi", "reasoning_content": "Hm"},
        {"content": "Hi", "reasoning": "Hm", "reasoning_details": [{"text": "Hm"}]},
        {"content": [{"type": "thinking", "thinking": "Hm", "signature": "x"}, "Hi"]},
        {
            "content": [
                {"type": "reasoning", "reasoning": "x", "redacted": True, "summary": "Hm"},
                "Hi",
            ]
        },
        {"content": [{"reasoningContent": {"reasoningText": {"text": "Hm"}}}, {"text": "Hi"}]},
        {"parts": [{"text": "Hm", "thought": True}, {"text": "Hi"}]},
        {"content": None, "refusal": "Hi", "thinking_blocks": [{"thinking": "Hm"}]},
        {"content": None, "audio": {"data": TERMS, "transcript": "Hi"}, "thinking": "Hm"},
    ],
)
def test_reasoning_is_kept_apart_from_the_reply(message):
    (said,) = read_messages([{"role": "assistant", **message}])
    assert (said.text, said.reasoning) == ("Hi", "Hm")


@pytest.mark.parametrize(
    "response",
    [
        completion(None, message={"function_call": {"name": "f", "arguments": ARGUMENTS}}),
        completion(None, message={"tool_calls": [{"custom": {"name": "f", "input": ARGUMENTS}}]}),
        {"output": [{"type": "function_call", "name": "f", "arguments": ARGUMENTS}]},
        {"role": "assistant", "content": [{"type": "tool_use", "name": "f", "input": {"a": 1}}]},
        {
            "candidates": [
                {"content": {"parts": [{"functionCall": {"name": "f", "args": {"a": 1}}}]}}
            ]
        },
        {
            "output": {
                "message": {
                    "role": "assistant",
                    "content": [{"toolUse": {"name": "f", "input": {"a": 1}}}],
                }
            }
        },
        {"type": "ai", "content": "", "tool_calls": [{"name": "f", "args": {"a": 1}}]},
        json.dumps([{"toolCallId": "1", "toolName": "f", "input": ARGUMENTS}]),
    ],
)
def test_each_services_call_has_its_name_and_its_arguments(response):
    ((said,),) = replies_of(response)
    assert [(said.text, use.name, use.arguments) for use in said.calls] == [("", "f", ARGUMENTS)]


@pytest.mark.parametrize(
    "request_",
    [
        {"system": [{"type": "text", "text": "Rules"}], "messages": turns("Hi")},
        {"model": "m", "instructions": "Rules", "input": "Hi", "temperature": 0},
        {
            "systemInstruction": {"parts": [{"text": "Rules"}]},
            "contents": [{"parts": [{"text": "Hi"}]}],
        },
        {"args": [], "kwargs": {"messages": [["system", "Rules"], ["human", "Hi"]]}},
        json.dumps(json.dumps([{"role": "developer", "content": "Rules"}, *turns("Hi")])),
    ],
)
def test_each_services_request_has_its_system_prompt(request_):
    said = [(own.role, own.text) for own in messages_of(request_)]
    assert said == [("system", "Rules"), ("user", "Hi")]


@pytest.mark.parametrize(
    "text",
    ['{"answer":  7}', "[1, 2]", '{"choices": ["a", "b"]}', '{"text": "a", "score": 1}', "7"],
)
def test_a_reply_that_is_json_stays_as_it_was_written(text):
    assert [said.text for (said,) in replies_of(text)] == [text]


def test_a_body_that_was_cut_off_is_not_whole():
    assert replies_of(json.dumps(completion("Hi")["choices"][0]["message"])[:-5])[0][0].cut
