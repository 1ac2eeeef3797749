"""The baseline of keyword rules."""

import pytest

from trueplumb.errors import InputError
from trueplumb.models.protocol import Material
from trueplumb.models.providers import open_model
from trueplumb.models.specs import read_lineup
from trueplumb.questions import Question, Request

# In the layout of `sys1bench generate --rules-out`.
BY_QUESTION = """\
tickets.queue:
  billing: [invoice, 'charged .* twice']
  delivery: [parc]
tickets.is_angry:
- furious|absurd
tickets.priority:
  '0': [invoice, twice]
  '2': [charged]
"""
ROWS = "text,label\nan invoice,billing\nthe parcel,delivery\nsend back,returns\nmy parcel invoice,billing\n"


def test_keyword_rules_match_whole_words_and_abstain(measure_file, write):
    rules = write(
        "rules.yaml", "billing: [INVOICE]\ndelivery: [parc, '/parcels?/']\nreturns: [sen]\n"
    )
    result = measure_file(ROWS, "--model", f"keywords:{rules}")
    assert (result["accuracy"]["value"], result["answered"]["details"]["rates"]["abstained"]) == (
        1,
        0.25,
    )
    assert (
        "is not valid"
        in measure_file(ROWS, "--model", f"keywords:{write('bad.yaml', 'billing: /(/')}").err
    )


def chosen(rules, state, **asked):
    questions = {
        name: Question(type=kind, options=options, descriptions=(None,) * len(options))
        for name, (kind, *options) in asked.items()
    }
    (spec,) = read_lineup([f"keywords:{rules}"]).specs.values()
    model = open_model(spec, Material(questions=list(questions.values())), print)
    (answers,) = model.answer([Request(id="1", model="", state=state, questions=questions)])
    return [answer.chosen or answer.failure for answer in answers.values()]


def test_sys1benchs_rules_answer_each_question_by_its_name(write):
    rules, yes_no = write("rules.yaml", BY_QUESTION), ("noul", "no", "yes")
    asked = {"queue": ("choice", "billing", "delivery"), "priority": ("score", "0", "1", "2")}
    asked |= {"is_angry": yes_no, "is_spam": yes_no}
    angry = "FURIOUS: charged for the invoice twice, and no parcel"
    assert chosen(rules, angry, **asked) == ["billing", "2", "yes", "abstained"]
    assert chosen(rules, {"a": "parcels"}, **asked) == ["delivery", "abstained", "no", "abstained"]


def test_a_tables_question_takes_the_one_set_of_rules_that_fits(write, measure_file):
    result = measure_file(ROWS, "--model", f"keywords:{write('rules.yaml', BY_QUESTION)}")
    assert (result["accuracy"]["value"], result["accuracy"]["n"]) == (1, 3)
    label = ("noul", "no", "yes")
    assert chosen(write("one.yaml", "guard.block: [mal.*ware]"), "malware", label=label) == ["yes"]
    with pytest.raises(InputError, match="Keep one"):
        chosen(write("two.yaml", "a.b: [x]\na.c: [y]"), "x", label=label)
    with pytest.raises(InputError, match="none fits"):
        chosen(write("rules.yaml", BY_QUESTION), "x", label=("choice", "cat", "dog"))
