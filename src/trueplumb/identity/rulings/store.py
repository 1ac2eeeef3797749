"""The file of rulings, each line linked to the one before, and the commands that use it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout
from pydantic import NonNegativeInt

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import InputError, TrueplumbError, UsageError
from trueplumb.evidence.bundle import make_results, write_whole
from trueplumb.evidence.findings import Finding
from trueplumb.files.file import File
from trueplumb.identity.archives.rows import tidy
from trueplumb.identity.commands import Rulings, Supersede
from trueplumb.identity.findings import IdentityDetails
from trueplumb.identity.formats import JsonFile
from trueplumb.identity.options import IdentityOptions, InRulings
from trueplumb.identity.rulings.ruling import RULING_FORMAT, Ruling, canonical, ruling_id, sha256_of
from trueplumb.models.protocol import Say
from trueplumb.phrases import counted, listed, quoted, short_name
from trueplumb.report.sections import Paragraph, Table
from trueplumb.runs.command import Reply
from trueplumb.spelling import reader

RULINGS_FILE = "rulings.jsonl"
_WAIT_SECONDS, _LEAST_PREFIX = 30, 4
_RESTORE = Ruling.REMEDY
_BREAK = re.compile(r"\r\n?|\n")
_KEYS: dict[str, Any] = {"id": str, "previous": str | None, "archive": str, "content": dict}


class Entry(NamedTuple):
    """One line. `content` is the ruling as it was stored; `archive` is only a name to read.

    `link` is the hash that the next line holds, and that covers every line up to this one.
    """

    id: str
    previous: str | None
    archive: str
    content: dict[str, Any]
    ruling: Ruling
    link: str


class Chain(tuple[Entry, ...]):
    """Rulings in the order of their making."""

    @cached_property
    def successors(self) -> dict[str, Entry]:
        """By id, the first ruling that supersedes each one or the one that it restates."""
        naming: defaultdict[str | None, set[int]] = defaultdict(set)
        for at, entry in enumerate(self):
            naming[entry.ruling.supersedes].add(at)
        return {
            entry.id: self[min(later)]
            for at, entry in enumerate(self)
            if (later := (naming[entry.id] | naming[entry.ruling.restates or entry.id]) - {at})
        }

    def find(self, wanted: str) -> Entry:
        """Find a ruling by its id, by the start of that, or as "latest"."""
        start = f"tp-r-{wanted.removeprefix('tp-r-')}"
        matches = [e for e in self if e.id.startswith(start) and len(wanted) >= _LEAST_PREFIX]
        if wanted == "latest" or len(matches) == 1:
            return (matches or self)[-1]
        ids = listed(entry.id for entry in matches)
        cause = f"several start so ({ids})" if matches else "there is no such ruling"
        raise InputError(f"{quoted(wanted)}: {cause}. List them with: trueplumb identity rulings")

    def standing(self, entry: Entry) -> Entry:
        """Return a ruling, unless it was superseded."""
        if later := self.successors.get(entry.id):
            why = quoted(later.ruling.why)
            raise InputError(f"{entry.id} was superseded by {later.id}: {why}. Use that one.")
        return entry

    def as_dicts(self) -> list[dict[str, Any]]:
        """Return each ruling with its id, its archive and its successor's id."""
        later = {name: entry.id for name, entry in self.successors.items()}
        return [
            {"id": e.id, "archive": e.archive, "superseded_by": later.get(e.id), **e.content}
            for e in self
        ]


class _Head(JsonFile):
    NOUN, REMEDY = "head of a chain", "Restore it from a copy."

    format: int = RULING_FORMAT
    rulings: NonNegativeInt
    link: str | None


class Store:
    """The file of a chain, and the head without which the removal of its last lines would not show.

    Neither holds its own path, and the page is not told that either: messages call it `name`.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.head_path = path, path.with_name(f"{path.name}.head")
        self.name = path.name if reader()[0] == "page" else str(path)

    def exists(self) -> bool:
        """Say whether a ruling was ever kept here. An empty file is only a place for them."""
        return self.head_path.exists() or (self.path.exists() and self.path.stat().st_size > 0)

    def chain(self) -> Chain:
        """Read every ruling, having checked each id, each link and the head."""
        if not self.exists():
            return Chain()
        if not self.head_path.exists():
            raise InputError(
                f"{self.name}.head: it is missing, so {self.path.name} is no file of trueplumb's "
                "rulings, or may have lost some. Restore both, or name another file."
            )
        # The head is read first, so that a writer at work can only leave it behind the lines.
        text = File(where := f"{self.name}.head", self.head_path).text
        head, chain = _Head.of(_Head.content_of(where, text), where), list[Entry]()
        file = File(self.name, self.path.read_bytes() if self.path.exists() else b"")
        for number, line in enumerate(_BREAK.split(file.text), 1):
            if line.strip():
                chain.append(_entry(line, f"{self.name}, line {number}", chain))
        if len(chain) < head.rulings:
            raise InputError(
                f"{self.name}: it holds {counted(len(chain), 'ruling')}, and its head records "
                f"{head.rulings:,}. The last were removed. {_RESTORE}"
            )
        if head.link != (chain[head.rulings - 1].link if head.rulings else None):
            cause = f"ruling {head.rulings:,} is not the one that {self.head_path.name} records"
            raise InputError(f"{self.name}: {cause}. {_RESTORE}")
        return Chain(chain)

    def filled_chain(self) -> Chain:
        """Read every ruling likewise, of which there must be one."""
        if not (chain := self.chain()):
            raise InputError(
                f"{self.name}: there are no rulings. Make one with `trueplumb identity score`, or "
                "name their file with --rulings."
            )
        return chain

    def add(self, rulings: Sequence[tuple[str, dict[str, Any]]]) -> tuple[Chain, Chain]:
        """Append the new ones of some rulings, each with its archive. Return before and after."""
        with self._writing() as chain:
            return chain, self._append(chain, rulings)

    def supersede(self, old: str, new: str | None, why: str) -> tuple[Entry, Entry]:
        """Replace `old` with what `new` says, or withdraw it. Return it and its successor."""
        if not (reason := tidy(why)):
            raise UsageError("Say why with --reason. It is kept in the new ruling.")
        # Before the lock, which would leave a file where there are no rulings.
        self.filled_chain()
        with self._writing() as chain:
            former, source = (chain.standing(chain.find(name)) for name in (old, new or old))
            if new is not None and (source is former or source.ruling.route != former.ruling.route):
                raise UsageError(
                    f"{source.id} cannot replace {former.id}: name another ruling on "
                    f"{former.ruling.route}, or none to withdraw it."
                )
            content = source.content | {"supersedes": former.id, "why": reason}
            content["restates"] = None if new is None else source.ruling.restates or source.id
            if new is None:
                content |= {"verdict": "UNDETERMINED", "reasons": ["WITHDRAWN"], "share": None}
                content |= {"share_at_least": 0.0, "share_at_most": 1.0, "substitute": None}
            return former, self._append(chain, [(source.archive, content)])[-1]

    def _append(self, chain: Chain, rulings: Sequence[tuple[str, dict[str, Any]]]) -> Chain:
        """Replace the lines whole, then the head. A stop at any point leaves a chain that opens."""
        entries, known = list(chain), {entry.id for entry in chain}
        for archive, content in rulings:
            name, previous = ruling_id(content), entries[-1].link if entries else None
            if name not in known:
                line = {"id": name, "previous": previous, "archive": archive, "content": content}
                # Read back first, since one line that cannot be read would close the whole chain.
                entries.append(_entry(canonical(line), f"The ruling on {archive}", entries))
                known.add(name)
        if not self.exists():
            self._write_head([])
        if len(entries) > len(chain):
            lines = (canonical({key: getattr(entry, key) for key in _KEYS}) for entry in entries)
            write_whole(self.path, (f"{line}\n".encode() for line in lines))
        self._write_head(entries)
        return Chain(entries)

    def _write_head(self, entries: Sequence[Entry]) -> None:
        head = _Head(rulings=len(entries), link=entries[-1].link if entries else None)
        write_whole(self.head_path, f"{canonical(head.model_dump())}\n".encode())

    @contextmanager
    def _writing(self) -> Iterator[Chain]:
        """Keep other writers out, and clear up after any that was killed. Its lock died with it."""
        unfinished = re.compile(rf"\.{re.escape(self.path.name)}(\.head)?\.\d+\.partial")
        try:
            with FileLock(self.path.with_name(f".{self.path.name}.lock"), timeout=_WAIT_SECONDS):
                for path in self.path.parent.iterdir():
                    if unfinished.fullmatch(path.name):
                        path.unlink()
                yield self.chain()
        except Timeout:
            raise TrueplumbError(f"{self.name}: another process is writing it. Wait.") from None
        except OSError as error:
            raise TrueplumbError(
                f"{self.name}: it cannot be written ({error.strerror}). No earlier ruling was "
                "lost. Mend that, and run the command again."
            ) from None


def _entry(line: str, where: str, before: Sequence[Entry]) -> Entry:
    stored = Ruling.content_of(where, line)
    ruling = Ruling.of(stored.get("content", {}) if isinstance(stored, dict) else stored, where)
    if stored.keys() != _KEYS.keys() or not all(isinstance(stored[k], _KEYS[k]) for k in _KEYS):
        raise Ruling.damaged(where, f"a line holds just {listed(_KEYS)}")
    if stored["id"] != ruling_id(stored["content"]):
        raise InputError(f"{where}: the ruling {quoted(stored['id'])} was edited. {_RESTORE}")
    if stored["previous"] != (before[-1].link if before else None):
        raise InputError(f"{where}: the ruling before it was edited, removed or moved. {_RESTORE}")
    return Entry(**stored, ruling=ruling, link=sha256_of(stored))


def store_to_write(options: IdentityOptions) -> Store | None:
    """Return the store for new rulings, having checked it before the work is done."""
    if options.no_save and options.rulings:
        raise UsageError("--no-save writes nothing, so --rulings would stay empty. Leave one out.")
    if options.no_save:
        return None
    (store := store_of(options)).chain()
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


def list_rulings(options: Rulings, _: Watcher) -> Reply:
    """List a chain that is whole."""
    chain = store_of(options).filled_chain()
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
    old, new = store_of(options).supersede(options.old, options.new, options.reason)
    if old.ruling.archive_sha256 != new.ruling.archive_sha256:
        watcher.say(
            f"The old ruling is on {old.archive}, and the new one on another file, {new.archive}."
        )
    said = f"{new.id} ({new.ruling.verdict}) supersedes {old.id}.\n"
    return Reply(said, {"id": new.id, **new.content})


def store_of(options: InRulings) -> Store:
    """Return the store that is named, or else that of the results."""
    if (path := options.rulings) and (path.is_dir() or not path.absolute().parent.is_dir()):
        raise UsageError(
            f"{path}: rulings cannot be kept there. Name a file in a folder that exists."
        )
    return Store(path or options.results / RULINGS_FILE)
