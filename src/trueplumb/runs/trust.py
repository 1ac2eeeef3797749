"""What this user has agreed to, kept outside every bundle, since a bundle's word is never consent.

A record is for one plan, in one folder, and holds the terms that the user gave it.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from trueplumb.engine.limits import Terms
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import InputError, TrueplumbError
from trueplumb.evidence.bundle import PLAN_FILE, Bundle, file_sha256, write_whole
from trueplumb.evidence.plan import Plan
from trueplumb.models import providers
from trueplumb.models.lineup import Lineup
from trueplumb.models.protocol import Material, Say, Spec
from trueplumb.models.remote import keys
from trueplumb.phrases import dollars, listed
from trueplumb.spelling import named

if TYPE_CHECKING:
    from trueplumb.runs.instrument import OwnWork

# These run no code but ours, read no key, and send nothing.
_HARMLESS = ("embedded", "entailment", "keywords", "majority", "mock", "random")


class UntrustedError(TrueplumbError):
    """A bundle asks for something that this user has not agreed to."""

    status = 403


class _Record(BaseModel):
    """`inode` and `ctime` are those of plan.json: a move keeps them, and no copy can."""

    format: int = 1
    bundle: Path
    inode: int
    ctime: int
    working_folder: Path
    terms: Terms


def remember(bundle: Bundle, terms: Terms, say: Say) -> None:
    """Note that the user has agreed to this run, on these terms."""
    try:
        stat, place = (bundle.path / PLAN_FILE).stat(), bundle.path.resolve()
        record = _Record(
            bundle=place,
            inode=stat.st_ino,
            ctime=stat.st_ctime_ns,
            working_folder=Path.cwd(),
            terms=terms,
        )
        folder = _records_of(bundle)
        folder.mkdir(parents=True, exist_ok=True)
        for path, _ in _matches(bundle):
            path.unlink(missing_ok=True)
        write_whole(folder / f"{_digest(str(place))}.json", record.model_dump_json().encode())
    except (OSError, RuntimeError, ValueError) as error:
        say(
            f"Your agreement to this run cannot be kept ({error}), so `resume` will need "
            "--trust-bundle and the ceiling again. Set XDG_STATE_HOME to a folder that you can "
            "write to."
        )


def agreed_terms(bundle: Bundle, plan: Plan) -> Terms | None:
    """Return the terms on which the user agreed to this run; None if they have not."""
    here, place = Path.cwd(), bundle.path.resolve()
    # Which code a `python:` model names depends on the working folder.
    imports = any(spec.provider == "python" for spec in Lineup.of(plan).specs.values())
    with suppress(OSError, RuntimeError, ValueError):
        for _, record in _matches(bundle):
            if (
                not imports
                or record.working_folder == here
                or os.path.relpath(record.working_folder, record.bundle)
                == os.path.relpath(here, place)
            ):
                return record.terms
    return None


def standing_terms(bundle: Bundle, agreed: Terms | None) -> Terms:
    """Return the terms that a run goes on with. A bundle's own can only make it more careful."""
    if agreed is not None:
        return agreed
    stated, usual = Terms.of(bundle.ledger()), Terms()
    return Terms(cache=stated.cache, concurrency=max(min(stated.concurrency, usual.concurrency), 1))


def remember_models(lineup: Lineup) -> None:
    """Note that the user has named these models, in this working folder."""
    with suppress(OSError, RuntimeError):
        for spec in _weighty(lineup):
            (path := _record_of(spec)).parent.mkdir(parents=True, exist_ok=True)
            path.touch()


def models_of(bundle: Bundle, plan: Plan) -> Lineup:
    """Return a run's models for use in a new run, if the user has agreed to them."""
    lineup = Lineup.of(plan)
    with suppress(OSError, RuntimeError):
        if all(_record_of(spec).exists() for spec in _weighty(lineup)):
            return lineup
    if _weighty(lineup) and agreed_terms(bundle, plan) is None:
        raise UntrustedError(
            f"{_not_agreed(bundle, what_it_would_do(plan))}\nNothing was run or sent. Name the "
            f"model yourself, with {named('model')}."
        )
    return lineup


def require_trust(
    source: Bundle, actions: str, watcher: Watcher, *, trusted: bool | None, dry: bool
) -> None:
    """Stop unless the user agrees to what a run that is not theirs would do."""
    if trusted:
        watcher.say(f"You trust {source.path} to:\n{actions}")
        return
    actions = _not_agreed(source, actions)
    how = (
        f"If you trust all that, continue with: trueplumb resume {source.in_shell} --trust-bundle\n"
        "Its own ceiling, prices and --yes do not count, so give yours for any paid work."
    )
    if dry:
        watcher.say(f"{actions}\n{how}")
    elif trusted is False or (answer := watcher.confirm(f"{actions}\nDo all that?")) is None:
        raise UntrustedError(f"{actions}\nNothing was run or sent. {how}")
    elif not answer:
        raise UntrustedError("Nothing was run or sent.")


def _not_agreed(bundle: Bundle, actions: str) -> str:
    """Introduce the list of what a run would do."""
    return (
        f"{bundle.path}: you have not agreed to this run on this machine and in this folder. It "
        f"would:\n{actions}"
    )


def what_it_would_do(plan: Plan, work: "OwnWork | None" = None) -> str:
    """List the code that a run would run, and what it would send where, if anything."""
    actions = [_action(spec) for spec in _weighty(Lineup.of(plan))]
    if work is not None:
        actions.append(work.action())
    # One line each, whatever the bundle's texts hold.
    return "\n".join(f"  - {' '.join(action.split())}" for action in actions)


def require_no_links(bundle: Bundle) -> None:
    """Refuse a bundle through which a file elsewhere would be written."""
    for path in bundle.path.rglob("*"):
        if path.is_symlink():
            raise InputError(
                f"{path}: it is a link, and resuming would write through it. Put the file itself "
                "in its place."
            )


def _action(spec: Spec) -> str:
    options = "".join(f",{key}={value}" for key, value in spec.options.items())
    if providers.is_service(spec):
        service = providers.open_service(spec, Material())
        endpoint, names = service.endpoint, keys.variables(service.endpoint)
        sent = f"the value of your {listed(names, most=len(names), longest=999)}" if names else ""
        action = f"send its texts to {endpoint.url}, for {service.asked}, with {sent or 'no key'}"
        if endpoint.price:
            price = dollars(endpoint.price["input_usd_per_million"])
            action += f", counting {price} for a million tokens, as the run says"
        return action
    if spec.provider == "python":
        return f"import and run the Python code {spec.target}, from {Path.cwd()}, with your rights"
    if spec.provider in providers.PROVIDERS:
        return (
            f"load the checkpoint {spec.provider}:{spec.target}{options}, from a folder or from "
            "the Hugging Face hub, which gets any HF_TOKEN"
        )
    return f"run the installed plug-in {spec.provider}:{spec.target}{options}, with your rights"


def _weighty(lineup: Lineup) -> list[Spec]:
    return [spec for spec in lineup.specs.values() if spec.provider not in _HARMLESS]


def _matches(bundle: Bundle) -> Iterator[tuple[Path, _Record]]:
    stat, place = (bundle.path / PLAN_FILE).stat(), bundle.path.resolve()
    for path in sorted(_records_of(bundle).glob("*.json")):
        with suppress(OSError, ValueError):
            record = _Record.model_validate_json(path.read_bytes())
            moved = (record.inode, record.ctime) == (stat.st_ino, stat.st_ctime_ns)
            if record.format == 1 and (record.bundle == place or (moved and stat.st_ino)):
                yield path, record


def _records_of(bundle: Bundle) -> Path:
    return _home() / "runs" / file_sha256(bundle.path / PLAN_FILE)


def _record_of(spec: Spec) -> Path:
    return _home() / "models" / _digest(f"{Path.cwd()}\0{spec.model_dump_json()}")


def _home() -> Path:
    # Never from .env, which can come with a bundle.
    stated = Path(os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA") or "")
    return (stated if stated.is_absolute() else Path.home() / ".local" / "state") / "trueplumb"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
