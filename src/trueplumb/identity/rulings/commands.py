"""Keep, certify, verify, list and supersede rulings."""

from collections.abc import Sequence
from pathlib import Path

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import LEDGER_FILE, file_sha256, make_results
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.writer import write_own
from trueplumb.files.file import unreadable
from trueplumb.identity.archives import ledger
from trueplumb.identity.commands import Certify, Rulings, Supersede, Verify
from trueplumb.identity.findings import IdentityDetails
from trueplumb.identity.options import IdentityOptions, InRulings
from trueplumb.identity.rulings import certificates
from trueplumb.identity.rulings.ruling import WORDS
from trueplumb.identity.rulings.store import RULINGS_FILE, Chain, Entry, Store
from trueplumb.models.protocol import Say
from trueplumb.phrases import counted, listed, short_name
from trueplumb.report.sections import Paragraph, Table, visible
from trueplumb.runs.command import Reply


def store_to_write(options: IdentityOptions) -> Store | None:
    """Return the store for new rulings, having checked it before the work is done."""
    if options.no_save and options.rulings:
        raise UsageError("--no-save writes nothing, so --rulings would stay empty. Leave one out.")
    if options.no_save:
        return None
    (store := _store(options)).chain()
    if options.rulings is None:
        make_results(options.results)
    return store


def keep_rulings(findings: Sequence[Finding], store: Store, say: Say) -> None:
    """Add a run's rulings to the store, and say what became of each."""
    heads = [IdentityDetails.of(finding) for finding in findings if finding.id == "identity"]
    before, after = store.add([(head.archive, head.ruling.model_dump()) for head in heads])
    known = {entry.id for entry in before}
    for head in heads:
        fate = "already in" if head.ruling_id in known else "added to"
        if later := after.successors.get(head.ruling_id):
            fate = f"superseded by {later.id} in"
        say(f"Ruling: {head.ruling_id} ({head.ruling.verdict}), {fate} {store.name}")
        known.add(head.ruling_id)


def certify(options: Certify, watcher: Watcher) -> Reply:
    """Certify a ruling that stands, unless it is a pass that another contradicts."""
    chain = _store(options).filled_chain()
    entry = chain.standing(_ruling_for(chain, options.ruling))
    if fault := certificates.contradiction(chain, entry.ruling):
        watcher.say(f"{entry.id} was not certified. {fault}")
        return Reply("", verdict="FAILS", code=1)
    certificate = certificates.certificate_of(entry)
    if options.out is not None:
        watcher.say(write_own(options.out, certificate.as_json(), certificate.NOUN, b'"tp-c-'))
    if others := certificates.dissent(chain, entry.ruling):
        watcher.say(others)
    verdict = next(verdict for verdict, word in WORDS.items() if word == certificate.verdict)
    return Reply(f"{visible(certificate.line)}\n", certificate.as_json(), verdict)


def verify(options: Verify, _: Watcher) -> Reply:
    """Check each certificate."""
    screen, checked = [], []
    for file in options.certificates:
        text, line = _verified(file, options)
        screen.append(Paragraph(f"{file} is {'' if line else 'NOT '}verified. {text} {line or ''}"))
        checked.append({"file": file, "verified": bool(line), "text": text, "line": line})
    return Reply(screen, {"certificates": checked}, code=int(not all(c["line"] for c in checked)))


def list_rulings(options: Rulings, _: Watcher) -> Reply:
    """List a chain that is whole."""
    chain = _store(options).filled_chain()
    rows = [
        [
            entry.id[:13],
            entry.ruling.verdict + (" (superseded)" if entry.id in chain.successors else ""),
            short_name(entry.ruling.route, 32),
            entry.ruling.window or "none",
            short_name(entry.archive, 24),
        ]
        for entry in chain
    ]
    table = Table(["Ruling", "Verdict", "Route", "Window", "Archive"], rows)
    whole = Paragraph(f"The chain of {counted(len(chain), 'ruling')} is whole.")
    return Reply([table, whole], {"link": chain[-1].link, "rulings": chain.as_dicts()})


def supersede(options: Supersede, watcher: Watcher) -> Reply:
    """Replace or withdraw a ruling."""
    old, new = _store(options).supersede(options.old, options.new, options.reason)
    if old.ruling.archive_sha256 != new.ruling.archive_sha256:
        watcher.say(
            f"The old ruling is on {old.archive}, and the new one on another file, {new.archive}."
        )
    said = f"{new.id} ({new.ruling.verdict}) supersedes {old.id}.\n"
    return Reply(said, {"id": new.id, **new.content})


def _store(options: InRulings) -> Store:
    if (path := options.rulings) and (path.is_dir() or not path.absolute().parent.is_dir()):
        raise UsageError(
            f"{path}: rulings cannot be kept there. Name a file in a folder that exists."
        )
    return Store(path or options.results / RULINGS_FILE)


def _ruling_for(chain: Chain, wanted: str) -> Entry:
    """Find a ruling by its id, or the last one that stands on an archive."""
    path = Path(wanted)
    # An id holds no dot and no slash, so a mistyped path is not taken for one.
    if wanted == path.stem and not (path.is_file() or ledger.fits(path)):
        return chain.find(wanted)
    sha256 = _sha256(path)
    every = [entry for entry in chain if entry.ruling.archive_sha256 == sha256]
    standing = [entry for entry in every if entry.id not in chain.successors] or every[-1:]
    if not standing:
        raise InputError(
            f"{wanted}: no ruling is on this file. Make one with: trueplumb identity score"
        )
    if len({(entry.ruling.route, entry.ruling.window) for entry in standing}) > 1:
        raise UsageError(
            f"{wanted}: it has rulings on several routes or windows. Name one: "
            f"{listed(f'{e.id[:13]} ({e.ruling.verdict}, {e.ruling.window})' for e in standing)}."
        )
    return standing[-1]


def _verified(file: str, options: Verify) -> tuple[str, str | None]:
    """Judge a certificate by its rulings, sought beside it too. Add its line if it is verified."""
    beside, scored = Path(file).parent, set(map(_sha256, options.archive))
    places = beside, beside / options.results.name, options.results
    usual = [Store(place / RULINGS_FILE) for place in places]
    stores = [_store(options)] if options.rulings else [s for s in usual if s.exists()] or usual
    try:
        certificate = certificates.Certificate.read(file)
        chains = (store.chain() for store in stores)
        holding = (chain for chain in chains if any(e.id == certificate.ruling_id for e in chain))
        chain = next(holding, None) or stores[0].filled_chain()
    except InputError as error:
        return str(error), None
    if fault := certificates.fault_of(certificate, chain):
        return fault, None
    ruling = chain.find(certificate.ruling_id).ruling
    if scored and ruling.archive_sha256 not in scored:
        return f"It is about another file than {listed(map(str, options.archive))}.", None
    text = f"Its ruling stands, in a whole chain of {counted(len(chain), 'ruling')}."
    text += " The archive is the one that was scored." if scored else " No archive was checked."
    return f"{text} {certificates.dissent(chain, ruling)}".strip(), certificate.line


def _sha256(archive: Path) -> str:
    """Hash an archive as `score` did. That of a saved run is its ledger."""
    try:
        return file_sha256(archive / LEDGER_FILE if ledger.fits(archive) else archive)
    except OSError as error:
        raise unreadable(str(archive), error) from None
