"""sys1bench's configuration of a model, as one of ours."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field

from trueplumb.errors import InputError
from trueplumb.files.documents import as_record
from trueplumb.models.local.keywords import read_rules, rules_in
from trueplumb.models.remote.http import description_in
from trueplumb.phrases import listed, quoted

HYBRID = "hybrid_router"


class Adapter(NamedTuple):
    """Its `provider` here, and the `model` that it has by default.

    `options` gives our name for each of its keys, and `defaults` its own values. A key that is
    `fixed` has no equal here, and so can only keep that value.
    """

    provider: str
    model: str = ""
    options: dict[str, str] = {}
    defaults: dict[str, Any] = {}
    fixed: dict[str, Any] = {}


def _same(*keys: str) -> dict[str, str]:
    return {key: key for key in keys}


_ADAPTERS = {
    "jev_typesafe": Adapter("typesafe", "jev-1.13.0", {"url": "base_url"}),
    "jev_openrouter": Adapter("openrouter", "typesafe/jev-1.13", {"url": "base_url"}),
    "laya_local": Adapter(
        "laya",
        "convaiinnovations/laya",
        _same("device", "max_len", "head_max_len") | {"checkpoint": "subfolder"},
        fixed={"abstain_threshold": 0.5},
    ),
    "llm_constrained": Adapter(
        "openai",
        "Qwen/Qwen2.5-3B-Instruct",
        {"base_url": "base_url", "api_key_env": "key_env", "top_logprobs": "top"},
        {"base_url": "http://localhost:8000/v1"},
    ),
    "nli_zeroshot": Adapter(
        "hf",
        "facebook/bart-large-mnli",
        _same("device"),
        fixed={"hypothesis_template": "This text is about {}."},
    ),
    "encoder_finetuned": Adapter(
        "finetuned",
        "distilbert/distilbert-base-uncased",
        _same("epochs", "batch_size", "lr", "max_length", "device") | {"train_n": "examples"},
    ),
    "embed_knn": Adapter(
        "embedded",
        fixed={"model_id": "sentence-transformers/all-MiniLM-L6-v2", "temperature": 0.05},
    ),
    "mock": Adapter(
        "mock",
        options=_same("skill", "temperature", "position_bias", "quantise") | {"model_id": "name"},
        defaults={"skill": 0.8},
        fixed={"framing_sensitivity": 0},
    ),
    "majority_prior": Adapter("majority", options={"model_id": "name"}),
    "regex_keyword": Adapter("keywords", options={"model_id": "name"}),
    "generic_http": Adapter("http"),
}
# These keys say how its own runs are carried out and recorded, and not what a model answers.
_UNUSED = (
    *("timeout_s", "max_retries", "allow_alias", "probe_models", "version_note", "deployment"),
    *("hardware", "route", "batch_size", "strict_device", "device", "latency_ms", "cache_dir"),
    *("price_per_m_input", "price_per_m_output", "hit_confidence", "train_generator", "train_seed"),
)
_LAYA = {"laya": None, "english": None, "laya-multilingual": "multilingual"} | {
    "laya-typed-decisions": "typed-decisions"
}


class Hybrid(BaseModel, extra="forbid", defer_build=True):
    """A router, with the configuration of each of its models."""

    adapter: str
    model_id: str | None = None
    primary: dict[str, Any] = {"adapter": "mock"}
    fallback: dict[str, Any] = {"adapter": "mock", "skill": 0.95}
    threshold: Annotated[float, Field(gt=0, le=1)] = 0.7


class Named(NamedTuple):
    """A model as `provider:target,options` would name it, with the `content` of any file."""

    provider: str
    target: str
    options: dict[str, str]
    content: dict[str, Any] | None = None


def hybrid_in(config: object, where: str) -> Hybrid | None:
    """Return the router that a configuration describes, if it is one."""
    is_hybrid = isinstance(config, dict) and config.get("adapter") == HYBRID
    return as_record(config, Hybrid, where) if is_hybrid else None


def model_in(config: object, where: str, file: Path) -> Named:
    """Return our equal of one model's configuration, which is in a `file`."""
    given = {k: v for k, v in config.items() if v is not None} if isinstance(config, dict) else {}
    if (adapter := _ADAPTERS.get(name := str(given.pop("adapter", "")))) is None:
        mend = f"Use one of {listed(_ADAPTERS, most=20)}, or name your code as python:MODULE:NAME"
        raise InputError(f"{where}: `adapter` is {quoted(name) if name else 'missing'}. {mend}.")
    if name == "generic_http":
        return Named("http", file.name, {}, description_in(given, where))
    if given.pop("api_key", "local") != "local":
        raise InputError(f"{where}: `api_key` would be kept with the run. Move it to .env.")
    content = _rules(given, where, file.parent) if name == "regex_keyword" else None
    target = file.name if content else str(adapter.model and given.pop("model_id", adapter.model))
    options = {}
    for key, value in (adapter.defaults | given).items():
        if key in adapter.options:
            if (own := _value(key, value)) is not None:
                options[adapter.options[key]] = own
        elif key in adapter.fixed and value != adapter.fixed[key]:
            raise InputError(
                f"{where}: `{key}` is {quoted(value)}, and {name} is run here as "
                f"{adapter.provider}, which cannot change it. Remove it."
            )
        elif key not in (*adapter.fixed, *_UNUSED):
            raise InputError(f"{where}: {name} has no `{key}`. Remove it.")
    return Named(adapter.provider, target, options, content)


def _value(key: str, value: object) -> str | None:
    if key == "device" and isinstance(value, int):
        return "cpu" if value < 0 else f"cuda:{value}"
    if key == "checkpoint":
        return _LAYA.get(str(value), str(value))
    return None if (key, value) == ("api_key_env", "OPENAI_API_KEY") else str(value)


def _rules(given: dict[str, Any], where: str, folder: Path) -> dict[str, Any]:
    """sys1bench looks for a file of rules from where it is run."""
    rules, path = given.pop("rules", None), str(given.pop("rules_path", ""))
    if rules is None and path:
        return read_rules(path if Path(path).exists() else str(folder / path))
    return rules_in({"rules": rules}, where)
