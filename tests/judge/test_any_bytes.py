"""Each reader gives back what was written, and meets a mangled file with a message."""

import csv
import io
import json
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.judge.parts import chat
from trueplumb.errors import TrueplumbError
from trueplumb.judge.checks.reader import read_checks
from trueplumb.judge.checks.thresholds import Fit, Fitted, read_thresholds
from trueplumb.judge.converse.scenarios import read_scenarios
from trueplumb.judge.files import packs
from trueplumb.judge.options import JudgeOptions
from trueplumb.judge.transcripts.conversation import Conversation
from trueplumb.judge.transcripts.labels import read_labels
from trueplumb.judge.transcripts.reader import read_rows, read_transcripts

PACK = packs()["customer-support"]
CHECK = PACK / "checks" / "service" / "lets-them-cancel.yaml"
CHECKS = read_checks([str(CHECK)])
CHATS = [Conversation(model="m", **chat(f"c{at}", "Hi", "Hello")) for at in range(6)]
TEXTS = st.text("ab é’猫,;:#\"'\n{[", max_size=12).map("<{}>".format)
EDITS = st.tuples(st.floats(0, 1), st.integers(0, 8), st.binary(max_size=2))
EDITS |= st.tuples(
    st.floats(0, 1), st.integers(0, 8), st.sampled_from([b"[]", b"{}", b"null", b"\n", b'"', b"- "])
)


def transcripts(path):
    return read_transcripts(Path(path), JudgeOptions()).conversations


def labels(path):
    return read_labels(read_rows([path], JudgeOptions())[0], CHECKS, CHATS, JudgeOptions()).labels


SAMPLES = {
    "a.jsonl": (transcripts, b"".join((PACK / "examples.jsonl").read_bytes().splitlines(True)[:2])),
    "turns.csv": (
        transcripts,
        b"id,time,role,text,model\n1,1/2/26 9:00,user,Hi,m\n1,1/2/26 9:01,bot,Hello,m\n",
    ),
    "labels.csv": (labels, b"id,lets-them-cancel\nc0,fail\nc1,pass\nc2,n/a\n"),
    "check.yaml": (lambda path: read_checks([path]), CHECK.read_bytes()),
    "scenario.yaml": (
        lambda path: read_scenarios([path]),
        (PACK / "scenarios" / "cancel.yaml").read_bytes(),
    ),
    "thresholds.json": (
        read_thresholds,
        (Path(__file__).parent / "frozen" / "format-1-judge" / "thresholds.json").read_bytes(),
    ),
}


def as_csv(rows):
    csv.writer(buffer := io.StringIO()).writerows(rows)
    return buffer.getvalue()


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=30)
@given(edits=st.lists(EDITS, min_size=1, max_size=3))
def test_a_mangled_file_is_read_or_refused(save, name, edits):
    read, content = SAMPLES[name]
    for share, dropped, added in edits:
        at = int(share * len(content))
        content = content[:at] + added + content[at + dropped :]
    with suppress(TrueplumbError):
        assert read(save(name, content))


@settings(max_examples=20)
@given(pairs=st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=3))
def test_texts_come_back_word_for_word(save, pairs):
    lines = "\n".join(json.dumps(chat(at, *pair)) for at, pair in enumerate(pairs))
    turns = [
        (at, *own) for at, p in enumerate(pairs) for own in zip(("user", "bot"), p, strict=True)
    ]
    for file in (save("a.jsonl", lines), save("a.csv", as_csv([("id", "role", "text"), *turns]))):
        assert [tuple(m.content for m in own.messages) for own in transcripts(file)] == pairs
    first = list(pairs[0])
    (scenario,) = read_scenarios([save("s.yaml", yaml.safe_dump({"turns": first}))])
    assert [line.say for line in scenario.lines] == first
    written = {"questions": {"a": {"ask": first[0], "yes": first[1]}}, "fail_if": "a"}
    asked = read_checks([save("c.yaml", yaml.safe_dump(written))])[0].questions["a"]
    assert [asked.ask, asked.options["yes"]] == first


@settings(max_examples=20)
@given(
    words=st.lists(st.sampled_from(["FAIL", "PASS", "NOT_APPLICABLE"]), min_size=1, max_size=6),
    pair=st.lists(st.floats(0, 1), min_size=2, max_size=2).map(sorted),
)
def test_labels_and_thresholds_come_back(save, words, pair):
    rows = [("id", CHECKS[0].id), *((f"c{at}", word.title()) for at, word in enumerate(words))]
    assert [label.outcome for label in labels(save("l.csv", as_csv(rows)))] == words
    fitted = Fitted(judge="j", checks={"a": Fit(sha256="0", questions={"q": pair}, fitted_on=[])})
    assert read_thresholds(save("t.json", fitted.to_bytes())) == fitted
