"""The default model: it picks the option whose meaning is nearest to the text's.

It is a sentence encoder, so it does not follow instructions or reason. Given examples, it learns a
logistic head on the same vectors instead.
"""

import hashlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import special

from trueplumb.models.local.encoder import MAX_TOKENS, REPOSITORY, REVISION, Encoder
from trueplumb.models.local.head import Head, fit_head
from trueplumb.models.prompts import as_text, has_words, in_a_note, meanings, spoken
from trueplumb.models.protocol import Answers, Limits, Material, Model, ModelCard, Say, Spec
from trueplumb.phrases import counted
from trueplumb.questions import Answer, Question, Request
from trueplumb.stats.arrays import Floats

# The factor on cosines that the encoder was trained with.
_SCALE = 20.0

_Task = tuple[str, str | None]


def _learn(encoder: Encoder, task: _Task, material: Material) -> Head:
    """Fit a task's head. An option's own words, if it has any, are one more example."""
    questions = (question for question in material.questions if _task(question) == task)
    options = dict(p for q in questions for p in zip(q.options, _option_texts(q), strict=True))
    taught = [(e.gold, as_text(e.state)) for e in material.examples if _task(e.question) == task]
    shown = {label for label, _ in taught}
    taught += [(o, text) for o, text in options.items() if o not in shown or has_words(text)]
    vectors, _ = encoder.encode([text for _, text in taught])
    return fit_head(vectors, [label for label, _ in taught], material.seed)


def load(_: Spec, material: Material, say: Say) -> Model:
    """Load MiniLM, and fit a head for each question that the examples ask."""
    encoder, questions, examples = Encoder(say), material.questions, material.examples
    if examples:
        say(f"Learning from {counted(len(examples), 'example')}.")
    tasks = dict.fromkeys(_task(example.question) for example in examples)
    asked, option_vectors = set(map(_task, questions)), dict[str, Floats]()
    heads = {task: _learn(encoder, task, material) for task in tasks if task in asked}

    def head_for(question: Question) -> Head | None:
        """A head reads no instructions, so a lone one also serves its question in other words."""
        head = heads.get(_task(question))
        if head is None and len(heads) == 1 and question.type != "noul":
            (head,) = heads.values()
        return head if head and any(option in head.labels for option in question.options) else None

    def answer_one(question: Question, vector: Floats, cut: bool) -> Answer:
        if head := head_for(question):
            logits = head.logits(vector, question.options)
        else:
            options = np.array([option_vectors[text] for text in _option_texts(question)])
            logits = _SCALE * options @ vector
        probabilities = special.softmax(logits)
        chosen = question.options[int(probabilities.argmax())]
        return Answer(chosen=chosen, probabilities=tuple(probabilities.tolist()), truncated=cut)

    def answer(requests: Sequence[Request]) -> list[Answers]:
        states = list(dict.fromkeys(as_text(request.state) for request in requests))
        encoded = dict(zip(states, zip(*encoder.encode(states), strict=True), strict=True))
        distinct = {question for request in requests for question in request.questions.values()}
        texts = {text for q in distinct if head_for(q) is None for text in _option_texts(q)}
        if new := sorted(texts - option_vectors.keys()):
            option_vectors.update(zip(new, encoder.encode(new)[0], strict=True))
        return [
            {name: answer_one(q, *encoded[as_text(r.state)]) for name, q in r.questions.items()}
            for r in requests
        ]

    taught = f", taught by {counted(len(examples), 'example')}" if heads else ""
    card = ModelCard(
        title=f"the embedded model (MiniLM{taught})",
        probability_kind="restricted_softmax",
        limits=Limits(tokens=MAX_TOKENS, batch=512),
        version=f"{REVISION}, taught by {_digest(material)}" if examples else REVISION,
        details={"repository": REPOSITORY, "revision": REVISION, "device": "cpu"},
    )
    card.details |= {"head_c": [head.strength for head in heads.values()]}
    untaught = [question for question in questions if head_for(question) is None]
    if examples and untaught:
        card.notes.append(
            f"No example asks {counted(len(untaught), 'question')} of this file, which the model "
            "answered from the options' words alone."
        )
    if any(t == ("no", "yes") or not all(map(has_words, t)) for t in map(_option_texts, untaught)):
        card.notes.append(
            "Some options are bare numbers or a bare yes and no, which tell this model nothing. "
            f"Describe them with {in_a_note('question')}, or give {in_a_note('examples')}."
        )
    return Model(card, answer)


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
