"""The models that the page offers."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from trueplumb.errors import TrueplumbError
from trueplumb.models.lineup import Lineup
from trueplumb.models.protocol import Spec
from trueplumb.models.providers import PROVIDERS, Provider, missing_extra
from trueplumb.models.remote.keys import setting
from trueplumb.models.specs import each_signal, read_lineup
from trueplumb.phrases import quoted
from trueplumb.web.site import RefusalError, Site

# The one option that a request may give, so that it cannot choose an address or a key.
_READ = re.compile(r",read=[a-z+]{1,40}\Z")
_HOSTED, _ON_THE_HUB = re.compile(r"\w[\w.:/@+-]{0,199}"), re.compile(r"\w[\w.-]*/\w[\w.-]*")
_OFFERED = {
    name: provider
    for name, provider in PROVIDERS.items()
    if provider.target in ("", "MODEL", "REPO|FOLDER")
}


def allowed_model(site: Site, name: str) -> str:
    """Return the model that a request means, which is one that is offered."""
    if own := _own(site.own_models).get(name):
        return own
    provider, _, target = _READ.sub("", name).partition(":")
    takes = _OFFERED[provider].target if provider in _OFFERED else None
    if takes and not target:
        raise RefusalError(422, f"Give the name of the model that {provider} is to run.")
    if (
        (takes == "" and not target)
        or (takes == "MODEL" and _HOSTED.fullmatch(target))
        or (takes and _ON_THE_HUB.fullmatch(target) and not Path(target).exists())
    ):
        return name
    raise RefusalError(
        403,
        f"The page does not offer {quoted(name)}. A model with an address, options, a file or code "
        "of its own is named when the server starts: trueplumb serve --model ...",
    )


def not_offered(site: Site, lineup: Lineup) -> list[str]:
    """Name the models of a run that the page could not have started."""
    return [name for name, spec in lineup.specs.items() if not _is_offered(site, spec)]


def _is_offered(site: Site, spec: Spec) -> bool:
    """A model's name in a bundle proves nothing, so all the rest of it must be the same."""
    offered = list(read_lineup(each_signal(site.own_models)).specs.values())
    with suppress(TrueplumbError):
        name = f"{spec.provider}:{spec.target}" if spec.target else spec.provider
        name += f",read={spec.options['read']}" if "read" in spec.options else ""
        offered += read_lineup([allowed_model(site, name)]).specs.values()
    return any(own.model_copy(update={"name": spec.name}) == spec for own in offered)


def offered_models(site: Site) -> list[dict[str, Any]]:
    """Describe the operator's own models, and then each provider that needs only a name."""
    own = [
        {"model": name, "what": "named when the server started", "takes": None, "needs": None}
        for name in _own(site.own_models)
    ]
    return [*own, *(_described(name, provider) for name, provider in _OFFERED.items())]


@cache
def _own(named: tuple[str, ...]) -> dict[str, str]:
    """Return each of the operator's models by its title, which tells nothing of its address."""
    each = each_signal(named)
    return dict(zip(read_lineup(each).routes, each, strict=True))


def _described(name: str, provider: Provider) -> dict[str, Any]:
    needs = None
    if extra := missing_extra(provider):
        needs = f"trueplumb's {extra} extra"
    elif provider.url_env and not any(
        setting(n or "") for n in (provider.key_env, provider.url_env)
    ):
        needs = provider.key_env
    takes = {"": None, "MODEL": "name"}.get(provider.target, "repository")
    return {"model": name, "what": provider.what, "takes": takes, "needs": needs}
