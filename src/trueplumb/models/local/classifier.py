"""A sequence classifier: read by its own labels or, if it judges entailment, by zero-shot NLI."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import torch

from trueplumb.errors import ModelUnavailableError, UsageError
from trueplumb.models import answers, prompts
from trueplumb.models.local.batches import by_length
from trueplumb.models.local.next_token import batch_tokens, context_length
from trueplumb.models.protocol import Answers, Limits, Material, ModelCard, Spec
from trueplumb.phrases import listed
from trueplumb.questions import Request


def entailment_label(config: Any) -> int | None:
    """Return the place of the label that says a hypothesis follows, if there is one."""
    return next((at for at, n in config.id2label.items() if n.lower().startswith("entail")), None)


class Classifier:
    """Matches the checkpoint's labels to the options by name. It does not read the question."""

    def __init__(
        self, spec: Spec, material: Material, network: Any, tokenizer: Any, card: ModelCard
    ) -> None:
        self._scorer, config = _Scorer(network, tokenizer), network.config
        if (
            config.problem_type in ("multi_label_classification", "regression")
            or config.num_labels < 2
        ):
            raise ModelUnavailableError(
                f"{spec.name} gives no distribution over classes. Wrap it in a function that "
                "does, and name that as python:MODULE:NAME."
            )
        own = [config.id2label[at] for at in range(config.num_labels)]
        self._labels = spec.options["labels"].split("/") if "labels" in spec.options else own
        if len(set(self._labels)) != len(own):
            raise UsageError(f"{spec.name}: give labels=A/B a name for each of {listed(own)}.")
        for question in material.questions:
            if sum(answers.position(question, label) >= 0 for label in self._labels) < 2:
                raise ModelUnavailableError(
                    f"{spec.name}: its labels ({listed(self._labels)}) are not the options "
                    f"({listed(question.options)}). Name them in its order, with ,labels=A/B."
                )
        limits = Limits(tokens=self._scorer.limit, batch=128)
        self.card = card.model_copy(
            update={"limits": limits, "probability_kind": None, "text_only": True}
        )

    def answer(self, requests: Sequence[Request]) -> list[Answers]:
        """Classify each state once."""
        logits, cut = self._scorer.logits([(prompts.as_text(r.state),) for r in requests])
        return list(map(self._answers, requests, logits.softmax(-1).tolist(), cut))

    def _answers(self, request: Request, row: list[float], cut: bool) -> Answers:
        stated = dict(zip(self._labels, row, strict=True))
        found = answers.each(request, lambda _, question: answers.from_map(question, stated))
        return {name: a.model_copy(update={"truncated": cut}) for name, a in found.items()}


class Entailment:
    """Makes each option a hypothesis about the state, and takes a softmax of their entailment."""

    def __init__(self, material: Material, network: Any, tokenizer: Any, card: ModelCard) -> None:
        self._scorer, labels = _Scorer(network, tokenizer), network.config.id2label
        self._yes = entailment_label(network.config)
        others = [at for at in labels if at != self._yes]
        self._no = next((at for at in others if labels[at].lower().startswith("contra")), others[0])
        widest = max((len(question.options) for question in material.questions), default=2)
        limits = Limits(tokens=self._scorer.limit, batch=max(256 // widest, 1))
        notes = prompts.notes_on(material.questions, natively=True)
        self.card = card.model_copy(update={"limits": limits, "notes": notes})

    def answer(self, requests: Sequence[Request]) -> list[Answers]:
        """Score every pair of a state and a hypothesis."""
        asked = [
            (r, name, prompts.hypotheses(q)) for r in requests for name, q in r.questions.items()
        ]
        pairs = [(prompts.as_text(r.state), text) for r, _, texts in asked for text in texts]
        logits, cut = self._scorer.logits(pairs)
        scored, found = zip(logits, cut, strict=True), []
        for request, name, texts in asked:
            rows, cuts = zip(*islice(scored, len(texts)), strict=True)
            own = (
                rows[0][[self._no, self._yes]]
                if len(rows) == 1
                else torch.stack(rows)[:, self._yes]
            )
            answer = answers.from_list(request.questions[name], own.softmax(-1).tolist())
            found.append(answer.model_copy(update={"truncated": any(cuts)}))
        each = iter(found)
        return [{name: next(each) for name in request.questions} for request in requests]


class _Scorer:
    def __init__(self, network: Any, tokenizer: Any) -> None:
        self._network, self._tokenizer = network, tokenizer
        self.limit = context_length(network.config, tokenizer)

    def logits(self, texts: Sequence[tuple[str, ...]]) -> tuple[Any, list[bool]]:
        """Return the logits of each text or pair, and whether it was too long to be read whole."""
        columns = [list(column) for column in zip(*texts, strict=True)]
        whole = self._tokenizer(*columns, split_special_tokens=True)["input_ids"]
        lengths = [min(len(ids), self.limit or len(ids)) for ids in whole]
        logits = torch.empty(len(texts), self._network.config.num_labels, dtype=torch.float64)
        padded = self._tokenizer.pad_token is not None
        batches = by_length(lengths, batch_tokens(self._network.device.type))
        for batch in batches if padded else ([at] for at in range(len(texts))):
            feed = self._tokenizer(
                *([column[at] for at in batch] for column in columns),
                split_special_tokens=True,
                truncation=self.limit is not None,
                max_length=self.limit,
                padding=padded,
                return_tensors="pt",
            )
            with torch.no_grad():
                found = self._network(**feed.to(self._network.device))
            logits[batch] = found.logits.cpu().double()
        return logits, [len(ids) > length for ids, length in zip(whole, lengths, strict=True)]
