"""OpenAI's replies, fastText's predictions, and any nested record by a dotted path."""

import csv
import io
import json
import math
import re
from pathlib import Path

import numpy as np
import pytest

from trueplumb import calibration
from trueplumb.calibration.options import CalibrationOptions
from trueplumb.predictions.layouts.logs import reader

REAL = Path(__file__).parent / "samples" / "structured-replies.jsonl"


def tokens(text):
    """Each token is between bars. One with a star has probability 0.8, and the others 0.5."""
    pieces = [
        (piece.removeprefix("*"), 0.8 if piece[:1] == "*" else 0.5) for piece in text.split("|")
    ]
    return [{"token": t, "logprob": math.log(p), "top_logprobs": []} for t, p in pieces]


def chat(text, content=None):
    content = content or re.sub(r"\|\*?|^\*", "", text)
    return {"choices": [{"message": {"content": content}, "logprobs": {"content": tokens(text)}}]}


def legacy(text):
    own = tokens(text)
    logprobs = {"tokens": [t["token"] for t in own], "token_logprobs": [t["logprob"] for t in own]}
    return {"choices": [{"text": "".join(logprobs["tokens"]), "logprobs": logprobs}]}


def response(text):
    part = {"type": "output_text", "text": chat(text)["choices"][0]["message"]["content"]}
    message = {"type": "message", "content": [part | {"logprobs": tokens(text)}]}
    return {"object": "response", "output": [{"type": "reasoning", "summary": []}, message]}


def figures(result):
    return result["accuracy"]["value"], result["ece"]["value"]


@pytest.mark.parametrize("form", [chat, legacy, response, tokens])
def test_each_api_gives_the_product_of_the_answers_tokens(measure_file, form):
    rows = [{"label": "billing", "reply": form("*bill|*ing|.")}] * 3
    rows.append({"label": "returns", "reply": form("*bill|*ing")})
    assert figures(measure_file(rows)) == pytest.approx((0.75, 0.75 - 0.64))


@pytest.mark.parametrize(
    ("reply", "flags"),
    [
        (chat("<think>|a| dog|?|</think>|\n|*cat|<eos>"), []),
        (chat("Maybe| a| dog|.|*cat", content="cat"), []),
        (chat('{"|reason|":"|no| dog|","|label|":"|*cat|"}'), []),
        (chat('```json\n{"|pet|": "|*cat|", "|foe|": "|dog|"}|\n```'), ["--predicted", "pet"]),
        (chat("No| dog|.|\n|Answer|:|* cat"), []),
        (chat("The| answer| is|* cat|.| It| purrs|."), []),
        (chat("It| is| a|* cat|."), ["--classes", "cat,dog"]),
        (chat(" **|*Cat|\n|since| it| purrs"), []),
        (legacy("*\u0120cat"), []),
    ],
)
def test_the_answer_is_found_within_a_reply(measure_file, reply, flags):
    rows = [{"label": label} | reply for label in ("cat", "cat", "cat", "dog")]
    assert figures(measure_file(rows, *flags)) == pytest.approx((0.75, 0.05))


@pytest.mark.parametrize("label", ["World (news)", "C++", "-1", ".5 mm"])
def test_punctuation_that_belongs_to_an_answer_stays(measure_file, label):
    assert figures(measure_file([{"label": label} | chat(f"*{label}|.")] * 2)) == pytest.approx(
        (1, 0.2)
    )


def test_a_character_in_two_tokens(measure_file):
    own = [
        {**t, "bytes": b} for t, b in zip(tokens("*\\xe7|*\\xab"), [[231, 140], [171]], strict=True)
    ]
    rows = [{"label": "猫", "logprobs": own}] * 2
    assert figures(measure_file(rows)) == pytest.approx((1, 0.36))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"a": chat('{"pet":"|cat|","foe":"|dog|"}')}, "--predicted pet"),
        ({"a": chat("cat"), "b": chat("dog")}, "--probability a"),
    ],
)
def test_two_places_for_the_answer_are_a_stop(measure_file, row, cause):
    assert cause in measure_file([row | {"label": "cat"}] * 3).err


def test_one_of_two_replies_is_chosen_by_its_path(measure_file):
    rows = [{"label": "cat", "a": chat("dog"), "b": chat("*cat")}] * 3
    assert figures(measure_file(rows, "--probability", "b")) == pytest.approx((1, 0.2))


def test_a_real_servers_structured_replies(measure_file):
    chances = []
    for row in map(json.loads, REAL.read_text().splitlines()):
        own = row["response"]["choices"][0]["logprobs"]["content"][7]
        likeliest = {t["token"]: t["logprob"] for t in [*own["top_logprobs"], own]}
        chances.append(sum(math.exp(n) for t, n in likeliest.items() if t.lower() == row["label"]))
    assert figures(measure_file(REAL)) == pytest.approx((1, 1 - np.mean(chances)))


def batch(at, body=None, **more):
    response = {"status_code": 200, "body": body or chat("*Yes")}
    return {
        "id": f"batch_req_{at}",
        "custom_id": f"r{at}",
        "response": response,
        "error": None,
    } | more


def test_failed_requests_count_against_a_pass(measure_file, write):
    labels = "".join(f"r{at},{'Yes' if at % 5 else 'No'}\n" for at in reversed(range(3_300)))
    gold = ["--gold", write("labels.csv", "id,label\n" + labels), "--gate"]
    assert measure_file([batch(at) for at in range(3_300)], *gold).code == 0
    failures = [
        {"response": None, "error": {"code": "batch_expired", "message": "It expired."}},
        {"response": {"status_code": 429, "body": {"error": {"message": "Slow down."}}}},
        {"body": {"choices": [{"message": {"content": None, "refusal": "No."}, "logprobs": None}]}},
        {"body": chat("<think>|Well")},
    ]
    rows = [batch(at, **failures[at % 4]) if at < 300 else batch(at) for at in range(3_300)]
    result = measure_file(rows, *gold)
    details = result.anyway("rows")["details"]
    assert (result.code != 0, details["set_aside"]) == (True, 300)
    causes = [row["cause"] for row in details["set_aside_rows"]]
    assert [c.split()[-1] for c in causes[:4]] == ['expired."', 'down."', "answer", "answer"]


def test_a_folder_joins_a_batchs_output_to_its_errors(measure_file, write, tmp_path):
    (tmp_path / "batch").mkdir()
    write("batch/output.jsonl", [batch(at) for at in range(4)])
    write("batch/errors.jsonl", [batch(4, response=None, error={"message": "It expired."})])
    labels = write("labels.csv", "id,label\nr4,Yes\nr0,No\nr1,Yes\nr2,Yes\nr3,Yes\n")
    result = measure_file(tmp_path / "batch", "--gold", labels)
    assert figures(result) == pytest.approx((0.75, 0.05))
    [row] = result["rows"]["details"]["set_aside_rows"]
    assert "errors.jsonl, line 1" in row["cause"]


def test_replies_with_no_log_probabilities_give_accuracy(run, write):
    reply = {"choices": [{"message": {"content": "Yes."}, "logprobs": None}]}
    rows = [
        {"text": f"Is it {at}?", "label": "yes" if at else "no", "out": reply} for at in range(4)
    ]
    words = run("calibration", write("replies.jsonl", rows), "--no-save").words
    assert "75.0%" in words
    assert '"logprobs": true' in words


def test_replies_as_text_in_a_table(measure_file):
    csv.writer(text := io.StringIO()).writerows(
        [["label", "out"], *[["a", json.dumps(chat("*a"))]] * 3]
    )
    assert figures(measure_file(text.getvalue())) == pytest.approx((1, 0.2))


def listing(spare, n=60):
    """Rows that list Yes, No and one more token, which leave some probability over."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(n):
        names = [*rng.permutation(["Yes", "No"]), rng.choice(spare)]
        chances = np.log(np.sort(rng.dirichlet([1] * 4))[:0:-1])
        top = [{"token": str(t), "logprob": n} for t, n in zip(names, chances, strict=True)]
        rows.append(
            {"label": str(rng.choice(["Yes", "No"])), "out": [top[0] | {"top_logprobs": top}]}
        )
    return rows


@pytest.mark.parametrize(
    ("spare", "shared"),
    [(["Maybe"], True), (["yes", " No"], True), (["Maybe", "yes"], False)],
)
@pytest.mark.parametrize("way", ["small", "large", "every class"])
def test_the_same_words_share_out_the_whole_at_any_size(
    measure_file, monkeypatch, spare, shared, way
):
    if way == "large":
        monkeypatch.setattr(reader, "LARGE", 10)
    rows, squares = listing(spare), []
    for row in rows:
        said, top = row["out"][0]["token"], row["out"][0]["top_logprobs"]
        own = sum(math.exp(t["logprob"]) for t in top if t["token"].strip().title() == said)
        whole = sum(math.exp(t["logprob"]) for t in top) if shared else 1
        squares.append((own / whole - (said == row["label"])) ** 2)
    rows.append({"label": "No", "out": None})
    result = measure_file(rows, *(["--coverage", "0.9"] if way == "every class" else []))
    assert result["brier"]["value"] == pytest.approx(np.mean(squares))
    assert result["rows"]["details"]["set_aside"] == 1


@pytest.mark.parametrize(
    "flags", [["--positive", "Yes", "--min-recall", "0.5"], ["--max-error", "0.9"]]
)
def test_a_policy_is_checked_on_replies_as_it_was_made(measure_file, tmp_path, flags):
    rows, policy = listing(["Maybe", "Perhaps"], 200), tmp_path / "policy.json"
    made = measure_file(rows, *flags, "--no-recalibrate", "--save-policy", policy)
    checked = measure_file(rows, *flags[:2], "--policy", policy)
    assert figures(checked) == pytest.approx(figures(made))


@pytest.mark.parametrize("form", ["Response", "Completion", "ChatCompletion"])
def test_replies_as_openais_own_types_save_them(measure_file, form):
    types = pytest.importorskip("openai.types")
    own = [t | {"bytes": [*t["token"].encode()]} for t in tokens("*bill|*ing")]
    head = {"id": "1", "created": 1, "created_at": 1, "model": "m"}
    choice = {"index": 0, "finish_reason": "stop"}
    if form == "Response":
        part = {"type": "output_text", "text": "billing", "annotations": [], "logprobs": own}
        message = {"type": "message", "id": "1", "role": "assistant", "status": "completed"}
        tools = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
        output = [{"type": "reasoning", "id": "0", "summary": []}, message | {"content": [part]}]
        kind = pytest.importorskip("openai.types.responses").Response
        reply = kind(**head, **tools, object="response", output=output, top_logprobs=5, top_p=1.0)
    elif form == "Completion":
        choices = [choice | legacy("*bill|*ing")["choices"][0]]
        reply = types.Completion(**head, object="text_completion", choices=choices)
    else:
        choice |= {"message": {"role": "assistant", "content": "billing"}}
        choices = [choice | {"logprobs": {"content": own}}]
        reply = types.chat.ChatCompletion(**head, object="chat.completion", choices=choices)
    rows = [reply.model_dump() | {"label": label} for label in ["billing"] * 3 + ["returns"]]
    assert figures(measure_file(rows)) == pytest.approx((0.75, 0.75 - 0.64))


def test_a_call_to_a_tool_and_a_filtered_reply_are_named_as_such(measure_file):
    call = {"message": {"content": None, "tool_calls": [{"type": "function"}]}}
    filtered = chat("*cat")["choices"][0] | {"finish_reason": "content_filter"}
    replies = [chat("*cat"), {"choices": [call]}, {"choices": [filtered]}]
    result = measure_file([{"label": "cat"} | reply for reply in replies])
    causes = [row["cause"] for row in result["rows"]["details"]["set_aside_rows"]]
    assert ["tool" in causes[0], "refused" in causes[1]] == [True, True]


NESTED = [
    {
        "prompt": f"{at} " + "word " * 40,
        "out": {"scores": [{"v": 0.1}, {"v": 0.7}], "a.b": json.dumps({"p": [0.3, 0.7]})},
        "review": [{"labels": [int(at % 4 > 0)], "team": {"name": "ab"[at % 2]}}],
    }
    for at in range(40)
]


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("path", ["out.scores.1.v", "out.scores[-1].v", "out.a.b.p"])
def test_a_dotted_path_reaches_any_value(write, monkeypatch, path, large):
    if large:
        monkeypatch.setattr(reader, "LARGE", 10)
    file = write("rows.jsonl", NESTED)
    report = calibration.measure(
        file, "review.0.labels.0", probability=path, by="review.0.team.name"
    )
    assert (report["accuracy"].value, report["ece"].value) == pytest.approx((0.75, 0.05))
    assert "review.0.team.name" in report["slices"].text


def test_texts_that_are_cut_in_a_large_file_still_show_their_repeats(measure_file, monkeypatch):
    monkeypatch.setattr(reader, "LARGE", 10)
    rows = [row | {"prompt": "word " * 40 + str(at % 10)} for at, row in enumerate(NESTED)]
    result = measure_file(rows, "--probability", "out.scores.1.v", "--gold", "review.0.labels.0")
    assert "count as 10 groups" in " ".join(result["rows"]["details"]["reading_notes"])


def test_texts_that_a_model_or_a_person_will_read_are_never_cut(write, monkeypatch):
    monkeypatch.setattr(reader, "LARGE", 10)
    options = CalibrationOptions(probability="out.scores.1.v", escalate_to="embedded")
    table = reader.read_input(write("rows.jsonl", NESTED), options)
    assert table.column("prompt").values.to_list() == [row["prompt"] for row in NESTED]


def test_the_page_is_given_metrics_and_paths_to_offer(write):
    assert {"out.scores.1.v", "review.0.team.name"} <= {
        *reader.read_input(write("a.jsonl", NESTED)).paths()
    }
    offered = reader.read_input(REAL.with_name("inspect.eval")).paths()
    assert offered == ["pattern", "includes", "metadata.country", "metadata.half"]


def test_a_path_that_leads_nowhere_is_named(measure_file):
    flags = ["--probability", "out.scores.2.v", "--gold", "review.0.labels.0"]
    assert 'no column "out.scores.2.v"' in measure_file(NESTED, *flags).err


def test_fasttexts_likeliest_labels_are_a_map_and_never_texts_to_ask(measure_file, write):
    sure, labels = [0.7, 0.6, 0.8, 0.5], [f"__label__{name}" for name in "abab"]
    lines = "".join(f"{label} {p} __label__c 0.1\n" for label, p in zip(labels, sure, strict=True))
    result = measure_file(lines, "--gold", write("y.txt", "\n".join(labels)), name="p.txt")
    assert result["brier"]["value"] == pytest.approx(sum((1 - p) ** 2 for p in sure) / 4)


def test_unlabelled_traffic_may_be_a_log_too(measure_file, write):
    rows = [{"label": "Yes" if at % 50 else "No", "out": chat("*Yes")} for at in range(400)]
    rows += [{"label": "Yes", "out": chat("No")}] * 100
    traffic = write(
        "traffic.jsonl", [{"out": chat("No" if at % 4 else "*Yes")} for at in range(80)]
    )
    result = measure_file(rows, "--max-error", "0.1", "--unlabelled", traffic)
    assert "25.0%" in " ".join(finding["text"] for finding in result.findings)


@pytest.mark.parametrize("others", ["", " __label__c 0.1"])
def test_a_text_under_fasttexts_threshold_counts_against_a_pass(measure_file, write, others):
    said = [None, "pos", None, "neg", "pos", None]
    lines = "".join(f"__label__{label} 0.8{others}\n" if label else "\n" for label in said)
    texts = "".join(
        f"__label__{label} some text, here\n" for label in ["neu", *["pos", "neg"] * 2, "pos"]
    )
    result = measure_file(lines, "--gold", write("test.txt", texts), name="p.txt")
    assert result["accuracy"]["value"] == pytest.approx(1 / 3)
    assert [row["line"] for row in result["rows"]["details"]["set_aside_rows"]] == [1, 3, 6]


def test_fasttext_may_list_fewer_labels_on_some_lines_or_give_no_probabilities(measure_file, write):
    gold = ["--gold", write("test.txt", "".join(f"__label__{c}\n" for c in "abc"))]
    lines = "__label__a 0.6 __label__b 0.2 __label__c 0.2\n__label__b 0.9\n__label__a 0.8\n"
    result = measure_file(lines, *gold, name="p.txt")
    assert result["brier"]["value"] == pytest.approx((0.4**2 + 0.1**2 + 0.8**2) / 3)
    result = measure_file("__label__a\n__label__b\n__label__a\n", *gold, name="p.txt")
    assert result["accuracy"]["value"] == pytest.approx(2 / 3)
    assert "predict-prob" in " ".join(result["rows"]["details"]["reading_notes"])
