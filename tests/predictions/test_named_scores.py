"""Replies of pipelines and hosted classifiers. Each shape follows its SDK's types."""

import json
from pathlib import Path

import numpy as np
import pytest

from trueplumb import TrueplumbError
from trueplumb.calibration.inputs import Inputs
from trueplumb.calibration.options import CalibrationOptions
from trueplumb.predictions.multilabel.rows import labels_of

# What transformers 5 wrote for eight film reviews, and for four images.
PIPELINES = json.loads((Path(__file__).parent / "samples" / "pipelines.json").read_text())
REVIEWS = ["POSITIVE", "NEGATIVE", "POSITIVE", "POSITIVE"] + ["NEGATIVE"] * 3 + ["POSITIVE"]

rng = np.random.default_rng(0)
N, NAMES = 40, ["positive", "neutral", "negative"]
P = rng.dirichlet([0.7] * 3, N)
Y = [NAMES[rng.choice(3, p=p)] for p in P]
OWN = rng.random((N, 3))
MARKS = rng.random((N, 3)) < OWN


def ranked(p):
    return sorted(zip(NAMES, p.tolist(), strict=True), key=lambda pair: -pair[1])


def items(p, name, score, times=1, **more):
    return [{name: label, score: times * value, **more} for label, value in ranked(p)]


def mapped(p, spell=str):
    return {spell(name): value for name, value in zip(NAMES, p.tolist(), strict=True)}


def lists(p, names, scores):
    return dict(zip((names, scores), map(list, zip(*ranked(p), strict=True)), strict=True))


def cohere(p):
    (best, sure), *_ = ranked(p)
    labels = {name: {"confidence": value} for name, value in mapped(p).items()}
    answers = {"prediction": best, "predictions": [best], "confidence": sure, "confidences": [sure]}
    return {"id": f"c-{p[0]}", **answers, "labels": labels, "classification_type": "single-label"}


def moderation(p):
    flags = {name: value > 0.5 for name, value in mapped(p).items()}
    return {"flagged": True, "categories": flags, "category_scores": mapped(p) | {"illicit": None}}


def azure_sentiment(p):
    sentence = {"sentiment": "neutral", "confidenceScores": mapped(p[::-1]), "offset": 0}
    return {"sentiment": ranked(p)[0][0], "confidenceScores": mapped(p), "sentences": [sentence]}


SERVICES = {
    "Comprehend": lambda p: {"File": "in.txt", "Classes": items(p, "Name", "Score")},
    "Comprehend's labels": lambda p: {"Labels": items(p, "Name", "Score", Page=1)},
    "Comprehend's sentiment": lambda p: {
        "Sentiment": ranked(p)[0][0].upper(),
        "SentimentScore": mapped(p, str.title),
    },
    "Rekognition": lambda p: {
        "Labels": items(p, "Name", "Confidence", 100, Parents=[{"Name": "Thing"}]),
        "LabelModelVersion": "3.0",
    },
    "Vertex": lambda p: {"prediction": {"ids": [*"123"]} | lists(p, "displayNames", "confidences")},
    "Vertex's tables": lambda p: {"predictions": [{"classes": NAMES, "scores": p.tolist()}]},
    "Natural Language": lambda p: {"categories": items(p, "name", "confidence", severity=0)},
    "Cloud Vision": lambda p: {
        "responses": [{"labelAnnotations": items(p, "description", "score", mid="/m/1")}]
    },
    "Azure Language": lambda p: {"class": items(p, "category", "confidenceScore"), "warnings": []},
    "Azure's sentiment": azure_sentiment,
    "Custom Vision": lambda p: {
        "id": f"v-{p[0]}",
        "predictions": items(p, "tagName", "probability", tagId="7"),
    },
    "Cohere": cohere,
    "Cohere's reply": lambda p: {"id": f"r-{p[0]}", "classifications": [cohere(p)]},
    "OpenAI": moderation,
    "OpenAI's reply": lambda p: {"model": "omni-moderation-latest", "results": [moderation(p)]},
    "zero-shot": lambda p: lists(p, "labels", "scores"),
    "pairs": lambda p: {"top": [list(pair) for pair in ranked(p)]},
}
PLACES = {
    "beside": lambda reply, truth: reply | {"gold": truth},
    "under": lambda reply, truth: {"label": truth, "response": reply},
    "deep": lambda reply, truth: {"a": {"b": {"label": truth}}, "c": {"d": {"e": [reply]}}},
}


def read(path, **options):
    return Inputs(CalibrationOptions(file=str(path), **options)).predictions()


def assert_is_the_choice(rows):
    assert not labels_of(rows)
    assert rows.probability == pytest.approx(P.max(axis=1))
    assert rows.correct.tolist() == [NAMES[p.argmax()] == y for p, y in zip(P, Y, strict=True)]


@pytest.mark.parametrize("service", SERVICES)
def test_a_distribution_is_read_wherever_it_lies(write, service):
    replies = [SERVICES[service](p) for p in P]
    for place in PLACES.values():
        assert_is_the_choice(read(write("rows.jsonl", list(map(place, replies, Y))))[0])
    truth = write("y.txt", "\n".join(Y))
    assert_is_the_choice(read(write("rows.jsonl", replies), gold=str(truth))[0])


@pytest.mark.parametrize("service", SERVICES)
def test_independent_scores_are_a_question_each(write, service):
    replies = [SERVICES[service](p) for p in OWN]
    several = [np.array(NAMES)[marks].tolist() for marks in MARKS]
    single = np.array([[name == y for name in NAMES] for y in Y])
    for truths, marks in ((several, MARKS), (Y, single)):
        for place in PLACES.values():
            rows, _ = read(write("rows.jsonl", list(map(place, replies, truths))))
            order = [NAMES.index(label.lower()) for label in labels_of(rows)]
            assert rows.distribution == pytest.approx(OWN[:, order])
            assert (rows.truths == marks[:, order]).all()


@pytest.mark.parametrize("service", ["Comprehend's sentiment", "Azure's sentiment", "OpenAI"])
def test_a_services_own_answer_is_never_the_truth(write, service):
    with pytest.raises(TrueplumbError, match="true labels"):
        read(write("rows.jsonl", [SERVICES[service](p) for p in P]))


def test_a_reply_for_several_inputs_gives_a_row_for_each(write):
    documents = [{"id": f"d{at}"} | SERVICES["Azure Language"](p) for at, p in enumerate(P)]
    job = {"status": "succeeded", "tasks": {"items": [{"results": {"documents": documents}}]}}
    truth = write("y.csv", "id,label\n" + "".join(f"d{at},{Y[at]}\n" for at in reversed(range(N))))
    assert_is_the_choice(read(write("job.json", json.dumps(job)), gold=str(truth))[0])
    batches = [{"classifications": [*map(cohere, batch)]} for batch in np.split(P, 4)]
    truth = write("y.txt", "\n".join(Y))
    assert_is_the_choice(read(write("batches.jsonl", batches), gold=str(truth))[0])


def test_a_jobs_lines_find_their_labels_in_any_order(write):
    order = rng.permutation(N).tolist()
    lines = [SERVICES["Comprehend"](P[at]) | {"Line": str(at)} for at in order]
    rows, _ = read(write("out.jsonl", lines), gold=str(write("y.txt", "\n".join(Y))))
    assert_is_the_choice(rows.take(np.argsort(order)))
    lines = [{"instance": {"content": f"gs://b/{at}"}} | SERVICES["Vertex"](P[at]) for at in order]
    truth = write("y.csv", "uri,label\n" + "".join(f"gs://b/{at},{Y[at]}\n" for at in range(N)))
    rows, _ = read(write("out.jsonl", lines), gold=str(truth))
    assert_is_the_choice(rows.take(np.argsort(order)))


def test_a_failed_request_counts_against_a_pass(write):
    records = [{"label": y, "response": SERVICES["Vertex"](p)} for p, y in zip(P, Y, strict=True)]
    records[5]["response"] = {"error": "quota"}
    assert read(write("rows.jsonl", records))[0].unscored["line"].to_list() == [6]


def test_other_things_with_scores_leave_a_confidence_alone(write):
    records = [{"correct": True, "confidence": 0.7, "hits": items(p, "name", "score")} for p in OWN]
    assert read(write("rows.jsonl", records))[0].probability == pytest.approx([0.7] * N)


def test_a_nested_label_and_number_may_be_the_truth_and_the_probability_of_yes(write):
    rows = zip(MARKS[:, 0].tolist(), OWN[:, 0].tolist(), strict=True)
    records = [{"row": {"label": "yes" if y else "no", "probability": p}} for y, p in rows]
    assert read(write("rows.jsonl", records))[0].gold.tolist() == MARKS[:, 0].tolist()


def test_the_log_probabilities_of_a_few_options_are_no_independent_scores(write):
    records = [
        {"label": y, "top_logprobs": mapped(np.log(0.6 * p))} for p, y in zip(P, Y, strict=True)
    ]
    assert_is_the_choice(read(write("rows.jsonl", records))[0])


@pytest.mark.parametrize("call", ["top1", "all", "one_by_one", "one_by_one_all"])
def test_text_classification(write, call):
    outputs, tops = PIPELINES[call], PIPELINES["top1"]
    files = [
        (write("a.json", json.dumps(outputs)), {"gold": str(write("y.txt", "\n".join(REVIEWS)))}),
        (
            write(
                "b.jsonl", [{"label": y, "out": o} for y, o in zip(REVIEWS, outputs, strict=True)]
            ),
            {},
        ),
    ]
    for path, options in files:
        rows, reading = read(path, **options)
        assert rows.probability == pytest.approx([top["score"] for top in tops])
        assert rows.correct.tolist() == [
            t["label"] == y for t, y in zip(tops, REVIEWS, strict=True)
        ]
        assert not reading.notes
        of_yes = [t["score"] if t["label"] == "POSITIVE" else 1 - t["score"] for t in tops]
        rows, _ = read(path, positive="POSITIVE", **options)
        assert rows.probability == pytest.approx(of_yes, abs=1e-6)


def test_a_pipelines_sigmoid_is_no_distribution_though_it_nearly_adds_up(write):
    truth = str(write("y.txt", "\n".join(REVIEWS)))
    rows, _ = read(write("a.json", json.dumps(PIPELINES["sigmoid"])), gold=truth)
    assert labels_of(rows) == ("POSITIVE", "NEGATIVE")
    assert rows.distribution[0].tolist() == [each["score"] for each in PIPELINES["sigmoid"][0]]


def test_zero_shot(write):
    kinds = ["praise" if review == "POSITIVE" else "complaint" for review in REVIEWS]
    truth = str(write("y.txt", "\n".join(kinds)))
    rows, _ = read(write("a.json", json.dumps(PIPELINES["zero_shot"])), gold=truth)
    assert rows.probability.tolist() == [each["scores"][0] for each in PIPELINES["zero_shot"]]
    rows, _ = read(write("b.json", json.dumps(PIPELINES["zero_shot_multi"])), gold=truth)
    assert rows.distribution[0].tolist() == PIPELINES["zero_shot_multi"][0]["scores"]
    # Each row lists its labels from the likeliest, so no position among them is a class.
    with pytest.raises(TrueplumbError, match="--classes"):
        read(
            write("a.json", json.dumps(PIPELINES["zero_shot"])),
            gold=str(write("n.txt", "0\n1\n" * 4)),
        )


def test_image_classification_gives_the_top_of_a_distribution(write):
    outputs = PIPELINES["image"]
    truths = [outputs[0][0]["label"], outputs[1][1]["label"], "tabby, tabby cat", "whistle"]
    records = [{"label": y, "predictions": o} for y, o in zip(truths, outputs, strict=True)]
    rows, _ = read(write("rows.jsonl", records))
    assert rows.probability.tolist() == [output[0]["score"] for output in outputs]
    assert rows.correct.tolist()[:3] == [True, False, False]


def test_a_label_is_one_under_all_its_spellings(write):
    def scores(at):
        harm, hate = OWN[at, :2].tolist()
        return {"self-harm": harm, "self_harm": harm, " Hate" if at == 3 else "hate": hate}

    records = [
        {"labels": ["hate"] * (at % 2), "r": {"category_scores": scores(at)}} for at in range(N)
    ]
    rows, _ = read(write("rows.jsonl", records))
    assert labels_of(rows) == ("self-harm", "hate")
    assert rows.distribution == pytest.approx(OWN[:, :2])


def placeholders(p):
    return [{"label": f"LABEL_{at}", "score": p[at]} for at in np.argsort(-p)]


@pytest.mark.parametrize(
    "reply",
    [
        lambda p: placeholders(p)[0],
        lambda p: {"out": placeholders(p)[:1]},
        lambda p: {"out": placeholders(p)[:2]},
        lambda p: {"scores": placeholders(p)},
    ],
)
def test_a_pipelines_placeholders_take_the_users_names(write, reply):
    path = write("rows.jsonl", [{"gold": y} | reply(p) for p, y in zip(P, Y, strict=True)])
    with pytest.raises(TrueplumbError, match="from LABEL_0 on"):
        read(path)
    assert_is_the_choice(read(path, classes=NAMES)[0])
    records = [{"gold": NAMES.index(y)} | reply(p) for p, y in zip(P, Y, strict=True)]
    assert_is_the_choice(read(write("rows.jsonl", records), classes=NAMES)[0])


@pytest.mark.parametrize("place", ["beside", "under"])
@pytest.mark.parametrize("service", ["Vision", "Vertex"])
def test_a_reply_that_lists_nothing_is_no_failure(write, service, place):
    def reply(p):
        sure = {name: score for name, score in ranked(p) if score > 0.7}
        if service == "Vertex":
            return {"prediction": {"displayNames": [*sure], "confidences": [*sure.values()]}}
        found = [{"description": name, "score": score} for name, score in sure.items()]
        return {"labelAnnotations": found} if found else {}

    replies = [*map(reply, OWN[:-1]), {"error": {"code": 8}}]
    truths = [np.array(NAMES)[marks].tolist() for marks in MARKS]
    rows, _ = read(write("rows.jsonl", list(map(PLACES[place], replies, truths))))
    assert rows.unscored["line"].to_list() == [N]
    assert rows.unlisted.sum() == (OWN[:-1] <= 0.7).sum()


def test_one_class_of_a_top_k_list_says_what_it_needs(write):
    records = [{"gold": y, "out": ranked(p)[:2]} for p, y in zip(P, Y, strict=True)]
    with pytest.raises(TrueplumbError, match="do not list"):
        read(path := write("rows.jsonl", records), positive="neutral")
    rows, _ = read(path, positive="neutral", multi_label=True)
    assert rows.unlisted.tolist() == (P.argmin(axis=1) == 1).tolist()
