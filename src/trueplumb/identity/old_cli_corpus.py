"""The commands that keep an identity model reproducible: its corpus, and the gate on it."""

from pathlib import Path
from typing import Annotated

import typer

from trueplumb.cli.groups import Keeping, Output, add_command
from trueplumb.cli.options import Group, Json, Seed, option
from trueplumb.identity.old_cli_options import (
    Far,
    Item,
    Kind,
    ModelOut,
    OneTask,
    Response,
    Sidecars,
    Sources,
    Version,
)

app = typer.Typer(
    help="Pin reference archives by hash, and build a model from them.", no_args_is_help=True
)

Manifest = Annotated[
    str, typer.Argument(metavar="MANIFEST", help="A file, or `spaghetti` for the shipped one.")
]
Checkout = Annotated[Path, typer.Option(metavar="DIR", help="The folder that holds the archives.")]


def pin(
    archives: Sources,
    *,
    out: Annotated[Path, option("MANIFEST", "The file to write.")],
    checkout: Checkout = Path(),
    source: Annotated[str | None, option("TEXT", "Where others can get the archives.")] = None,
    task: OneTask = None,
    response: Response = None,
    item: Item = None,
    group: Group = None,
    kind: Kind = None,
    sidecars: Sidecars = None,
) -> None:
    """Write a manifest: each archive's path, hash, route, task and window.

    trueplumb identity corpus pin reference/*.jsonl --out corpus.json
    """
    from trueplumb.cli.ci_files import write_own
    from trueplumb.identity import corpus
    from trueplumb.identity.archives import Reading
    from trueplumb.identity.columns import Named
    from trueplumb.identity.start import named_archives

    named = Named(response, item, group, kind=kind)
    opened = list(named_archives(archives, Reading(named=named, sidecars=sidecars), task))
    manifest = corpus.pin(opened, checkout, named, source)
    write_own(out, manifest.as_json(), "manifest", b'"trueplumb_corpus"')


def verify(manifest: Manifest, *, checkout: Checkout = Path(), as_json: Json = False) -> None:
    """Check a checkout against a manifest. Exits with 1 if an archive is missing or changed.

    trueplumb identity corpus verify spaghetti --checkout Spaghetti-Architect
    """
    from trueplumb.cli.output import print_json, print_sections
    from trueplumb.identity import corpus
    from trueplumb.phrases import counted
    from trueplumb.report.sections import Notes, Paragraph

    pinned = corpus.read_manifest(manifest)
    faults = {c.pinned.path: c.fault for c in corpus.check(pinned, checkout) if c.fault}
    if as_json:
        print_json({"verified": not faults, "archives": len(pinned.archives), "faults": faults})
    else:
        total = len(pinned.archives)
        said = f"{total - len(faults)} of {counted(total, 'archive')} match the manifest."
        said += f" They come from {pinned.source}" if faults and pinned.source else ""
        print_sections(
            [Paragraph(said), Notes([f"{p} is {fault}." for p, fault in faults.items()])]
        )
    raise typer.Exit(bool(faults))


def build(
    manifest: Manifest,
    *,
    out: ModelOut,
    checkout: Checkout = Path(),
    version: Version = 1,
    far: Far = 0.01,
    output: Output,
    keeping: Keeping,
    seed: Seed = 0,
) -> None:
    """Verify a checkout, and fit a model on it.

    trueplumb identity corpus build spaghetti --checkout Spaghetti-Architect --out four.model
    """
    from trueplumb.cli.output import say
    from trueplumb.cli.results import finish
    from trueplumb.identity import corpus
    from trueplumb.identity.settings import Settings
    from trueplumb.identity.start import fit_and_save
    from trueplumb.metrics.settings import MeasureSettings

    archives = corpus.archives_of(corpus.read_manifest(manifest), checkout)
    settings = Settings(far, measure=MeasureSettings(seed=seed))
    outcome = fit_and_save(archives, out, version, settings, keeping.folder, say)
    finish(outcome, output)


def gate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A fitted model.")],
    *,
    baseline: Annotated[Path, option("FILE", "The calibration that was agreed.")],
    write_baseline: Annotated[
        bool, typer.Option("--write-baseline", help="Make or renew the baseline.")
    ] = False,
    rulings: Annotated[Path | None, option("FILE", "Fail too if this chain is broken.")] = None,
    as_json: Json = False,
) -> None:
    """Pass a model only if its calibration is as the baseline has it.

    trueplumb identity gate routes.model --baseline baseline.json
    """
    from trueplumb.cli.ci_files import write_own
    from trueplumb.cli.output import GATE_CODES, print_json, print_sections
    from trueplumb.identity.gate import baseline_of, run_gate
    from trueplumb.identity.model import load
    from trueplumb.report.sections import Notes, Paragraph, Ruling

    now = baseline_of(load(model))
    found = run_gate(now, baseline, rulings, renewing=write_baseline)
    if write_baseline and found.verdict != "FAILS":
        write_own(baseline, now.as_json(), "baseline", b'"trueplumb_baseline"')
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        said = Ruling(found.verdict, found.text, []) if found.verdict else Paragraph(found.text)
        print_sections([said, Notes(found.moved[:12])])
    raise typer.Exit(GATE_CODES[found.verdict] if found.verdict else 0)


for command in (pin, verify, build):
    add_command(app, command)
