"""A mock with a known skew. It is handed the true labels, which no real model ever is."""

import hashlib
from typing import NamedTuple

import numpy as np

from trueplumb.models.protocol import Answers, Limits, Material, Model, ModelCard, Say, Spec
from trueplumb.questions import Answer, Question, Request
from trueplumb.stats.arrays import Floats

SKEW = 0.1


class _Faults(NamedTuple):
    """With a `skill`, it is right so often whatever it says. The rest distort what it says."""

    skill: float | None
    temperature: float
    position_bias: float
    quantise: float

    def distorted(self, probabilities: Floats) -> Floats:
        weights = (probabilities / probabilities.max()) ** (1 / self.temperature)
        weights[0] *= np.exp(self.position_bias)
        stated: Floats = weights / weights.sum()
        if self.quantise:
            # The running total is rounded, so that they still add up to 1.
            below = np.minimum(np.round(stated.cumsum()[:-1] / self.quantise) * self.quantise, 1)
            stated = np.diff(below, prepend=0, append=1).round(12)
        return stated


_NO_FAULTS = _Faults(None, 1.0, 0.0, 0.0)


def load(spec: Spec, material: Material, _: Say) -> Model:
    """Say c, and be right with probability c - SKEW, by the true labels. Without one, guess."""
    faults = _Faults(
        spec.number("skill", 0, 0, 1) if "skill" in spec.options else None,
        spec.number("temperature", 1, 0.01, 100),
        spec.number("position_bias", 0, -50, 50),
        spec.number("quantise", 0, 0, 0.5),
    )
    own = repr(spec.options) if spec.options else ""

    def answer(request: Request) -> Answers:
        # Each request has a stream of its own, so that batching does not matter.
        digest = hashlib.sha256((request.id + own).encode()).digest()
        rng, asked = np.random.default_rng([material.seed, *digest]), request.questions.items()
        return {n: _draw(q, material.truth.get((request.id, n)), faults, rng) for n, q in asked}

    card = ModelCard(
        title=f"a mock model ({spec.name})" if own else "a mock model",
        probability_kind="calibrated_claim",
        limits=Limits(batch=512),
        details={"seed": material.seed} | ({} if own else {"skew": SKEW}),
    )
    design = "with the faults that it was given" if own else f"overconfident by {SKEW:g} by design"
    card.notes.append(
        f"This is a mock, {design}. It reads any true labels, so its figures say nothing about any "
        "real model."
    )
    return Model(card, lambda requests: list(map(answer, requests)))


def _draw(
    question: Question, gold: str | None, faults: _Faults, rng: np.random.Generator
) -> Answer:
    count = len(question.options)
    if gold is None or gold not in question.options:
        guess = question.options[rng.integers(count)]
        return Answer(chosen=guess, probabilities=(1 / count,) * count)
    true = question.options.index(gold)
    least = max(1 / count, SKEW)
    confidence = least + (1 - least) * rng.beta(5, 1.2)
    right = rng.random() < (confidence - SKEW if faults.skill is None else faults.skill)
    chosen = true if right else (true + int(rng.integers(1, count))) % count
    probabilities = [(1 - confidence) / (count - 1)] * count
    probabilities[chosen] = confidence
    if faults != _NO_FAULTS:
        stated = faults.distorted(np.array(probabilities))
        chosen, probabilities = int(stated.argmax()), stated.tolist()
    return Answer(chosen=question.options[chosen], probabilities=tuple(probabilities))
