"""A mock with a known skew. It is handed the true labels, which no real model ever is."""

import hashlib

import numpy as np

from trueplumb.models.protocol import Answers, Limits, Material, Model, ModelCard, Say, Spec
from trueplumb.questions import Answer, Question, Request

SKEW = 0.1


def load(_: Spec, material: Material, __: Say) -> Model:
    """Say c, and be right with probability c - SKEW, by the true labels. Without one, guess."""

    def answer(request: Request) -> Answers:
        # Each request has a stream of its own, so that batching does not matter.
        rng = np.random.default_rng([material.seed, *hashlib.sha256(request.id.encode()).digest()])
        asked = request.questions.items()
        return {name: _draw(q, material.truth.get((request.id, name)), rng) for name, q in asked}

    card = ModelCard(
        title="a mock model", probability_kind="calibrated_claim", limits=Limits(batch=512)
    )
    card.details = {"seed": material.seed, "skew": SKEW}
    card.notes.append(
        f"This is a mock, overconfident by {SKEW:g} by design. It reads any true labels, so its "
        "figures say nothing about any real model."
    )
    return Model(card, lambda requests: list(map(answer, requests)))


def _draw(question: Question, gold: str | None, rng: np.random.Generator) -> Answer:
    count = len(question.options)
    if gold is None or gold not in question.options:
        guess = question.options[rng.integers(count)]
        return Answer(chosen=guess, probabilities=(1 / count,) * count)
    true = question.options.index(gold)
    least = max(1 / count, SKEW)
    confidence = least + (1 - least) * rng.beta(5, 1.2)
    right = rng.random() < confidence - SKEW
    chosen = true if right else (true + int(rng.integers(1, count))) % count
    probabilities = [(1 - confidence) / (count - 1)] * count
    probabilities[chosen] = confidence
    return Answer(chosen=question.options[chosen], probabilities=tuple(probabilities))
