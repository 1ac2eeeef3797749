"""What a model may learn from is never an item to be measured."""

import pytest

from trueplumb import TrueplumbError, stress
from trueplumb.models.specs import read_lineup
from trueplumb.stress.inputs.examples import examples_for
from trueplumb.stress.inputs.sources import read_sources
from trueplumb.stress.options import StressOptions


def states(source, model, **given):
    options = StressOptions(sources=[source], **given)
    items = read_sources(options)
    examples = examples_for(items, options, read_lineup([model]))
    return {str(item.state) for item in items.items}, {str(own.state) for own in examples}


def test_only_an_encoder_gets_generated_examples():
    measured, taught = states("guardrail_intent", "finetuned:a/b,examples=200", limit=200)
    assert len(taught) > 150
    assert not measured & taught
    assert not states("guardrail_intent", "embedded", limit=5)[1]


def test_a_manifest_of_examples_loses_the_items_that_are_measured(write):
    few, more = (write(f"{n}.jsonl", stress.generate("log_triage", n)) for n in (10, 30))
    measured, taught = states(few, "majority", examples=more)
    assert (len(taught), measured & taught) == (20, set())
    with pytest.raises(TrueplumbError, match="Every example is also an item"):
        states(more, "majority", examples=few)
