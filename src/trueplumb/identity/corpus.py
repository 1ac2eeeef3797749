"""A manifest pins reference archives by hash, so that anyone can build the same model."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, StringConstraints

from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import file_sha256
from trueplumb.identity.archives import Reading, open_archive
from trueplumb.identity.columns import Named
from trueplumb.identity.rows import Archive
from trueplumb.identity.stored import Stored
from trueplumb.phrases import counted, quoted

CORPUS_FORMAT = 1
SHIPPED = {"spaghetti": Path(__file__).with_name("spaghetti.json")}


class Pinned(BaseModel):
    """An archive's place under the checkout, its hash, and what is declared of it."""

    model_config = ConfigDict(extra="forbid")

    path: str
    sha256: Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]
    route: str | None = None
    task: str | None = None
    window: str | None = None


class Manifest(Stored):
    """The content of a manifest. `source` tells people where to get the files."""

    NOUN, VERSION = "manifest", "trueplumb_corpus"
    MEND = "Correct it, or make one with: trueplumb identity corpus pin"
    model_config = ConfigDict(extra="forbid")

    trueplumb_corpus: int = CORPUS_FORMAT
    source: str | None = None
    columns: Named = Named()
    archives: list[Pinned]

    def as_json(self) -> str:
        """Return the same text for the same archives."""
        return self.model_dump_json(indent=1, exclude_none=True, ensure_ascii=True) + "\n"


class Checked(NamedTuple):
    """A pinned archive, and either the file that matches it or what is wrong."""

    pinned: Pinned
    file: Path | None
    fault: str | None


def pin(
    archives: Sequence[tuple[str, Archive]], checkout: Path, named: Named, source: str | None
) -> Manifest:
    """Pin archives, each with the path that it was opened by."""
    pinned = []
    for given, archive in archives:
        path, root = Path(os.path.abspath(given)), Path(os.path.abspath(checkout))  # noqa: PTH100
        if not path.is_file() or not path.is_relative_to(root):
            raise UsageError(
                f"{given}: it is not a file under {checkout}. Name the folder that holds every "
                "archive with --checkout."
            )
        declared = archive.origin.model_dump(include={"sha256", "route", "task", "window"})
        pinned.append(Pinned(path=path.relative_to(root).as_posix(), **declared))
    return Manifest(source=source, columns=named, archives=sorted(pinned, key=lambda p: p.path))


def read_manifest(source: str) -> Manifest:
    """Open a manifest of ours, one of punchmark's, or a shipped one by its name."""
    shipped = source in SHIPPED and not Path(source).is_file()
    content = Manifest.content_of(str(SHIPPED[source]) if shipped else source)
    if isinstance(content, dict) and content.get("punchmark_schema") == "corpus/v1":
        try:
            content = _from_punchmark(content)
        except (LookupError, TypeError, AttributeError):
            cause = "punchmark's list of archives, or its checkout, is not whole"
            raise Manifest.refusal(source, cause) from None
    manifest = Manifest.of(content, source)
    if not manifest.archives:
        raise InputError(f"{source}: it pins no archive, so there is nothing to check. Pin some.")
    for pinned in manifest.archives:
        path = PurePosixPath(pinned.path.replace("\\", "/"))
        if not path.parts or path.is_absolute() or ".." in path.parts or ":" in path.parts[0]:
            raise InputError(
                f"{source}: the path {quoted(pinned.path)} is no file inside the checkout. "
                "Correct it."
            )
        pinned.path = path.as_posix()
    return manifest


def check(manifest: Manifest, checkout: Path) -> list[Checked]:
    """Find each archive at its path or, if nothing is there, by its name anywhere below."""
    if not checkout.is_dir():
        raise UsageError(f"{checkout}: there is no such folder. Name the checkout with --checkout.")
    found, by_name = [], cache(_files_by_name)
    for pinned in manifest.archives:
        place = checkout / pinned.path
        files = [place] if place.is_file() else by_name(checkout)[place.name]
        file = next((file for file in files if file_sha256(file) == pinned.sha256), None)
        found.append(Checked(pinned, file, None if file else "changed" if files else "missing"))
    return found


def archives_of(manifest: Manifest, checkout: Path) -> Iterator[Archive]:
    """Open the pinned archives, which must all match. The manifest outranks their names."""
    checked = check(manifest, checkout)
    if faults := [c for c in checked if c.fault]:
        raise InputError(
            f"{checkout}: {counted(len(faults), 'archive')} of the manifest's {len(checked)} "
            f"cannot be used. The first is {faults[0].pinned.path}, which is {faults[0].fault}."
            + (f" Get them from {manifest.source}" if manifest.source else " Restore them.")
        )
    for pinned, file, _ in checked:
        archive = open_archive(str(file), Reading(pinned.route, named=manifest.columns))
        for name in ("task", "window"):
            setattr(archive.origin, name, getattr(pinned, name) or getattr(archive.origin, name))
        yield archive


def _from_punchmark(content: dict[str, Any]) -> dict[str, Any]:
    """Take the archives that its model is fitted on; those held out are no reference."""
    listed = content.get("sources") or content["files"]
    archives = [
        {"path": entry["path"], "sha256": entry["sha256"].removeprefix("sha256:")}
        for entry in listed
        if entry.get("role", "fit") == "fit"
    ]
    source = (
        " at ".join(content["checkout"][key] for key in ("repo", "commit"))
        if content.get("checkout")
        else None
    )
    return {"trueplumb_corpus": CORPUS_FORMAT, "source": source, "archives": archives}


def _files_by_name(folder: Path) -> defaultdict[str, list[Path]]:
    found = defaultdict(list)
    for place, _, names in sorted(os.walk(folder)):
        for name in names:
            found[name].append(Path(place, name))
    return found
