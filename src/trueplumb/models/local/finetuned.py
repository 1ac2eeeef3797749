"""A baseline: an encoder that is fine-tuned on the examples, with a head for each question."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
import transformers

from trueplumb.errors import ModelUnavailableError
from trueplumb.models import answers
from trueplumb.models.local import checkpoints
from trueplumb.models.local.classifier import logits_of
from trueplumb.models.prompts import as_text, instructions
from trueplumb.models.protocol import Answers, Limits, Material, Model, ModelCard, Say, Spec
from trueplumb.phrases import counted
from trueplumb.questions import Answer, Example, Question, Request
from trueplumb.spelling import named

_WARM_UP = 0.1
# Each output of the network, by its question and its option.
_Outputs = dict[tuple[str, str, str], int]


@torch.random.fork_rng(devices=[])  # type: ignore[untyped-decorator]
def load(spec: Spec, material: Material, say: Say) -> Model:
    """Train afresh, and keep no weights. The version is a digest of them."""
    asked, taught = {key for q in material.questions for key in _keys(q)}, defaultdict(list)
    for example in material.examples:
        if example.gold in example.question.options and asked & {*_keys(example.question)}:
            taught[as_text(example.state)].append(example)
    if not taught:
        raise ModelUnavailableError(
            f"{spec.name} has nothing to learn from. Give labelled texts that ask the same "
            f"question, and are not to be measured, with {named('examples', 'FILE')}."
        )
    torch.manual_seed(material.seed % 2**63)
    every = list(taught.items())
    lessons = [every[at] for at in torch.randperm(len(every))[: spec.count("examples", len(every))]]
    keys = dict.fromkeys(key for _, own in lessons for e in own for key in _keys(e.question))
    outputs, device = {key: at for at, key in enumerate(keys)}, checkpoints.find_device(spec)
    folder, origin = checkpoints.find_checkpoint(spec, spec.target, say)
    network, tokenizer = _encoder(spec, folder, len(outputs))
    positions = getattr(network.config, "max_position_embeddings", tokenizer.model_max_length)
    tokens = min(spec.count("max_length", 256), tokenizer.model_max_length, positions)
    say(f"Fine-tuning {spec.target} on {counted(len(lessons), 'example')}, on {device}.")
    with checkpoints.unavailable(f"{spec.name} cannot be trained", "Try a smaller batch_size."):
        _train(spec, network.to(device), tokenizer, tokens, lessons, outputs)

    def read(question: Question, row: Any, cut: bool) -> Answer:
        places = [outputs.get(key, -1) for key in _keys(question)]
        if max(places) < 0:
            return answers.failed("abstained", "no example asks this question")
        logits = torch.cat([row, torch.tensor([-torch.inf])])[places]
        whole = answers.from_list(question, logits.softmax(-1).tolist())
        return whole.model_copy(update={"truncated": cut})

    def answer(requests: Sequence[Request]) -> list[Answers]:
        scored = logits_of(network, tokenizer, tokens, [(as_text(r.state),) for r in requests])
        return [
            {name: read(question, row, cut) for name, question in request.questions.items()}
            for request, row, cut in zip(requests, *scored, strict=True)
        ]

    digest = hashlib.sha256(repr(outputs).encode())
    for weights in network.parameters():
        digest.update(weights.detach().cpu().contiguous().numpy())
    card = ModelCard(
        title=f"{spec.name}, trained on {counted(len(lessons), 'example')} on {device}",
        limits=Limits(tokens=tokens, batch=128),
        version=f"{origin['revision']}, trained to {digest.hexdigest()[:32]}",
        text_only=True,
        notes=[f"{spec.name} learned from labelled examples, which a zero-shot model did not see."],
        details=origin | {"device": device},
    )
    return Model(card, answer)


def _keys(question: Question) -> list[tuple[str, str, str]]:
    """A question is known by its first paragraph, since a policy may follow that varies by item."""
    ask = instructions(question).partition("\n\n")[0]
    return [(question.type, ask, option) for option in question.options]


def _encoder(spec: Spec, folder: object, outputs: int) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    safe: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
    with checkpoints.unavailable(
        f"{spec.name} cannot be loaded", "It must be a text encoder, in safetensors."
    ):
        network = transformers.AutoModelForSequenceClassification.from_pretrained(
            folder,
            num_labels=outputs,
            dtype="float32",
            ignore_mismatched_sizes=True,
            use_safetensors=True,
            **safe,
        )
        return network, transformers.AutoTokenizer.from_pretrained(folder, **safe)


def _train(
    spec: Spec,
    network: Any,
    tokenizer: Any,
    tokens: int,
    lessons: Sequence[tuple[str, list[Example]]],
    outputs: _Outputs,
) -> None:
    """AdamW with a linear warm-up and decay, on each question's loss over its own options."""
    size, epochs = spec.count("batch_size", 32), spec.count("epochs", 2)
    batches = [batch for _ in range(epochs) for batch in torch.randperm(len(lessons)).split(size)]
    optimiser = torch.optim.AdamW(network.parameters(), spec.number("lr", 5e-5, 1e-9, 1))
    scheduled: Any = transformers.get_linear_schedule_with_warmup
    schedule = scheduled(optimiser, int(_WARM_UP * len(batches)), len(batches))
    network.train()
    for batch in batches:
        texts, examples = zip(*(lessons[at] for at in batch), strict=True)
        cut = {"truncation": True, "max_length": tokens, "split_special_tokens": True}
        feed = tokenizer(list(texts), padding=True, return_tensors="pt", **cut)
        losses = [
            -row[[outputs[key] for key in _keys(example.question)]].log_softmax(-1)[
                example.question.options.index(example.gold)
            ]
            for row, own in zip(network(**feed.to(network.device)).logits, examples, strict=True)
            for example in own
        ]
        torch.autograd.backward(torch.stack(losses).mean())
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    network.eval()
