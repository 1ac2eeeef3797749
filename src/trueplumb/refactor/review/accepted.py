"""The committed file of drifts that were reviewed, and of tolerances for floats."""

import ast
import hashlib
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, model_validator

from trueplumb.errors import InputError
from trueplumb.evidence.bundle import require_place, write_whole
from trueplumb.evidence.formats import require_format
from trueplumb.files.documents import as_record, parse_document, read_located
from trueplumb.refactor.options import RefactorOptions
from trueplumb.refactor.records import ACCEPTABLE, Doubt, Review
from trueplumb.refactor.review.kinds import Tolerance

FILE, _FORMAT = "trueplumb-accepted.yaml", 1
_START = f"""\
# Changes of behaviour that are meant. `trueplumb refactor` passes these, and no others.
format: {_FORMAT}
accepted:
"""
_Distance = Annotated[float | None, Field(ge=0, allow_inf_nan=False)]


class Entry(BaseModel):
    """A `tolerance`, or else the kind of drift that a `probe` shows while the `edit` is the same.

    With `every`, it is all that edit's drifts. With a `doubt`, it is that, in a function or else
    outside any. `call`, `was` and `now` are only for the reader.
    """

    model_config = ConfigDict(extra="forbid")

    function: str = "*"
    why: str = Field(min_length=1)
    tolerance: Annotated[_Distance, Field(lt=1)] = None
    absolute: _Distance = None
    call: str = ""
    was: str = ""
    now: str = ""
    every: bool = False
    doubt: str = ""
    edit: str | None = None
    probe: list[str] = []

    @model_validator(mode="after")
    def _is_of_one_sort(self) -> Self:
        is_drift = self.edit is not None
        if is_drift == (self.tolerance is not None) or (
            (self.every or self.doubt) and not is_drift
        ):
            raise ValueError("Give it a `tolerance`, or let `trueplumb accept` write a drift")
        if is_drift and not self.doubt and not (self.probe and all(map(_is_step, self.probe))):
            raise ValueError("Its `probe` is damaged. Delete the entry, and accept the drift again")
        return self


def _is_step(text: str) -> bool:
    try:
        return text.startswith("see") and isinstance(ast.parse(text, mode="eval").body, ast.Call)
    except (SyntaxError, ValueError, RecursionError):
        return False


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: int
    accepted: list[Entry] = []


def accepted_for(options: RefactorOptions) -> list[Entry]:
    """Read the file that is named, or else the project's own. Pasted code is of no project."""
    if options.accepted is not None:
        return read_accepted(options.accepted)
    is_pasted = options.before is not None
    return read_accepted(usual_file()) if not is_pasted and usual_file().is_file() else []


def read_accepted(path: str | Path) -> list[Entry]:
    """Read a file's entries."""
    content, place = read_located(str(path))
    if isinstance(content, dict):
        stated = str(content.get("format"))
        require_format(stated.isdecimal() and int(stated), _FORMAT, place.name)
        content["accepted"] = content.get("accepted") or []
    return as_record(content, _File, place).accepted


def usual_file() -> Path:
    """It lies at the top of the git repository or, outside one, in the current folder."""
    here = Path.cwd()
    top = next((own for own in (here, *here.parents) if (own / ".git").exists()), here)
    return Path(*[".."] * len(here.relative_to(top).parts), FILE)


def is_named(label: str, name: str) -> bool:
    """Say whether a name or a pattern is that of a function, or of its class or its module."""
    return fnmatchcase(f".{label}.", f"*.{name}.*")


def digest_of(edit: object) -> str:
    """Return the short name of an edit, which is given as lists of texts."""
    return hashlib.sha256(ascii(edit).encode()).hexdigest()[:16]


def unwaived(doubts: Sequence[Doubt], entries: Sequence[Entry], review: Review) -> list[Doubt]:
    """Return the doubts that no entry accepts, and note the others in a review."""
    reasons = {own.doubt: own.why for own in entries if own.edit == review.edit}
    waived = (own.text for own in doubts if own.cause in ACCEPTABLE and own.text in reasons)
    review.waived = review.waived | {text: reasons[text] for text in waived}
    return [own for own in doubts if own.text not in review.waived]


def tolerance_of(entries: Sequence[Entry], label: str) -> Tolerance | None:
    """Return a function's tolerance, which is the last that names it."""
    for own in reversed(entries):
        if own.tolerance is not None and is_named(label, own.function):
            return Tolerance(own.tolerance, own.tolerance if own.absolute is None else own.absolute)
    return None


def add_accepted(path: Path, entries: Sequence[Entry]) -> list[Entry]:
    """Add to the end of a file, so that its comments stay. Return the entries that are new."""
    require_place(path, "file of accepted drifts")
    text, earlier, indent = _START, [], ""
    if path.exists():
        text, earlier = path.read_text("utf-8-sig").rstrip("\n") + "\n", read_accepted(path)
        first = read_located(str(path))[1].at("accepted", 0).node
        indent = " " * (first.start_mark.column - 2) if first and earlier else ""
    entries = [own for at, own in enumerate(entries) if own not in (*earlier, *entries[:at])]
    if not entries:
        return []
    records = [own.model_dump(exclude_defaults=True) for own in entries]
    lines = yaml.safe_dump(records, sort_keys=False, width=10_000).splitlines(keepends=True)
    text += "".join(indent + line for line in lines)
    try:
        as_record(parse_document(text, path.name), _File, path.name)
    except InputError:
        raise InputError(
            f"{path}: nothing can be added to it. End it with `accepted:` and that list, with a "
            "dash before each entry."
        ) from None
    write_whole(path, text.encode())
    return entries
