import pytest

from trueplumb.errors import InputError
from trueplumb.files.reader import read_table
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.question_file import read_question_file
from trueplumb.predictions.reader import holds_predictions
from trueplumb.predictions.texts import read_labelled


def read(path, question=None, **hints):
    table = read_table(str(path))
    assert not holds_predictions(table, Hints(**hints))
    return read_labelled(table, Hints(**hints), question and read_question_file(str(question)))


@pytest.mark.parametrize(
    ("name", "rows", "options"),
    [
        ("banking77-test.csv", 3_080, 77),
        ("banking77-train.csv", 10_003, 77),
        ("sst5-dev.txt", 1_101, 5),
        ("sms-spam.tsv", 5_574, 2),
        ("jevbench-sample.jsonl", 6, 2),
    ],
)
def test_real_files_are_read_whole(data, name, rows, options):
    found, reading = read(data / "labelled" / name)
    assert (len(found), reading.set_aside) == (rows, [])
    assert len(found[0].question.options) == options


def test_quotes_in_a_file_that_never_quotes_are_kept(data):
    path = data / "labelled" / "sms-spam.tsv"
    lines = path.read_bytes().decode().rstrip("\n").split("\n")
    assert [row.state for row in read(path)[0]] == [line.split("\t")[1].strip() for line in lines]


def test_jevbench_rows_keep_their_questions_and_lose_their_provenance(data):
    rows, reading = read(data / "labelled" / "jevbench-sample.jsonl")
    assert [row.question.type for row in rows] == ["noul", "choice", "score"] * 2
    assert all(row.question.instructions and all(row.question.descriptions) for row in rows)
    assert "rationale" not in repr(rows)
    assert any("not comparable with JevBench's own" in note for note in reading.notes)


def test_plumbline_rows(write):
    def row(id_, gold, **more):
        return {"id": id_, "text": f"text {id_}", "labels": ["1", "2"], "gold_label": gold} | more

    path = write(
        "rows.jsonl",
        [
            row("a", 1, label_descriptions={"2": "Two"}),
            row("b", "3"),
            row("a", "2"),
            row("c", "2", question_type="essay"),
            row("d", True, question_type="noul", labels=["yes", "no"]),
            row("e", "x", labels=["x"]),
            row("f", "keep", question_type="noul", labels=["keep", "drop"]),
        ],
    )
    rows, reading = read(path)
    assert [(r.line, r.gold, r.question.type) for r in rows] == [
        (1, "1", "choice"),
        (3, "2", "choice"),
        (5, "yes", "noul"),
        (7, "keep", "choice"),
    ]
    assert rows[0].question.descriptions == (None, "Two")
    assert rows[2].question.options == ("no", "yes")
    assert {r.line: r.cause for r in reading.set_aside} == {
        2: 'the label "3" is not one of 1, 2',
        4: 'the question type "essay" is not one of choice, noul, score',
        6: "it offers fewer than two options",
    }
    assert any("asked as two-option choices" in note for note in reading.notes)


@pytest.mark.parametrize(
    "content",
    [
        "text,label\nwhere is my card,card\nsend money abroad,transfer\nmy card is late,card\n",
        "Ticket;Team\nwhere is my card;card\nsend money abroad;transfer\nmy card is late;Card\n",
        "card\twhere is my card\ntransfer\tsend money abroad\ncard\tmy card is late\n",
        "__label__card where is my card\n__label__transfer send money abroad\n__label__card my card is late\n",
        "text,label,label_text\nwhere is my card,0,card\nsend money abroad,1,transfer\nmy card is late,0,card\n",
    ],
)
def test_plain_tables(write, content):
    rows, _ = read(write("rows.txt", content))
    assert [(row.state, row.gold) for row in rows] == [
        ("where is my card", "card"),
        ("send money abroad", "transfer"),
        ("my card is late", "card"),
    ]


def test_a_question_file_sets_the_options_and_keeps_no_as_a_label(write):
    question = write(
        "q.yaml", "instructions: Which country?\noptions:\n  no: Norway\n  se: Sweden\n  dk:\n"
    )
    rows, reading = read(write("rows.csv", "text,label\nOslo,NO\nLund,se\nBern,ch\n"), question)
    assert rows[0].question.model_dump() == {
        "type": "choice",
        "instructions": "Which country?",
        "options": ("no", "se", "dk"),
        "descriptions": ("Norway", "Sweden", None),
    }
    assert reading.refusal(reading.set_aside[0]) == (
        'rows.csv, line 4: the label "ch" is not one of no, se, dk. Correct it, or add it to q.yaml.'
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("optoins: [a, b]", '"optoins" is not known'),
        ("type: essay", 'the type "essay"'),
        ("options:\n  a: one: two\n", "line 2"),
        ("options:\n  a: x\n  a: y\n", 'line 3: "a" is given twice'),
        ("options: &x [a, *x]", "aliases"),
        ("options: " + "[" * 99 + "]" * 99, "nested"),
        ("just words", "not a map"),
    ],
)
def test_a_faulty_question_file_is_refused(write, content, cause):
    with pytest.raises(InputError, match=rf"^q\.yaml.*{cause}"):
        read_question_file(str(write("q.yaml", content)))
