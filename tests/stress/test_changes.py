"""The user's own changes: functions and tables of pairs, with what they must do."""

import random

import pandas as pd
import pytest

from tests.scripted import TEAMS
from tests.stress import reader
from trueplumb import TrueplumbError, stress
from trueplumb.stress import Change

LITERAL = "--model=python:tests.stress.reader:literal"
QUIET = ("--json", "--no-save")
ROWS = [line.split(",") for line in reader.texts(150).splitlines()[1:]]
REVIEWS = pd.DataFrame(
    {"text": [f"{'good' if at % 2 else 'bad'} film {at}" for at in range(160)]}
    | {"label": ["negative", "positive"] * 80}
)


def polite(text):
    return f"{text}, thanks"


def sentiment(text):
    score = 2 * text.count("good") - 2 * text.count("bad") + 0.5 * text.count("fun")
    positive = 1 / (1 + 2.0**-score)
    return {"negative": 1 - positive, "positive": positive}


def measured(*changes, model=sentiment, **options):
    return stress.measure(REVIEWS, model, changes=list(changes), **options)


def test_functions_get_a_verdict_each_and_run_alone(run, write):
    changes = ["python:tests.stress.test_changes:polite", "python:builtins:str.upper,name=loud"]
    file = write("texts.csv", reader.texts(150))
    result = run("stress", file, LITERAL, *(f"--change={own}" for own in changes), "--full", *QUIET)
    found = {f["scope"]["change"]: f for f in result.all("invariance")}
    assert (found["polite"]["verdict"], found["polite"]["value"]) == ("HOLDS", 0)
    # With no keyword it gives the first team, which is right for a third.
    assert (found["loud"]["verdict"], found["loud"]["value"]) == ("FAILS", pytest.approx(2 / 3))
    assert [f["scope"]["suite"] for f in result.all("suite")] == ["custom"]
    assert all(w["change"] == w["text"].upper() for w in found["loud"]["details"]["witnesses"])


@pytest.mark.parametrize(
    ("added", "expect", "check", "verdict", "value"),
    [
        ("fun", "more positive", "direction", "HOLDS", 0),
        ("fun", "must less Negative", "direction", "HOLDS", 0),
        ("today", "more positive", "direction", "FAILS", 1),
        ("today", "not less positive", "monotonicity", "HOLDS", 0),
        ("bad", "not down", "monotonicity", "FAILS", 1),
        ("bad", "down", "direction", "HOLDS", 0),
        ("good good", "becomes positive", "new_label", "HOLDS", 0),
        ("fun", "becomes positive", "new_label", "FAILS", 0.5),
    ],
)
def test_a_change_must_move_the_answer_its_way(added, expect, check, verdict, value):
    found = measured(Change(lambda text: f"{text} {added}", expect), full=True)[check]
    assert (found.verdict, found.value) == (verdict, value)


def test_noise_is_no_break_and_no_move():
    rng = random.Random(0)

    def noisy(text):
        positive = sentiment(text)["positive"] + rng.uniform(-0.15, 0.15)
        return [1 - positive, positive]

    ways = (Change(polite, "more positive"), Change(polite, "not less positive"))
    report = measured(*ways, model=noisy)
    assert report["direction"].verdict == "INCONCLUSIVE"
    assert report["monotonicity"].verdict != "FAILS"
    assert report["monotonicity"].details["figures"]["observed"] > 0.2


def test_a_bare_label_that_stays_shows_nothing_either_way():
    def label(text):
        return "positive" if "good" in text else "negative"

    report = measured(Change(polite, "more positive"), model=label)
    assert report["direction"].verdict == "INCONCLUSIVE"


def test_an_item_counts_once_by_the_mean_of_its_variants():
    def variants(text):
        return (
            [f"{text} a", f"{text} b", f"{text} c", f"{text} bad bad"] if "good" in text else None
        )

    found = measured(variants, full=True)["invariance"]
    assert (found.n, found.value) == (80, 0.25)


def test_a_random_function_changes_a_text_alike_in_every_run():
    def some(text):
        return f"{text} bad bad" if random.random() < 0.5 else f"{text}."

    state = random.getstate()
    assert measured(some)["invariance"] == measured(some)["invariance"]
    assert random.getstate() == state


@pytest.mark.parametrize("labelled", [True, False])
def test_a_table_of_pairs_needs_no_other_file_and_no_labels(run, write, labelled):
    rows = [
        {"original": text, "changed": changed, "change": name, "expect": expect}
        | ({"label": label} if labelled else {})
        for text, label in ROWS
        for name, changed, expect in (
            ("polite", polite(text), "must not change"),
            ("mixed up", f"An invoice. {text}", f"becomes {TEAMS[0]}"),
        )
    ]
    classes = () if labelled else ("--classes", ",".join(TEAMS))
    result = run("stress", "--change", write("pairs.jsonl", rows), LITERAL, *classes, *QUIET)
    assert result["stress"]["n"] == 150
    assert [result[id_]["verdict"] for id_ in ("invariance", "new_label", "stress")] == [
        "HOLDS"
    ] * 3
    assert bool(result.all("accuracy")) == labelled


def test_with_no_labels_a_model_that_reads_nothing_does_not_pass():
    texts, classes = REVIEWS[["text"]], ["negative", "positive"]
    assert stress.measure(texts, sentiment, changes=polite, classes=classes)
    assert not stress.measure(texts, lambda _: "positive", changes=polite, classes=classes)
    with pytest.raises(TrueplumbError, match="no true labels"):
        stress.measure(texts, sentiment, classes=classes)


def test_labels_under_a_name_of_their_own_are_found_among_known_classes():
    rows = REVIEWS.rename(columns={"label": "mood"})[:20]
    report = stress.measure(rows, sentiment, changes=polite, classes=["negative", "positive"])
    assert report["accuracy"].value == 1


def test_a_pair_whose_text_is_no_item_rules_a_pass_out():
    pairs = pd.DataFrame({"text": REVIEWS.text, "changed": REVIEWS.text + "!"})
    assert stress.measure(REVIEWS, sentiment, changes=pairs)
    report = stress.measure(REVIEWS[1:], sentiment, changes=pairs)
    assert report["invariance"].unseen == ("Not asked: 1 pair whose text is no item.",)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text, "changes none of the 160 items"),
        (lambda _: 1 / 0, "raised ZeroDivisionError"),
        (len, "Return the changed text"),
        (Change(polite, "sideways"), "is not what a change can do"),
        (Change(polite, "more neutral"), '"neutral" is not'),
        (Change(polite, question="topic"), 'no question "topic"'),
        ("python:math:pi", "is not a function"),
        ("python:no_such_module:f", "cannot be loaded"),
        ("python:builtins:str.upper,colour=red", "no option colour"),
        (Change(pd.DataFrame({"a": ["x"], "b": ["y"]})), 'needs the columns "text" and "changed"'),
        (Change(pd.DataFrame({"text": ["x"], "changed": [""]})), '"changed" is empty'),
        (Change(pd.DataFrame({"text": ["x"], "changed": ["y"]})), "not among the usable items"),
    ],
)
def test_a_change_that_cannot_be_used_is_refused(change, message):
    with pytest.raises(TrueplumbError, match=message):
        measured(change)
