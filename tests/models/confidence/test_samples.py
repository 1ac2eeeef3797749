"""The agreement of samples, and how a perfectly calibrated sampler scores."""

import itertools

import numpy as np
import pytest

from tests.models.confidence.test_replies import TEAM
from trueplumb.models.answers import failed
from trueplumb.models.confidence.samples import agreed_answer
from trueplumb.questions import Answer
from trueplumb.stats.calibration.bins import equal_width_edges
from trueplumb.stats.calibration.sampler import sampler_ece, samples_behind

B, D, REFUSED = Answer(chosen="billing"), Answer(chosen="delivery"), failed("refused", "no")
EDGES = equal_width_edges(10)


def test_the_commonest_answer_gets_its_share_and_a_tie_goes_to_the_first():
    assert agreed_answer(TEAM, [D, B, B, B, D]) == Answer(
        chosen="billing", probabilities=(0.6, 0.4, 0)
    )
    assert agreed_answer(TEAM, [D, B, B, D]).chosen == "delivery"


def test_a_sample_with_no_answer_agrees_with_none():
    answer = agreed_answer(TEAM, [B, B, B, REFUSED, REFUSED])
    assert (answer.probabilities, answer.partial) == ((0.6, 0, 0), True)
    assert agreed_answer(TEAM, [B, B, D, REFUSED, REFUSED]).failure == "refused"
    assert agreed_answer(TEAM, [B, B, B, B, failed("error", "down")]).failure == "error"


@pytest.mark.parametrize(
    ("shares", "k"), [([0.4, 1], 5), ([0.333, 0.667], 3), ([0.33, 0.67], 3), ([0, 1], 1), ([0.57, 1 / 7], 7), ([0.02, 0.98], 50), ([0.003], 1), ([0.1234, 0.777, 0.41], None)]
)  # fmt: skip
def test_the_number_of_samples_follows_from_the_shares(shares, k):
    assert samples_behind(np.array(shares)) == k


def sampled(rng, n, options, sharpness=1.0, k=5):
    truth = rng.dirichlet([0.6] * options, n)
    stated = truth**sharpness / (truth**sharpness).sum(axis=1, keepdims=True)
    votes, gold = rng.multinomial(k, stated), rng.multinomial(1, truth).argmax(axis=1)
    return votes, gold, (votes + rng.random(votes.shape) / 2).argmax(axis=1)


def test_the_floor_is_that_of_every_way_to_deal_the_draws():
    rows, eces = [(0, 0, 1), (0, 1, 1), (1, 1, 1), (0, 0, 1)], []
    for labels in itertools.product(range(3), repeat=len(rows)):
        gaps = dict.fromkeys((0, 0.5, 1), 0.0)
        for row, at in zip(rows, labels, strict=True):
            gaps[(sum(row) - row[at]) / 2] += row[at] - (sum(row) - row[at]) / 2
        eces.append(sum(map(abs, gaps.values())) / len(rows))
    votes, gold = np.array([[2, 0], [1, 1], [0, 2], [2, 0]]), np.ones(4, int)
    score = sampler_ece(votes, gold, None, EDGES, np.random.default_rng(0))
    assert (score.value, score.floor.mean) == (2.5 / 4, pytest.approx(np.mean(eces), abs=0.015))


@pytest.mark.parametrize("options", [2, 4])
def test_a_calibrated_sampler_is_seldom_called_off_and_an_overconfident_one_is(options):
    rng = np.random.default_rng(0)

    def called_off(sharpness):
        votes, gold, answer = sampled(rng, 500, options, sharpness)
        score = sampler_ece(votes, gold, None if options == 2 else answer == gold, EDGES, rng)
        return score.value > score.floor.p95

    assert np.mean([called_off(1) for _ in range(200)]) <= 0.08
    assert np.mean([called_off(3) for _ in range(20)]) >= 0.9


@pytest.mark.parametrize(
    ("sharpness", "whole", "words"),
    [
        (1, True, "not shown to be off"),
        (3, True, "the model itself is off"),
        (1, False, "can alone fail"),
    ],
)
def test_the_verdict_on_a_file_of_shares_says_what_the_coarseness_explains(
    run, write, sharpness, whole, words
):
    votes, gold, answer = sampled(np.random.default_rng(1), 3_000, 3, sharpness)
    lines = [
        f"{'abc'[g]},{'abc'[a]},sample_agreement,"
        + ",".join(map(str, v / 5 if whole else [v[a] / 5]))
        for v, g, a in zip(votes, gold, answer, strict=True)
    ]
    header = "label,predicted,probability_kind," + ("p_a,p_b,p_c" if whole else "confidence")
    out = " ".join(run("calibration", write("shares.csv", "\n".join([header, *lines]))).out.split())
    assert "FAILS" in out
    assert words in out
    assert "Rounding to" not in out
