"""card.md: a run's Markdown report, with one section that its reader may write in."""

import hashlib
import re

from trueplumb.evidence.bundle import Bundle

CARD_FILE = "card.md"
REPORT_FILE = "report.md"

_OPENING = (
    "\n## Commentary\n\n<!-- commentary on {}: write between this line and the next mark -->\n"
)
_CLOSING = "<!-- end of commentary -->\n"
_SECTION = re.compile(
    "(?s)(?P<report>.*?)"
    + re.escape(_OPENING).replace(r"\{\}", r"(?P<seal>[^:\n]*)")
    + rf"(?P<commentary>.*){re.escape(_CLOSING.strip())}\s*"
)


def kept_commentary(bundle: Bundle, seal: str) -> tuple[str, str | None]:
    """Return the commentary that still applies, and the file that any other was moved to.

    It applies while `seal`, the hashes of what the card is about, is the same. Call this before
    the report is written again: a card that was edited outside its section is kept aside whole.
    """
    if not (path := bundle.path / CARD_FILE).is_file():
        return "", None
    stored = path.read_bytes()
    found = _SECTION.fullmatch(_text(stored))
    commentary = found["commentary"] if found and _agree(found["seal"], seal) else ""
    if is_intact(bundle) and found and (commentary or not found["commentary"].strip()):
        return commentary, None
    aside = f"card-{hashlib.sha256(stored).hexdigest()[:8]}.md"
    bundle.write(aside, stored)
    return commentary, aside


def write_card(bundle: Bundle, report: bytes, seal: str, commentary: str) -> None:
    """Write the card."""
    section = f"{_OPENING.format(seal)}{commentary or chr(10) * 2}{_CLOSING}"
    bundle.write(CARD_FILE, report + section.encode(errors="surrogateescape"))


def is_intact(bundle: Bundle) -> bool:
    """Say whether a card is the run's report, but for its commentary."""
    card, report = bundle.path / CARD_FILE, bundle.path / REPORT_FILE
    found = _SECTION.fullmatch(_text(card.read_bytes()))
    return bool(found and report.is_file() and found["report"] == _text(report.read_bytes()))


def _agree(old: str, new: str) -> bool:
    """Compare the hashes that both seals name, since a later release may name others."""
    a, b = (dict(part.partition("=")[::2] for part in seal.split()) for seal in (old, new))
    return {a[name] == b[name] for name in a.keys() & b.keys()} == {True}


def _text(content: bytes) -> str:
    """An editor may save with a byte-order mark, or with other line ends."""
    return content.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")
