"""Certify and verify the rulings that identity runs have kept."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import LEDGER_FILE, PLAN_FILE, file_sha256, make_results
from trueplumb.files.reader import unreadable
from trueplumb.identity.certificates import dissent, fault_of, read_certificate
from trueplumb.identity.store import RULINGS_FILE, Entry, Store, find, successors
from trueplumb.phrases import counted, listed


class Checked(BaseModel):
    """What `verify` found of one certificate."""

    file: str
    verified: bool
    text: str
    line: str | None = None


def store_at(rulings: Path | None, results: Path) -> Store:
    """Return the file of rulings that the user named, or the usual one."""
    if rulings is not None and (rulings.is_dir() or not rulings.absolute().parent.is_dir()):
        raise UsageError(
            f"{rulings}: rulings cannot be kept there. Name a file in a folder that exists."
        )
    return Store(rulings or results / RULINGS_FILE)


def store_to_write(rulings: Path | None, results: Path, *, save: bool) -> Store | None:
    """Return the store for new rulings, having checked it before the work is done."""
    if not save:
        if rulings is not None:
            raise UsageError(
                "--no-save writes nothing, so --rulings would stay empty. Leave one out."
            )
        return None
    store = store_at(rulings, results)
    store.entries()
    if rulings is None:
        make_results(results)
    return store


def ruling_for(entries: Sequence[Entry], wanted: str) -> Entry:
    """Find a ruling by its id, or the last one that stands on an archive."""
    path = Path(wanted)
    # An id holds no dot and no slash, so a mistyped path is not taken for one.
    if wanted == path.stem and not (path.is_file() or (path / PLAN_FILE).is_file()):
        return find(entries, wanted)
    sha256 = _sha256(path)
    every = [entry for entry in entries if entry.ruling.archive_sha256 == sha256]
    superseded = successors(entries)
    own = [entry for entry in every if entry.id not in superseded] or every[-1:]
    if not own:
        raise InputError(
            f"{wanted}: no ruling is on this file. Make one with: trueplumb identity score"
        )
    if len({(entry.ruling.route, entry.ruling.window) for entry in own}) > 1:
        raise UsageError(
            f"{wanted}: it has rulings on several routes or windows. Name one: "
            f"{listed(f'{e.id[:13]} ({e.ruling.verdict}, {e.ruling.window})' for e in own)}."
        )
    return own[-1]


def check_certificate(
    source: str, rulings: Path | None, results: Path, archives: Sequence[Path]
) -> Checked:
    """Check a certificate against its rulings, which are looked for beside it too."""
    beside, scored = Path(source).parent, {_sha256(archive) for archive in archives}
    usual = [Store(place / RULINGS_FILE) for place in (beside, beside / results.name, results)]
    stores = [store_at(rulings, results)] if rulings else [s for s in usual if s.exists()] or usual
    try:
        certificate = read_certificate(source)
        chains = (store.entries() for store in stores)
        holding = (own for own in chains if any(e.id == certificate.ruling_id for e in own))
        entries = next(holding, None) or stores[0].standing()
    except InputError as error:
        return Checked(file=source, verified=False, text=str(error))
    fault = fault_of(certificate, entries)
    if not fault and archives and certificate.ruling["archive_sha256"] not in scored:
        fault = f"It is about another file than {listed(map(str, archives))}."
    if fault:
        return Checked(file=source, verified=False, text=fault)
    text = f"Its ruling stands, in a whole chain of {counted(len(entries), 'ruling')}."
    text += " The archive is the one that was scored." if archives else " No archive was checked."
    text += f" {dissent(entries, find(entries, certificate.ruling_id)) or ''}"
    return Checked(file=source, verified=True, text=text.strip(), line=certificate.line)


def _sha256(archive: Path) -> str:
    """Hash an archive as `score` did. That of a saved run is its ledger."""
    try:
        return file_sha256(archive / LEDGER_FILE if (archive / PLAN_FILE).is_file() else archive)
    except OSError as error:
        raise unreadable(str(archive), error) from None
