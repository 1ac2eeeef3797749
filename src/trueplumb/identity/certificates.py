"""One line to attach to a published score, and the JSON by which others can check it."""

from collections.abc import Sequence
from typing import Any

from trueplumb.errors import InputError
from trueplumb.identity.ruling import WORTH_SAYING, Ruling, sha256_of
from trueplumb.identity.store import Entry, require_standing, successor, successors
from trueplumb.identity.stored import Stored
from trueplumb.identity.wording import DOES_NOT_SHOW, rivals_named
from trueplumb.phrases import counted, exact_percent, listed, percent, sureness

CERTIFICATE_FORMAT = 2
MARK = b'"tp-c-'


class Certificate(Stored):
    """A ruling, in words and whole. `link` ties it to its place among the rulings."""

    NOUN, MEND = "certificate", "Make one with: trueplumb identity certify --out FILE"

    format: int = CERTIFICATE_FORMAT
    id: str
    line: str
    verdict: str
    does_not_show: dict[str, str]
    ruling_id: str
    link: str
    ruling: dict[str, Any]


def certificate_of(
    entries: Sequence[Entry], entry: Entry, format_: int = CERTIFICATE_FORMAT
) -> Certificate:
    """Certify a ruling that stands."""
    require_standing(entries, entry)
    content = {
        "format": format_,
        "line": _line(entry.ruling, entry.id, format_),
        "verdict": entry.ruling.verdict,
        "does_not_show": {
            code: DOES_NOT_SHOW.get(code, code) for code in entry.ruling.does_not_show
        },
        "ruling_id": entry.id,
        "link": entry.link,
        "ruling": entry.content,
    }
    return Certificate.model_validate(content | {"id": _id_of(content)})


def read_certificate(source: str) -> Certificate:
    """Open a certificate, which must be as it was made."""
    content = Certificate.content_of(source)
    found = Certificate.of(content, source)
    if found.id != _id_of({key: value for key, value in content.items() if key != "id"}):
        raise InputError(f"{source}: it was edited after it was made. Certify the ruling again.")
    return found


def fault_of(certificate: Certificate, entries: Sequence[Entry]) -> str | None:
    """Say why the rulings do not bear a certificate out, if they do not."""
    entry = next((entry for entry in entries if entry.id == certificate.ruling_id), None)
    if entry is None:
        return f"Its ruling, {certificate.ruling_id}, is not among the rulings."
    if entry.link != certificate.link:
        return "A ruling before its own was edited, removed or added since it was made."
    if (later := successor(entries, entry)) is not None:
        return f"Its ruling was superseded by {later.id}: {later.ruling.why}"
    if certificate != certificate_of(entries, entry, certificate.format):
        return "It does not say what its ruling says."
    return contradiction(entries, entry)


def contradiction(entries: Sequence[Entry], entry: Entry) -> str | None:
    """Name the standing rulings that found a swap in the very rows that this one passes."""
    found = [
        other.id
        for other in _dissenting(entries, entry)
        if (entry.ruling.verdict, other.ruling.verdict) == ("SAME-PRODUCER", "SUBSTITUTED")
        and len({entry.ruling.window, other.ruling.window} - {None}) < 2
    ]
    if not found:
        return None
    return (
        f"It is no pass while the same responses stand ruled SUBSTITUTED, by {listed(found)}. If "
        "that was a mistake, withdraw it with: trueplumb identity supersede"
    )


def dissent(entries: Sequence[Entry], entry: Entry) -> str | None:
    """Name the standing rulings that say otherwise of the same archive and route, in any window."""
    others = [f"{other.id} ({other.ruling.verdict})" for other in _dissenting(entries, entry)]
    return f"Other rulings on this archive say otherwise: {listed(others)}." if others else None


def _dissenting(entries: Sequence[Entry], entry: Entry) -> list[Entry]:
    superseded, own = successors(entries), entry.ruling
    return [
        other
        for other in entries
        if (other.ruling.archive_sha256, other.ruling.route) == (own.archive_sha256, own.route)
        and other.ruling.verdict != own.verdict
        and other.id not in superseded
    ]


def _id_of(content: dict[str, Any]) -> str:
    return f"tp-c-{sha256_of(content)[:24]}"


def _line(ruling: Ruling, name: str, format_: int) -> str:
    """Write the line. It is part of the format, since `fault_of` writes it again."""
    sure = sureness(ruling.alpha)
    if ruling.verdict == "SAME-PRODUCER":
        rivals, most = [c for c in ruling.candidates if c != ruling.route], ruling.share_at_most
        if not rivals:
            said = f"at most {percent(most)} changed, {sure}"
        elif format_ == 1:
            said = f"at most {percent(most)} by the other candidates, {sure}"
        else:
            said = f"at most {percent(most)} by {rivals_named(rivals)}, {sure}"
            said += "; no other model is ruled out"
    elif ruling.verdict == "SUBSTITUTED":
        said = f"at least {percent(ruling.share_at_least)} by another producer, {sure}"
        said += f", likeliest {ruling.substitute}" if ruling.substitute else ""
    else:
        reasons = (r.lower().replace("_", " ") for r in ruling.reasons if r != "NO_WINDOW")
        said = f"no pass ({', '.join(reasons)})"
    least = exact_percent(ruling.least_share) if ruling.least_share else "none"
    parts = [
        f"{ruling.verdict}: {ruling.route}{f' on {ruling.task}' * bool(ruling.task)}, "
        + (f"window {ruling.window}" if ruling.window else "no declared window"),
        said,
        f"{counted(ruling.items, 'item')}, {counted(len(ruling.candidates), 'candidate')}, "
        f"false-alarm rate {exact_percent(ruling.far)}, smallest detectable swap {least}",
        *[f"{percent(ruling.repeated)} of its distinct responses are in the reference"]
        * (ruling.repeated > WORTH_SAYING),
        *[f"{counted(ruling.rows_left_out, 'row')} of other routes or windows left out"]
        * bool(ruling.rows_left_out),
        "about the route as served, never about weights",
        f"ruling {name}{f', which supersedes {ruling.supersedes}' * bool(ruling.supersedes)}",
    ]
    return " ".join("; ".join(parts).split())
