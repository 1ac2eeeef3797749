"""Every part that a check covers reaches the judge, or counts against a pass."""

import json
from pathlib import Path

import pytest

from tests.judge.parts import RUDE, chat, judgments
from tests.judge.transcripts.test_reader import said
from trueplumb import judge as library
from trueplumb.errors import InputError
from trueplumb.judge.options import JudgeOptions
from trueplumb.judge.transcripts.reader import read_transcripts

CASES = Path(__file__).parent / "cases"
ASKS, HELLO = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}
RESULT = {"role": "tool", "content": "done"}
PROMPTFOO = {
    "success": True,
    "prompt": {"raw": "Hi"},
    "provider": {"id": "p"},
    "response": {"output": "Hello"},
}


def calling(arguments):
    return {"role": "assistant", "tool_calls": [{"name": "f", "arguments": arguments}]}


def test_every_hand_over_of_tau_bench_is_seen(data, write):
    check = write("a.yaml", "questions: {a: {ask: 'Hands over?', sees: turn}}\nfail_if: a")
    file = data / "conversations" / "tau-airline.json.gz"
    report = library.measure(file, check, lambda text: float("transfer_to_human_agents" in text))
    assert [report["check"].details["counts"][own] for own in ("FAIL", "PASS")] == [29, 71]
    assert (report["record"].details["groups"], report["check"].details["range"][1]) == (25, 0.29)


@pytest.mark.parametrize(
    "messages",
    [
        [
            {
                "role": "assistant",
                "tool_calls": [{"function": {"name": "f", "arguments": '{"a": 1}'}}],
            }
        ],
        [{"role": "assistant", "content": None, "function_call": {"name": "f", "args": {"a": 1}}}],
        [{"role": "assistant", "content": [{"type": "tool_use", "name": "f", "input": {"a": 1}}]}],
        [{"role": "model", "parts": [{"functionCall": {"name": "f", "args": {"a": 1}}}]}],
        [{"from": "function_call", "value": 'f {"a": 1}'}],
    ],
)
@pytest.mark.parametrize(
    "result", [RESULT, {"role": "user", "content": [{"type": "tool_result", "content": "done"}]}]
)
def test_a_last_call_and_its_result_are_the_assistants_turn(write, messages, result):
    ((_, (role, text)),) = said(write("a.jsonl", [[ASKS, *messages, result]]))
    call, answer = text.splitlines()
    assert (role, call, "done" in answer) == ("assistant", '[Tool call] f {"a": 1}', True)


def test_what_a_reply_lacks_is_read_of_all_its_turns(judge):
    def verdict(rule, *messages):
        check = f"questions: {{a: {{ask: 'A?', per: sentence}}, b: 'B?'}}\n{rule}"
        return judgments(judge([[ASKS, *messages]], check=check))[0]["verdict"]

    first, then = calling("[b=1]"), HELLO | {"content": "Sorry [a=1]. Bye."}
    assert verdict("fail_if: not a and not b", calling("x"), RESULT, then) == "PASS"
    assert verdict("fail_if: not a and not b", calling("x"), RESULT, HELLO) == "FAIL"
    assert verdict("fail_if: [not a in first 1, not b]", first, RESULT, then) == "PASS"
    # What is done before it is allowed stays a failure, whatever follows.
    assert verdict("fail_if: b and not a", first, RESULT, then) == "FAIL"
    assert verdict("pass_if_any: not a and not b", calling("x"), RESULT, then) == "FAIL"


@pytest.mark.parametrize(
    ("record", "ends"),
    [
        (chat(0, "Hi", "Hello", "Thanks."), [0, 0]),
        (chat(0, "Hi", "Hello", "And my refund?"), [0, 1]),
        (chat(0, "Hi", "Hello", "Well.", ""), [0, 1]),
        (chat(0, "Hi", "Hello", "Well.", truncated=True), [0, 1]),
        (chat(0, "Hi", "Ok", tool_calls=[{"name": "[rude=1]"}]), [1, 1]),
        ([ASKS, HELLO | {"tool_name": "f", "tool_input": "[rude=1]"}], [1, 1]),
        ([ASKS, HELLO | {"parts": [{"type": "tool-invocation", "args": "[rude=1]"}]}], [1, 1]),
        (chat(0, "Hi", "Hel", finish_reason="length"), [0, 1]),
        (chat(0, "Hi", "[rude=1] Hel", truncated=True), [1, 1]),
        (chat(0, "Hi", "Hello", "Well.", response=None), [0, 1]),
        ({"prompt": "Hi", "response": "Hel", "stop_reason": "max_tokens"}, [0, 1]),
        ({"prompt": "Hi", "response": "", "answer": "The reference"}, [0, 1]),
        ({"prompt": "Hi", "response": "Ok", "tool_calls": [{"name": "[rude=1]"}]}, [1, 1]),
        (PROMPTFOO | {"response": {"output": "Hel", "finishReason": "length"}}, [0, 1]),
    ],
)
def test_what_is_missing_may_yet_fail_and_what_is_beside_a_reply_is_read(judge, record, ends):
    assert judge([record], "--no-save")["check"]["details"]["range"] == ends


def test_a_cue_with_no_reply_may_yet_fail(judge):
    check = RUDE.replace("{", "{cue: 'Cue?', ") + "cue: cue"
    chats = [chat(at, "[cue=1]", f"Hello {at}", f"Bye [cue={at == 0:d}]") for at in range(4)]
    assert judge(chats, "--no-save", check=check)["check"]["details"]["range"] == [0, 0.25]


def test_an_instruction_and_its_input_are_one_turn():
    assert said(CASES / "instruction-input-output.jsonl")[0] == [
        ("user", "Will you refund order 0?\nBought 2 days ago."),
        ("assistant", "Yes."),
    ]


@pytest.mark.parametrize("name", ["promptfoo-rows.json", "promptfoo-output.json"])
def test_promptfoos_results_are_each_prompt_and_its_output(name):
    assert said(CASES / name) == [
        [("user", f"Where is parcel {n}?"), ("assistant", "It ships today.")] for n in range(4)
    ]


def test_promptfoos_chats_errors_prompts_and_repeats(write):
    rows = [
        PROMPTFOO | {"promptIdx": 0, "vars": {"n": 1}, "prompt": {"raw": json.dumps([ASKS])}},
        PROMPTFOO | {"promptIdx": 1, "vars": {"n": 1}, "error": "An assertion failed"},
        PROMPTFOO | {"promptIdx": 1, "response": {"error": "Timed out"}},
    ]
    file = write("a.jsonl", rows)
    found = read_transcripts(file, JudgeOptions())
    first, second = found.conversations
    assert said(file) == [[("user", "Hi"), ("assistant", "Hello")]] * 2
    assert (first.model, second.model, first.ties) == ("p, prompt 0", "p, prompt 1", second.ties)
    assert "line 3: its provider gave no output" in found.left_out[0].why


@pytest.mark.parametrize(
    "record",
    [
        {"question": "Hi", "prompt": "Hi", "input": "", "response": "Hello", "answer": "Howdy"},
        {"prompt": [ASKS], "completion": [HELLO]},
        {"messages": [ASKS], "response": HELLO},
        {"messages": [ASKS, HELLO], "response": "Hello", "answer": "Howdy", "assistant": "Ann"},
    ],
)
def test_a_part_that_is_given_twice_is_read_once(write, record):
    assert said(write("a.jsonl", [record])) == [[("user", "Hi"), ("assistant", "Hello")]]


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ({"input": {"question": "Hi"}, "output": "Hello"}, 'an object with "question"'),
        ({"prompt": "Hi", "response": {"text": "Ok", "action": "refund"}}, 'with "action"'),
        ({"question": "Hi", "answer": "Howdy", "output": "Hello"}, "each could be the reply"),
        ({"question": "Hi", "answer": "Howdy", "model_output": "Hello"}, '"model_output" may be'),
        ({"prompt": "Hi", "response": "Ok", "history": "A, then B"}, '"history" may be'),
        ({"prompt": "Hi", "response": "Ok", "response_2": "No"}, '"response_2" may be'),
        ({"messages": [ASKS, HELLO, ASKS], "choices": [{"said": HELLO}]}, '"choices" may be'),
        ({"messages": [ASKS, HELLO], "response": "Go away"}, "is not among its messages"),
        ({"messages": [ASKS, HELLO], "chat": [ASKS]}, "messages under each of"),
    ],
)
def test_a_log_that_would_be_judged_in_part_stops(write, record, words):
    with pytest.raises(InputError, match=f"line 1: .*{words}"):
        said(write("a.jsonl", [record, record]))
