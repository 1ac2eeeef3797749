"""A manifest pins reference archives by hash, so that anyone can build the same model."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, StringConstraints

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import file_sha256
from trueplumb.evidence.writer import write_own
from trueplumb.identity.archives.reader import open_archive, open_references, route_and_path
from trueplumb.identity.archives.rows import Archive
from trueplumb.identity.archives.table import ROLES
from trueplumb.identity.commands import OfCorpus, Pin
from trueplumb.identity.formats import JsonFile
from trueplumb.identity.options import Reading
from trueplumb.phrases import counted, listed, quoted
from trueplumb.report.sections import Notes, Paragraph
from trueplumb.runs.command import Reply

_SHIPPED = {"spaghetti": Path(__file__).with_name("spaghetti.json")}


class Pinned(BaseModel, extra="forbid"):
    """An archive's place under the checkout, its hash, and what is declared of it."""

    path: str
    sha256: Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]
    route: str | None = None
    task: str | None = None
    window: str | None = None


class Manifest(JsonFile, extra="forbid"):
    """The content of a manifest. `source` tells people where to get the files."""

    NOUN, VERSION = "manifest", "trueplumb_corpus"
    REMEDY = "Correct it, or make one with: trueplumb identity corpus pin"

    trueplumb_corpus: int = 1
    source: str | None = None
    columns: dict[Literal["response", "item", "group", "time", "kind"], Any] = {}
    archives: list[Pinned]

    @classmethod
    def read(cls, path: Path | str) -> Self:
        """Open a manifest of ours, one of punchmark's, or a shipped one by its name."""
        content = cls.content_of(path if Path(path).is_file() else _SHIPPED.get(str(path), path))
        if isinstance(content, dict) and content.get("punchmark_schema") == "corpus/v1":
            try:
                content = _from_punchmark(content)
            except (LookupError, TypeError, AttributeError):
                cause = "punchmark's list of archives, or its checkout, is not whole"
                raise cls.damaged(path, cause) from None
        manifest = cls.of(content, path)
        if not manifest.archives:
            raise InputError(f"{path}: it pins no archive, so there is nothing to check. Pin some.")
        for pinned in manifest.archives:
            place = PurePosixPath(pinned.path.replace("\\", "/"))
            if not place.parts or place.root or ".." in place.parts or ":" in place.parts[0]:
                raise cls.damaged(path, f"{quoted(pinned.path)} is no file inside the checkout")
            pinned.path = place.as_posix()
        return manifest

    def find(self, checkout: Path) -> tuple[list[Path], dict[str, str]]:
        """Return the files that match, and the fault of each archive that has none.

        One that is not at its path is sought by its name, anywhere below the checkout.
        """
        if not checkout.is_dir():
            raise UsageError(f"{checkout}: there is no such folder. Correct --checkout.")
        matches, faults, below = [], {}, cache(lambda: sorted(checkout.rglob("*")))
        for pinned in self.archives:
            place = checkout / pinned.path
            sought = [place] if place.is_file() else below()
            files = [file for file in sought if file.name == place.name and file.is_file()]
            if file := next((file for file in files if file_sha256(file) == pinned.sha256), None):
                matches.append(file)
            else:
                faults[pinned.path] = "changed" if files else "missing"
        return matches, faults


def pin(options: Pin, watcher: Watcher) -> None:
    """Write a manifest."""
    root, pinned = Path(os.path.abspath(options.checkout)), []  # noqa: PTH100
    archives = open_references(options.archives, options)
    for (_, file), archive in zip(map(route_and_path, options.archives), archives, strict=True):
        path = Path(os.path.abspath(file))  # noqa: PTH100
        if not path.is_file() or not path.is_relative_to(root):
            raise UsageError(
                f"{file}: it is not a file under {options.checkout}. Name the folder that holds "
                "every archive with --checkout."
            )
        declared = archive.origin.model_dump(include={"sha256", "route", "task", "window"})
        pinned.append(Pinned(path=path.relative_to(root).as_posix(), **declared))
    pinned.sort(key=lambda archive: archive.path)
    columns: Any = options.model_dump(include=set(ROLES), exclude_none=True)
    text = Manifest(source=options.source, columns=columns, archives=pinned).as_json()
    watcher.say(write_own(options.out, text, Manifest.NOUN, b'"trueplumb_corpus"'))


def verify(options: OfCorpus, _: Watcher) -> Reply:
    """Check a checkout against a manifest."""
    manifest = Manifest.read(options.manifest)
    (matches, faults), total = manifest.find(options.checkout), len(manifest.archives)
    said = f"{len(matches)} of {counted(total, 'archive')} match the manifest."
    said += f" They come from {manifest.source}" if faults and manifest.source else ""
    return Reply(
        [Paragraph(said), Notes([f"{path} is {fault}." for path, fault in faults.items()])],
        {"verified": not faults, "archives": total, "faults": faults},
        code=int(bool(faults)),
    )


def open_pinned(options: OfCorpus) -> Iterator[Archive]:
    """Open the pinned archives, which must all match. The manifest outranks their names."""
    manifest = Manifest.read(options.manifest)
    files, faults = manifest.find(options.checkout)
    if faults:
        remedy = f"Get them from {manifest.source}" if manifest.source else "Restore them."
        wrong = listed((f"{path} is {fault}" for path, fault in faults.items()), longest=200)
        raise InputError(f"{options.checkout}: of the manifest's archives, {wrong}. {remedy}")
    for pinned, file in zip(manifest.archives, files, strict=True):
        archive = open_archive(str(file), Reading(route=pinned.route, **manifest.columns))
        archive.origin.task = pinned.task or archive.origin.task
        archive.origin.window = pinned.window or archive.origin.window
        yield archive


def _from_punchmark(content: dict[str, Any]) -> dict[str, Any]:
    """Take the archives that its model is fitted on; those held out are no reference."""
    archives = [
        {"path": entry["path"], "sha256": entry["sha256"].removeprefix("sha256:")}
        for entry in content.get("sources") or content["files"]
        if entry.get("role", "fit") == "fit"
    ]
    checkout = content.get("checkout")
    source = " at ".join([checkout["repo"], checkout["commit"]]) if checkout else None
    return {"trueplumb_corpus": 1, "source": source, "archives": archives}
