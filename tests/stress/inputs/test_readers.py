"""Each reader on files as people save them, and on files that are mangled."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.stress.layouts import input_of, read_manifest, read_predictions
from trueplumb import TrueplumbError
from trueplumb.stress.analysis.answers import NONE
from trueplumb.stress.canary.reference import Reference
from trueplumb.stress.generators.tasks import generate
from trueplumb.stress.inputs import manifest, predictions
from trueplumb.stress.inputs.wordings import read_framings
from trueplumb.stress.suites import robustness

FROZEN = Path(__file__).parents[1] / "frozen"
REFERENCE = (FROZEN / "format-1-reference.json").read_bytes()
TICKETS = generate("support_tickets", 1, 0, "plain")
WORDS = st.text(st.characters(categories=("L", "N", "P", "S")), min_size=1, max_size=8)
FORMS = {
    "lines": lambda records: "".join(json.dumps(record) + "\n" for record in records),
    "a list": lambda records: json.dumps(records, indent=1, ensure_ascii=False),
    "jq": lambda records: "".join(json.dumps(record, indent=2) + "\r\n" for record in records),
    "commas": lambda records: "".join(json.dumps(record) + ",\r" for record in records),
    "a fenced list": lambda records: f"```json\n{FORMS['a list'](records)}\n```\n",
    "fenced": lambda records: f"```jsonl\n{FORMS['lines'](records)}```\n",
}
SAVED = st.tuples(st.sampled_from(list(FORMS)), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))


def saved(records, form="lines", encoding="utf-8"):
    return FORMS[form](records).encode(encoding)


def item(id_="a", **more):
    criteria = [{"level": level} for level in (0, 1, 2)]
    questions = {
        "level": {"type": "score", "criteria": criteria, "ground_truth": 1},
        "angry": {"type": "noul", "ground_truth": True},
    }
    return {"task_id": id_, "state": f"text {id_}", "questions": questions} | more


def line(id_="a", **more):
    usual = {"question_key": "q", "primitive": "score", "option_keys": ["0", "1"]}
    return usual | {"task_id": id_, "probs": [0.25, 0.75], "ground_truth": "1"} | more


def rows_of(*files):
    found, reading = read_predictions(*map(saved, files))
    return list(found.rows["the model"].values()), reading


@pytest.fixture(scope="module")
def as_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("readers") / "file"
    return lambda data: (path.write_bytes(data), path)[1]


@given(st.lists(WORDS, min_size=1, max_size=3), SAVED)
def test_a_manifest_gives_its_states_back_however_it_is_saved(states, how):
    data = saved([item(at, state=state) for at, state in enumerate(states)], *how)
    items, _, _, reading = read_manifest(data)
    assert (manifest.fits([input_of(data)]), reading.set_aside) == (True, [])
    assert [found.state for found in items] == states


@given(st.lists(st.floats(0, 1), min_size=1, max_size=3), SAVED)
def test_predictions_give_their_probabilities_back_however_they_are_saved(chances, how):
    data = saved([line(at, probs=[1 - p, p]) for at, p in enumerate(chances)], *how)
    found, reading = read_predictions(data)
    assert (predictions.fits([input_of(data)]), reading.set_aside, reading.notes) == (True, [], [])
    assert [row.stated[1] for row in found.rows["the model"].values()] == chances


@given(st.lists(WORDS, min_size=1, max_size=3), st.sampled_from([yaml.safe_dump, json.dumps]))
def test_framings_give_their_wordings_back(as_file, asks, dump):
    file = as_file(dump({"queue": {"paraphrases": asks}}).encode())
    assert read_framings(str(file), TICKETS, [])["queue"].paraphrases == asks


@given(WORDS)
def test_a_reference_is_read_as_it_was_written(as_file, name):
    reference = Reference.read(as_file(REFERENCE)).model_copy(update={"model": name})
    assert Reference.read(as_file(reference.to_bytes())) == reference


PIECES = st.binary(max_size=3) | st.sampled_from(
    [b"null", b"NaN", b"-1", b"1e999", b'""', b"[]", b"{}", b"\n", b"\\ud800", b"*a", b": "]
)
TWIN = item("b", metadata={"twin_of": "a", "arm": "rung1", "trueplumb_format": 1})
READERS = {
    "manifest": (saved([item(), TWIN]), lambda file: read_manifest(file.read_bytes())),
    "predictions": (saved([line(), line("b")]), lambda f: read_predictions(f.read_bytes())),
    "framings": (
        b"queue:\n  paraphrases: [Where to]\n  criteria_variants: {with_negatives: {sales: No.}}",
        lambda file: read_framings(str(file), TICKETS, []),
    ),
    "reference": (REFERENCE, Reference.read),
}


@pytest.mark.parametrize("reader", READERS)
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), PIECES), max_size=3))
def test_mangled_bytes_are_read_or_refused_in_words(as_file, reader, edits):
    (data, read), found = READERS[reader], None
    for share, cut, piece in edits:
        at = int(share * len(data))
        data = data[:at] + piece + data[at + cut :]
    with suppress(TrueplumbError):
        found = read(as_file(data))
    assert found or edits


def test_levels_follow_their_numbers_and_a_yes_no_question_keeps_its_descriptions():
    record = item()
    record["questions"]["level"]["criteria"] = [{"level": at} for at in (2, 0, 1)]
    record["questions"]["angry"]["criteria"] = [{"key": "true", "description": "Shouts."}]
    asked = read_manifest(saved([record]))[0][0].questions
    assert asked["level"].question.options == ("0", "1", "2")
    assert asked["angry"].question.descriptions == (None, "Shouts.")


def test_costs_are_matched_to_the_options_or_named_as_unused():
    given = {"angry": {"True": {"False": 9}}, "level": {"low": {"high": 1}}, "x": {"a": {"b": 1}}}
    _, costs, _, reading = read_manifest(saved([item(cost_matrix=given)]))
    assert costs == {"angry": {"true": {"false": 9}}}
    assert "the costs of level, x" in reading.notes[0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"metadata": {"twin_of": "a", "arm": "distracted"}}, '`metadata.arm` is "distracted"'),
        (
            {"questions": {"other": {"type": "noul", "ground_truth": True}}},
            'its item has no question "other"',
        ),
        (
            {
                "metadata": None,
                "questions": {"p": {"type": "noul", "ground_truth": True, "decomposition_of": "q"}},
            },
            "is a part of another",
        ),
        ({"cost_matrix": {"level": {"0": {"1": 1e308}}}}, "`cost_matrix.level.0.1`"),
    ],
)
def test_a_line_that_could_not_be_asked_is_named(change, cause):
    (row,) = read_manifest(saved([item(), TWIN | change]))[3].set_aside
    assert (row.line, cause in row.cause) == (2, True)


def test_a_label_that_a_spreadsheet_respelled_is_found_and_a_stranger_is_named():
    noul = {"question_key": "n", "primitive": "noul", "option_keys": ["true", "false"]}
    rows, reading = rows_of(
        [
            line("a", ground_truth=1.0, argmax="1.0"),
            line("b", **noul, ground_truth="FALSE", argmax=False),
            line("c", ground_truth="7"),
        ]
    )
    assert [(row.gold, row.chosen) for row in rows] == [(1, 1), (0, 0), (NONE, 1)]
    assert reading.notes == [
        "1 line whose true label is not in `option_keys` (counted as wrong), from line 3."
    ]


def test_a_twin_is_paired_with_an_item_that_comes_after_it():
    rows, _ = rows_of([line("a-distractor")], [line("a")])
    assert (rows[1].item, rows[1].arm) == (rows[0].item, robustness.DISTRACTED)


def test_to_abstain_is_to_choose_none_of_the_above_only_where_it_is_offered():
    abstained = {"primitive": "choice", "abstained": True, "probs": []}
    rows, reading = rows_of(
        [
            line("a", **abstained, ground_truth="none_of_the_above"),
            line("b", **abstained, option_keys=["0", "1", "none_of_the_above"]),
            line("c", **abstained),
            line("d", **abstained, argmax="1"),
        ]
    )
    assert [(row.gold, row.chosen) for row in rows] == [(2, 2), (1, 2), (1, NONE), (1, 1)]
    assert rows[2].failure == "abstained"
    assert reading.notes == ["1 line marked `abstained`, with an answer (it stands), from line 4."]


@pytest.mark.parametrize(
    "change", [{"chosen": None}, {"probabilities": [None, 1]}, {"probabilities": [-3, 4]}]
)
def test_a_reference_with_an_altered_answer_is_refused(as_file, change):
    content = json.loads(REFERENCE)
    content["items"][0]["draws"][0]["is_angry"] |= change
    with pytest.raises(TrueplumbError, match="answers are amiss"):
        Reference.read(as_file(json.dumps(content).encode()))


@pytest.mark.parametrize(("again", "kept"), [("[0.25, 0.75]", 2), ("[0.5, 0.5]", 1)])
def test_a_key_with_two_values_sets_its_line_aside(again, kept):
    twice = json.dumps(line("b")).removesuffix("}") + f', "probs": {again}}}'
    found, reading = read_predictions(saved([line()]) + twice.encode())
    assert len(found.rows["the model"]) == kept
    assert [(row.line, row.cause) for row in reading.set_aside] == [
        (2, 'the key "probs" is given twice, with two values')
    ] * (2 - kept)
