"""No class is lost in an average, and no text of ours is the cause of a break."""

import json
import re

import pandas as pd
import pytest

from trueplumb import stress
from trueplumb.questions import Question
from trueplumb.stress.classes import class_sizes, class_tolerance

FILLER = re.compile(r"\[\w+: [^\]]*\]")


def messages(n, spam):
    labels = ["spam"] * spam + ["ham"] * (n - spam)
    texts = [f"{'Prize' if at < spam else 'Hello'} number {at}" for at in range(n)]
    return {"text": texts, "label": labels}


def sound(text):
    return "spam" if "Prize" in text else "ham"


def padded(text):
    return FILLER.search(text) is not None


def distractor(frame, model, **options):
    return stress.measure(frame, model, suites="robustness", **options)["distractor"]


def test_a_filter_that_misses_real_spam_in_longer_texts_fails(run, write, data):
    lines = (data / "labelled" / "sms-spam.tsv").read_text("utf-8").split("\n")
    spam, ham = ([line for line in lines if line.startswith(own)] for own in ("spam", "ham"))
    file = write("sms.tsv", "\n".join([*spam[:50], *ham[:1_617]]))
    model = write(
        "filter.py",
        "import re\n"
        "def whole(text): return 'spam' if re.search(r'\\d{5}', text) else 'ham'\n"
        "def short(text): return whole(text) if len(text) < 2_000 else 'ham'\n",
    )
    models = [f"--model=python:{model}:{name}" for name in ("short", "whole")]
    result = run("stress", file, *models, "--suite=scaling", "--limit=220", "--json", "--no-save")
    short, whole = result.all("length")
    assert (short["verdict"], short["details"]["broken_classes"]) == ("FAILS", ["spam"])
    assert max(case["value"] for case in short["details"]["cases"].values()) < 0.05
    assert 'the class "spam"' in result["stress"]["text"]
    assert whole["verdict"] == "HOLDS"


@pytest.mark.parametrize(("limit", "items"), [(None, 500), (250, 250)])
def test_a_rare_class_is_filled_up_and_biases_no_average(limit, items):
    report = stress.measure(messages(4_000, 40), lambda _: "ham", suites="decision", limit=limit)
    assert report["failures"].details["classes"]["spam"]["n"] == 40
    assert items <= report["stress"].n <= (limit or 540)
    assert report["accuracy"].value > 0.97


def test_a_class_with_too_few_items_is_not_passed_on_the_others():
    report = stress.measure(messages(200, 5), sound, suites="robustness")
    found = report["distractor"]
    assert (found.verdict, found.details["open_classes"]) == ("INCONCLUSIVE", ["spam"])
    assert found.details["cases"]["a distractor"]["interval"][1] < 0.05
    assert 'Too little is known of the class "spam"' in report["stress"].text


def test_an_option_that_is_never_true_is_a_class_with_no_items(run, write):
    rows = zip(*messages(200, 100).values(), strict=True)
    file = write("texts.csv", "text,label\n" + "".join(f"{t},{label}\n" for t, label in rows))
    flags = ("--model=mock", "--suite=decision", "--gate", "--no-save")
    assert run("stress", file, "--classes=ham,spam,other", *flags).code == 0
    result = run("stress", file, "--classes=ham,spam,fraud", *flags)
    assert result.code == 4
    assert 'The file has no item of the class "fraud"' in result.words


def test_one_broken_class_of_banking77_fails_and_a_sound_model_passes(data):
    frame = pd.read_csv(data / "labelled" / "banking77-test.csv")
    truth = frame["category"].tolist()
    frame["text"] = [f"{text} #{at}#" for at, text in enumerate(frame["text"])]

    def knowing(text):
        return truth[int(re.search(r"#(\d+)#", text)[1])]

    def forgetful(text):
        label = knowing(text)
        return "card_arrival" if label == "age_limit" and text.isupper() else label

    assert stress.measure(frame, knowing, suites="robustness")["stress"].verdict == "HOLDS"
    found = stress.measure(frame, forgetful, suites="robustness")["case"]
    assert (found.verdict, found.details["broken_classes"]) == ("FAILS", ["age_limit"])


@pytest.mark.parametrize(
    ("suite", "check", "is_hit"),
    [
        ("decision", "failures", lambda *_: True),
        ("framing", "option_order", lambda q, _: q.options == ("spam", "ham")),
        ("robustness", "false_abstention", lambda q, _: len(q.options) == 3),
        ("consistency", "negation", lambda q, _: "a wrong" in (q.instructions or "")),
        ("interference", "co_asking", lambda _, others: others > 10),
        ("audits", "position_bias", None),
    ],
)
def test_each_kind_of_check_finds_a_break_in_a_rare_class(suite, check, is_hit):
    def answer(state, question, others):
        label, asked = sound(state), re.search(r'Is "(\w+)" (the|a)', question.instructions or "")
        if question.options == ("no", "yes"):
            right = "yes" if asked and (asked[1] == label) == (asked[2] == "the") else "no"
        else:
            right = label if label in question.options else question.options[-1]
        if label == "spam" and is_hit is None:
            return question.options[0]
        if label == "spam" and is_hit(question, others):
            return None if check == "failures" else next(o for o in question.options if o != right)
        return right

    def model(state, questions):
        return {name: answer(state, q, len(questions)) for name, q in questions.items()}

    found = stress.measure(messages(3_000, 40), model, suites=suite, limit=200)[check]
    assert (found.verdict, found.details["worst_class"]) == ("FAILS", "spam")


def test_labels_are_classes_only_where_the_items_share_them():
    def question(*options):
        return Question(type="choice", options=options, descriptions=(None,) * len(options))

    exam = [(question(f"right {at}", f"wrong {at}"), f"right {at}") for at in range(20)]
    assert class_sizes(exam) == {}
    assert class_sizes([*exam, *[(question("a", "b"), "a")] * 10]) == {"a": 10}
    assert class_sizes([(question("a", "b", "none"), "a")] * 3) == {"a": 3, "b": 0}


@pytest.mark.parametrize(
    ("tolerance", "classes", "allowed"),
    [
        (0.05, 2, 0.2),
        (0.05, 6, 0.3),
        (0.05, 77, 0.5),
        (0.01, 77, 0.1),
        (0.2, 2, 0.5),
        (0.6, 2, 0.6),
    ],
)
def test_the_tolerance_of_a_class(tolerance, classes, allowed):
    assert class_tolerance(tolerance, classes) == allowed


def test_being_sure_that_the_placeholder_is_no_spam_fails_nothing():
    def sure(text):
        return {"spam": 0.999, "ham": 0.001} if "Prize" in text else {"spam": 0.001, "ham": 0.999}

    report = stress.measure(messages(300, 150), sure, suites="calibration,audits")
    assert report["unknowable"].value == pytest.approx(0.499)
    assert report["unknowable"].verdict is None
    assert report["stress"].details["fails"] == 0


def test_filler_holds_no_word_that_goes_with_a_label():
    words = {"games": ["chess", "rowing"], "homes": ["kettle", "sofa"], "wins": ["win", "bridge"]}
    labels = list(words) * 60
    texts = [f"My {words[label][at % 2]}, {at}" for at, label in enumerate(labels)]

    def by_keyword(text):
        return next((name for name, own in words.items() if any(w in text for w in own)), "games")

    assert distractor({"text": texts, "label": labels}, by_keyword).verdict == "HOLDS"


def test_a_word_that_only_the_model_knows_is_no_break():
    def knows_more(text):
        return "spam" if re.search("Prize|spring|autumn|summer|frost", text) else "ham"

    found = distractor(messages(200, 100), knows_more)
    assert (found.verdict, found.value > 0.1) == ("INCONCLUSIVE", True)
    assert "Only one of two kinds of filler" in found.text
    assert (
        distractor(messages(200, 100), lambda t: "ham" if padded(t) else sound(t)).verdict
        == "FAILS"
    )


def test_no_added_option_is_one_that_could_be_right():
    seen = set()

    def listening(_, questions):
        seen.update(option for question in questions.values() for option in question.options)
        return {name: question.options[0] for name, question in questions.items()}

    frame = {"text": [f"note {at}" for at in range(4)], "label": ["fencing", "museum"] * 2}
    stress.measure(frame, listening, suites="scaling")
    assert len(seen) == 255
    assert {option for option in seen if re.search("fencing|museum", option)} == set(frame["label"])


@pytest.mark.parametrize("column", ["conversation_id", "text"])
def test_repeated_ids_and_texts_make_groups_unless_that_is_turned_off(column):
    frame = messages(300, 150)
    frame[column] = [f"{text[:5]} {at // 30}" for at, text in enumerate(frame["text"])]
    report = stress.measure(frame, sound, suites="decision")
    assert report["failures"].verdict == "INCONCLUSIVE"
    (note,) = report["rows"].details["notes"]
    assert all(part in note for part in (column, "10 groups", "no_group=True"))
    assert stress.measure(frame, sound, suites="decision", group=False)["stress"].verdict == "HOLDS"


def test_a_manifests_repeated_texts_make_groups_and_no_group_turns_them_off(run, write):
    records = stress.generate("log_triage", 2)
    lines = [json.dumps(records[at % 2] | {"task_id": at}) for at in range(8)]
    flags = (write("m.jsonl", "\n".join(lines)), "--model=mock", "--suite=decision", "--no-save")
    assert "the 8 count as 2 groups" in run("stress", *flags).words
    assert "groups" not in run("stress", *flags, "--no-group").words
    assert "not both" in run("stress", *flags, "--no-group", "--group=id").err
