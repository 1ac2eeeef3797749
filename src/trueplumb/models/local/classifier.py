"""A sequence classifier: read by its own labels or, if it judges entailment, by zero-shot NLI."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import torch

from trueplumb.errors import ModelUnavailableError, UsageError
from trueplumb.models import answers, prompts
from trueplumb.models.local.batches import batch_tokens, by_length
from trueplumb.models.protocol import Answers, Limits, Material, Model, ModelCard, Spec
from trueplumb.phrases import listed
from trueplumb.questions import Answer, Question, Request


def label_starting(config: Any, start: str) -> int | None:
    """Return the place of the first label whose name starts so."""
    places = (at for at, name in config.id2label.items() if name.lower().startswith(start))
    return next(places, None)


def as_classifier(
    spec: Spec, material: Material, card: ModelCard, config: Any, logits: Any
) -> Model:
    """Match the checkpoint's labels to the options by name. It does not read the question."""
    trained = [config.id2label[at] for at in range(config.num_labels)]
    if config.problem_type in ("multi_label_classification", "regression") or len(trained) < 2:
        raise ModelUnavailableError(
            f"{spec.name} gives no distribution over classes. Wrap it in a function that does, and "
            "name that as python:MODULE:NAME."
        )
    labels = spec.options["labels"].split("/") if "labels" in spec.options else trained
    if len(set(labels)) != len(trained):
        raise UsageError(f"{spec.name}: give labels=A/B a name for each of {listed(trained)}.")
    for question in material.questions:
        if sum(answers.position(question, label) >= 0 for label in labels) < 2:
            raise ModelUnavailableError(
                f"{spec.name}: its labels ({listed(labels)}) are not the options "
                f"({listed(question.options)}). Name them in its order, with ,labels=A/B."
            )

    def read(request: Request, row: Any, cut: bool) -> Answers:
        stated = dict(zip(labels, row.softmax(-1).tolist(), strict=True))
        whole = answers.each(request, lambda _, question: answers.from_map(question, stated))
        return {name: one.model_copy(update={"truncated": cut}) for name, one in whole.items()}

    def answer(requests: Sequence[Request]) -> list[Answers]:
        return list(map(read, requests, *logits([(prompts.as_text(r.state),) for r in requests])))

    card.limits = Limits(tokens=card.limits.tokens, batch=128)
    card.probability_kind, card.text_only = None, True
    return Model(card, answer)


def as_zero_shot(material: Material, card: ModelCard, config: Any, logits: Any) -> Model:
    """Make each option a hypothesis about the state, and take a softmax of their entailment."""
    yes, contrary = label_starting(config, "entail"), label_starting(config, "contra")
    no = next(at for at in (contrary, *config.id2label) if at not in (None, yes))

    def read(question: Question, scored: Iterator[tuple[Any, bool]]) -> Answer:
        rows, cuts = zip(*islice(scored, len(prompts.hypotheses(question))), strict=True)
        likeliest = max(rows, key=lambda row: row[yes] - row[no])
        by_option = likeliest[[no, yes]] if prompts.is_bare(question) else torch.stack(rows)[:, yes]
        whole = answers.from_list(question, by_option.softmax(-1).tolist())
        return whole.model_copy(update={"truncated": any(cuts)})

    def answer(requests: Sequence[Request]) -> list[Answers]:
        asked = ((prompts.as_text(r.state), q) for r in requests for q in r.questions.values())
        pairs = [(text, claim) for text, q in asked for claim in prompts.hypotheses(q)]
        scored = zip(*logits(pairs), strict=True)
        return [{name: read(q, scored) for name, q in r.questions.items()} for r in requests]

    widest = max((len(question.options) for question in material.questions), default=2)
    card.limits = Limits(tokens=card.limits.tokens, batch=max(256 // widest, 1))
    card.notes = prompts.notes_on(material.questions, natively=True)
    return Model(card, answer)


def logits_of(
    network: Any, tokenizer: Any, limit: int | None, texts: Sequence[tuple[str, ...]]
) -> tuple[Any, list[bool]]:
    """Return the logits of each text or pair, and whether it was too long to be read whole."""
    columns = [list(column) for column in zip(*texts, strict=True)]
    whole = tokenizer(*columns, split_special_tokens=True)["input_ids"]
    lengths = [min(len(ids), limit or len(ids)) for ids in whole]
    logits = torch.empty(len(texts), network.config.num_labels, dtype=torch.float64)
    padded = tokenizer.pad_token is not None
    batches = by_length(lengths, batch_tokens(network.device.type))
    for batch in batches if padded else ([at] for at in range(len(texts))):
        feed = tokenizer(
            *([column[at] for at in batch] for column in columns),
            split_special_tokens=True,
            truncation=limit is not None,
            max_length=limit,
            padding=padded,
            return_tensors="pt",
        )
        with torch.no_grad():
            logits[batch] = network(**feed.to(network.device)).logits.cpu().double()
    return logits, [len(ids) > length for ids, length in zip(whole, lengths, strict=True)]
