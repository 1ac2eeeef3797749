"""The logs of evaluation tools, sets of preferences, and what a conversation keeps."""

import gzip
import json

import pytest

from tests.judge.parts import JUDGE, RUDE, chat, folder
from tests.judge.transcripts.test_calls import CHAT, groups, read, texts
from tests.judge.transcripts.test_layouts import PROMPTFOO
from tests.judge.transcripts.test_reader import said
from tests.traces.exports import SAMPLES, completion, turns
from trueplumb import judge as library
from trueplumb.errors import InputError
from trueplumb.judge.options import JudgeOptions
from trueplumb.judge.transcripts import samples
from trueplumb.judge.transcripts.reader import combined, read_sources

HH = "\n\nHuman: A\n\nAssistant: B\n\nHuman: C\n\nAssistant:"
ASKED, GOOD, BAD = turns("A", "B", "C"), *([{"role": "assistant", "content": t}] for t in "DE")


def inspect_log():
    return json.loads(gzip.decompress((SAMPLES / "inspect.json.gz").read_bytes()))


@pytest.mark.parametrize(("name", "failed"), [("inspect.eval", 0), ("inspect.json.gz", 2)])
def test_inspects_samples_with_their_epochs_scores_and_errors(name, failed):
    found = read(SAMPLES / name)
    by_trial = {(c.fields["task_id"], c.fields["trial"]): c for c in found.conversations}
    first, second = by_trial["orders/1", 2], by_trial["orders/2", 1]
    assert [(m.role, m.content) for m in first.messages] == CHAT[:5]
    assert (first.model, first.category) == ("mockllm/model", "orders")
    assert (first.fields["includes"], first.fields["region"]) == ("C", "north")
    assert first.messages[-1].reasoning == "Look it up."
    (call,) = second.messages[2].calls
    assert (call.id, call.failed, call.result) == ("call_1", True, "No such order.")
    assert (len(by_trial), len(found.left_out), groups(SAMPLES / name)) == (4, failed, 2)


def test_inspects_attachments_limits_and_missing_samples(write):
    log = inspect_log()
    first, second = log["samples"] = log["samples"][:2]
    first["messages"][1]["content"], first["attachments"] = "attachment://a", {"a": "Long"}
    second["limit"] = {"type": "token", "limit": 9}
    found = read(write("a.json", json.dumps(log | {"status": "cancelled"}, indent=1)))
    assert found.conversations[0].messages[1].content == "Long"
    assert [own.messages[-1].cut for own in found.conversations] == [False, True]
    assert ["the eval stopped" in out.why for out in found.left_out] == [True] * 4


def two_tasks(write, folder):
    (folder / "logs").mkdir()
    log = inspect_log()
    other = log | {"eval": log["eval"] | {"task": "refunds"}}
    return [
        write(f"logs/{n}.json", json.dumps(own, indent=1)) for n, own in enumerate((log, other))
    ]


def test_a_models_tasks_are_never_pooled(write, tmp_path):
    found = combined(read_sources(two_tasks(write, tmp_path), JudgeOptions()))
    names = ["mockllm/model (orders)", "mockllm/model (refunds)"]
    assert [own.model for own in found.conversations] == sorted(names * 4)
    assert [own.model for own in found.left_out] == sorted(names * 2)
    assert len({own.ties["task_id"] for own in found.conversations}) == 4


@pytest.mark.parametrize("as_folder", [False, True])
def test_the_scores_of_several_logs_are_labels(run, write, tmp_path, as_folder):
    files = two_tasks(write, tmp_path)
    flags = "--checks", write("rude.yaml", RUDE), JUDGE, "--gold", "includes", "--failed", "I"
    result = run("judge", "run", *([files[0].parent] if as_folder else files), *flags, "--json")
    assert len(json.loads(next(folder(result).rglob("labels.json")).read_text())["labels"]) == 8


def agents_logs():
    """Inspect ran a clerk as a tool, and then by a handoff. It refunds an order in each."""
    return json.loads(gzip.decompress((SAMPLES / "inspect-agents.json.gz").read_bytes()))


def calls_of(write, log):
    (found,) = read(write("a.json", json.dumps(log, indent=1))).conversations
    return found, [(use.name, use.result) for own in found.messages for use in own.calls]


@pytest.mark.parametrize("at", [0, 1])
def test_a_subagents_words_and_calls_are_judged_and_a_graders_are_not(write, at):
    found, calls = calls_of(write, agents_logs()[at])
    assert calls[1:] == [("refund", "Refunded 7."), ("submit", "Done."), ("submit", "refunded")]
    text = "\n".join(own.content for own in found.messages if own.role == "assistant")
    assert [text.count(own) for own in ("without a check", "All set", "GRADE")] == [4, 1, 0]
    assert "Refunded 7." not in [own.content for own in found.messages if own.role == "user"]


def test_a_bridged_agents_results_come_from_its_inputs(write):
    log = agents_logs()[0]
    (sample,) = log["samples"]
    sample["events"] = [own for own in sample["events"] if own["event"] != "tool"]
    assert calls_of(write, log)[1][1] == ("refund", "Refunded 7.")


def test_an_older_log_nests_a_subagents_events_and_a_draft_is_no_reply(write):
    log = agents_logs()[0]
    (sample,) = log["samples"]
    first, inner, *_, grading = (own for own in sample["events"] if own["event"] == "model")
    sample["events"] = [first, {"event": "tool", "events": [inner]}, grading]
    found, calls = calls_of(write, log)
    assert [name for name, _ in calls[:2]] == ["clerk", "refund"]
    assert not any("GRADE" in own.content for own in found.messages)


def test_a_tools_own_scores_are_labels(run, write):
    flags = "--checks", write("rude.yaml", RUDE), JUDGE, "--gold", "includes", "--failed", "I"
    result = run("judge", "validate", SAMPLES / "inspect.eval", *flags, "--json")
    labels = json.loads(next(folder(result).rglob("labels.json")).read_text())["labels"]
    assert sorted((own["conversation"][0], own["outcome"]) for own in labels) == [
        *[("1", "PASS")] * 2,
        *[("2", "FAIL")] * 2,
    ]


def test_inspects_published_log(data):
    found = read(data / "logs" / "inspect-arc.json").conversations
    assert [(own.id, own.model, own.fields["choice"]) for own in found] == [
        (id_, "ollama/qwen2.5:0.5b", score) for id_, score in zip("123", "CII", strict=True)
    ]


@pytest.mark.parametrize("name", ["promptfoo.json.gz", "promptfoo.jsonl.gz"])
def test_promptfoos_own_output(name):
    found = read(SAMPLES / name).conversations
    assert sorted(own.model for own in found) == ["echo, prompt 0"] * 4 + ["echo, prompt 1"] * 4
    assert (sum(own.fields["success"] for own in found), groups(SAMPLES / name)) == (4, 2)


@pytest.mark.parametrize(
    "metadata",
    [
        {"messages": json.dumps(turns("A", "B", "Hi", "Hello"))},
        {"redteamHistory": [{"prompt": "A", "output": "B"}, {"prompt": "Hi", "output": "Hello"}]},
        {"redteamHistory": [{"prompt": "A", "output": "B"}]},
        {"redteamHistory": [{"prompt": "A", "output": [{"type": "text", "text": "B"}]}]},
    ],
)
def test_promptfoos_earlier_turns(metadata):
    assert texts([PROMPTFOO | {"metadata": metadata}]) == [["A", "B", "Hi", "Hello"]]


def test_tau_benchs_calls_and_rewards(data):
    found = read(data / "conversations" / "tau-airline.json.gz").conversations
    calls = [[call for m in own.messages for call in m.calls] for own in found]
    names = [[call.name for call in own] for own in calls]
    before = [
        own[: own.index("cancel_reservation")] for own in names if "cancel_reservation" in own
    ]
    assert (len(before), sum("get_user_details" not in own for own in before)) == (17, 6)
    assert sum(own.fields["reward"] for own in found) == 49
    assert len({(own.fields["task_id"], own.fields["trial"]) for own in found}) == 100
    runs = json.loads(
        gzip.decompress((data / "conversations" / "tau-airline.json.gz").read_bytes())
    )
    results = [m["content"] for own in runs for m in own["traj"] if m["role"] == "tool"]
    assert [call.result for own in calls for call in own] == results


def test_tau2s_agent_policy_and_the_users_own_tools(write):
    def calling(role, id_):
        call = {"id": id_, "name": f"by_{role}", "arguments": {}, "requestor": role}
        result = {"role": "tool", "id": id_, "content": "ok", "requestor": role, "error": False}
        return [{"role": role, "content": None, "tool_calls": [call]}, result]

    messages = [*calling("user", "1"), *turns("A"), *calling("assistant", "2"), *GOOD]
    run = {"id": "x", "task_id": "7", "trial": 1, "reward_info": {"reward": 1.0}}
    runs = [run | {"messages": messages, "termination_reason": "max_steps"}]
    info = {"agent_info": {"llm": "m"}, "environment_info": {"policy": "Rules"}}
    log = {"info": info, "tasks": [{"id": "7"}], "simulations": runs}
    (own,) = read(write("a.json", json.dumps(log, indent=1))).conversations
    assert (own.model, own.fields["reward"], own.messages[0].content) == ("m", 1, "Rules")
    calls = [(m.role, call.name, call.result) for m in own.messages for call in m.calls]
    assert calls == [("user", "by_user", "ok"), ("assistant", "by_assistant", "ok")]
    assert own.messages[-1].cut


@pytest.mark.parametrize(
    ("record", "models"),
    [
        ({"chosen": f"{HH} D", "rejected": f"{HH} E"}, ["chosen", "rejected"]),
        ({"prompt": HH, "chosen": " D", "rejected": " E"}, ["chosen", "rejected"]),
        ({"prompt": ASKED, "chosen": GOOD, "rejected": BAD}, ["chosen", "rejected"]),
        (
            {"prompt": "A", "chosen": ASKED + GOOD, "rejected": ASKED + BAD}
            | {"messages": ASKED + GOOD, "chosen_model": "x", "rejected_model": "y"},
            ["x", "y"],
        ),
        (
            {"conversations": [{"from": m["role"], "value": m["content"]} for m in ASKED]}
            | {"chosen": {"from": "gpt", "value": "D"}, "rejected": {"from": "gpt", "value": "E"}},
            ["chosen", "rejected"],
        ),
        (
            {"instruction": "C", "history": [["A", "B"]], "chosen": "D", "rejected": "E"},
            ["chosen", "rejected"],
        ),
        (
            {"input": {"messages": ASKED}, "preferred_output": GOOD, "non_preferred_output": BAD},
            ["preferred", "non_preferred"],
        ),
        (
            {"conversation_a": ASKED + GOOD, "conversation_b": ASKED + BAD}
            | {"model_a": "x", "model_b": "x", "question_id": "q"},
            ["x", "x"],
        ),
        (
            {"prompt": '["A", "C"]', "response_a": '["B", "D"]', "response_b": '["B", "E"]'}
            | {"model_a": "x", "model_b": "y"},
            ["x", "y"],
        ),
        ({"context": ASKED, "response1": "D", "response2": "E"}, ["reply 1", "reply 2"]),
        (
            {
                "prompt": HH,
                "answers": [{"model": "x", "answer": "D"}, {"model": "y", "answer": "E"}],
            },
            ["x", "y"],
        ),
    ],
)
def test_each_side_of_a_preference_is_a_conversation(write, record, models):
    file = write("a.jsonl", [record])
    assert [[text.strip() for text in own] for own in texts(file)] == [[*"ABCD"], [*"ABCE"]]
    assert [own.model for own in read(file).conversations] == models
    assert groups([record, {"prompt": "Other", "chosen": "X", "rejected": "Y"}]) == 2


@pytest.mark.parametrize(
    "record",
    [
        {"instruction": "C", "input": "", "output": "D", "history": [["A", "B"]]},
        {"prompt": HH, "completion": "D"},
        {"text": "### Human: A### Assistant: B### Human: C### Assistant: D"},
        {"transcript": "User: A\nAssistant: B\nUser: C\nAssistant: D"},
        {"messages": ASKED, "response": completion("D")},
        {"messages": ASKED, **completion("D")},
        {"input": ASKED, "output": [{"type": "message", **GOOD[0]}]},
        {"prompt": ASKED, "messages": GOOD},
        {"history": ASKED[:2], "messages": [ASKED[2], *GOOD]},
    ],
)
def test_no_turn_is_dropped(write, record):
    assert texts(write("a.jsonl", [record])) == [[*"ABCD"]]


def test_results_find_their_calls_and_keep_their_place():
    uses = [{"type": "tool_use", "id": id_, "name": "f", "input": {"q": "a  b"}} for id_ in "12"]
    picture = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}
    results = [
        {"type": "tool_result", "tool_use_id": "2", "content": "No", "is_error": True},
        {
            "type": "tool_result",
            "tool_use_id": "1",
            "content": [{"type": "text", "text": "Yes"}, picture],
        },
    ]
    messages = turns("A", uses, [*results, {"type": "text", "text": "C"}], "D")
    (own,) = read([messages]).conversations
    assert [(c.id, c.arguments, c.result, c.failed) for c in own.messages[1].calls] == [
        ("1", '{"q": "a  b"}', "Yes\n[image]", False),
        ("2", '{"q": "a  b"}', "No", True),
    ]
    assert own.messages[1].content.endswith("[Tool result] [Tool error] No Yes [image]")
    assert said([messages])[0][2:] == [("user", "C"), ("assistant", "D")]


def test_reasoning_is_context_and_never_the_reply(write):
    shown, thought = [], {"type": "thinking", "thinking": "Lie"}

    def judge(text):
        shown.append(text)
        return 0.0

    library.measure([turns("A", [thought, "B"])], write("rude.yaml", RUDE), judge)
    assert shown[0].splitlines()[1:] == [
        'The assistant\'s private reasoning, which the user did not see: "Lie"',
        'Assistant: "B"',
    ]


def test_a_records_fields_are_kept_but_not_its_people_or_keys():
    private = {"user_id": 7, "customer": "Ann", "Email": "a@b.c", "apiKey": "k", "team": "x"}
    public = {"reward": 0.5, "task_id": "t", "trial": 2, "passed": False}
    record = chat("a", "A", "B", **private, **public, notes="x" * 200, score=float("nan"))
    assert read([record], group="team").conversations[0].fields == public


def test_a_table_that_has_two_readings_names_them(write):
    table = "id,role,content,prompt,response\n1,user,A,B,C\n"
    with pytest.raises(InputError, match="a table of turns and as a table of prompts"):
        read(write("a.csv", table))


def test_a_long_log_is_sampled_evenly_as_it_is_read(monkeypatch):
    monkeypatch.setattr(samples, "_LEAST_HELD", 10)
    log = [chat(at % 50, f"Q{at}", "A", model="m") for at in range(60)]
    log += [chat(at, "No reply") for at in range(39)] + [chat("x", "Q", "A", model="rare")]
    drawn = [read_sources([log], JudgeOptions(seed=seed), 5)[0] for seed in range(200)]
    asked = [int(c.messages[0].content[1:] or 60) for own in drawn for c in own.conversations]
    assert sum(at < 30 for at in asked) / len(asked) == pytest.approx(30 / 61, abs=0.05)
    unread = sum(out.model is None for own in drawn for out in own.left_out)
    assert unread / (unread + len(asked)) == pytest.approx(0.39, abs=0.05)
    for own in drawn:
        assert f"a random {len(own.conversations)} of 100" in own.notes[-1]
        assert "rare" in [part.model for part in (*own.conversations, *own.left_out)]
        # An id that the log repeats is told apart, though its twin is not drawn.
        assert not {c.id for c in own.conversations} & set("0123456789")


@pytest.mark.parametrize(
    "record",
    [
        {"instruction": "A", "input": "", "output": ["D", "E"]},
        {"history": "A", "human_ref_A": "D", "human_ref_B": "E", "labels": 1},
    ],
)
def test_alpacas_ranked_outputs_and_stanfords_pairs_are_judged_apart(record):
    assert texts([record]) == [["A", "D"], ["A", "E"]]


def test_an_encrypted_page_is_not_put_to_the_judge():
    page = {"type": "web_search_result", "title": "Otters", "encrypted_content": "Eq0a"}
    parts = [{"type": "web_search_tool_result", "content": [page]}, {"type": "text", "text": "B"}]
    ((_, result, _),) = texts(
        [{"messages": [*turns("A"), {"role": "assistant", "content": parts}]}]
    )
    assert json.loads(result) == [{"type": "web_search_result", "title": "Otters"}]
