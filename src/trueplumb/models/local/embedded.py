"""The default model: it picks the option whose meaning is nearest to the text's.

It is a sentence encoder, so it does not follow instructions or reason. Given examples, it learns a
logistic head on the same vectors instead.
"""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from trueplumb.models.local.encoder import MAX_TOKENS, REPOSITORY, REVISION, Encoder
from trueplumb.models.prompts import as_text, has_words, in_a_note, meanings, spoken
from trueplumb.models.protocol import Answers, Limits, Material, ModelCard, Say, Spec
from trueplumb.phrases import counted
from trueplumb.questions import Answer, Question, Request
from trueplumb.stats.arrays import Floats, Ints

# Unit vectors have small coordinates, so useful values of C are far above scikit-learn's 1.
_STRENGTHS = (3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)
_USUAL_STRENGTH = 100.0
_FOLDS = 3
_FEWEST_TO_TUNE = 30
# The factor on cosines that the encoder was trained with.
_SCALE = 20.0

_Task = tuple[str, str | None]


class Head(NamedTuple):
    """One weight vector and one offset for each label."""

    labels: dict[str, int]
    weights: Floats
    offsets: Floats
    strength: float

    def logits(self, vector: Floats, options: Sequence[str]) -> Floats:
        """Return the logits of the options offered. One that it never learnt gets the lowest."""
        every = self.weights @ vector + self.offsets
        return np.append(every, every.min())[[self.labels.get(option, -1) for option in options]]


def fit_head(vectors: Floats, labels: Sequence[str], *, seed: int) -> Head:
    """Fit a head on two or more labels."""
    from sklearn.linear_model import LogisticRegression

    position = {label: at for at, label in enumerate(dict.fromkeys(labels))}
    codes = np.array([position[label] for label in labels])
    strength = _best_strength(vectors, codes, seed)
    fitted = LogisticRegression(C=strength, max_iter=2_000).fit(vectors, codes)
    weights, offsets = fitted.coef_, fitted.intercept_
    if len(position) == 2:
        weights, offsets = np.vstack([np.zeros_like(weights), weights]), np.append(0.0, offsets)
    return Head(position, weights, offsets, strength)


def _best_strength(vectors: Floats, codes: Ints, seed: int) -> float:
    """Weaken the penalty for as long as held-out log loss falls."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold

    common = np.bincount(codes)[codes] >= _FOLDS
    if np.unique(codes[common]).size < 2 or common.sum() < _FEWEST_TO_TUNE:
        return _USUAL_STRENGTH
    vectors, codes = vectors[common], np.unique(codes[common], return_inverse=True)[1]
    splitter = StratifiedKFold(_FOLDS, shuffle=True, random_state=seed % 2**32)
    folds = [
        (LogisticRegression(max_iter=2_000, warm_start=True), *split)
        for split in splitter.split(vectors, codes)
    ]
    best, least = _STRENGTHS[0], np.inf
    for strength in _STRENGTHS:
        loss = 0.0
        for model, train, test in folds:
            model.set_params(C=strength).fit(vectors[train], codes[train])
            loss -= model.predict_log_proba(vectors[test])[np.arange(len(test)), codes[test]].sum()
        if loss >= least:
            break
        best, least = strength, loss
    return best


class Embedded:
    """MiniLM on this machine."""

    def __init__(self, _: Spec, material: Material, say: Say) -> None:
        questions, examples = material.questions, material.examples
        self._encoder = Encoder(say)
        self._option_vectors: dict[str, Floats] = {}
        if examples:
            say(f"Learning from {counted(len(examples), 'example')}.")
        tasks = dict.fromkeys(_task(example.question) for example in examples)
        asked = set(map(_task, questions))
        self._heads = {task: self._learn(task, material) for task in tasks if task in asked}
        untaught = [question for question in questions if self._head_for(question) is None]
        notes = []
        if examples and untaught:
            notes.append(
                f"No example asks {counted(len(untaught), 'question')} of this file, which the "
                "model answered from the options' words alone."
            )
        if any(map(_is_wordless, untaught)):
            notes.append(
                "Some options are bare numbers or a bare yes and no, which tell this model "
                f"nothing. Describe them with {in_a_note('question')}, or give "
                f"{in_a_note('examples')}."
            )
        taught = f", taught by {counted(len(examples), 'example')}" if self._heads else ""
        self.card = ModelCard(
            title=f"the embedded model (MiniLM{taught})",
            probability_kind="restricted_softmax",
            limits=Limits(tokens=MAX_TOKENS, batch=512),
            version=f"{REVISION}, taught by {_digest(material)}" if examples else REVISION,
            notes=notes,
            details={
                "repository": REPOSITORY,
                "revision": REVISION,
                "device": "cpu",
                "head_c": [head.strength for head in self._heads.values()],
            },
        )

    def answer(self, requests: Sequence[Request]) -> list[Answers]:
        """Encode each state once, and answer every question about it."""
        places: dict[str, int] = {}
        own = [places.setdefault(as_text(request.state), len(places)) for request in requests]
        vectors, cut = self._encoder.encode(list(places))
        asked = {question for request in requests for question in request.questions.values()}
        texts = {text for q in asked if self._head_for(q) is None for text in _option_texts(q)}
        if new := sorted(texts - self._option_vectors.keys()):
            self._option_vectors |= zip(new, self._encoder.encode(new)[0], strict=True)
        return [
            {n: self._answer(q, vectors[at], cut=cut[at]) for n, q in r.questions.items()}
            for r, at in zip(requests, own, strict=True)
        ]

    def _answer(self, question: Question, vector: Floats, *, cut: bool) -> Answer:
        if head := self._head_for(question):
            logits = head.logits(vector, question.options)
        else:
            options = np.array([self._option_vectors[text] for text in _option_texts(question)])
            logits = _SCALE * options @ vector
        probabilities = special.softmax(logits)
        chosen = question.options[int(probabilities.argmax())]
        return Answer(chosen=chosen, probabilities=tuple(probabilities.tolist()), truncated=cut)

    def _head_for(self, question: Question) -> Head | None:
        """A head reads no instructions, so a lone one also serves its question in other words."""
        head = self._heads.get(_task(question))
        if head is None and len(self._heads) == 1 and question.type != "noul":
            (head,) = self._heads.values()
        return head if head and any(option in head.labels for option in question.options) else None

    def _learn(self, task: _Task, material: Material) -> Head:
        """Fit a task's head. An option's own words, if it has any, are one more example."""
        questions = (question for question in material.questions if _task(question) == task)
        options = dict(p for q in questions for p in zip(q.options, _option_texts(q), strict=True))
        taught = [example for example in material.examples if _task(example.question) == task]
        shown = {example.gold for example in taught}
        options = {o: text for o, text in options.items() if o not in shown or has_words(text)}
        texts = [*(as_text(example.state) for example in taught), *options.values()]
        labels = [*(example.gold for example in taught), *options]
        return fit_head(self._encoder.encode(texts)[0], labels, seed=material.seed)


def _task(question: Question) -> _Task:
    return question.type, question.instructions


def _digest(material: Material) -> str:
    """Return what differs whenever the heads could."""
    digest = hashlib.sha256(repr((material.seed, material.questions)).encode())
    for example in material.examples:
        digest.update(repr((example.state, _task(example.question), example.gold)).encode())
    return digest.hexdigest()[:32]


@lru_cache(maxsize=4_096)
def _option_texts(question: Question) -> tuple[str, ...]:
    if question.type == "noul":
        no, yes = meanings(question)
        yes = yes or question.instructions
        return (no or "Something else.", yes) if yes else (no or "no", "yes")
    texts = []
    for option, description in zip(question.options, question.descriptions, strict=True):
        name = spoken(option)
        wordy = has_words(name)
        texts.append(f"{name}: {description}" if description and wordy else description or name)
    return tuple(texts)


def _is_wordless(question: Question) -> bool:
    texts = _option_texts(question)
    return texts == ("no", "yes") or not all(map(has_words, texts))
