"""The commands of the identity instrument."""

from pathlib import Path
from typing import Annotated

from trueplumb.identity.options import Archives, IdentityOptions, InRulings, Limits
from trueplumb.options import Option, Options
from trueplumb.runs import options as shared
from trueplumb.runs.command import Command


class NewModel(Limits, shared.Measuring):
    """A model that is to be fitted."""

    out: Annotated[Path, Option("The file to write the model to.", "MODEL", required=True)] = Path()
    version: Annotated[int, Option("The model's version, which `gate` reads.", ge=1)] = 1
    text: Annotated[
        bool,
        Option("Keep some responses and prompts in it.", flags=("--text/--no-text",)),
    ] = True


class Fit(Archives, NewModel):
    """Learn a set of routes from archives whose producers you trust.

    trueplumb identity fit big=big.jsonl small=small.jsonl --out routes.model
    """


class Census(Archives, shared.Printed):
    """Count each archive's rows, items, clusters and empty responses, and say how it is read.

    trueplumb identity census june.jsonl
    """


class Synth(shared.Seeded):
    """Write made-up archives: a reference for each route, and later.jsonl with a planted swap.

    trueplumb identity synth --out made-up --swap 0.2
    """

    out: Annotated[Path, Option("The folder to write to.", "DIR", required=True)] = Path()
    routes: Annotated[int, Option("How many routes.", ge=2, le=100)] = 3
    items: Annotated[int, Option("The items in each archive.", ge=1, le=1_000_000)] = 200
    draws: Annotated[int, Option("The responses to each item.", ge=1, le=100)] = 1
    separation: Annotated[
        float, Option("How far apart the routes write; at 0 they are alike.", "S", ge=0, le=1)
    ] = 0.5
    swap: Annotated[
        float, Option("The share of later.jsonl that route-2 writes.", "SHARE", ge=0, le=1)
    ] = 0.0


class Certify(InRulings, shared.Gated):
    """Give one line to attach to a published score.

    trueplumb identity certify june.jsonl --out june.certificate.json
    """

    ruling: Annotated[
        str, Option("A ruling's id, the start of it, or its archive.", "RULING", argument=True)
    ] = "latest"
    route: Annotated[str | None, Option("Take the last ruling on this route.", "NAME")] = None
    window: Annotated[str | None, Option("Take the last ruling on this window.", "NAME")] = None
    out: Annotated[Path | None, Option("Write the certificate as JSON too.", takes="file")] = None


class Verify(InRulings, shared.Printed):
    """Check certificates against the rulings. Exits with 1 if one does not match."""

    certificates: Annotated[
        tuple[str, ...],
        Option("Files from `certify --out`.", "CERTIFICATE...", argument=True, required=True),
    ] = ()
    archive: Annotated[
        tuple[Path, ...], Option("Also check the hash of each one's archive.", takes="file")
    ] = ()


class Rulings(InRulings, shared.Printed):
    """List the rulings, oldest first. Exits with 1 if one was edited or removed."""


class Supersede(InRulings, shared.Printed):
    """Add a ruling that replaces an earlier one. None is edited.

    trueplumb identity supersede tp-r-1a2b tp-r-3c4d --reason "The window was wrong."
    """

    old: Annotated[str, Option("The ruling to replace.", "OLD", argument=True, required=True)] = ""
    new: Annotated[
        str | None, Option("Its replacement; none withdraws it.", "NEW", argument=True)
    ] = None
    reason: Annotated[str, Option("Why. It is kept in the new ruling.", required=True)] = ""


class Gate(shared.Gated):
    """Fail if a fitted model differs from its baseline.

    trueplumb identity gate routes.model --baseline baseline.json
    """

    model: Annotated[str, Option("A fitted model.", "MODEL", argument=True, required=True)] = ""
    baseline: Annotated[Path, Option("The model's saved baseline.", "FILE", required=True)] = Path()
    write_baseline: Annotated[bool, Option("Make or renew the baseline.")] = False
    rulings: Annotated[Path | None, Option("Fail too if this chain is broken.", "FILE")] = None
    gate: Annotated[bool, Option("The exit code is always the verdict's.")] = True


class InCheckout(Options):
    """Where the archives of a corpus are."""

    checkout: Annotated[Path, Option("The folder that holds the archives.", "DIR")] = Path()


class OfCorpus(InCheckout, shared.Printed):
    """Check a checkout against a manifest. Exits with 1 if an archive is missing or changed.

    trueplumb identity corpus verify spaghetti --checkout Spaghetti-Architect
    """

    manifest: Annotated[
        str,
        Option(
            "A file, or `spaghetti` for the shipped one.", "MANIFEST", argument=True, required=True
        ),
    ] = ""


class Pin(InCheckout, Archives):
    """Write a manifest: each archive's path, hash, route, task and window.

    trueplumb identity corpus pin reference/*.jsonl --out corpus.json
    """

    out: Annotated[Path, Option("The file to write.", "MANIFEST", required=True)] = Path()
    source: Annotated[str | None, Option("Where others can get the archives.")] = None


class Build(NewModel, OfCorpus):
    """Verify a checkout, and fit a model on it.

    trueplumb identity corpus build spaghetti --checkout Spaghetti-Architect --out four.model
    """


_REFERENCE, _RULINGS = "trueplumb.identity.reference", "trueplumb.identity.rulings"
_ONLY_TO_SCORE = ("route", "window", "time", "fraction", "drift", "alpha")
COMMANDS = [
    Command("identity score", IdentityOptions),
    Command("identity fit", Fit, "trueplumb.identity.instrument:fit", _ONLY_TO_SCORE),
    Command("identity census", Census, "trueplumb.identity.archives.census:census", ["task"]),
    Command("identity synth", Synth, "trueplumb.identity.demo.synthetic:synth"),
    Command("identity certify", Certify, f"{_RULINGS}.certificates:certify"),
    Command("identity verify", Verify, f"{_RULINGS}.certificates:verify"),
    Command("identity rulings", Rulings, f"{_RULINGS}.store:list_rulings"),
    Command("identity supersede", Supersede, f"{_RULINGS}.store:supersede"),
    Command("identity gate", Gate, f"{_REFERENCE}.gate:gate", ["gate"]),
    Command("identity corpus pin", Pin, f"{_REFERENCE}.corpus:pin", [*_ONLY_TO_SCORE, "sheet"]),
    Command("identity corpus verify", OfCorpus, f"{_REFERENCE}.corpus:verify"),
    Command("identity corpus build", Build, "trueplumb.identity.instrument:fit", _ONLY_TO_SCORE),
]
