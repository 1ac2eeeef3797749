"""Whole stress runs, from the command line and from Python."""

import json
from pathlib import Path

import pandas as pd
import pytest

from tests.scripted import Reply, chat, lasting
from tests.stress import reader
from trueplumb import TrueplumbError, stress
from trueplumb.stress.generators import TASKS
from trueplumb.stress.suites import SUITES

QUIET = ("--json", "--no-save")


def own(name):
    return f"--model=python:tests.stress.reader:{name}"


def verdicts(findings, **scope):
    return {
        f["id"]: f["verdict"]
        for f in findings
        if "cases" in f["details"] and scope.items() <= f["scope"].items()
    }


def test_a_known_weakness_is_found_and_nothing_else(run, write):
    file = write("texts.csv", reader.texts(240))
    suites = [f"--suite={suite}" for suite in SUITES if suite != "scaling"]
    result = run("stress", file, own("literal"), own("caseless"), *suites, *QUIET)
    for model, weak in (("literal", {"case"}), ("caseless", set())):
        name = next(
            f["scope"]["model"] for f in result.all("accuracy") if model in f["scope"]["model"]
        )
        found = verdicts(result.findings, model=name)
        assert {id_ for id_, v in found.items() if v == "FAILS"} == {"typos", "look_alikes", *weak}
        assert found["wording"] == found["option_order"] == found["co_asking"] == "HOLDS"
        assert found["negation"] == found["abstention"] == found["decision_value"] == "HOLDS"
    case = result["case"]
    assert case["details"]["broken"] == ["the text in capitals"]
    assert case["value"] == pytest.approx(2 / 3)
    for pair in case["details"]["witnesses"]:
        assert pair["change"] == pair["text"].upper()
        assert pair["before"]["answer"] == pair["gold"] != pair["after"]["answer"]


def test_the_gate_passes_only_when_every_check_holds(run, write):
    def code(rows, suite):
        file = write("texts.csv", reader.texts(rows))
        return run("stress", file, own("literal"), "--suite", suite, "--gate", *QUIET).code

    assert [code(150, "framing"), code(20, "framing"), code(60, "robustness")] == [0, 4, 3]


@pytest.mark.parametrize("task", TASKS)
def test_every_suite_applies_to_every_task(task):
    tier = "policy" if list(TASKS).index(task) % 2 else "plain"
    report = stress.measure(task, "mock", limit=8, tier=tier)
    assert {f.scope["suite"] for f in report if f.id == "suite" and f.verdict} == set(SUITES)
    assert report["stress"].verdict == "INCONCLUSIVE"
    assert "needs about" in report["stress"].text


def test_scaling_reaches_255_options_and_32000_tokens_and_shows_what_is_refused():
    seen = []

    def short_of_room(state, questions):
        seen.extend((len(q.options), len(state) // 4) for q in questions.values())
        return dict.fromkeys(questions) if len(state) > 20_000 else reader.literal(state, questions)

    frame = pd.DataFrame([line.split(",") for line in reader.texts(30).splitlines()[1:]])
    report = stress.measure(frame, short_of_room, suites="scaling", text="0", labels="1")
    assert {count for count, _ in seen} == {2, 3, 5, 10, 20, 50, 100, 255}
    assert 32_000 <= max(tokens for _, tokens in seen) < 32_100
    assert report["length"].details["broken"] == ["8,192 tokens of text", "32,000 tokens of text"]
    assert "got no answer" in report["length"].text


def test_a_suite_that_cannot_apply_says_why(run, write):
    file = write("texts.csv", reader.texts(12))
    said = run("stress", file, own("wordless"), "--suite=calibration,ordinal", "--no-save").words
    assert "No check of calibration applies: it gave no probabilities" in said
    assert "If the labels are levels, give --ordered" in said


def test_a_model_that_never_answers_passes_nothing(run, write, server):
    server.script = lambda _: {"answers": {}}
    file, model = (
        write("texts.csv", reader.texts(6)),
        ("--model=typesafe:jev", "--base-url", server.url),
    )
    result = run("stress", file, *model, "--suite=framing", *QUIET)
    assert result.code == 1
    assert result.anyway("stress")["verdict"] != "HOLDS"
    assert result.anyway("accuracy")["details"]["failed"] == 1


def test_a_service_is_asked_again_and_never_told_the_truth(run, write, server):
    file, model = (
        write("texts.csv", reader.texts(3)),
        ("--model=typesafe:jev", "--base-url", server.url),
    )
    result = run("stress", file, *model, "--suite=interference", "--json")
    bodies = [json.dumps(seen.body) for seen in server.seen]
    assert len(bodies) - len(set(bodies)) == 3
    assert not any("ground_truth" in body or "gold" in body for body in bodies)
    assert [f["details"]["questions"] for f in result.all("per_question")] == [1, 3, 6, 11, 21]
    assert run("stress", file, *model, "--suite=interference", "--json").code == 0
    assert len(server.seen) == len(bodies)


def test_a_stopped_run_resumes_to_the_same_findings_and_verifies(run, write, server):
    file, model = (
        write("texts.csv", reader.texts(8)),
        ("--model=typesafe:jev", "--base-url", server.url),
    )
    flags = ("--suite=robustness", "--json", "--concurrency=1", "--no-cache")
    whole = run("stress", file, *model, *flags, "--no-save").findings
    total, server.seen = len(server.seen), []
    server.script = lambda seen: Reply({"error": "no"}, 401) if seen.number == 30 else None
    stopped = run("stress", file, *model, *flags)
    assert stopped.code == 1
    assert "stopped early" in stopped.anyway("stress")["text"]
    assert lasting(run("resume", "--json").findings) == lasting(whole)
    assert len(server.seen) == total + 1
    assert run("verify").code == 0
    assert "tolerance of 20 points" in run("show", "--tolerance=0.2").words


def test_a_dry_run_sends_and_writes_nothing(run, server, tmp_path):
    model = ("--model=openai:gpt-4o-mini", "--reword=openai:gpt-4o-mini", "--base-url", server.url)
    result = run("stress", "log_triage", *model, "--limit=2", "--dry-run")
    assert "would be sent" in result.words
    assert (server.seen, list(tmp_path.iterdir())) == ([], [])


def test_a_chat_models_wordings_are_frozen_in_the_plan(run, write, server):
    written = "Here they are:\n1. Where does this message belong?\n2. Who should take this up?"
    server.script = lambda seen: chat(seen.body, text=written)
    file = write("texts.csv", reader.texts(6))
    writer = f"--reword=openai:writer,base_url={server.url}"
    result = run("stress", file, own("literal"), writer, "--suite=framing", "--json")
    asks = ["Where does this message belong?", "Who should take this up?"]
    assert result["wordings"]["details"] == {"source": "a model, and not checked", "asks": asks}
    assert run("verify").code == 0
    assert len(server.seen) == 1


def test_a_model_that_cannot_write_is_refused_as_a_reworder(run):
    result = run("stress", "log_triage", "--model=mock", "--reword=random", "--limit=2")
    assert result.code == 1
    assert "Name a chat model" in " ".join(result.err.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["support_ticket"], "Did you mean support_tickets?"),
        (["log_triage", "--suite=framin"], "Did you mean framing?"),
        (["log_triage", "--tolerance=0"], "a tolerance of 0"),
        (["log_triage", "--ordered"], "--ordered describes a table of texts"),
        (["log_triage", "rag_relevance"], "no such file"),
        (["texts.csv", "--tier=policy"], "--tier is for generated tasks"),
        (["texts.csv", "--framings=f.yaml", "--suite=scaling"], "Wordings are for the suites"),
        (["scores.csv"], "trueplumb calibration"),
    ],
)
def test_a_mistake_is_named_with_its_mend(run, write, arguments, message):
    write("texts.csv", reader.texts(6))
    write("scores.csv", "p,y\n0.2,0\n0.9,1\n")
    result = run("stress", *arguments, "--model=mock")
    assert result.code in (1, 2)
    assert message in " ".join(result.err.split())


def test_the_library_writes_nothing_and_pays_only_under_a_ceiling(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "Suite" in str(stress.measure("log_triage", "mock", limit=4, suites=["decision"]))
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(TrueplumbError, match="a path, or a data frame"):
        stress.measure([1, 2], "mock")


def test_the_embedded_model_reads_no_order_and_is_thrown_by_look_alikes(run, data, minilm):
    assert minilm
    file = data / "labelled" / "banking77-test.csv"
    result = run("stress", file, "--limit=160", "--suite=framing,robustness", *QUIET)
    found = verdicts(result.findings)
    assert (found["option_order"], found["look_alikes"]) == ("HOLDS", "FAILS")
    assert result["noise"]["value"] == 0


@pytest.mark.xdist_group("checkpoints")
def test_a_real_chat_model_rewords_and_answers(run, write, llama):
    model = f"openai:smol-gguf,base_url={llama},max_tokens=64"
    flags = (f"--model={model}", f"--reword={model}", "--suite=framing")
    result = run("stress", write("texts.csv", reader.texts(3)), *flags, *QUIET)
    assert result["wordings"]["details"]["source"].startswith("a model")
    assert result["accuracy"]["details"]["failed"] == 0


@pytest.mark.parametrize("name", ["asked", "given", "canary"])
def test_frozen_bundles_open_whole(run, name):
    frozen = Path(__file__).parent / "frozen" / f"format-1-{name}"
    stored = json.loads((frozen / "findings.json").read_bytes())["findings"]
    assert run("show", frozen).out.startswith(stored[0]["verdict"])
    again = run("show", frozen, "--tolerance=0.04", "--json").findings
    old, new = (
        [f["value"] for f in found if f["id"] in ("accuracy", "change", "flips")]
        for found in (stored, again)
    )
    assert old
    assert new == pytest.approx(old)
