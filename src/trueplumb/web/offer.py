"""What the page offers, as far as it has been checked: the models, and the sandbox."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from trueplumb import __version__
from trueplumb.errors import TrueplumbError
from trueplumb.evidence.bundle import Bundle
from trueplumb.judge.files import packs
from trueplumb.models.lineup import Lineup
from trueplumb.models.protocol import Spec
from trueplumb.models.providers import PROVIDERS, Provider, missing_extra
from trueplumb.models.remote.keys import setting
from trueplumb.models.specs import read_lineup
from trueplumb.phrases import listed, quoted
from trueplumb.refactor.sandbox import is_isolated, local_means
from trueplumb.stress.generators import TASKS
from trueplumb.stress.suites import SUITES
from trueplumb.web import guard
from trueplumb.web.site import RefusalError, Site

# With no comma there is no option, so a request cannot choose an address or a key.
_HOSTED, _ON_THE_HUB = re.compile(r"\w[\w.:/@+-]{0,199}"), re.compile(r"\w[\w.-]*/\w[\w.-]*")
_OFFERED = {
    name: provider
    for name, provider in PROVIDERS.items()
    if provider.target in ("", "MODEL", "REPO|FOLDER")
}


def allowed_model(site: Site, name: str) -> str:
    """Return the model that a request means, which is one that `health` offers."""
    if own := _own(tuple(site.own_models)).get(name):
        return own
    provider, _, target = name.partition(":")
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


def require_offered(site: Site, bundle: Bundle) -> None:
    """Refuse to resume a run that the page could not have started."""
    plan = bundle.plan()
    beyond = [
        f"the model {quoted(name)}"
        for name, spec in Lineup.of(plan).specs.items()
        if not _is_offered(site, spec)
    ]
    if plan.instrument == "refactor":
        settings = plan.record.settings
        if (sandbox := settings.get("sandbox")) not in ("auto", site.sandbox):
            beyond.append(f"--sandbox {sandbox}")
        if settings.get("python"):
            beyond.append("an interpreter of its own")
    if beyond:
        raise RefusalError(
            403,
            f"This run has {listed(beyond, longest=99)}, which this server does not offer. Go on "
            f"with it from the command line: trueplumb resume {bundle.name}",
        )
    if plan.instrument == "refactor":
        require_sandbox(site)


def _is_offered(site: Site, spec: Spec) -> bool:
    """A model's name in a bundle proves nothing, so all the rest of it must be the same."""
    offered = list(read_lineup(site.own_models).specs.values())
    with suppress(TrueplumbError):
        name = f"{spec.provider}:{spec.target}" if spec.target else spec.provider
        offered += read_lineup([allowed_model(site, name)]).specs.values()
    return any(own.model_copy(update={"name": spec.name}) == spec for own in offered)


def require_sandbox(site: Site) -> None:
    """Refuse code that would run with the server's rights, unless its operator chose so."""
    if site.sandbox == "auto" and not (found := _sandbox())["isolated"]:
        raise RefusalError(
            403,
            found["problem"]
            or "This machine offers no isolation, so pasted code would run with your own rights. "
            "Install bubblewrap or, if you trust all that will be pasted, start again with: "
            "trueplumb serve --sandbox none",
        )


def health(site: Site) -> dict[str, Any]:
    """Describe the server. One that only replays has no models, and starts no sandbox."""
    found = {"format": 1, "version": __version__, "replay_only": site.replay_only}
    if site.replay_only:
        return found | {"models": [], "sandbox": None}
    own = [
        {"model": name, "what": "named when the server started", "takes": None, "needs": None}
        for name in _own(tuple(site.own_models))
    ]
    unconfined = {"isolated": False, "means": [], "problem": None}
    return found | {
        "models": [*own, *(_described(name, provider) for name, provider in _OFFERED.items())],
        "sandbox": (_sandbox() if site.sandbox == "auto" else unconfined) | {"asked": site.sandbox},
        "most_bytes": guard.MOST_UPLOADED,
        "packs": list(packs()),
        "tasks": TASKS,
        "suites": SUITES,
    }


@cache
def _own(named: tuple[str, ...]) -> dict[str, str]:
    """Return each of the operator's models by its title, which tells nothing of its address."""
    return dict(zip(read_lineup(named).routes, named, strict=True))


def _described(name: str, provider: Provider) -> dict[str, Any]:
    needs = None
    if extra := missing_extra(provider):
        needs = f"trueplumb's {extra} extra"
    elif provider.url and not any(setting(n or "") for n in (provider.key_env, provider.url_env)):
        needs = provider.key_env
    takes = {"": None, "MODEL": "name"}.get(provider.target, "repository")
    return {"model": name, "what": provider.what, "takes": takes, "needs": needs}


@cache
def _sandbox() -> dict[str, Any]:
    try:
        means = local_means()
    except (TrueplumbError, OSError) as error:
        return {"isolated": False, "means": [], "problem": str(error)}
    return {"isolated": is_isolated(means), "means": means, "problem": None}
