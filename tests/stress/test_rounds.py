"""A run in rounds asks less, and what it shows is as true as if it had asked everything."""

import json
import re

import numpy as np
import pytest
from scipy.special import ndtri

from benchmarks.stress.mocks import planned, run_of
from tests.scripted import Reply, lasting
from tests.stress import reader
from trueplumb import stress
from trueplumb.stress.analysis.claims import Case, Claim, ruled
from trueplumb.stress.findings import Figures
from trueplumb.stress.rounds.looks import Looks


def items(n, rare=2):
    labels = ["spam" if at % rare == 0 else "ham" for at in range(n)]
    return {"text": [f"Please check number {at}" for at in range(n)], "label": labels}


class Filter:
    """It is right, but in capitals on the items that are `hit`."""

    def __init__(self, hit=lambda _: False, rare=2):
        self.hit, self.rare, self.calls = hit, rare, 0

    def __call__(self, text):
        self.calls += 1
        at = int(re.search(r"\d+", text)[0])
        return "spam" if (at % self.rare == 0) != (text.isupper() and self.hit(at)) else "ham"


def verdicts(report):
    return {finding.id: finding.verdict for finding in report if "cases" in finding.details}


@pytest.mark.parametrize("hit", [lambda _: False, lambda at: at % 5 == 0])
def test_the_same_verdicts_take_under_half_of_the_requests(hit):
    some, every = Filter(hit), Filter(hit)
    report = stress.measure(items(1_000), some, suites="robustness")
    full = stress.measure(items(1_000), every, suites="robustness", full=True)
    assert verdicts(report) == verdicts(full)
    assert some.calls == report["stress"].details["requests"] < every.calls / 2
    assert f"requests of {every.calls:,}" in " ".join(str(report).split())
    assert full["distractor"].n > 3 * report["distractor"].n


def test_an_open_check_gets_spare_items_unless_there_is_a_limit():
    def run(**options):
        model = Filter(lambda at: at % 15 == 0)
        return stress.measure(items(1_000), model, suites="robustness", **options), model.calls

    (report, calls), (limited, _) = run(), run(limit=500)
    assert report["case"].n > 500 >= limited["stress"].n
    assert calls <= report["stress"].details["requests_in_full"]


def test_no_spare_items_take_the_place_of_the_sample_of_a_check_that_may_fail():
    others = [Claim("typos", {}, 0.05, [Case("", 0.05, 1, lambda _: (0, 1), Figures())])] * 9
    plan = planned(0, ["calibration"])
    claims = run_of(plan, 1, "sure of the unknowable", 0.12, others=others).claims
    assert [own.cases[0].n for own in claims if own.id == "unknowable"] == [500]


def test_a_text_that_the_file_repeats_is_shown_once():
    twice = {column: own * 2 for column, own in items(40).items()}
    report = stress.measure(twice, Filter(lambda at: at < 2), suites="robustness", full=True)
    assert len(report["case"].details["witnesses"]) == 2


def test_items_that_are_asked_for_a_class_enter_no_average():
    model = Filter(lambda at: at % 50 == 0, rare=50)
    found = stress.measure(items(3_000, 50), model, suites="robustness")["case"]
    assert (found.verdict, found.details["broken_classes"]) == ("FAILS", ["spam"])
    assert found.details["classes"]["spam"]["value"] == 1
    assert found.details["cases"]["the text in capitals"]["value"] < 0.05


@pytest.mark.parametrize("full", [False, True])
def test_a_model_of_the_text_alone_is_sent_no_change_of_the_question(full):
    model = Filter()
    stress.measure(items(50), model, suites="framing,interference,consistency", full=full)
    assert model.calls == 50


def test_a_model_with_no_probabilities_is_not_asked_how_sure_it_is():
    model = Filter()
    assert stress.measure(items(50), model, suites="calibration")["answered"].n == model.calls == 50


@pytest.mark.parametrize(("size", "extras", "spare"), [(8, 0, 0), (150, 9, 0), (500, 70, 500)])
@pytest.mark.parametrize("cluster", [1, 4])
def test_the_looks_spend_the_error_rate_once(size, extras, spare, cluster):
    turns = np.array([*range(size), *[-1] * extras, *range(size, size + spare)])
    looks = Looks.of(np.arange(turns.size) // cluster, turns, size, size + extras, 0.05)
    assert [sum(looks.to_fail), sum(looks.to_hold) + looks.spotless] == pytest.approx([1, 1])
    assert min(*looks.to_fail, *looks.to_hold) > 0
    assert max(looks.stage[: size + extras]) == looks.usual


@pytest.mark.parametrize(("at_limit", "within"), [(1, 9), (3, 30), (20, 0)])
def test_any_wrong_verdict_among_many_checks_is_as_rare_as_stated(at_limit, within):
    def claim(z):
        case = Case("", z, 1, lambda alpha: (z + ndtri(alpha), z - ndtri(alpha)), Figures())
        return Claim("typos", {}, 0.0, [case])

    rng, wrong = np.random.default_rng(0), {"HOLDS": 0, "FAILS": 0}
    for _ in range(200):
        drawn = rng.normal([0] * at_limit + [-8] * within).tolist()
        found = {own.verdict for own in ruled(list(map(claim, drawn)), 0.05)[:at_limit]}
        wrong = {key: count + (key in found) for key, count in wrong.items()}
    assert max(wrong.values()) <= 17


@pytest.mark.parametrize("by_ceiling", [False, True])
def test_a_run_that_is_stopped_in_a_later_round_resumes_to_the_same_findings(
    run, write, server, by_ceiling
):
    price = {"input_usd_per_million": 100, "output_usd_per_million": 0}
    prices = write(
        "prices.json", json.dumps({"jev": price | {"source": "a", "as_of": "2026-12-01"}})
    )
    flags = (write("texts.csv", reader.texts(60)), "--model=typesafe:jev", "--base-url", server.url)
    flags += ("--suite=framing", "--tolerance=0.2", "--no-cache", "--prices", prices, "--yes")
    assert "up to" in run("stress", *flags, "--dry-run").words
    whole = run("stress", *flags, "--json", "--no-save").findings
    total, server.seen = len(server.seen), []
    if by_ceiling:
        flags += (f"--max-cost-usd={total / 100 - 0.03}",)
    else:
        server.script = lambda s: Reply({"error": "no"}, 401) if s.number == total - 3 else None
    stopped = run("stress", *flags, "--json", "--concurrency=1")
    assert "HOLDS" not in json.dumps([f["verdict"] for f in json.loads(stopped.out)["findings"]])
    assert total - 32 < len(server.seen) < total
    assert lasting(run("resume", "--json", "--max-cost-usd=99").findings) == lasting(whole)
    assert run("verify").code == 0
