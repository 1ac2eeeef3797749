"""Load a transformers checkpoint, and choose how it is read."""

from functools import partial
from typing import Any

import torch
import transformers

from trueplumb.errors import ModelUnavailableError
from trueplumb.models.confidence.signal import Signal
from trueplumb.models.local import checkpoints
from trueplumb.models.local.classifier import as_classifier, as_zero_shot, label_starting, logits_of
from trueplumb.models.local.language_model import LanguageModel
from trueplumb.models.protocol import Limits, Material, Model, ModelCard, Say, Spec
from trueplumb.models.providers import STRUCTURED
from trueplumb.phrases import listed

_READ_AS = {
    "letter": "by letter",
    "token": "by option token",
    "stated": "by its stated confidence",
    "samples": "by the agreement of samples",
    "field": "by a field's probability",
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
    signal = Signal.of(spec, *ways)
    read = signal.read
    exact = str(network.dtype).removeprefix("torch.")
    positions = getattr(config.get_text_config(), "max_position_embeddings", None)
    contexts = [n for n in (positions, tokenizer.model_max_length) if n and 0 < n < 10**9]
    card = ModelCard(
        title=f"{spec.name}, read {_READ_AS[read]} on {device}",
        probability_kind=signal.kind,
        limits=Limits(tokens=min(contexts, default=None)),
        version=f"{origin['revision']}, {exact} on {network.device.type}",
        details=origin | {"device": device, "dtype": exact} | signal.details,
    )
    logits = partial(logits_of, network, tokenizer, card.limits.tokens)
    if read == "classifier":
        return as_classifier(spec, material, card, config, logits)
    if read == "nli":
        return as_zero_shot(material, card, config, logits)
    return Model(card, LanguageModel(spec, signal, material, network, tokenizer, card).answer)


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
    return ("letter", "token", *STRUCTURED), transformers.AutoModelForCausalLM
