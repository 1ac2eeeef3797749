"""Load a transformers checkpoint, and read it as a language model, a classifier or by NLI."""

from collections.abc import Iterator, Sequence
from functools import partial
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
    logits = partial(_logits, network, tokenizer, card.limits.tokens)
    if read == "classifier":
        return _classifier(spec, material, card, config, logits)
    if read == "nli":
        return _zero_shot(material, card, config, logits)
    return Model(card, LanguageModel(spec, material, network, tokenizer, card).answer)


def _label_starting(config: Any, start: str) -> int | None:
    places = (at for at, name in config.id2label.items() if name.lower().startswith(start))
    return next(places, None)


def _ways(config: Any) -> tuple[tuple[str, ...], Any]:
    """Return the ways to read a checkpoint, the usual one first, and the class that loads it."""
    made_as = " ".join(config.architectures or [])
    if "SequenceClassification" in made_as:
        nli = _label_starting(config, "entail") is not None
        ways = ("nli", "classifier") if nli else ("classifier",)
        return ways, transformers.AutoModelForSequenceClassification
    if config.is_encoder_decoder:
        return ("letter", "token"), transformers.AutoModelForSeq2SeqLM
    if not any(kind in made_as for kind in ("CausalLM", "LMHead", "ConditionalGeneration")):
        raise ValueError(f"it is a {made_as or config.model_type}")
    return ("letter", "token"), transformers.AutoModelForCausalLM


def _classifier(spec: Spec, material: Material, card: ModelCard, config: Any, logits: Any) -> Model:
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


def _zero_shot(material: Material, card: ModelCard, config: Any, logits: Any) -> Model:
    """Make each option a hypothesis about the state, and take a softmax of their entailment."""
    yes, contrary = _label_starting(config, "entail"), _label_starting(config, "contra")
    no = next(at for at in (contrary, *config.id2label) if at not in (None, yes))

    def read(question: Question, scored: Iterator[tuple[Any, bool]]) -> Answer:
        rows, cuts = zip(*islice(scored, len(prompts.hypotheses(question))), strict=True)
        by_option = rows[0][[no, yes]] if len(rows) == 1 else torch.stack(rows)[:, yes]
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
