"""What `trueplumb models` lists: providers, plug-ins and packaged examples."""

from typing import Any

from trueplumb.errors import UsageError
from trueplumb.models.providers import PROVIDERS, Provider, missing_extra, plug_ins
from trueplumb.models.remote.keys import setting
from trueplumb.models.specs import ROUTES, examples
from trueplumb.phrases import listed, quoted


def catalogue() -> dict[str, list[dict[str, Any]]]:
    """Describe everything that can be named, without importing it."""
    providers: list[dict[str, Any]] = [
        {
            "model": f"{name}:{provider.target}".rstrip(":"),
            "what": provider.what,
            "options": list(provider.options),
            "needs": _needs(provider),
        }
        for name, provider in PROVIDERS.items()
    ]
    others = {f"{name}:FILE": what for name, what in ROUTES.items()}
    others |= {f"{name}:NAME": f"a plug-in, in {p.module}" for name, p in plug_ins().items()}
    providers += [{"model": m, "what": w, "options": [], "needs": None} for m, w in others.items()]
    packaged = [{"name": name, "what": _summary(example_text(name))} for name in examples()]
    return {"providers": providers, "examples": packaged}


def example_text(name: str) -> str:
    """Return a packaged file."""
    if name not in examples():
        raise UsageError(f"There is no example {quoted(name)}. Use {listed(examples(), most=20)}.")
    return examples()[name].read_text("utf-8")


def _summary(text: str) -> str:
    title = text.partition("\n")[0]
    return title[2:] if title.startswith("#") else "A table for --prices, to fill in"


def _needs(provider: Provider) -> str | None:
    if extra := missing_extra(provider):
        return f"the {extra} extra"
    if provider.url and provider.key_env:
        return provider.key_env + (" (set)" if setting(provider.key_env) else "")
    return None
