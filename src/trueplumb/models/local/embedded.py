"""The default model: it picks the option whose meaning is nearest to the text's.

It is a sentence encoder, so it does not follow instructions or reason. Given examples, it learns a
logistic head on the same vectors instead.
"""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from trueplumb.errors import ModelUnavailableError
from trueplumb.models.local.checkpoints import by_length, our_checkpoint, plain_tokenizer
from trueplumb.models.prompts import as_text, has_words, in_a_note, meanings, spoken
from trueplumb.models.protocol import Answers, Limits, Material, Model, ModelCard, Say, Spec
from trueplumb.phrases import counted
from trueplumb.questions import Answer, Question, Request
from trueplumb.spelling import named
from trueplumb.stats.arrays import Floats, Ints

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
MAX_TOKENS = 256
# Not the quantised file, whose answers change with the other texts in the batch.
_WEIGHTS = "onnx/model.onnx"
_WIDTH = 384
_BATCH_TOKENS = 192
# Unit vectors have small coordinates, so useful values of C are far above scikit-learn's 1.
_STRENGTHS = (3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)
_USUAL_STRENGTH = 100.0
_FOLDS = 3
_FEWEST_TO_TUNE = 30
# The factor on cosines that the encoder was trained with.
_SCALE = 20.0

_Task = tuple[str, str | None]


class Encoder:
    """Turns texts into vectors whose dot product says how alike their meanings are."""

    def __init__(self, say: Say) -> None:
        # ONNX Runtime reports usage to its makers unless this is set before it is imported.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        try:
            import onnxruntime
        except ImportError as error:
            raise ModelUnavailableError(
                f"The embedded model needs ONNX Runtime ({error}). Run `pip install onnxruntime`; "
                "if that has no build for this Python, use Python 3.14 or name another "
                f"{named('model')}."
            ) from None

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # A small batch on each core is faster than all cores on one batch.
        options.intra_op_num_threads = 1
        files = _WEIGHTS, "tokenizer.json"
        with our_checkpoint("embedded", REPOSITORY, REVISION, 90, files, say) as folder:
            self._tokenize = plain_tokenizer(folder)
            self._session = onnxruntime.InferenceSession(
                folder / _WEIGHTS, options, providers=["CPUExecutionProvider"]
            )

    def encode(self, texts: Sequence[str]) -> tuple[Floats, list[bool]]:
        """Return a unit vector for each text, and whether it was too long to be read whole."""
        whole = [encoding.ids for encoding in self._tokenize(list(texts))]
        tokens = [[*ids[:-1][: MAX_TOKENS - 1], ids[-1]] for ids in whole]
        batches = list(by_length([len(ids) for ids in tokens], _BATCH_TOKENS))
        vectors = np.empty((len(texts), _WIDTH))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            by_batch = pool.map(self._mean_vectors, ([tokens[at] for at in b] for b in batches))
            for batch, means in zip(batches, by_batch, strict=True):
                vectors[batch] = means
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors, [len(ids) > MAX_TOKENS for ids in whole]

    def _mean_vectors(self, tokens: Sequence[list[int]]) -> Floats:
        ids = np.zeros((len(tokens), max(map(len, tokens))), dtype=np.int64)
        mask = np.zeros_like(ids)
        for at, row in enumerate(tokens):
            ids[at, : len(row)], mask[at, : len(row)] = row, 1
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        (states,) = self._session.run(["last_hidden_state"], feed)
        means: Floats = np.einsum("btd,bt->bd", states, mask / mask.sum(axis=1, keepdims=True))
        return means


class _Head(NamedTuple):
    labels: dict[str, int]
    weights: Floats
    offsets: Floats
    strength: float

    def logits(self, vector: Floats, options: Sequence[str]) -> Floats:
        """Return the logits of the options offered. One that it never learnt gets the lowest."""
        every = self.weights @ vector + self.offsets
        return np.append(every, every.min())[[self.labels.get(option, -1) for option in options]]


def _learn(encoder: Encoder, task: _Task, material: Material) -> _Head:
    """Fit a task's head. An option's own words, if it has any, are one more example."""
    from sklearn.linear_model import LogisticRegression

    questions = (question for question in material.questions if _task(question) == task)
    options = dict(p for q in questions for p in zip(q.options, _option_texts(q), strict=True))
    taught = [(e.gold, as_text(e.state)) for e in material.examples if _task(e.question) == task]
    shown = {label for label, _ in taught}
    taught += [(o, text) for o, text in options.items() if o not in shown or has_words(text)]
    position: dict[str, int] = {}
    codes = np.array([position.setdefault(label, len(position)) for label, _ in taught])
    vectors, _ = encoder.encode([text for _, text in taught])
    strength = _best_strength(vectors, codes, material.seed)
    fitted = LogisticRegression(C=strength, max_iter=2_000).fit(vectors, codes)
    weights, offsets = fitted.coef_, fitted.intercept_
    if len(position) == 2:
        weights, offsets = np.vstack([np.zeros_like(weights), weights]), np.append(0.0, offsets)
    return _Head(position, weights, offsets, strength)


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


def load(_: Spec, material: Material, say: Say) -> Model:
    """Load MiniLM, and fit a head for each question that the examples ask."""
    encoder, questions, examples = Encoder(say), material.questions, material.examples
    if examples:
        say(f"Learning from {counted(len(examples), 'example')}.")
    tasks = dict.fromkeys(_task(example.question) for example in examples)
    asked, option_vectors = set(map(_task, questions)), dict[str, Floats]()
    heads = {task: _learn(encoder, task, material) for task in tasks if task in asked}

    def head_for(question: Question) -> _Head | None:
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
    card.details["head_c"] = [head.strength for head in heads.values()]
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
