"""Make and check certificates: a line to attach to a published score, and the JSON behind it.

A certificate's words belong to its format and to no report, since `fault_of` writes them again.
"""

from pathlib import Path
from typing import Any, Self

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import LEDGER_FILE, file_sha256
from trueplumb.evidence.writer import write_own
from trueplumb.files.file import unreadable
from trueplumb.identity.archives import ledger
from trueplumb.identity.archives.rows import as_in_file_name
from trueplumb.identity.archives.windows import window_of
from trueplumb.identity.commands import Certify, Verify
from trueplumb.identity.formats import JsonFile
from trueplumb.identity.rulings.ruling import (
    BY_STYLE,
    DOES_NOT_SHOW,
    WORDS,
    WORTH_SAYING,
    Ruling,
    sha256_of,
)
from trueplumb.identity.rulings.store import RULINGS_FILE, Chain, Entry, Store, store_of
from trueplumb.phrases import counted, exact_percent, listed, percent, sureness
from trueplumb.report.sections import Paragraph, visible
from trueplumb.runs.command import Reply
from trueplumb.spelling import named

CERTIFICATE_FORMAT = 2


class Certificate(JsonFile):
    """A ruling, in words and whole. `link` ties it to its place among the rulings."""

    NOUN, REMEDY = "certificate", "Make one with: trueplumb identity certify --out FILE"

    format: int = CERTIFICATE_FORMAT
    id: str
    line: str
    verdict: str
    does_not_show: dict[str, str]
    ruling_id: str
    link: str
    ruling: dict[str, Any]

    @classmethod
    def read(cls, path: Path | str) -> Self:
        """Open a certificate, which must be as it was made."""
        certificate = cls.of(content := cls.content_of(path), path)
        if content.pop("id") != _id_of(content):
            raise InputError(f"{path}: it was edited after it was made. Certify the ruling again.")
        return certificate


def certify(options: Certify, watcher: Watcher) -> Reply:
    """Certify a ruling that stands, unless it is a pass that another contradicts."""
    chain = store_of(options).filled_chain()
    entry = chain.standing(ruling_for(chain, options.ruling, options.route, options.window))
    if fault := _contradiction(chain, entry.ruling):
        watcher.say(f"{entry.id} was not certified. {fault}")
        return Reply("", verdict="FAILS", code=1)
    certificate = certificate_of(entry)
    if options.out is not None:
        watcher.say(write_own(options.out, certificate.as_json(), certificate.NOUN, b'"tp-c-'))
    if others := _dissent(chain, entry.ruling):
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


def certified(chain: Chain, entry: Entry) -> Certificate:
    """Certify a ruling, or refuse as `certify` does."""
    if fault := _contradiction(chain, chain.standing(entry).ruling):
        raise InputError(f"{entry.id} was not certified. {fault}")
    return certificate_of(entry)


def certificate_of(entry: Entry, format_: int = CERTIFICATE_FORMAT) -> Certificate:
    """Certify a ruling."""
    content = {
        "format": format_,
        "line": _line(entry.ruling, entry.id, format_),
        "verdict": entry.ruling.verdict,
        "does_not_show": {key: DOES_NOT_SHOW.get(key, key) for key in entry.ruling.does_not_show},
        "ruling_id": entry.id,
        "link": entry.link,
        "ruling": entry.content,
    }
    return Certificate.model_validate(content | {"id": _id_of(content)})


def fault_of(certificate: Certificate, chain: Chain) -> str | None:
    """Say why the rulings do not bear a certificate out, if they do not."""
    entry = next((entry for entry in chain if entry.id == certificate.ruling_id), None)
    if entry is None:
        return f"Its ruling, {certificate.ruling_id}, is not among the rulings."
    if entry.link != certificate.link:
        return "A ruling before its own was edited, removed or added since it was made."
    if later := chain.successors.get(entry.id):
        return f"Its ruling was superseded by {later.id}: {later.ruling.why}"
    if certificate != certificate_of(entry, certificate.format):
        return "It does not say what its ruling says."
    return _contradiction(chain, entry.ruling)


def ruling_for(chain: Chain, wanted: str, route: str | None, window: str | None) -> Entry:
    """Find a ruling by its id, or the last one that stands on an archive, a route or a window."""
    path = Path(wanted)
    # An id holds no dot and no slash, so a mistyped path is not taken for one.
    is_archive = wanted != path.stem or path.is_file() or ledger.fits(path)
    if is_archive:
        sha256 = _sha256(path)
        every = [entry for entry in chain if entry.ruling.archive_sha256 == sha256]
    else:
        every = list(chain) if wanted == "latest" and (route or window) else [chain.find(wanted)]
    if not every:
        raise InputError(
            f"{wanted}: no ruling is on this file. Make one with: trueplumb identity score"
        )
    picked = [
        entry
        for entry in every
        if as_in_file_name(route or "") in ("", as_in_file_name(entry.ruling.route))
        and window_of(window or "") in ("", entry.ruling.window)
    ]
    standing = [entry for entry in picked if entry.id not in chain.successors] or picked[-1:]
    parts = {(entry.ruling.route, entry.ruling.window) for entry in standing}
    if not standing or (is_archive and len(parts) > 1):
        cause = "it has rulings on several routes or windows"
        choices = (
            f"{e.id[:13]} ({e.ruling.verdict}, {e.ruling.window or 'no window'}, {e.ruling.route})"
            for e in standing or every
        )
        raise UsageError(
            f"{wanted}: {cause if standing else 'no ruling is on that route and window'}. Name "
            f"one by its id, {named('route')} or {named('window')}: {listed(choices, longest=120)}."
        )
    return standing[-1]


def _verified(file: str, options: Verify) -> tuple[str, str | None]:
    """Judge a certificate by its rulings, sought beside it too. Add its line if it is verified."""
    beside, scored = Path(file).parent, set(map(_sha256, options.archive))
    places = beside, beside / options.results.name, options.results
    usual = [Store(place / RULINGS_FILE) for place in places]
    stores = [store_of(options)] if options.rulings else [s for s in usual if s.exists()] or usual
    try:
        certificate = Certificate.read(file)
        chains = (store.chain() for store in stores)
        holding = (chain for chain in chains if any(e.id == certificate.ruling_id for e in chain))
        chain = next(holding, None) or stores[0].filled_chain()
    except InputError as error:
        return str(error), None
    if fault := fault_of(certificate, chain):
        return fault, None
    ruling = chain.find(certificate.ruling_id).ruling
    if scored and ruling.archive_sha256 not in scored:
        return f"It is about another file than {listed(map(str, options.archive))}.", None
    text = f"Its ruling stands, in a whole chain of {counted(len(chain), 'ruling')}."
    text += " The archive is the one that was scored." if scored else " No archive was checked."
    return f"{text} {_dissent(chain, ruling)}".strip(), certificate.line


def _sha256(archive: Path) -> str:
    """Hash an archive as `score` did. That of a saved run is its ledger."""
    try:
        return file_sha256(archive / LEDGER_FILE if ledger.fits(archive) else archive)
    except OSError as error:
        raise unreadable(str(archive), error) from None


def _contradiction(chain: Chain, ruling: Ruling) -> str | None:
    """Name the standing rulings that found a swap in the very rows that this one passes."""
    swaps = [
        other.id
        for other in _dissenting(chain, ruling)
        if (ruling.verdict, other.ruling.verdict) == ("SAME-PRODUCER", "SUBSTITUTED")
        and len({ruling.window, other.ruling.window} - {None}) < 2
    ]
    if not swaps:
        return None
    return (
        f"It is no pass while the same responses stand ruled SUBSTITUTED, by {listed(swaps)}. If "
        "that was a mistake, withdraw it with: trueplumb identity supersede"
    )


def _dissent(chain: Chain, ruling: Ruling) -> str:
    """Name the standing rulings that say otherwise of the same archive and route, in any window."""
    others = [f"{other.id} ({other.ruling.verdict})" for other in _dissenting(chain, ruling)]
    return f"Other rulings on this archive say otherwise: {listed(others)}." if others else ""


def _dissenting(chain: Chain, ruling: Ruling) -> list[Entry]:
    subject = ruling.archive_sha256, ruling.route
    same = (e for e in chain if (e.ruling.archive_sha256, e.ruling.route) == subject)
    return [e for e in same if e.ruling.verdict != ruling.verdict and e.id not in chain.successors]


def _id_of(content: dict[str, Any]) -> str:
    return f"tp-c-{sha256_of(content)[:24]}"


def _line(ruling: Ruling, name: str, format_: int) -> str:
    sure, most = sureness(ruling.alpha), percent(ruling.share_at_most)
    if ruling.verdict == "SUBSTITUTED":
        said = f"at least {percent(ruling.share_at_least)} by another producer, {sure}"
        said += f", likeliest {ruling.substitute}" if ruling.substitute else ""
    elif ruling.verdict == "UNDETERMINED":
        reasons = (r.lower().replace("_", " ") for r in ruling.reasons if r != "NO_WINDOW")
        said = f"no pass ({', '.join(reasons)})"
    elif BY_STYLE in ruling.does_not_show:
        said = f"at most {most} plainly changed, {sure}; a model that writes alike is not ruled out"
    elif not ruling.rivals:
        said = f"at most {most} changed, {sure}"
    elif format_ == 1:
        said = f"at most {most} by the other candidates, {sure}"
    else:
        said = f"at most {most} by {ruling.rivals}, {sure}; no other model is ruled out"
    task = f" on {ruling.task}" if ruling.task else ""
    window = f"window {ruling.window}" if ruling.window else "no declared window"
    least = exact_percent(ruling.least_share) if ruling.least_share else "none"
    line = (
        f"{ruling.verdict}: {ruling.route}{task}, {window}; {said}; "
        f"{counted(ruling.items, 'item')}, {counted(len(ruling.candidates), 'candidate')}, "
        f"false-alarm rate {exact_percent(ruling.far)}, smallest detectable swap {least}"
    )
    if ruling.repeated > WORTH_SAYING:
        line += f"; {percent(ruling.repeated)} of its distinct responses are in the reference"
    if ruling.rows_left_out:
        line += f"; {counted(ruling.rows_left_out, 'row')} of other routes or windows left out"
    line += f"; about the route as served, never about weights; ruling {name}"
    line += f", which supersedes {ruling.supersedes}" if ruling.supersedes else ""
    return " ".join(line.split())
