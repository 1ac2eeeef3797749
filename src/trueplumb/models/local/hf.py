"""Load a transformers checkpoint, and read it as a language model, a classifier or by NLI."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import torch
import transformers

from trueplumb.errors import ModelUnavailableError, UsageError
from trueplumb.models import answers, prompts
from trueplumb.models.local import checkpoints
from trueplumb.models.local.checkpoints import batch_tokens, by_length
from trueplumb.models.local.language_model import LanguageModel
from trueplumb.models.protocol import Answers, Limits, Material, Model, ModelCard, Say, Spec
from trueplumb.phrases import listed
from trueplumb.questions import Answer, Question, Request

_READ_AS = {
    "letter": "by letter",
    "token": "by option token",
    "classifier": "as a classifier",
    "nli": "by zero-shot NLI",
}


def load(spec: Spec, material: Material, say: Say) -> Model:
    """Load the checkpoint. Code in its repository is never run."""
    device = checkpoints.find_device(spec)
    dtypes = ("float32", "auto") if device == "cpu" else ("auto", "float32")
    dtype = spec.one_of("dtype", *dtypes, "bfloat16", "float16")
    folder, origin = checkpoints.find_checkpoint(spec, spec.target, say)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    safe: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
    with checkpoints.unavailable(
        f"{spec.name} cannot be loaded",
        "It must be a language model or a sequence classifier, with its weights in safetensors.",
    ):
        config = transformers.AutoConfig.from_pretrained(folder, **safe)
        ways, loader = _ways(config)
        network, report = loader.from_pretrained(
            folder, dtype=dtype, use_safetensors=True, output_loading_info=True, **safe
        )
        network.to(device).eval()
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **safe)
    if report["missing_keys"]:
        raise ModelUnavailableError(
            f"{spec.name} has no weights for {listed(sorted(report['missing_keys']), most=3)}, so "
            "its answers would be noise. Name a trained language model or classifier."
        )
    if network.device.type != torch.device(device).type:
        raise checkpoints.off_the_device(spec, device)
    read = spec.one_of("read", *ways)
    exact = str(network.dtype).removeprefix("torch.")
    positions = getattr(config.get_text_config(), "max_position_embeddings", None)
    contexts = [n for n in (positions, tokenizer.model_max_length) if n and 0 < n < 10**9]
    card = ModelCard(
        title=f"{spec.name}, read {_READ_AS[read]} on {device}",
        probability_kind="restricted_softmax",
        limits=Limits(tokens=min(contexts, default=None)),
        version=f"{origin['revision']}, {exact} on {network.device.type}",
        details=origin | {"device": device, "dtype": exact, "read": read},
    )
    if read == "classifier":
        return Classifier(spec, material, network, tokenizer, card)
    if read == "nli":
        return Entailment(material, network, tokenizer, card)
    return LanguageModel(spec, material, network, tokenizer, card)


def _ways(config: Any) -> tuple[tuple[str, ...], Any]:
    """Return the ways to read a checkpoint, the usual one first, and the class that loads it."""
    made_as = " ".join(config.architectures or [])
    if "SequenceClassification" in made_as:
        nli = label_starting(config, "entail") is not None
        ways = ("nli", "classifier") if nli else ("classifier",)
        return ways, transformers.AutoModelForSequenceClassification
    if config.is_encoder_decoder:
        return ("letter", "token"), transformers.AutoModelForSeq2SeqLM
    if not any(kind in made_as for kind in ("CausalLM", "LMHead", "ConditionalGeneration")):
        raise ValueError(f"it is a {made_as or config.model_type}")
    return ("letter", "token"), transformers.AutoModelForCausalLM


def label_starting(config: Any, start: str) -> int | None:
    """Return the place of the label that starts with this word, if there is one."""
    return next(
        (at for at, name in config.id2label.items() if name.lower().startswith(start)), None
    )


class Classifier:
    """Matches the checkpoint's labels to the options by name. It does not read the question."""

    def __init__(
        self, spec: Spec, material: Material, network: Any, tokenizer: Any, card: ModelCard
    ) -> None:
        self._network, self._tokenizer, self.card, config = network, tokenizer, card, network.config
        own = [config.id2label[at] for at in range(config.num_labels)]
        if config.problem_type in ("multi_label_classification", "regression") or len(own) < 2:
            raise ModelUnavailableError(
                f"{spec.name} gives no distribution over classes. Wrap it in a function that "
                "does, and name that as python:MODULE:NAME."
            )
        self._labels = spec.options["labels"].split("/") if "labels" in spec.options else own
        if len(set(self._labels)) != len(own):
            raise UsageError(f"{spec.name}: give labels=A/B a name for each of {listed(own)}.")
        for question in material.questions:
            if sum(answers.position(question, label) >= 0 for label in self._labels) < 2:
                raise ModelUnavailableError(
                    f"{spec.name}: its labels ({listed(self._labels)}) are not the options "
                    f"({listed(question.options)}). Name them in its order, with ,labels=A/B."
                )
        card.limits = Limits(tokens=card.limits.tokens, batch=128)
        card.probability_kind, card.text_only = None, True

    def answer(self, requests: Sequence[Request]) -> list[Answers]:
        """Classify each state once."""
        texts = [(prompts.as_text(request.state),) for request in requests]
        logits, cut = _logits(self._network, self._tokenizer, self.card.limits.tokens, texts)
        return list(map(self._answers, requests, logits.softmax(-1).tolist(), cut))

    def _answers(self, request: Request, row: list[float], cut: bool) -> Answers:
        stated = dict(zip(self._labels, row, strict=True))
        read = answers.each(request, lambda _, question: answers.from_map(question, stated))
        return {name: answer.model_copy(update={"truncated": cut}) for name, answer in read.items()}


class Entailment:
    """Makes each option a hypothesis about the state, and takes a softmax of their entailment."""

    def __init__(self, material: Material, network: Any, tokenizer: Any, card: ModelCard) -> None:
        self._network, self._tokenizer, self.card, config = network, tokenizer, card, network.config
        self._yes, contrary = label_starting(config, "entail"), label_starting(config, "contra")
        self._no = next(at for at in (contrary, *config.id2label) if at not in (None, self._yes))
        widest = max((len(question.options) for question in material.questions), default=2)
        card.limits = Limits(tokens=card.limits.tokens, batch=max(256 // widest, 1))
        card.notes = prompts.notes_on(material.questions, natively=True)

    def answer(self, requests: Sequence[Request]) -> list[Answers]:
        """Score every pair of a state and a hypothesis."""
        asked = ((prompts.as_text(r.state), q) for r in requests for q in r.questions.values())
        pairs = [
            (text, claim) for text, question in asked for claim in prompts.hypotheses(question)
        ]
        logits, cut = _logits(self._network, self._tokenizer, self.card.limits.tokens, pairs)
        scored = zip(logits[:, [self._no, self._yes]], cut, strict=True)

        def answer(question: Question) -> Answer:
            rows, cuts = zip(*islice(scored, len(prompts.hypotheses(question))), strict=True)
            own = rows[0] if len(rows) == 1 else torch.stack(rows)[:, 1]
            read = answers.from_list(question, own.softmax(-1).tolist())
            return read.model_copy(update={"truncated": any(cuts)})

        return [{name: answer(q) for name, q in request.questions.items()} for request in requests]


def _logits(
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
