"""Responses to one prompt stay in one fold, whatever their ids say."""

import dataclasses
import gzip
import json

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from tests.identity.responses import OLDER, ROUTE, SEEN, essays, texts
from trueplumb import identity
from trueplumb.identity.reference.model import Model
from trueplumb.identity.text import twins

pytestmark = pytest.mark.filterwarnings("ignore:The routes share few ids", "ignore:In \\d+ of")
ITEMS = range(60)
REQUESTS = {route: [f"{route}{item}" for item in ITEMS] for route in "ab"}
PROMPTS = essays(0, ITEMS, words=6, own=1)


def test_nearness_is_the_cosine_of_tf_idf_vectors():
    written = essays(0, range(30)) + essays(1, range(30))
    counts = CountVectorizer(token_pattern="[a-z]{3,}").fit_transform(written).toarray()
    users = (counts > 0).sum(axis=0)
    table = counts**0.5 * np.log(61 / users)
    rare = table * (users <= 6)
    lengths = np.linalg.norm(rare, axis=1) / np.linalg.norm(table, axis=1)
    expected = cosine_similarity(rare) * np.outer(lengths, lengths)
    links = twins.WordIndex(enumerate(written)).links()
    assert len(links.a) == 60
    assert links.nearness == pytest.approx(expected[links.a, links.b])


@pytest.mark.parametrize(
    ("order", "columns"),
    [
        (ITEMS, {"items": REQUESTS}),
        (ITEMS, {"items": REQUESTS, "groups": REQUESTS}),
        (ITEMS, {"items": REQUESTS, "prompts": PROMPTS}),
        (ITEMS, {"prompts": {"a": PROMPTS, "b": [f"Please answer: {p}?" for p in PROMPTS]}}),
        (ITEMS[::-1], {}),
        (range(1, 61), {"items": ITEMS}),
        (ITEMS[::-1], {"items": ITEMS, "prompts": {"a": PROMPTS, "b": PROMPTS[::-1]}}),
    ],
)
def test_two_routes_that_write_alike_are_not_told_apart_by_their_prompts(order, columns):
    model = identity.fit({"a": essays(0, ITEMS), "b": essays(1, order)}, **columns)
    clusters = model.tasks[""].items.clusters
    assert len(set(clusters.tolist())) in (60, 61)
    assert identity.describe(model)["pair"].value < 0.65
    found = identity.score(model, essays(2, range(100, 160)), route="a")["identity"]
    assert "ROUTES_ALIKE" in found.details["ruling"]["reasons"]


def test_reworded_prompts_that_every_route_answers_are_one_cluster():
    items = [*range(40)] * 3
    given = {"a": essays(0, items), "b": essays(1, items)}
    model = identity.fit(given, prompts=essays(2, items, words=8))
    assert len(set(model.tasks[""].items.clusters.tolist())) == 40


def test_ids_of_requests_cost_a_model_none_of_its_power():
    given = {"a": essays(0, ITEMS), "b": essays(1, ITEMS, habit=0.08)}
    by_item, by_request = (
        identity.describe(identity.fit(given, items=ids))["pair"].value for ids in (ITEMS, REQUESTS)
    )
    assert by_item > 0.8
    assert by_request == pytest.approx(by_item, abs=0.05)


def test_a_swap_is_not_taken_for_other_topics_where_the_ids_are_of_requests():
    model = identity.fit({"a": essays(0, ITEMS), "b": essays(1, ITEMS, habit=0.2)}, items=REQUESTS)
    archive = essays(2, range(100, 140)) + essays(3, range(140, 180), habit=0.2)
    ruling = identity.score(model, archive, route="a")["identity"].details["ruling"]
    assert (ruling["verdict"], ruling["substitute"]) == ("SUBSTITUTED", "b")


def test_a_line_that_is_upside_down_is_no_evidence_even_in_a_saved_model():
    model = identity.fit({route: texts(route, SEEN[:40]) for route in (ROUTE, OLDER)})
    task = model.tasks[""]
    draws = dataclasses.replace(task.draws, scores=-task.draws.scores)
    upside_down = Model(model.card, {"": dataclasses.replace(task, draws=draws, lines=-task.lines)})
    assert identity.describe(upside_down)["pair"].value == pytest.approx(0.5)
    found = identity.score(upside_down, texts()[:40], route=ROUTE)["identity"]
    assert found.verdict == "INCONCLUSIVE"


@pytest.fixture(scope="module")
def apart():
    return identity.fit({"a": essays(0, range(100)), "b": essays(1, range(100), habit=0.15)})


def test_prompts_that_an_archive_repeats_under_new_ids_count_once(apart):
    report = identity.score(apart, essays(2, [*range(200, 240)] * 4), route="a")
    assert report["identity"].verdict == "HOLDS"
    assert not report["item_shift"].details["fires"]
    assert report["identity"].details["clusters"] == 40


def test_a_reference_prompt_under_a_new_id_is_scored_by_a_model_that_never_saw_it(apart):
    task = apart.tasks[""]
    *found, last = task.twins_of([None] * 11, essays(2, [*range(10), 500]))
    assert [task.excerpt.responses[0][item] for item in found] == essays(0, range(10))
    assert last == -1
    assert identity.score(apart, essays(2, range(70)), route="a")["identity"].verdict == "HOLDS"


def test_a_first_method_model_of_unmatched_ids_rules_on_nothing(monkeypatch):
    monkeypatch.setattr(twins, "by_links", lambda clusters, *_: clusters)
    model = identity.fit({"a": essays(0, ITEMS), "b": essays(1, ITEMS, habit=0.3)}, items=REQUESTS)
    model.card.method = 1
    for habit in (0, 0.3):
        found = identity.score(model, essays(2, range(100, 160), habit=habit), route="a")
        assert "LEAKY_MODEL" in found["identity"].details["ruling"]["reasons"]
    separation = identity.describe(model)["separation"]
    assert (separation.verdict, separation.value) == ("INCONCLUSIVE", None)


def test_two_llamas_with_an_id_for_each_request_are_alike(run, write, data):
    files, held = [], {}
    for size in ("405B", "70B"):
        path = data / f"archives/alpaca/alpaca__Meta-Llama-3.1-{size}-Instruct-Turbo.jsonl.gz"
        rows = [
            {"id": f"{size}-{at}", "response": json.loads(line)["raw_outputs"][0]}
            for at, line in enumerate(gzip.decompress(path.read_bytes()).splitlines())
        ]
        files.append(write(f"{size}.jsonl", rows[:250]))
        held[size] = rows[250:]
    fit = run("identity", "fit", *files, "--out", "m", "--json", "--no-save")
    assert fit["pair"]["value"] < 0.6
    later = f"405B={write('later.jsonl', held['405B'])}"
    ruled = run("identity", "score", later, "--against", "m", "--json", "--no-save")
    assert ruled["identity"]["details"]["ruling"]["reasons"] == ["ROUTES_ALIKE", "NO_WINDOW"]
