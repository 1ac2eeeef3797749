"""Read `provider:name,key=value`, and the files that such a name points to."""

import difflib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlsplit

from pydantic import BaseModel, Field

from trueplumb.errors import InputError, UsageError
from trueplumb.models import providers
from trueplumb.models.lineup import Lineup, Step
from trueplumb.models.protocol import Material, Spec
from trueplumb.models.providers import ONLY_FOR, PROVIDERS, VENDOR_KEYS, Provider
from trueplumb.models.remote import keys
from trueplumb.models.remote.addresses import same_origin
from trueplumb.models.remote.extras import HEADER, check_extras
from trueplumb.models.remote.keys import SECRET_NAME, VARIABLE
from trueplumb.phrases import listed, quoted
from trueplumb.spelling import named

ROUTES = {
    "router": "one model, and a second when it is unsure",
    "fallback": "several models, each tried if the one before fails",
    "sys1bench": "any model or hybrid that a configuration of sys1bench describes",
}
# Options that say where a model is, and so stay out of its name in reports.
_UNNAMED = ("base_url", "key_env", "api_version", "name")
_MOST_STEPS = 12
_ON_THE_HUB = re.compile(r"https://([\w.-]+\.)?huggingface\.co/")


class _Router(BaseModel, extra="forbid", defer_build=True):
    primary: str
    fallback: str
    threshold: Annotated[float, Field(gt=0, le=1)]


class _Chain(BaseModel, extra="forbid", defer_build=True):
    models: Annotated[list[str], Field(min_length=2, max_length=_MOST_STEPS)]


def examples() -> dict[str, Path]:
    """Return the packaged files by the names that stand for them, such as `fallback:nemotron`."""
    files = sorted(Path(__file__).with_name("packaged").glob("*.*"))
    return {path.stem.replace("-", ":", 1): path for path in files}


def name_of(model: object) -> str:
    """Return what a function or an estimator is called in a lineup."""
    return str(getattr(model, "__name__", type(model).__name__))


def read_lineup(names: Sequence[object], flags: Mapping[str, str | None] = {}) -> Lineup:
    """Read the named models. `flags` are options for every model that takes them and has none.

    In place of a name, the library may give a function or an estimator.
    """
    reader = _Reader({key: value for key, value in flags.items() if value is not None})
    specs, routes = reader.lineup.specs, reader.lineup.routes
    for text in names:
        if not isinstance(text, str):
            if (name := name_of(text)) in specs:
                raise UsageError(f"Two models are called {name}. Give each its own __name__.")
            specs[name], routes[name] = Spec(name=name, provider="python"), [Step(model=name)]
            continue
        name, steps = reader.route(text, Path())
        for step in steps:
            _check_keys(specs[step.model], text)
        if steps in routes.values():
            raise UsageError(f"The model {name} is named twice. Name each once.")
        routes[_unused(name, routes)] = steps
    for key in sorted(reader.unused):
        takers = [f"{name}:" for name, provider in PROVIDERS.items() if key in provider.options]
        raise UsageError(
            f"{named(key)} applies to none of these models. It is for "
            f"{listed(takers, most=10)} models, as in {named('model', takers[0] + 'NAME')}."
        )
    return reader.lineup


def each_signal(names: Sequence[Any]) -> list[Any]:
    """Turn each `MODEL,read=stated+samples` into one name for each way of reading it."""
    return [own for name in names for own in (_signals(name) if isinstance(name, str) else [name])]


def _signals(text: str) -> list[str]:
    provider, target, options = _parts(text)
    reads = [read.strip() for read in options.get("read", "").split("+")]
    if len(reads) == 1 or provider not in PROVIDERS:
        return [text]
    names = []
    for read in reads:
        # An option goes to the ways that take it or, so that it is refused, to all if none does.
        others = {k for k, ways in ONLY_FOR.items() if read not in ways and {*ways} & {*reads}}
        own = {key: value for key, value in options.items() if key not in {*others, "read"}}
        # It goes last, where a name that is shortened for a table still shows it.
        own["read"] = read
        own |= {"name": f"{own['name']} ({read})"} if "name" in own else {}
        names.append(",".join([f"{provider}:{target}", *map("=".join, own.items())]))
    return names


class _Reader:
    def __init__(self, flags: dict[str, str]) -> None:
        self.flags, self.unused, self.lineup = flags, set(flags), Lineup()

    def route(self, text: str, folder: Path, within: str = "") -> tuple[str, list[Step]]:
        provider, target, options = _parts(text)
        if provider not in ROUTES:
            name = self._added(self._spec(provider, target, options, folder))
            return name, [Step(model=name)]
        _check_options(provider, options, ("key_env",))
        if within and (within, provider) != ("router's fallback", "fallback"):
            raise UsageError(f"{text}: a {provider} cannot be a {within}. Name one model there.")
        from trueplumb.files.documents import as_record, read_document

        source = _file(provider, target, folder)
        content, where = read_document(str(source), typed=True)
        if provider == "sys1bench" or (isinstance(content, dict) and "adapter" in content):
            steps = self._configured(content, where, source)
            if len(steps) == 1 and "name" not in options:
                return steps[0].model, steps
        elif provider == "fallback":
            members = as_record(content, _Chain, where).models
            steps = [self.route(m, source.parent, "step of a chain")[1][0] for m in members]
        else:
            router = as_record(content, _Router, where)
            (first,) = self.route(router.primary, source.parent, "router's primary")[1]
            steps = self.route(router.fallback, source.parent, "router's fallback")[1]
            steps.insert(0, Step(model=first.model, threshold=router.threshold))
        if len({step.model for step in steps}) < len(steps):
            raise InputError(f"{where}: it names one model twice. Name each once.")
        return options.get("name", f"{provider}:{source.stem}"), steps

    def _configured(self, config: object, where: str, file: Path) -> list[Step]:
        """A hybrid's fallback may be a hybrid too."""
        from trueplumb.models.sys1bench import hybrid_in, model_in

        def step(own: object, place: str, threshold: float | None = None) -> Step:
            provider, target, options, content = model_in(own, place, file)
            spec = self._spec(provider, target, options, file.parent, content)
            return Step(model=self._added(spec), threshold=threshold)

        if (hybrid := hybrid_in(config, where)) is None:
            return [step(config, where)]
        first = step(hybrid.primary, f"{where}, primary", hybrid.threshold)
        return [first, *self._configured(hybrid.fallback, f"{where}, fallback", file)]

    def _spec(
        self,
        name: str,
        target: str,
        typed: dict[str, str],
        folder: Path,
        content: dict[str, Any] | None = None,
    ) -> Spec:
        if name == "openrouter" and typed.keys() & {"read", "samples"}:
            name = "openrouter-chat"
        if "samples" in typed and name in PROVIDERS and "samples" in PROVIDERS[name].options:
            typed = typed | {"read": typed.get("read", "samples")}
        check_extras(name, typed)
        shown = [
            f"{k}={v}" for k, v in typed.items() if not (k in _UNNAMED or k.startswith(HEADER))
        ]
        short = re.split(r"[/\\]", target.rstrip("/\\"))[-1]
        title = typed.get("name") or ",".join([f"{name}:{short}" if target else name, *shown])
        options = {key: value for key, value in typed.items() if key != "name"}
        if name not in PROVIDERS:
            _require_plug_in(name, target)
            return Spec(name=title, provider=name, target=target, options=options)
        provider = PROVIDERS[name]
        _check_options(name, options, provider.options)
        _check_signal(title, options)
        if name == "typesafe":
            target = target or keys.setting("TYPESAFE_DEFAULT_MODEL") or "jev-latest"
        if bool(target) != bool(provider.target):
            form = f"{name}:{provider.target}" if provider.target else name
            raise UsageError(f"Name this model as {form}. See `trueplumb models`.")
        for key, value in self.flags.items():
            if key in provider.options and key not in options:
                options[key] = value
                self.unused.discard(key)
        if provider.url_env:
            _place(title, provider, options)
        if "base_url" in options:
            _check_url(options["base_url"], title)
        if not re.fullmatch(r"([A-Z_][A-Z0-9_]*)?", options.get("key_env", "")):
            raise UsageError(f"{title}: key_env is a variable's name, in capitals, not the key.")
        content = content or {}
        if provider.target == "FILE" and not content:
            from trueplumb.models.local.keywords import read_rules
            from trueplumb.models.remote.http import read_description

            source = _file(name, target, folder)
            content = (read_description if name == "http" else read_rules)(str(source))
            target = source.name
        if name == "http":
            _check_url(content["url"], target)
        return Spec(name=title, provider=name, target=target, options=options, file=content)

    def _added(self, spec: Spec) -> str:
        """Keep each distinct model once, so that routes which share it share its answers."""
        for known in self.lineup.specs.values():
            if known.model_copy(update={"name": spec.name}) == spec:
                return known.name
        name = _unused(spec.name, self.lineup.specs)
        self.lineup.specs[name] = spec.model_copy(update={"name": name})
        return name


def _parts(text: str) -> tuple[str, str, dict[str, str]]:
    head, *pairs = re.split(
        r"\s*,\s*(?=(?:\w+|(?:body|header)\.[\w.-]+)=)",
        text.encode(errors="replace").decode().strip(),
    )
    provider, _, target = head.partition(":")
    return provider, target.strip(), dict(pair.split("=", 1) for pair in pairs)


def _file(provider: str, target: str, folder: Path) -> Path:
    if not target:
        raise UsageError(f"Name this model as {provider}:FILE. See `trueplumb models`.")
    path = folder / Path(target).expanduser()
    return path if path.exists() else examples().get(f"{provider}:{target}", path)


def _place(title: str, provider: Provider, options: dict[str, str]) -> None:
    """Fill in a service's address, and Azure's version, from the variables that its SDK reads."""
    url = options.get("base_url") or _usual_url(provider.url_env or "") or provider.url
    if url is None:
        raise UsageError(
            f"{title} needs the address of your resource, such as https://NAME.openai.azure.com. "
            f"Set {provider.url_env}, or give {named('base_url')}."
        )
    options.setdefault("base_url", url)
    if "api_version" in provider.options and not re.search("/openai/v1|api-version=", url):
        version = keys.setting("OPENAI_API_VERSION") or keys.setting("AZURE_OPENAI_API_VERSION")
        options.setdefault("api_version", version or "")


def _usual_url(name: str) -> str | None:
    """Return the address in a vendor's variable. Through .env it must not draw on other ones."""
    if (url := keys.setting(name)) and VARIABLE.search(url) and not keys.exported(name):
        raise InputError(f".env: {name} names a variable. Write the whole address there.")
    return url


def _unused(name: str, taken: Mapping[str, object]) -> str:
    numbered = (f"{name} ({n})" for n in range(2, len(taken) + 3))
    return next(choice for choice in (name, *numbered) if choice not in taken)


def _check_options(provider: str, options: Mapping[str, str], known: Sequence[str]) -> None:
    for key in sorted(options):
        if re.sub(r"\..+", ".NAME", key) not in ("name", *known):
            takes = listed([*known, "name"], most=16)
            raise UsageError(f"{provider} has no option {quoted(key)}. It takes {takes}.")


def _check_signal(title: str, options: Mapping[str, str]) -> None:
    if "+" in (read := options.get("read", "logprobs")):
        raise UsageError(
            f"{title}: only one way of reading a model can be used here. Several are compared by "
            "calibration and by stress."
        )
    for key, ways in ONLY_FOR.items():
        if key in options and read not in ways:
            reads = " or ".join(f"read={way}" for way in ways)
            raise UsageError(f"{title}: {key} is for {reads}. Use that, or leave {key} out.")


def _check_keys(spec: Spec, typed: str) -> None:
    """Refuse a vendor's key at another address on the word of a file alone."""
    if not providers.is_service(spec):
        return
    endpoint, said = (
        providers.open_service(spec, Material()).endpoint,
        _parts(typed)[2].get("key_env"),
    )
    for name in filter(VENDOR_KEYS.__contains__, keys.variables(endpoint)):
        own, url_env = VENDOR_KEYS[name]
        if not (
            name == said
            or (name == endpoint.key_env and _parts(typed)[0] == "azure")
            or f"${{{name}}}" in typed
            or (endpoint.dotenv_keys and name == endpoint.key_env)
            or any(same_origin(endpoint.url, url) for url in (own, keys.exported(url_env or "")))
            or (name == "HF_TOKEN" and _ON_THE_HUB.match(endpoint.url))
        ):
            raise UsageError(
                f"{typed}: it would send your {name} to {endpoint.url}, which is not that "
                f"vendor's address. If you want that, add ,key_env={name} to this name."
            )


def _require_plug_in(name: str, target: str) -> None:
    if name in providers.plug_ins():
        return
    close = difflib.get_close_matches(name.lower(), [*PROVIDERS, *ROUTES], n=1)
    mend = "Name it as provider:name, such as openai:gpt-6-luna or hf:ORG/MODEL."
    if name in ("ollama", "vllm", "llamacpp", "llama.cpp"):
        served = named("model", f"openai:{target or 'NAME'}")
        mend = f"Use {served} with the server's {named('base_url')}."
    elif close:
        mend = f"Did you mean {close[0]}?"
    raise UsageError(f"There is no model {quoted(name)}. {mend} `trueplumb models` lists them.")


def _check_url(url: str, where: str) -> None:
    """Refuse an address that cannot be used, or that would put a key in the bundle."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if usable and (
        "@" in parts.netloc
        or any(SECRET_NAME.search(k) and not VARIABLE.search(v) for k, v in parse_qsl(parts.query))
    ):
        raise UsageError(
            f"{where}: the address holds a key or a password, and is kept with the run. "
            "Put the key in the environment or in .env instead."
        )
    if not usable or not re.fullmatch(r"[!-~]+", url):
        raise UsageError(
            f"{where}: {quoted(url.rpartition('@')[2].partition('?')[0])} is not a web address. "
            "Write it as http://127.0.0.1:8080/v1."
        )
