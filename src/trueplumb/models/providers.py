"""The table of providers, and how one is opened. Each is imported on first use."""

import importlib.util
import pkgutil
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from trueplumb.errors import ModelUnavailableError
from trueplumb.models.protocol import Material, Model, Say, Spec

if TYPE_CHECKING:
    from trueplumb.models.remote.service import Service

PLUG_IN_GROUP = "trueplumb.models"
AZURE_TOKEN = "AZURE_OPENAI_AD_TOKEN"  # noqa: S105


class Provider(NamedTuple):
    """What is known of a provider before it is imported. `target` is what follows its colon.

    `opener` names a `Service` in `remote`, or a function in `local` that returns a `Model`.
    """

    opener: str
    target: str
    what: str
    options: tuple[str, ...] = ()
    url: str | None = None
    url_env: str | None = None
    key_env: str | None = None
    needs: tuple[str, ...] = ()


def _hosted(opener: str, what: str, vendor: str, *options: str) -> Provider:
    variables = f"{vendor}_BASE_URL", f"{vendor}_API_KEY"
    return Provider(
        opener, "MODEL", what, (*_SERVER, *options, "header.NAME"), _URLS[vendor], *variables
    )


_URLS = {
    "ANTHROPIC": "https://api.anthropic.com",
    "NEBIUS": "https://api.tokenfactory.nebius.com/v1",
    "OPENAI": "https://api.openai.com/v1",
    "OPENROUTER": "https://openrouter.ai",
    "TYPESAFE": "https://api.typesafe.ai",
}
_SERVER = ("base_url", "key_env")
_WRITES = ("read", "samples", "explain", "max_tokens", "body.NAME")
_CHAT = (*_WRITES, "top")
# The ways of reading a chat model that ask for a JSON object, and the options that only some take.
STRUCTURED = ("stated", "samples", "field")
ONLY_FOR = {"samples": ("samples",), "top": ("logprobs", "field"), "explain": STRUCTURED}
_CHECKPOINT = ("revision", "device")

PROVIDERS = {
    "embedded": Provider("embedded:load", "", "a small sentence encoder, taught by examples"),
    "entailment": Provider(
        "entailment:load", "", "a small NLI model: the default judge", ("size",)
    ),
    "typesafe": _hosted("jev:Jev", "Jev, or any server of its format", "TYPESAFE"),
    "openrouter": _hosted("jev:Jev", "decision models on OpenRouter", "OPENROUTER"),
    "openai-decisions": _hosted("openai_decisions:Decisions", "OpenAI's decisions route", "OPENAI"),
    "openai": _hosted(
        "openai_chat:Chat", "chat: OpenAI, vLLM, llama.cpp, Ollama", "OPENAI", *_CHAT
    ),
    "azure": Provider(
        "openai_chat:Chat",
        "MODEL",
        "chat with a deployment on Azure OpenAI",
        (*_SERVER, "api_version", "model", *_CHAT, "header.NAME"),
        url_env="AZURE_OPENAI_ENDPOINT",
        key_env="AZURE_OPENAI_API_KEY",
    ),
    "openrouter-chat": _hosted("openai_chat:Chat", "chat on OpenRouter", "OPENROUTER", *_CHAT),
    "nebius": _hosted("openai_chat:Chat", "chat on Nebius Token Factory", "NEBIUS", *_CHAT),
    "anthropic": _hosted("anthropic:Messages", "chat with Claude", "ANTHROPIC", *_WRITES),
    "hf": Provider(
        "hf:load",
        "REPO|FOLDER",
        "a local language model, classifier or NLI model",
        ("read", "samples", "labels", "dtype", "max_tokens", "temperature", *_CHECKPOINT),
        needs=("torch", "transformers"),
    ),
    "finetuned": Provider(
        "finetuned:load",
        "REPO|FOLDER",
        "baseline: an encoder, fine-tuned on examples",
        ("examples", "epochs", "batch_size", "lr", "max_length", *_CHECKPOINT),
        needs=("torch", "transformers"),
    ),
    "laya": Provider(
        "laya:load",
        "REPO|FOLDER",
        "Laya, here or on its server",
        ("subfolder", "max_len", "head_max_len", *_SERVER, *_CHECKPOINT),
        key_env="LAYA_API_KEY",
        needs=("laya",),
    ),
    "http": Provider(
        "http:Http", "FILE", "any JSON service that a file describes", (*_SERVER, "model_id")
    ),
    "python": Provider(
        "python:load", "MODULE:NAME", "a function, or a scikit-learn estimator", ("kind",)
    ),
    "majority": Provider("baselines:majority", "", "baseline: the commonest label"),
    "random": Provider("baselines:guess", "", "baseline: a guess"),
    "keywords": Provider("keywords:load", "FILE", "baseline: rules of words"),
    "mock": Provider(
        "mock:load",
        "",
        "a mock with a known skew",
        ("skill", "temperature", "position_bias", "quantise"),
    ),
}
# Each vendor's key, with the vendor's address and the variable that can name another.
VENDOR_KEYS = {p.key_env: (p.url, p.url_env) for p in PROVIDERS.values() if p.url_env} | {
    "HF_TOKEN": ("https://router.huggingface.co", "HF_ENDPOINT"),
    AZURE_TOKEN: (None, PROVIDERS["azure"].url_env),
}
# These read the true labels or do no work, so their time would say nothing.
UNTIMED = ("mock", "majority", "random")
# These follow from the plan alone, so they cannot change.
FIXED = (*UNTIMED, "keywords")
_GIVEN_THE_TRUTH = ("mock", "majority")


def plug_ins() -> dict[str, Any]:
    """Find the installed plug-ins, without importing them. None replaces a provider of ours."""
    from importlib.metadata import entry_points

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


def needs_extra(who: str, extra: str) -> ModelUnavailableError:
    """Return the error for an extra that is not installed."""
    return ModelUnavailableError(
        f"{who} needs trueplumb's `{extra}` extra. In the clone, run: pip install '.[{extra}]'"
    )


def material_for(spec: Spec, material: Material) -> Material:
    """Return the material without the true labels, unless this model is built on them."""
    return material if spec.provider in _GIVEN_THE_TRUTH else replace(material, truth={})


def open_service(spec: Spec, material: Material) -> "Service":
    """Return a service. Nothing is sent, and no key is read."""
    provider = PROVIDERS["typesafe" if spec.provider == "laya" else spec.provider]
    opener = pkgutil.resolve_name(f"trueplumb.models.remote.{provider.opener}")
    return cast("Service", opener(spec, material_for(spec, material)))


def open_model(spec: Spec, material: Material, say: Say) -> Model:
    """Load a model into this process."""
    provider = PROVIDERS.get(spec.provider, PROVIDERS["python"])
    if extra := missing_extra(provider):
        raise needs_extra(spec.name, extra)
    opener = pkgutil.resolve_name(f"trueplumb.models.local.{provider.opener}")
    return cast("Model", opener(spec, material_for(spec, material), say))
