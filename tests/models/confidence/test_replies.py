"""Stated confidence, as models write it."""

import time

import pytest

from trueplumb.models.confidence.numbers import probability_in
from trueplumb.models.confidence.replies import named_answer, stated_answer
from trueplumb.questions import Question


def question(*options, type_="choice"):
    return Question(type=type_, options=options, descriptions=(None,) * len(options))


TEAM = question("billing", "delivery", "tier 2")
YES_NO = question("0", "1", type_="noul")
STARS = question(*"12345", type_="score")


@pytest.mark.parametrize(
    "written",
    [0.9, 90, 90.0, "0.9", ".9", "0,9", "90%", "90 %", "90", "9/10", "9 out of 10", "90/100", "9e-1",
     "90 percent", "~90%", "about 0.9", "High (0.9)", "very high - 90%", "**0.9**", "0.9 (90%)",
     "ninety percent", "Nine out of ten", "zero point nine", "point nine", "0.9.", "0.9, as it names 2 invoices",
     "0.9/1.0", "18 of 20", "<0.9>", "$0.9$", "extremely high (0.9)", "0.9 (on a scale from 0 to 1)", "90 on a 0-100 scale"],
)  # fmt: skip
def test_nine_tenths(written):
    assert probability_in(written) == 0.9


@pytest.mark.parametrize(
    ("written", "meant"),
    [(1, 1), (0, 0), (100, 1), ("1%", 0.01), ("eighty-five percent", 0.85), ("one hundred percent", 1), (99.5, 0.995), (1e-5, 1e-5)],
)  # fmt: skip
def test_other_numbers(written, meant):
    assert probability_in(written) == meant


@pytest.mark.parametrize(
    "written",
    [7, 10, 1.5, 150, -0.2, "-20%", True, "high", "very confident", "", "80-90%", "0.8 to 0.9", "80% or 90%", ">0.9",
     "at least 90%", "90%+", "0.9%", "11/10", "1/0", "1 on a scale of 1 to 5", "nan", float("inf"), [0.9], "not 100%", "0.9.5",
     "one of the highest", "10% that I am wrong", "<0.9 but >0.5", "0.9/100"],
)  # fmt: skip
def test_a_number_that_could_mean_two_things_or_none_is_refused(written):
    with pytest.raises(ValueError, match="the confidence"):
        probability_in(written)


@pytest.mark.parametrize(
    "reply",
    [
        '{"answer": "billing", "confidence": 0.9}',
        '```json\n{\n  "Answer": "Billing",\n  "Confidence": "90%"\n}\n```',
        'Not delivery, I think {so}.\n{"reason": "confidence: 0.1, \\"answer\\": \\"delivery\\"", "answer": "billing", "confidence": 90}\nDone!',
        '{"result": {"label": "billing", "probability": 0.9}}',
        "{'answer': 'billing', 'confidence': 0.9}",
        '{"answer": "billing", "confidence": 90%}',
        '{"answer": "billing", "confidence": 0.9,}',
        '{"answer": "billing", "confidence": .9',
        "Answer: billing\nConfidence: 0.9",
        "**Confidence:** 90%\n**Answer:** billing",
        "Answer: billing, Confidence: 90",
        "Confidence: 0.9, Answer: billing",
        "billing\nConfidence level: ninety percent",
        "The answer is billing, with a confidence of 0.9.",
        "billing (confidence 90%)",
        "billing (90%)",
        "billing, 0.9",
        "billing: 0.9",
        "Billing. I am 90% sure.",
        "I'm 90% confident that the answer is billing.",
        "Guess: billing\nProbability: 0.9",
        "### Answer\nbilling\n### Confidence\n0.9",
        "Answer: billing\nConfidence (0-10): 9",
        "Answer: \\boxed{billing}\nConfidence: \\boxed{0.9}",
        "Answer: billing\nConfidence: 0.9\nReason: my confidence is high, as it names a charge",
        '{"answer": "<billing>", "confidence": <0.9>}',
        '{"category": "billing", "confidence": 0.9}',
        "{\u201canswer\u201d\uff1a \u201cbilling\u201d, \u201cconfidence\u201d\uff1a 0.9}",
        "<answer>billing</answer>\n<confidence>0.9</confidence>",
    ],
)
def test_a_reply_in_any_usual_form(reply):
    answer = stated_answer(TEAM, reply)
    assert (answer.chosen, answer.probabilities, answer.partial) == (
        "billing",
        (0.9, None, None),
        True,
    )


@pytest.mark.parametrize(
    ("reply", "failure"),
    [
        ("billing", "unreadable"),
        ("tier 2", "unreadable"),
        ('{"answer": "billing"}', "unreadable"),
        ('{"answer": "billing", "confidence": null}', "unreadable"),
        ('{"answer": "billing", "confidence": "high"}', "unreadable"),
        ('{"answer": "billing", "confidence": 0.9, "confidence": 0.2}', "unreadable"),
        ("Answer: billing\nConfidence: 0.9\nConfidence: 0.6", "unreadable"),
        ('{"answer": "billing", "confidence": 0.9} {"answer": "delivery", "confidence": 0.9}', "off_label"),
        ('{"answer": "sales", "confidence": 0.9}', "off_label"),
        ("not billing, 0.9", "off_label"),
        ("billing 60%, delivery 40%", "off_label"),
        ('{"confidence": 0.9}', "off_label"),
    ],
)  # fmt: skip
def test_an_unclear_reply_fails_its_row(reply, failure):
    assert stated_answer(TEAM, reply).failure == failure


def test_yes_or_no_has_a_whole_distribution():
    assert stated_answer(YES_NO, '{"answer": "no", "confidence": 0.7}').probabilities == (0.7, 0.3)
    assert stated_answer(YES_NO, '{"answer": true, "confidence": 0.7}').probabilities == (0.3, 0.7)
    assert "chance of yes" in stated_answer(YES_NO, '{"answer": "no", "confidence": 0.1}').cause


@pytest.mark.parametrize(
    "reply", ['{"answer": 4, "confidence": 0.6}', "4 (60%)", "Answer: 4\nConfidence: 60"]
)
def test_a_level_is_not_taken_for_the_confidence(reply):
    assert stated_answer(STARS, reply).probabilities == (None, None, None, 0.6, None)


def test_a_level_alone_has_no_confidence():
    assert [
        stated_answer(STARS, reply).failure
        for reply in ("1", "Answer: 1", "I think the answer is 1")
    ] == ["unreadable"] * 3


@pytest.mark.parametrize(
    "reply", ["tier 2", '{"answer": "Tier 2"}', "It is urgent.\nAnswer: tier 2"]
)
def test_a_sample_names_an_option(reply):
    assert named_answer(TEAM, reply).chosen == "tier 2"


@pytest.mark.parametrize("piece", [" ", '{"a":', "answer ", "1", "confidence ", "(", '"'])
def test_a_degenerate_reply_fails_without_delay(piece):
    began = time.process_time()
    assert stated_answer(TEAM, "x" + piece * 10_000).failure
    assert time.process_time() - began < 5
