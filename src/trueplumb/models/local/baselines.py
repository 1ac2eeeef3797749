"""Models that follow from the plan alone: the commonest label, a guess, rules, and a mock."""

import hashlib
import re
from collections import Counter
from typing import Any

import numpy as np
from pydantic import BaseModel

from trueplumb.errors import InputError
from trueplumb.files.documents import as_record, read_document
from trueplumb.models.answers import failed, from_label, position
from trueplumb.models.prompts import as_text, in_a_note
from trueplumb.models.protocol import Answers, Limits, Material, Model, ModelCard, Say, Spec
from trueplumb.phrases import listed, quoted
from trueplumb.questions import Answer, Question, Request

SKEW = 0.1
_MANY = Limits(batch=512)


def majority(_: Spec, material: Material, __: Say) -> Model:
    """State how often each option is the true label: among the examples, or else the rows."""
    taught = Counter(example.gold for example in material.examples)
    own = Counter((name, gold) for (_, name), gold in material.truth.items())

    def answer(_: Request, name: str, question: Question) -> Answer:
        counts = [taught[option] if taught else own[name, option] for option in question.options]
        counts = counts if any(counts) else [1] * len(counts)
        total, chosen = sum(counts), question.options[counts.index(max(counts))]
        return Answer(chosen=chosen, probabilities=tuple(count / total for count in counts))

    card = ModelCard(title="the majority baseline", limits=_MANY)
    if not taught:
        card.notes.append(
            "The majority baseline counts the measured rows' own labels, which flatters its "
            f"calibration. Give {in_a_note('examples')} for it to count instead."
        )
    return Model.one_by_one(card, answer)


def guess(_: Spec, material: Material, __: Say) -> Model:
    """Give every option the same probability, and pick one by the seed and the request."""

    def answer(request: Request, name: str, question: Question) -> Answer:
        digest = hashlib.sha256(repr((material.seed, request.id, name)).encode()).digest()
        count = len(question.options)
        chosen = question.options[int.from_bytes(digest) % count]
        return Answer(chosen=chosen, probabilities=(1 / count,) * count)

    card = ModelCard(title="the random baseline", limits=_MANY, details={"seed": material.seed})
    return Model.one_by_one(card, answer)


class _Rules(BaseModel, extra="forbid"):
    rules: dict[str, list[str] | str]
    default: str | None = None


def read_rules(source: str) -> dict[str, Any]:
    """Read a file of rules, with or without its `rules:` line."""
    content, name = read_document(source)
    if isinstance(content, dict) and not isinstance(content.get("rules"), dict):
        content = {"rules": content}
    file = as_record(content, _Rules, name)
    for option, words in file.rules.items():
        try:
            _patterns(words)
        except re.error as error:
            raise InputError(
                f"{name}: a pattern for {quoted(option)} is not valid ({error}). Correct it."
            ) from None
    return file.model_dump()


def keywords(spec: Spec, material: Material, _: Say) -> Model:
    """Answer with no probability. Of options that tie, the first in the file wins."""
    file = _Rules.model_validate(spec.file)
    rules = {option: _patterns(words) for option, words in file.rules.items()}
    named = [*rules, *filter(None, [file.default])]
    unasked = [n for n in named if all(position(q, n) < 0 for q in material.questions)]
    if len(unasked) == len(named) or file.default in unasked:
        raise InputError(
            f"{spec.target}: its rules are for {listed(unasked) or 'nothing'}, and the options "
            f"are {listed(material.questions[0].options)}. Name those in the rules."
        )

    def answer(request: Request, _: str, question: Question) -> Answer:
        text, offered = as_text(request.state), (o for o in rules if position(question, o) >= 0)
        hits = {o: sum(bool(pattern.search(text)) for pattern in rules[o]) for o in offered}
        label = max(hits, key=hits.__getitem__) if any(hits.values()) else file.default
        if label is None:
            return failed("abstained", "no rule matched")
        return from_label(question, label)

    title = f"the keyword rules in {spec.target}"
    card = ModelCard(title=title, probability_kind="none", limits=_MANY, text_only=True)
    if unasked:
        card.notes.append(f"These rules name no option, and were not used: {listed(unasked)}.")
    return Model.one_by_one(card, answer)


def _patterns(words: list[str] | str) -> list[re.Pattern[str]]:
    if isinstance(words, str):
        words = [words] if words.startswith("/") else words.split(",")
    return [_pattern(word.strip()) for word in words if word.strip()]


def _pattern(word: str) -> re.Pattern[str]:
    if len(word) > 2 and word[0] == word[-1] == "/":
        return re.compile(word[1:-1], re.IGNORECASE)
    phrase = r"\s+".join(map(re.escape, word.split()))
    # Scripts from Thai onwards are mostly written without spaces, so they have no word edges.
    spaced = max(word) < "\u0e00"
    return re.compile(rf"(?<!\w){phrase}(?!\w)" if spaced else phrase, re.IGNORECASE)


def mock(_: Spec, material: Material, __: Say) -> Model:
    """Say c, and be right with probability c - SKEW, by the true labels. Without one, guess."""

    def answer(request: Request) -> Answers:
        # Each request has a stream of its own, so that batching does not matter.
        rng = np.random.default_rng([material.seed, *hashlib.sha256(request.id.encode()).digest()])
        asked = request.questions.items()
        return {name: _draw(q, material.truth.get((request.id, name)), rng) for name, q in asked}

    card = ModelCard(title="a mock model", probability_kind="calibrated_claim", limits=_MANY)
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
