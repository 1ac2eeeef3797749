"""What the tally of a model's answers gives, by what the model was asked for."""

import pytest

from trueplumb.engine.results import Use
from trueplumb.evidence.ledger import Ledger
from trueplumb.metrics.findings import lacks_answers
from trueplumb.metrics.sections import worded
from trueplumb.metrics.usage import Tally, usage_findings
from trueplumb.models.answers import failed
from trueplumb.models.lineup import Step
from trueplumb.models.protocol import ModelCard
from trueplumb.questions import Answer


def findings(purpose, refused, unasked=0):
    card = ModelCard(title="A model", notes=["Its probabilities are rough."])
    tally = Tally("m", 100, [Use(Step(model="m"), card)], "item {}".format, purpose)
    for line in range(100 - unasked):
        tally.add(line, failed("refused", "no") if line < refused else Answer(chosen="a"))
    return {f.id: f for f in worded(usage_findings([tally], Ledger(), 0.05))}


@pytest.mark.parametrize(
    ("refused", "unasked", "gates"), [(5, 0, False), (6, 0, True), (0, 1, True)]
)
def test_rows_that_lack_many_answers_pass_no_gate(refused, unasked, gates):
    answered = findings("rows", refused, unasked)["answered"]
    assert (answered.gates, answered.verdict) == (gates, "INCONCLUSIVE" if gates else None)
    assert ("passes no gate" in answered.text) == gates


@pytest.mark.parametrize(
    ("purpose", "again"),
    [("rows", False), ("questions", False), ("judgments", True), ("replies", True)],
)
def test_a_refusal_is_asked_again_only_where_an_answer_is_needed(purpose, again):
    by_id = findings(purpose, refused=1)
    assert lacks_answers(by_id.values()) == again
    assert "Refused, first at item 0: no." in by_id["answered"].details["notes"]


def test_a_model_that_writes_text_is_not_described_by_its_probabilities():
    assert "rough" in findings("questions", 0)["model"].text
    assert "rough" not in findings("replies", 0)["model"].text
    assert "cost" not in findings("rewrites", 0)
