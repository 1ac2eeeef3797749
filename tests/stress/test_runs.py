"""Whole stress runs, from the command line and from Python."""

import json
import subprocess
import sys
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
    file = write("texts.csv", reader.texts(171))
    suites = [f"--suite={suite}" for suite in SUITES if suite != "scaling"]
    result = run("stress", file, own("literal"), own("caseless"), *suites, "--full", *QUIET)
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
    assert "takes about" in report["stress"].text


def test_scaling_reaches_255_options_and_32000_tokens_and_shows_what_is_refused():
    seen = []

    def short_of_room(state, questions):
        seen.extend((len(q.options), len(state) // 4) for q in questions.values())
        return dict.fromkeys(questions) if len(state) > 20_000 else reader.literal(state, questions)

    report = stress.measure(pd.DataFrame(frame_of(30)), short_of_room, suites="scaling")
    assert {count for count, _ in seen} == {2, 3, 5, 10, 20, 50, 100, 255}
    assert 32_000 <= max(tokens for _, tokens in seen) < 32_100
    assert report["length"].details["broken"] == ["8,192 tokens of text", "32,000 tokens of text"]
    assert "got no answer" in report["length"].text


def test_a_suite_that_cannot_apply_says_why(run, write):
    file = write("texts.csv", reader.texts(12))
    said = run("stress", file, own("wordless"), "--suite=calibration,ordinal", "--no-save").words
    assert "No check of calibration applies: it gave no probabilities" in said
    assert "If the labels are levels, give --ordered" in said
    file = write("texts.csv", reader.texts(150))
    assert (
        run("stress", file, own("wordless"), "--suite=calibration,framing", "--gate", *QUIET).code
        == 4
    )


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


def test_a_service_is_asked_again_and_only_the_same_suites_share_its_cache(run, write, server):
    file, model = (
        write("texts.csv", reader.texts(3)),
        ("--model=typesafe:jev", "--base-url", server.url),
    )
    result = run("stress", file, *model, "--suite=interference", "--json")
    bodies = [json.dumps(seen.body) for seen in server.seen]
    assert len(bodies) - len(set(bodies)) == 3
    assert [f["details"]["questions"] for f in result.all("per_question")] == [1, 3, 6, 11, 21]
    assert run("stress", file, *model, "--suite=interference", "--json").code == 0
    assert len(server.seen) == len(bodies) + 23
    assert run("stress", file, *model, "--suite=decision", "--json").code == 0
    assert len(server.seen) == len(bodies) + 23 + 3


def test_only_the_arms_that_need_the_truth_depend_on_it():
    def requests(labels):
        seen = []

        def listening(state, questions):
            seen.append(repr((state, questions)))
            return {name: question.options[0] for name, question in questions.items()}

        frame = {"text": [f"text {at}" for at in range(4)], "label": labels}
        stress.measure(frame, listening, suites="calibration,framing,interference,audits")
        return sorted(seen)

    assert requests(list("abab")) == requests(list("abba"))


def test_each_withheld_text_gets_an_answer_of_its_own(run, write, server):
    model = ("--model=typesafe:jev", "--base-url", server.url)
    run("stress", write("texts.csv", reader.texts(6)), *model, "--suite=calibration", "--json")
    assert sum("not available" in json.dumps(seen.body) for seen in server.seen) == 6


def frame_of(rows):
    return dict(
        zip(
            ("text", "label"),
            zip(*(line.split(",") for line in reader.texts(rows).splitlines()[1:]), strict=True),
            strict=True,
        )
    )


def test_a_model_of_the_text_alone_is_not_credited_with_what_it_cannot_see():
    def route(text):
        return next((team for team, word in reader.WORDS.items() if word in text), "billing")

    report = stress.measure(
        frame_of(30), route, suites="framing,robustness,interference,consistency"
    )
    assert {f.id for f in report if "cases" in f.details} == {
        "failures",
        "distractor",
        "case",
        "typos",
        "look_alikes",
    }
    assert report["answered"].value == 1
    assert all("sees only the text" in f.text for f in report if f.id == "skipped")


def test_abstaining_is_right_where_no_option_fits():
    def abstaining(state, questions):
        answers = reader.wordless(state, questions)
        return {n: None if a == "none_of_the_above" else a for n, a in answers.items()}

    assert stress.measure(frame_of(30), abstaining, suites="robustness")["abstention"].value == 0


@pytest.mark.parametrize(("sure", "verdict"), [(0.5, "HOLDS"), (0.9, "FAILS")])
def test_only_a_model_that_admits_it_cannot_know_is_not_overconfident(sure, verdict):
    def record(at):
        question = {"type": "noul", "ground_truth": at % 10 > 0}
        about = {"controls": {"unknowable": True}}
        return {"task_id": at, "state": f"t {at}", "questions": {"q": question}, **about}

    def doubting(_, questions):
        return dict.fromkeys(questions, 1 - sure)

    report = stress.measure(list(map(record, range(300))), doubting, suites="calibration")
    assert report["unknowable"].verdict == verdict


def test_a_favourite_place_is_found_anywhere_in_a_long_list():
    frame = {"text": [f"t {at}" for at in range(90)], "label": [f"c{at % 30}" for at in range(90)]}

    def fifteenth(_, questions):
        return {name: question.options[14] for name, question in questions.items()}

    found = stress.measure(frame, fifteenth, suites="audits")["position_bias"]
    assert (found.verdict, found.details["worst"]) == ("FAILS", "tenth 5 of the list")


@pytest.mark.parametrize(("given", "verdict"), [("0123", "HOLDS"), ("0213", "FAILS")])
def test_two_exchanged_levels_break_their_order(given, verdict):
    frame = {"text": [f"{at % 4} of {at}" for at in range(200)], "label": list("0123") * 50}
    report = stress.measure(frame, lambda text: given[int(text[0])], suites="ordinal", ordered=True)
    found = report["level_order"]
    assert (found.verdict, found.details["broken"]) == (verdict, ["1 to 2"] * (verdict == "FAILS"))
    assert found.value == pytest.approx(1 / 3 if verdict == "FAILS" else -1 / 3)


@pytest.mark.parametrize(
    ("written", "share"),
    [("late_parcel", 1 / 3), ("Late parcel", 1 / 3), ("late-parcel", 1 / 3), ("late parcels", 0)],
)
def test_a_text_that_names_its_label_is_a_leak_however_it_is_spaced(written, share):
    labels = ["late_parcel", "wrong_bill", "other_thing"] * 40
    texts = [f"Note {at}: {'help' if at % 3 else written}." for at in range(120)]
    report = stress.measure({"text": texts, "label": labels}, "random", suites="audits")
    assert report["leakage"].value == pytest.approx(share)
    assert report["leakage"].verdict == ("FAILS" if share else "HOLDS")


@pytest.mark.parametrize("telling", [True, False])
def test_options_that_give_the_answer_away_are_found(telling):
    def record(at):
        gold, longest = "abc"[at % 3], "abc"[at % 3 if telling else 0]
        criteria = [{"key": key, "description": "so " * (1 + (key == longest))} for key in "abc"]
        question = {"type": "choice", "criteria": criteria, "ground_truth": gold}
        return {"task_id": at, "state": f"text {at}", "questions": {"q": question}}

    def wordiest(_, questions):
        return {
            n: max(zip(q.descriptions, q.options, strict=True))[1] for n, q in questions.items()
        }

    found = stress.measure(list(map(record, range(60))), wordiest, suites="audits", full=True)
    found = found["options_only"]
    assert (found.verdict == "FAILS", found.value) == (telling, pytest.approx(telling * 2 / 3))


def test_learners_that_saw_one_label_give_that_label():
    frame = {"text": [f"t {at}" for at in range(40)], "label": ["rare", *["usual"] * 39]}
    learned = stress.measure(frame, "random", suites="audits")["surface"].details["accuracy"]
    assert learned["logistic regression"] == learned["a forest"] == 39 / 40


def test_sound_parts_answer_a_question_that_fails_when_asked_whole():
    def record(at):
        signs = {"one": at % 4 == 0, "two": at % 5 == 0}
        parts = {n: {"ground_truth": sign, "decomposition_of": "any"} for n, sign in signs.items()}
        asked = {"any": {"ground_truth": any(signs.values())}, **parts}
        questions = {name: own | {"type": "noul"} for name, own in asked.items()}
        return {"task_id": at, "state": signs | {"at": at}, "questions": questions}

    def by_parts(state, questions):
        return {name: 0.9 if state.get(name) else 0.1 for name in questions}

    report = stress.measure(list(map(record, range(60))), by_parts, suites="framing")
    assert report["decomposition"].details == {
        "direct": 0.6,
        "any_part": 1,
        "fitted": 1,
        "parts": 2,
    }


def test_a_coin_is_not_worth_asking():
    frame = {
        "text": [f"t {at}" for at in range(300)],
        "label": [f"c{at % 30}" for at in range(300)],
    }
    reports = (stress.measure(frame, "random", suites="decision", seed=seed) for seed in range(30))
    assert sum(report["decision_value"].verdict != "INCONCLUSIVE" for report in reports) <= 3


def test_a_question_with_named_sides_is_negated_in_yes_and_no():
    frame = {"text": ["good", "bad"] * 20, "label": ["positive", "negative"] * 20}

    def sound(state, questions):
        truth = "positive" if state == "good" else "negative"
        return {
            name: truth
            if truth in q.options
            else "yes"
            if f'Is "{truth}"' in q.instructions
            else "no"
            for name, q in questions.items()
        }

    report = stress.measure(frame, sound, suites="consistency")
    assert (report["negation"].value, report["answered"].value) == (0, 1)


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
    written += "\nIt belongs to the billing team."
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
        (["log_triage", "--tolerance=0"], "--tolerance is 0; give a number that is above 0"),
        (["log_triage", "--ordered"], "--ordered describes a table of texts"),
        (["log_triage", "rag_relevance"], "Name one task"),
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


def test_the_library_takes_its_own_records_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "Suite" in str(
        stress.measure(stress.generate("log_triage", 4), "mock", suites=["decision"])
    )
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(TrueplumbError, match="records, or a data frame"):
        stress.measure([1, 2], "mock")
    with pytest.raises(TrueplumbError, match="Did you mean log_triage"):
        stress.measure("log_triag", "mock")


def test_the_names_of_the_suites_come_without_the_engine():
    code = "import sys, trueplumb.stress.suites; sys.exit('trueplumb.engine' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
    assert set(stress.__all__) <= set(dir(stress))


def test_the_embedded_model_reads_no_order_and_is_thrown_by_look_alikes(run, data, minilm):
    assert minilm
    file = data / "labelled" / "banking77-test.csv"
    result = run("stress", file, "--limit=30", "--suite=framing,robustness", *QUIET)
    assert result["noise"]["value"] == result["option_order"]["value"] == 0
    assert result["look_alikes"]["value"] >= 0.2


@pytest.mark.xdist_group("checkpoints")
def test_a_real_chat_model_is_stressed_and_its_useless_rewording_is_refused(run, write, llama):
    file, model = write("texts.csv", reader.texts(2)), f"openai:smol-gguf,base_url={llama}"
    result = run("stress", file, f"--model={model}", "--suite=framing,interference", *QUIET)
    assert result["accuracy"]["details"]["failed"] == result["noise"]["value"] == 0
    assert "one question a request" in result.all("suite")[1]["text"]
    result = run("stress", file, own("literal"), f"--reword={model},max_tokens=4", *QUIET)
    assert "held no new wording" in " ".join(result.err.split())


@pytest.mark.parametrize("name", ["1-asked", "1-given", "1-canary", "2-extras", "2-rounds"])
def test_frozen_bundles_open_whole(run, name):
    frozen = Path(__file__).parent / "frozen" / f"format-{name}"
    stored = json.loads((frozen / "findings.json").read_bytes())["findings"]
    assert run("show", frozen).out.startswith(stored[0]["verdict"])
    again = run("show", frozen, "--tolerance=0.04", "--json").findings
    old, new = (
        [f["value"] for f in found if f["id"] in ("accuracy", "change", "flips")]
        for found in (stored, again)
    )
    assert old
    assert new == pytest.approx(old)
