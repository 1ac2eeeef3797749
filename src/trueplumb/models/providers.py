"""The table of providers, and how one is opened. Each is imported on first use."""

import importlib
import importlib.util
from dataclasses import replace
from importlib.metadata import EntryPoint, entry_points
from typing import NamedTuple, cast

from trueplumb.errors import ModelUnavailableError
from trueplumb.models.protocol import Material, Model, Say, Service, Spec

PLUG_IN_GROUP = "trueplumb.models"


class Provider(NamedTuple):
    """What is known of a provider before it is imported. `target` is what follows its colon."""

    module: str
    target: str
    what: str
    options: tuple[str, ...] = ()
    url: str | None = None
    url_env: str | None = None
    key_env: str | None = None
    needs: tuple[str, ...] = ()


def _hosted(module: str, what: str, prefix: str, url: str, *options: str) -> Provider:
    own = ("base_url", "key_env", *options)
    return Provider(module, "MODEL", what, own, url, f"{prefix}_BASE_URL", f"{prefix}_API_KEY")


_CHAT = ("read", "top", "max_tokens")
_OPENAI = "https://api.openai.com/v1"
_CHECKPOINT = ("revision", "device")

PROVIDERS = {
    "embedded": Provider("embedded", "", "a small sentence encoder, taught by any --examples"),
    "entailment": Provider("entailment", "", "a small NLI model: the default judge", ("size",)),
    "typesafe": _hosted(
        "jev", "Jev, or any server of its format", "TYPESAFE", "https://api.typesafe.ai"
    ),
    "openrouter": _hosted(
        "jev", "decision models on OpenRouter", "OPENROUTER", "https://openrouter.ai"
    ),
    "openai-decisions": _hosted("openai_decisions", "OpenAI's decisions route", "OPENAI", _OPENAI),
    "openai": _hosted(
        "openai_chat", "chat: OpenAI, vLLM, llama.cpp, Ollama", "OPENAI", _OPENAI, *_CHAT
    ),
    "nebius": _hosted(
        "openai_chat",
        "chat on Nebius Token Factory",
        "NEBIUS",
        "https://api.tokenfactory.nebius.com/v1",
        *_CHAT,
    ),
    "anthropic": _hosted(
        "anthropic",
        "Claude: answers with no probability",
        "ANTHROPIC",
        "https://api.anthropic.com",
        "max_tokens",
    ),
    "hf": Provider(
        "hf",
        "REPO|FOLDER",
        "a local language model, classifier or NLI model",
        ("read", "labels", "dtype", "max_tokens", *_CHECKPOINT),
        needs=("torch", "transformers"),
    ),
    "laya": Provider(
        "laya",
        "REPO|FOLDER",
        "Laya, here or at --base-url",
        ("subfolder", "max_len", "head_max_len", "base_url", "key_env", *_CHECKPOINT),
        key_env="LAYA_API_KEY",
        needs=("laya",),
    ),
    "http": Provider(
        "http",
        "FILE",
        "any JSON service that a file describes",
        ("base_url", "key_env", "model_id"),
    ),
    "python": Provider(
        "python", "MODULE:NAME", "a function, or a scikit-learn estimator", ("kind",)
    ),
    "majority": Provider("baselines", "", "baseline: the commonest label"),
    "random": Provider("baselines", "", "baseline: a guess"),
    "keywords": Provider("keywords", "FILE", "baseline: rules of words"),
    "mock": Provider("mock", "", "a mock with a known skew"),
}
# Each vendor's key, with the vendor's address and the variable that can name another.
VENDOR_KEYS = {p.key_env: (p.url, p.url_env) for p in PROVIDERS.values() if p.url} | {
    "HF_TOKEN": ("https://router.huggingface.co", "HF_ENDPOINT")
}
# These read the true labels or do no work, so their time would say nothing.
UNTIMED = ("mock", "majority", "random")
# These follow from the plan alone, so they cannot change.
FIXED = (*UNTIMED, "keywords")
_GIVEN_THE_TRUTH = ("mock", "majority")


def plug_ins() -> dict[str, EntryPoint]:
    """Find the installed plug-ins, without importing them. None replaces a provider of ours."""
    return {p.name: p for p in entry_points(group=PLUG_IN_GROUP) if p.name not in PROVIDERS}


def is_service(spec: Spec) -> bool:
    """Say whether a model is asked over HTTP."""
    return spec.provider in PROVIDERS and (spec.provider == "http" or "base_url" in spec.options)


def gives_probabilities(spec: Spec) -> bool:
    """Say whether a model may give probabilities, as far as is known before it is loaded."""
    if is_service(spec):
        return open_service(spec, Material()).card.probability_kind != "none"
    return spec.provider != "keywords" and spec.options.get("kind") != "none"


def takes_one_question(spec: Spec) -> bool:
    """Say whether a model is a service that must be sent each question in a request of its own."""
    return is_service(spec) and open_service(spec, Material()).card.limits.questions == 1


def missing_extra(provider: Provider) -> str | None:
    """Name the extra that a provider needs and that is not installed."""
    installed = all(importlib.util.find_spec(package) for package in provider.needs)
    return None if installed else provider.needs[0]


def material_for(spec: Spec, material: Material) -> Material:
    """Return the material without the true labels, unless this model is built on them."""
    return material if spec.provider in _GIVEN_THE_TRUTH else replace(material, truth={})


def open_service(spec: Spec, material: Material) -> Service:
    """Return a service. Nothing is sent, and no key is read."""
    name = "jev" if spec.provider == "laya" else PROVIDERS[spec.provider].module
    module = importlib.import_module(f"trueplumb.models.remote.{name}")
    return cast("Service", module.open_service(spec, material_for(spec, material)))


def open_model(spec: Spec, material: Material, say: Say) -> Model:
    """Load a model into this process."""
    provider = PROVIDERS.get(spec.provider, PROVIDERS["python"])
    if extra := missing_extra(provider):
        raise ModelUnavailableError(
            f"{spec.name} needs trueplumb's `{extra}` extra. In the clone, run: "
            f"pip install '.[{extra}]'"
        )
    module = importlib.import_module(f"trueplumb.models.local.{provider.module}")
    return cast("Model", module.open_model(spec, material_for(spec, material), say))
