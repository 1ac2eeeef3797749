"""The commands that certify, verify, list and supersede identity rulings."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from trueplumb.cli.options import RESULTS, Gate, Json, Results, option
from trueplumb.identity.old_cli_options import Rulings


def certify(
    ruling: Annotated[
        str, typer.Argument(metavar="RULING", help="Its id, the start of that, or its archive.")
    ] = "latest",
    *,
    out: Annotated[Path | None, option("FILE", "Write the certificate as JSON too.")] = None,
    rulings: Rulings = None,
    results: Results = RESULTS,
    as_json: Json = False,
    gate: Gate = False,
) -> None:
    """Give one line to attach to a published score.

    trueplumb identity certify june.jsonl --out june.certificate.json
    """
    from trueplumb.cli.ci_files import write_own
    from trueplumb.cli.output import GATE_CODES, say
    from trueplumb.identity.certificates import MARK, certificate_of, contradiction, dissent
    from trueplumb.identity.ruling_commands import ruling_for, store_at
    from trueplumb.identity.wording import RULINGS
    from trueplumb.report.sections import visible

    entries = store_at(rulings, results).standing()
    certificate = certificate_of(entries, entry := ruling_for(entries, ruling))
    if fault := contradiction(entries, entry):
        say(f"{entry.id} was not certified. {fault}")
        raise typer.Exit(GATE_CODES["FAILS"] if gate else 1)
    if out is not None:
        write_own(out, certificate.as_json(), "certificate", MARK)
    sys.stdout.write(certificate.as_json() if as_json else f"{visible(certificate.line)}\n")
    if others := dissent(entries, entry):
        say(others)
    if gate:
        codes = {word: GATE_CODES[verdict] for verdict, word in RULINGS.items()}
        raise typer.Exit(codes[certificate.verdict])


def verify(
    certificates: Annotated[
        list[str], typer.Argument(metavar="CERTIFICATE...", help="Files from `certify --out`.")
    ],
    *,
    archive: Annotated[
        list[Path] | None, option("FILE", "Check too that each is about such a file.")
    ] = None,
    rulings: Rulings = None,
    results: Results = RESULTS,
    as_json: Json = False,
) -> None:
    """Check certificates against the rulings. Exits with 1 if one is not borne out."""
    from trueplumb.cli.output import print_json, print_sections
    from trueplumb.identity.ruling_commands import check_certificate
    from trueplumb.report.sections import Paragraph

    found = [check_certificate(file, rulings, results, archive or []) for file in certificates]
    if as_json:
        print_json({"certificates": [checked.model_dump() for checked in found]})
    else:
        print_sections(
            Paragraph(
                f"{c.file} is {'' if c.verified else 'NOT '}verified. {c.text} {c.line or ''}"
            )
            for c in found
        )
    raise typer.Exit(0 if all(checked.verified for checked in found) else 1)


def rulings(*, rulings: Rulings = None, results: Results = RESULTS, as_json: Json = False) -> None:
    """List the rulings, oldest first. Exits with 1 if one was edited or removed."""
    from trueplumb.cli.output import print_json, print_sections
    from trueplumb.identity.ruling_commands import store_at
    from trueplumb.identity.store import successors
    from trueplumb.phrases import counted, short_name
    from trueplumb.report.sections import Paragraph, Table

    entries = store_at(rulings, results).standing()
    replaced = successors(entries)
    later = [getattr(replaced.get(entry.id), "id", None) for entry in entries]
    if as_json:
        found = [
            {"id": entry.id, "archive": entry.archive, "superseded_by": by, **entry.content}
            for entry, by in zip(entries, later, strict=True)
        ]
        print_json({"link": entries[-1].link, "rulings": found})
        return
    rows = [
        [
            entry.id[:13],
            entry.ruling.verdict + " (superseded)" * bool(by),
            short_name(entry.ruling.route, 32),
            entry.ruling.window or "none",
            short_name(entry.archive, 24),
        ]
        for entry, by in zip(entries, later, strict=True)
    ]
    whole = f"The chain of {counted(len(entries), 'ruling')} is whole."
    print_sections(
        [Table(["Ruling", "Verdict", "Route", "Window", "Archive"], rows), Paragraph(whole)]
    )


def supersede(
    old: Annotated[str, typer.Argument(metavar="OLD", help="The ruling that no longer stands.")],
    new: Annotated[
        str | None, typer.Argument(metavar="[NEW]", help="Its replacement; none withdraws it.")
    ] = None,
    *,
    reason: Annotated[str, option("TEXT", "Why. It is kept in the new ruling.")],
    rulings: Rulings = None,
    results: Results = RESULTS,
    as_json: Json = False,
) -> None:
    """Add a ruling that replaces an earlier one. None is edited.

    trueplumb identity supersede tp-r-1a2b tp-r-3c4d --reason "The window was wrong."
    """
    from trueplumb.cli.output import print_json, say
    from trueplumb.identity.ruling_commands import store_at
    from trueplumb.identity.store import find

    store = store_at(rulings, results)
    entry = store.supersede(old, new, reason)
    former = find(store.entries(), entry.content["supersedes"])
    if former.ruling.archive_sha256 != entry.ruling.archive_sha256:
        say(
            f"The old ruling is on {former.archive}, and the new one on another file, "
            f"{entry.archive}."
        )
    if as_json:
        print_json({"id": entry.id, **entry.content})
    else:
        sys.stdout.write(f"{entry.id} ({entry.ruling.verdict}) supersedes {former.id}.\n")
