"""The canary on a user's own items."""

import json

import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from tests.scripted import TEAMS
from tests.stress import reader
from trueplumb import TrueplumbError, stress

TEXTS, LABELS = zip(*(line.split(",") for line in reader.texts(150).splitlines()[1:]), strict=True)
MODEL = "--model=python:tests.stress.reader:literal"


def pipeline(strength):
    return make_pipeline(CountVectorizer(), LogisticRegression(C=strength)).fit(TEXTS, LABELS)


def test_a_pipeline_is_watched_on_bare_texts(tmp_path):
    path = tmp_path / "reference.json"
    assert not stress.drift(TEXTS, pipeline(1), reference=path)
    assert stress.drift(TEXTS, pipeline(1), reference=path)
    report = stress.drift(model=pipeline(0.01), reference=path)
    moved = abs(pipeline(1).predict_proba(TEXTS) - pipeline(0.01).predict_proba(TEXTS))
    assert report["canary"].verdict == "FAILS"
    assert report["canary"].value == pytest.approx(moved.sum(axis=1).mean() / 2, abs=1e-4)
    assert "true label" not in report["flips"].text


def test_the_same_command_makes_a_reference_of_a_file_and_then_checks_it(run, write, tmp_path):
    file = write("mine.csv", reader.texts(120))
    assert [run("canary", file, MODEL, "--gate").code for _ in range(2)] == [4, 0]
    (reference,) = tmp_path.glob("results/canary-*-mine.json")
    assert len(json.loads(reference.read_bytes())["items"]) == 120
    assert run("canary", write("mine.csv", reader.texts(130)), MODEL, "--gate").code == 0
    refused = run("canary", write("mine.csv", reader.texts(100)), MODEL, "--gate")
    assert refused.code == 2
    assert "20 of its 120 items are not among these" in " ".join(refused.err.split())


def test_texts_with_no_labels_need_their_options_and_are_kept_once(run, write):
    file = write("bare.csv", "\n".join(["text", *TEXTS[:30], *TEXTS[:30]]))
    assert "--classes" in run("canary", file, MODEL).err
    found = run("canary", file, MODEL, "--classes", ",".join(TEAMS), "--json")
    assert found["canary"]["details"]["items"] == 30
    assert "stand-in" not in found.err


def test_options_of_a_file_are_refused_without_one(run, tmp_path):
    assert "your own items" in run("canary", MODEL, "--text=body").err
    with pytest.raises(TrueplumbError, match="model to watch"):
        stress.drift(TEXTS, reference=tmp_path / "reference.json")
