"""A mock with a known skew. It is handed the true labels, which no real model ever is."""

import hashlib
from collections.abc import Sequence

import numpy as np

from trueplumb.models.protocol import Answers, Limits, Material, ModelCard, Say, Spec
from trueplumb.questions import Answer, Question, Request

SKEW = 0.1


class Mock:
    """Says c, and is right with probability c - SKEW. Where it has no truth, it guesses."""

    def __init__(self, _: Spec, material: Material, __: Say) -> None:
        self._truth, self._seed = material.truth, material.seed
        self.card = ModelCard(
            title="a mock model",
            probability_kind="calibrated_claim",
            limits=Limits(batch=512),
            notes=[
                f"This is a mock, overconfident by {SKEW:g} by design. It reads any true labels, "
                "so its figures say nothing about any real model."
            ],
            details={"seed": self._seed, "skew": SKEW},
        )

    def answer(self, requests: Sequence[Request]) -> list[Answers]:
        """Answer each request from a stream of its own, so that batching does not matter."""
        return list(map(self._answers, requests))

    def _answers(self, request: Request) -> Answers:
        rng = np.random.default_rng([self._seed, *hashlib.sha256(request.id.encode()).digest()])
        asked = request.questions.items()
        return {name: _draw(q, self._truth.get((request.id, name)), rng) for name, q in asked}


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
