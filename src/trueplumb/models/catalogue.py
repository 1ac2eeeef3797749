"""What `trueplumb models` lists: providers, plug-ins and packaged examples."""

from typing import Any

from trueplumb.errors import UsageError
from trueplumb.models import providers
from trueplumb.models.providers import PROVIDERS, Provider
from trueplumb.models.remote import keys
from trueplumb.models.specs import ROUTES, examples
from trueplumb.phrases import listed, quoted


def catalogue() -> dict[str, list[dict[str, Any]]]:
    """Describe everything that can be named, without importing it."""
    rows = [(f"{name}:{p.target}", p.what, p.options, _needs(p)) for name, p in PROVIDERS.items()]
    rows += [(f"{name}:FILE", what, (), None) for name, what in ROUTES.items()]
    rows += [
        (f"{n}:NAME", f"a plug-in, in {p.module}", (), None)
        for n, p in providers.plug_ins().items()
    ]
    models = [
        {"model": model.rstrip(":"), "what": what, "options": list(options), "needs": needs}
        for model, what, options, needs in rows
    ]
    packaged = [{"name": name, "what": _summary(example_text(name))} for name in examples()]
    return {"providers": models, "examples": packaged}


def example_text(name: str) -> str:
    """Return a packaged file."""
    if name not in examples():
        raise UsageError(f"There is no example {quoted(name)}. Use {listed(examples(), most=20)}.")
    return examples()[name].read_text("utf-8")


def _summary(text: str) -> str:
    title = text.partition("\n")[0]
    return title[2:] if title.startswith("#") else "A table for --prices, to fill in"


def _needs(provider: Provider) -> str | None:
    if extra := providers.missing_extra(provider):
        return f"the {extra} extra"
    if provider.url_env and provider.key_env:
        return provider.key_env + (" (set)" if keys.setting(provider.key_env) else "")
    return None
