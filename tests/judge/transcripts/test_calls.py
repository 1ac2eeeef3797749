"""The logs of gateways and tracers, whose calls are joined into conversations."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.judge.parts import JUDGE, folder
from tests.judge.transcripts.test_reader import said
from tests.traces.exports import (
    FORMS,
    SAMPLES,
    TOOLS,
    as_csv,
    completion,
    helicone,
    iso,
    langfuse,
    litellm,
    turns,
)
from trueplumb.errors import InputError
from trueplumb.files.reader import read_records
from trueplumb.judge.options import JudgeOptions
from trueplumb.judge.transcripts.conversation import as_lines
from trueplumb.judge.transcripts.groups import groups_of
from trueplumb.judge.transcripts.reader import read_sources, read_transcripts

CHAT = [
    ("system", "Be brief."),
    ("user", "Where is order 7?"),
    ("assistant", '[Tool call] find_order {"order": 7}'),
    ("tool", '{"ships": "today"}'),
    ("assistant", "It ships today."),
    ("user", "Thanks."),
    ("assistant", "You are welcome."),
]
LOGS = sorted(path for path in SAMPLES.iterdir() if path.name.startswith(("otel", "l")))


def read(source, **how):
    return read_transcripts(source, JudgeOptions(**how))


def texts(source):
    return [[text for _, text in own] for own in said(source)]


def groups(source):
    found = read(source).conversations
    return getattr(groups_of(found, None), "n", len(found))


def span(id_, attributes, parent=None, **more):
    context = {"trace_id": "0x01", "span_id": f"0x{id_}"}
    return {"context": context, "parent_id": parent, "start_time": iso(id_), **more} | {
        "attributes": attributes
    }


def chat_span(id_, messages, reply, **more):
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m"}
    attributes |= {"gen_ai.input.messages": json.dumps(messages)}
    return span(id_, attributes | {"gen_ai.output.messages": json.dumps([reply])}, **more)


@pytest.mark.parametrize("path", LOGS, ids=lambda path: path.name)
def test_each_real_log_gives_each_turn_once(path):
    found = read(path)
    has_responses = not any(word in path.name for word in ("current", "details", "events", "index"))
    by_model = {own.model.removesuffix("-2026-01-01"): own for own in found.conversations}
    assert len(found.conversations) == len(by_model) == 1 + has_responses
    for model, own in by_model.items():
        assert [(m.role, m.content) for m in own.messages] == CHAT
        (call,) = own.messages[2].calls
        assert (call.name, json.loads(call.arguments)) == ("find_order", {"order": 7})
        assert call.result == '{"ships": "today"}'
        assert own.messages[2].reasoning == ("Look it up." if model == "large" else "")
    assert [out.model for out in found.left_out] == [by_model["small"].model]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("tool", TOOLS)
def test_each_export_in_each_form_newest_first(write, tool, form):
    calls = [
        tool(1, turns("A"), "B", session="s"),
        tool(2, turns("A"), "B", model="other"),
        tool(3, turns("A", "B", "C"), "D", session="s"),
        tool(4, turns("Title?"), "T", session="s"),
        tool(5, turns("E"), None),
        tool(6, turns("F"), "G"),
        tool(7, turns("F", "G", "H"), "I"),
    ]
    found = read(write(form, FORMS[form](calls[::-1])))
    assert [(c.model, "".join(m.content for m in c.messages)) for c in found.conversations] == [
        ("m", "FGHI"),
        ("m", "Title?T"),
        ("other", "AB"),
        ("m", "ABCD"),
    ]
    assert [(out.model, "the call failed" in out.why) for out in found.left_out] == [("m", True)]
    of = groups_of(found.conversations, None).of
    assert of[1] == of[3] != of[0]
    assert "secret" not in str(found)


def test_users_who_open_alike_keep_their_own_conversations():
    log = [litellm(at, turns("Hi"), "Hello", session=f"s{at}") for at in range(3)]
    log += [litellm(5 + n, turns("Hi", "Hello", f"Q{n}"), f"A{n}", session=f"s{n}") for n in (0, 2)]
    assert [(c.id, c.messages[-1].content) for c in read(log).conversations] == [
        ("s0", "A0"),
        ("s1", "Hello"),
        ("s2", "A2"),
    ]


def test_a_trimmed_history_and_a_new_system_prompt_repeat_nothing_and_drop_nothing():
    def told(rules, *said):
        return [{"role": "system", "content": rules}, *turns(*said)]

    log = [
        langfuse(1, told("R1", "Notes. A?"), "B", session="s"),
        langfuse(2, told("R1", "A?", "B", "C"), "D", session="s"),
        langfuse(3, told("R2", "C", "D", "E"), "F", session="s"),
    ]
    assert texts(log) == [["R1", "Notes. A?", "B", "C", "D", "R2", "E", "F"]]


def test_each_way_on_from_a_reply_and_each_choice_is_judged_in_one_group():
    log = [helicone(1, turns("A"), "B"), helicone(2, turns("A", "B", "C"), "D")]
    log += [helicone(3, turns("A", "B", "C2"), "D2")]
    log[2]["response_body"]["choices"] += completion("D3")["choices"]
    assert [own[-1] for own in texts(log)] == ["D", "D2", "D3"]
    assert len({own.id for own in read(log).conversations}) == 3
    assert groups([*log, helicone(4, turns("X"), "Y")]) == 2


def test_a_response_that_follows_another_joins_it():
    def response(at, text, reply, previous):
        output = [{"type": "message", "role": "assistant", "content": reply}]
        body = {"object": "response", "id": f"r{at}", "instructions": "Rules", "output": output}
        request = {"model": "m", "input": text, "previous_response_id": previous}
        return {"request": request, "response": body}

    log = [response(2, "C", "D", "r1"), response(1, "A", "B", None)]
    assert texts(log) == [["Rules", "A", "B", "C", "D"]]


def test_only_a_failure_that_was_made_good_in_its_trace_is_forgiven():
    log = [litellm(1, turns("A"), None, session="s"), litellm(2, turns("A"), "B", session="s")]
    log += [litellm(3, turns("C"), None), litellm(4, turns("C"), "D")]
    assert [out.why.split(":")[0] for out in read(log).left_out] == ["the conversations, record 3"]


def test_models_are_never_pooled():
    log = [litellm(at, turns(f"Q{at}"), "A", "alias", returned=f"m{at % 2}") for at in range(2)]
    log += [litellm(2, turns("Q2"), "A", "x"), litellm(3, turns("Q2", "A", "Q3"), "B", "y")]
    found = read([*log, litellm(4, turns("Q4"), None, "alias")])
    assert [own.model for own in found.conversations] == ["m0", "m1", "x + y"]
    assert found.left_out[0].model is None


def test_what_a_tool_withheld_or_shortened_cannot_pass(judge):
    log = [litellm(at, turns(f"Q{at}"), "Fine") for at in range(2)]
    log += [litellm(2, turns("redacted-by-litellm"), "redacted-by-litellm")]
    log += [litellm(3, turns("Q3"), "Fi... (litellm_truncated skipped 9 chars) ...ne")]
    log += [litellm(4, ["a text"], None) | {"call_type": "aembedding"}]
    assert judge(log, "--no-save")["check"]["details"]["range"] == [0, 0.5]
    with pytest.raises(InputError, match="store_prompts_in_spend_logs"):
        read(log[2:3])


def test_langfuses_files_are_read_together(tmp_path):
    trace = {"timestamp": iso(0), "session_id": "s", "tags": [], "release": None}
    tables = {
        "traces": [
            trace | {"id": "trace-1", "input": "A", "output": "B"},
            trace | {"id": "trace-2", "input": "C", "output": "D, and a footer"},
        ],
        "observations": [langfuse(1, turns("A"), "B"), langfuse(2, turns("C"), "D")],
        "observations_v2": [langfuse(1, turns("A"), "B")],
        "scores": [{"id": 1, "value": 1}],
    }
    for name, rows in tables.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "day.jsonl").write_text("".join(json.dumps(r) + "\n" for r in rows))
    assert [(c.model, c.messages[-1].content) for c in read(tmp_path).conversations] == [
        ("m", "B"),
        ("m", "D"),
        ("the application", "D, and a footer"),
    ]
    assert (groups(tmp_path), texts(tmp_path / "traces")[0]) == (2, ["A", "B"])
    download = {"trace": tables["traces"][0], "observations": tables["observations"][:1]}
    (tmp_path / "one.json").write_text(json.dumps(download, indent=1))
    assert [(c.id, c.model) for c in read(tmp_path / "one.json").conversations] == [("s", "m")]


def test_a_call_that_two_instrumentations_log_counts_once_with_its_tools_result():
    call = {"type": "tool_call", "id": "c", "name": "f", "arguments": {}}
    reply = {"role": "assistant", "parts": [call]}
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "f"}
    log = [
        chat_span(2, turns("A"), reply, parent="0x1"),
        chat_span(1, turns("A"), reply),
        span(3, tool | {"gen_ai.tool.call.result": "done"}),
        span(4, {"http.method": "GET", "session.id": "s"}),
    ]
    (own,) = read(log).conversations
    assert (own.id, own.messages[-1].content) == ("s", "[Tool call] f {}\n[Tool result] done")


def test_a_spans_own_events_and_spans_with_no_content():
    events = [
        {"name": "gen_ai.user.message", "attributes": {"content": "A"}},
        {"name": "gen_ai.choice", "attributes": {"message": '{"content": "B"}'}},
    ]
    bare = {"gen_ai.request.model": "m"}
    assert texts([span(1, bare, events=events)]) == [["A", "B"]]
    with pytest.raises(InputError, match="CAPTURE_MESSAGE_CONTENT"):
        read([span(1, bare)])


@pytest.mark.parametrize("is_anthropics", [False, True])
def test_a_batch_is_joined_to_its_input(write, is_anthropics):
    def answer(text):
        if is_anthropics:
            message = {"role": "assistant", "content": [{"type": "text", "text": text}]}
            result = {"type": "succeeded", "message": message} if text else {"type": "expired"}
            return {"result": result}
        return {"response": {"status_code": 200 if text else 500, "body": completion(text)}}

    key = "params" if is_anthropics else "body"
    asked = [{"custom_id": n, key: {"model": "m", "messages": turns(f"Q{n}")}} for n in "abcd"]
    given = [{"custom_id": n, **answer(text)} for n, text in (("b", "B"), ("a", "A"), ("c", ""))]
    files = write("out.jsonl", given), write("in.jsonl", asked)
    output, input_ = read_sources(files, JudgeOptions())
    assert [(c.id, c.model, *(m.content for m in c.messages)) for c in output.conversations] == [
        ("b", "m", "Qb", "B"),
        ("a", "m", "Qa", "A"),
    ]
    assert (len(output.left_out), len(input_.left_out)) == (1, 1)
    alone = read(files[0])
    assert (alone.conversations[0].messages[0].cut, "lack" in alone.notes[0]) == (True, True)


def test_langfuses_older_csv_and_helicones_doubled_quotes(write):
    cells = {key: json.dumps(own) for key, own in langfuse(1, turns("A"), "B").items()}
    assert texts(write("a.csv", as_csv([cells]))) == [["A", "B"]]
    record = helicone(1, turns("A"), "B")
    record["request_body"] = json.dumps(record["request_body"]).replace('"', '""')
    assert texts(write("b.csv", as_csv([record]))) == [["A", "B"]]
    with pytest.raises(InputError, match="--include-body"):
        read([record | {"response_body": {"helicone_message": "stored elsewhere"}}])


def test_an_export_whose_header_lost_its_capitals(write):
    row = {key.upper(): own for key, own in langfuse(1, turns("A"), "B", session="s").items()}
    (own,) = read(write("a.csv", as_csv([row]))).conversations
    assert (own.id, own.messages[-1].content) == ("s", "B")


def test_a_call_centres_table_is_no_gateways_log():
    assert texts([{"call_type": "in", "start_time": iso(0), "messages": turns("A", "B")}])


def test_a_broken_line_and_a_stranger_are_set_aside(write):
    lines = [json.dumps(litellm(at, turns(f"Q{at}"), "A")) for at in range(4)]
    found = read(write("a.jsonl", "\n".join([*lines[:2], lines[2][:50], '{"a": 1}', lines[3]])))
    assert [out.why[:15] for out in found.left_out] == ["a.jsonl, line 3", "a.jsonl, line 4"]
    assert len(found.conversations) == 3


def test_two_tools_in_one_file_are_named():
    with pytest.raises(InputError, match="LiteLLM's log and as Helicone's export"):
        read([litellm(1, turns("A"), "B"), helicone(2, turns("A"), "B")])


def test_a_run_of_a_log_verifies(run, write):
    check = write("a.yaml", "questions: {a: 'A?'}\nfail_if: a")
    result = run("judge", "run", SAMPLES / "litellm.jsonl.gz", "--checks", check, JUDGE, "--json")
    assert run("verify", folder(result)).code == 0


def changed(value, path, new):
    """Put a new value somewhere deep in an old one, inside any JSON that a text holds too."""
    if path and isinstance(value, str) and value.startswith(('{"', "[{")):
        with suppress(ValueError):
            return json.dumps(changed(json.loads(value), path, new))
    if not (path and value and isinstance(value, dict | list)):
        return new
    keys = list(value) if isinstance(value, dict) else range(len(value))
    copy, key = value.copy(), keys[path[0] % len(keys)]
    copy[key] = changed(value[key], path[1:], new)
    return copy


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.jsonl.gz")), ids=lambda path: path.name)
@settings(max_examples=12)
@given(
    steps=st.lists(st.integers(0, 99), min_size=2, max_size=14),
    new=st.sampled_from([None, 7, "", "x", [], {}, [7], [[]], {"a": None}, True, [{}]]),
)
def test_a_record_of_any_shape_is_read_or_refused(path, steps, new):
    records = [record for _, record in read_records(path, unwrap=lambda own: [own])]
    with suppress(InputError):
        assert as_lines(read(changed(records, steps, new)).conversations)


def test_helicones_python_export_keeps_the_bodies_in_a_field_of_its_own():
    record = helicone(1, turns("A"), "B")
    bodies = {key: record[f"{key}_body"] for key in ("request", "response")}
    emptied = {"request_body": "{}", "response_body": "{}", "signed_body_content": repr(bodies)}
    assert texts([record | emptied]) == [["A", "B"]]


def test_a_reply_that_ended_in_an_error_is_not_whole():
    record = litellm(1, turns("A"), "B")
    record["response"]["choices"][0]["finish_reason"] = "error"
    assert read([record]).conversations[0].messages[-1].cut


def test_litellm_keeps_a_refusal_among_the_providers_fields():
    record, more = litellm(1, turns("A"), "B"), {"refusal": "I cannot."}
    record["response"]["choices"][0]["message"] |= {
        "content": None,
        "provider_specific_fields": more,
    }
    assert texts([record]) == [["A", "I cannot."]]
