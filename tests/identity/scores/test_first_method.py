"""A run of the first method passes a gate only if today's would have let it."""

import json

import pytest

from tests.identity.responses import OLDER, ROUTE, SEEN, texts
from trueplumb.identity import instrument
from trueplumb.identity.reference import model
from trueplumb.identity.scores import arrays, scorer
from trueplumb.identity.text import twins

ROUTES = {"a": texts(ROUTE, SEEN[:100]), "b": texts(OLDER, SEEN[:100])}
LATER = [{"id": f"q{at}", "response": text} for at, text in enumerate(texts()[:80])]


@pytest.fixture
def gated(run, write, monkeypatch):
    """Fit and score without the checks that the first method lacked, and gate both runs today."""

    def gated(archive, *, shared_ids=True):
        files = [
            write(
                f"{route}.jsonl",
                [
                    {"id": at if shared_ids else f"{route}{at}", "response": text}
                    for at, text in enumerate(own)
                ],
            )
            for route, own in ROUTES.items()
        ]
        card, facts = model.Card.__init__, scorer.Facts
        with monkeypatch.context() as then:
            then.setattr(instrument.Identity, "method", 1)
            then.setattr(model.Card, "__init__", lambda own, **kw: card(own, **kw | {"method": 1}))
            then.setattr(arrays, "FIRST_METHOD", 0)
            then.setattr(twins, "by_links", lambda clusters, *_: clusters)
            then.setattr(scorer, "_require_in_window", lambda *_: None)
            then.setattr(scorer, "Facts", lambda **kw: facts(**kw | {"asked": []}))
            file = write("later.jsonl", archive)
            runs = [
                run("identity", *words, "--results", words[0], "--gate")
                for words in (
                    ("fit", *files, "--out", "m"),
                    ("score", file, "--against", "m", "--route", "a", "--window", "2026-06"),
                )
            ]
        assert [result.code for result in runs] == [0, 0]
        shown = [run("show", "--results", name, "--gate", "--json") for name in ("fit", "score")]
        ruling = json.loads(shown[1].out)["findings"][0]["details"]["ruling"]
        return [result.code for result in shown], ruling["reasons"]

    return gated


def test_sound_runs_still_pass_with_a_stub_among_even_draws(gated):
    rows = [row | {"time": "2026-06-03"} for row in LATER] * 2
    assert gated([*rows, {"response": None}]) == ([0, 0], [])


def test_a_leaky_fit_and_its_scores_do_not(gated):
    assert gated(LATER, shared_ids=False) == ([4, 4], ["LEAKY_MODEL"])


@pytest.mark.parametrize(
    "archive",
    [
        LATER + LATER[:1] * 80,
        [row | {"time": "2025-03-04"} for row in LATER],
        [row | {"time": "03/04/2025"} for row in LATER],
    ],
)
def test_nor_do_uneven_draws_or_unchecked_times(gated, archive):
    assert gated(archive) == ([0, 4], ["OUTDATED_SCORES"])
