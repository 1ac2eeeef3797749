"""The majority and random baselines."""

import pytest

from tests.scripted import tickets
from trueplumb.models.protocol import Material, Spec
from trueplumb.models.providers import open_model
from trueplumb.spelling import spelled_for

ROWS = "text,label\nan invoice,billing\nthe parcel,delivery\nsend back,returns\nmy parcel invoice,billing\n"


def test_majority_counts_the_examples_or_says_that_it_read_the_labels(measure_file, write):
    own = measure_file(ROWS, "--model", "majority")
    assert (own["accuracy"]["value"], own["ece"]["value"]) == (0.5, 0)
    assert "own labels" in own["model"]["text"]
    examples = write("e.csv", "text,label\na,returns\nb,returns\nc,returns\nd,billing\n")
    taught = measure_file(ROWS, "--model", "majority", "--examples", examples)
    assert (taught["accuracy"]["value"], taught["ece"]["value"]) == (0.25, 0.5)


def test_a_guess_is_at_chance_and_follows_its_seed(measure_file):
    first, again, other = (
        measure_file(tickets(900), "--model", "random", "--seed", s) for s in (1, 1, 2)
    )
    assert first["accuracy"]["value"] == pytest.approx(1 / 3, abs=0.05)
    assert first.out == again.out != other.out


@pytest.mark.parametrize(
    ("reader", "said"),
    [("command", "--examples FILE"), ("page", "--examples FILE"), ("library", 'examples="FILE"')],
)
def test_a_note_that_reports_keep_has_flags_unless_the_library_reads_it(reader, said):
    with spelled_for(reader):
        model = open_model(Spec(name="majority", provider="majority"), Material(), print)
    assert said in model.card.notes[0]
