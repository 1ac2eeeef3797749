"""The user's own functions, estimators and plug-ins."""

import sys

import pytest

from tests.scripted import tickets

CODE = """
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

TEXTS, LABELS = ["my invoice", "late parcel", "send it back"], ["billing", "delivery", "returns"]
bayes = make_pipeline(CountVectorizer(), MultinomialNB()).fit(TEXTS, LABELS)
margin = make_pipeline(CountVectorizer(), LinearSVC()).fit(TEXTS, LABELS)
strangers = make_pipeline(CountVectorizer(), MultinomialNB()).fit(TEXTS, ["x", "y", "z"])
unfitted = MultinomialNB()

def of_text(text):
    print("chatter")
    return {"billing": 0.5, "delivery": 0.3, "returns": 0.2}

def of_questions(state, questions):
    return {name: [0.5, 0.3, 0.2] for name in questions}

def moody(text):
    if text == "ticket 0":
        raise KeyError("boom")
    return {"ticket 1": None, "ticket 2": {"billing": float("nan")}, "ticket 3": "sales"}.get(text, "billing")

def broken(text):
    raise RuntimeError("no model file")
"""
PLUG_IN = """
from trueplumb.models import Answer, Limits, ModelCard

class First:
    def __init__(self, name, sure="0.5"):
        self.sure = float(sure)
        self.card = ModelCard(title=f"the plug-in {name}", limits=Limits(batch=5), version=sure)

    def answer(self, requests):
        rest = (1 - self.sure) / 2
        return [{n: Answer(chosen=q.options[0], probabilities=(self.sure, rest, rest)) for n, q in r.questions.items()} for r in requests]
"""
ROWS = "text,label\nan invoice,billing\nthe parcel,delivery\nsend back,returns\nmy parcel invoice,billing\n"


@pytest.fixture(autouse=True)
def own_code(write, monkeypatch):
    write("mine.py", CODE)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("name", ["mine:of_text", "mine.py:of_questions"])
def test_a_function_is_measured_and_its_printing_spoils_no_json(measure_file, name):
    result = measure_file(tickets(9), "--model", f"python:{name}")
    assert result["ece"]["value"] == pytest.approx(0.5 - 1 / 3)
    assert result["cost"]["details"]["blank"] == "no_tokens"


def test_an_estimators_figures_are_scikit_learns(measure_file):
    from sklearn.metrics import log_loss

    result = measure_file(ROWS, "--model", "python:mine:bayes", "--model", "python:mine:margin")
    texts, labels = zip(*(line.split(",") for line in ROWS.splitlines()[1:]), strict=True)
    assert result["nll"]["value"] == pytest.approx(
        log_loss(labels, sys.modules["mine"].bayes.predict_proba(texts))
    )
    assert [f["scope"]["figure"] for f in result.all("difference")] == ["accuracy"]


def test_a_functions_faults_cost_only_their_own_rows(measure_file):
    answered = measure_file(tickets(8), "--model", "python:mine:moody")["answered"]["details"]
    assert {k: n for k, n in answered["counts"].items() if n} == dict.fromkeys(
        ("error", "abstained", "unreadable", "off_label"), 1
    ) | {"no_probability": 4}
    assert answered["first"]["error"].items() >= {"line": 2, "cause": "KeyError: 'boom'"}.items()


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("absent:f", "No module named"),
        ("mine:absent", "no attribute"),
        ("mine:TEXTS", "is not a model"),
        ("mine", "MODULE:NAME"),
        ("mine:strangers", "none of its classes"),
        ("mine:unfitted", "fitted"),
        ("mine:broken", "no model file"),
    ],
)
def test_code_that_cannot_answer_gets_one_message(measure_file, name, said):
    result = measure_file(tickets(30), "--model", f"python:{name}")
    assert result.code in (1, 2)
    assert said in result.err


def test_a_plug_in_is_found_by_its_entry_point(run, write, tmp_path, monkeypatch):
    (tmp_path / "first-1.0.dist-info").mkdir()
    write("first-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: first\nVersion: 1.0\n")
    write(
        "first-1.0.dist-info/entry_points.txt", "[trueplumb.models]\nfirst = first_plug_in:First\n"
    )
    write("first_plug_in.py", PLUG_IN)
    monkeypatch.syspath_prepend(tmp_path)
    assert "first:NAME" in run("models").out
    first, again = (
        run("calibration", write("t.csv", tickets(30)), "--model", "first:one,sure=0.8", "--json")
        for _ in "12"
    )
    assert "the plug-in one" in first["model"]["text"]
    assert first["ece"]["value"] == pytest.approx(0.8 - 1 / 3)
    assert (first["cost"]["details"]["cached"], again["cost"]["details"]["cached"]) == (0, 30 - 20)
