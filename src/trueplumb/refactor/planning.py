"""From two files, a revision or a model, to a plan that holds each version of the program."""

import filecmp
import math
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pydantic import BaseModel

from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.plan import Plan, PlanRecord, hashes
from trueplumb.models.lineup import Lineup
from trueplumb.phrases import quoted
from trueplumb.refactor import gathering
from trueplumb.refactor.gathering import Folder, Revision, gathered, import_root
from trueplumb.refactor.program import Program, deeply, parsed, unzipped, zipped
from trueplumb.refactor.units import importers

METHOD = 1
ORIGINAL_FILE, CANDIDATE_FILE, TESTS_FILE = "original.zip", "candidate.zip", "tests.zip"
SandboxName = Literal["auto", "none", "nebius"]


@dataclass(frozen=True)
class Job:
    """What the user asked for. `seconds` is for the whole search."""

    functions: Sequence[str] = ()
    seconds: float | None = None
    python: str | None = None
    tests: Sequence[str] = ()
    sandbox: SandboxName = "auto"
    seed: int = 0
    lineup: Lineup = field(default_factory=Lineup)

    def __post_init__(self) -> None:
        if self.seconds is not None and not 0 < self.seconds < math.inf:
            raise UsageError(f"seconds is {self.seconds}; give a number above 0, such as 8.")
        if self.seed < 0:
            raise UsageError(f"The seed is {self.seed}; give a whole number, 0 or more.")


class Settings(BaseModel):
    """A plan's settings. `files` are surveyed, and `candidate` names the user's own.

    It is `renamed` if that is the name of its file. `data` are changed files outside the program
    whose names its code mentions.
    """

    paths: list[str]
    loose: list[str]
    files: list[str]
    candidate: str | None
    functions: list[str]
    seconds: float | None
    python: str | None
    tests: list[str]
    sandbox: SandboxName
    models: list[str]
    measure: dict[str, Any]
    limit: None = None
    renamed: bool = False
    data: list[str] = []


class Experiment:
    """A plan, opened."""

    def __init__(self, plan: Plan) -> None:
        self.settings = own = Settings.model_validate(plan.record.settings)
        self.original = Program(unzipped(plan.inputs[ORIGINAL_FILE]), own.paths, own.loose)
        self.tests = unzipped(plan.inputs[TESTS_FILE]) if own.tests else {}
        self.given = (
            self.original.with_files(unzipped(plan.inputs[CANDIDATE_FILE]))
            if own.candidate
            else None
        )

    def candidate(self, text: str | None) -> Program:
        """Return the user's candidate, or the program with a model's text in its file."""
        if text is None:
            return self.given or self.original
        file = self.settings.files[0]
        ending = "\r\n" if b"\r\n" in self.original.files[file] else "\n"
        return self.original.with_files(
            {**self.original.files, file: text.replace("\n", ending).encode()}
        )


def plan_files(before: Path, after: Path | None, job: Job) -> Plan:
    """Plan two files, or two folders. With no `after`, the job's model is to rewrite `before`."""
    for path in filter(None, (before, after)):
        if not path.exists():
            raise InputError(f"{path}: there is no such file. Check its name.")
        if path.is_dir() != before.is_dir() or (path.is_dir() and after is None):
            raise UsageError(
                f"{path if path.is_dir() else before}: it is a folder. Give two files, or two "
                "folders, or one file with --propose."
            )
        if not path.is_dir():
            parsed(Folder(path.parent).read(path.name), str(path))
    if after is not None and before.samefile(after):
        raise UsageError(f"{before} is given twice. Give the original, and then the rewrite.")
    if after is not None and before.is_dir():
        return _plan_folders(before, after, job)
    folder, file = _placed(before)
    layout = Program({}, [import_root([folder], file)], [file] * gathering.is_loose(file))
    original, candidate = gathered(folder, layout, [file]), None
    if after is not None:
        candidate = original.with_files({**original.files, **_moved(after, file, layout, before)})
    subject = (
        f"{before.name} against {after.name if after and after.name != before.name else after}"
        if after
        else before.name
    )
    return _plan(
        subject,
        folder,
        original,
        candidate,
        after.name if after and after.name != before.name else "the rewrite" if after else None,
        job,
        [file],
        renamed=after is not None and after.name != before.name,
    )


def plan_git(revision: str, within: Sequence[Path], job: Job) -> Plan:
    """Plan what changed between a revision and the working tree, in all of it or `within` paths."""
    top = gathering.git(Path.cwd(), "rev-parse", "--show-toplevel")
    if top is None:
        raise UsageError("This folder is in no git repository. Run --git from inside one.")
    now = Folder(Path(os.fsdecode(top.rstrip(b"\n"))))
    then, places = Revision(now.base, revision), [_inside(now, path, "It") for path in within]
    listings = (
        ("diff", "--name-only", "--no-renames", "-z", then.commit),
        ("ls-files", "-o", "--exclude-standard", "-z"),
    )
    found = b"".join(
        gathering.git(now.base, "--literal-pathspecs", *own, "--", *places) or b""
        for own in listings
    )
    changed = [os.fsdecode(name) for name in found.split(b"\0") if name]
    return _plan_trees(
        f"the changes since {revision}",
        then,
        now,
        changed,
        "the working tree",
        job,
        now,
        only=bool(within),
    )


def _plan_folders(before: Path, after: Path, job: Job) -> Plan:
    then, now = Folder(before), Folder(after)
    if then.has("__init__.py"):
        raise UsageError(
            f"{before}: it is a package. Give the folder that holds it, for each version."
        )
    every = sorted({*then.under("."), *now.under(".")})
    changed = [
        f
        for f in every
        if not (then.has(f) and now.has(f) and filecmp.cmp(before / f, after / f, shallow=False))
    ]
    return _plan_trees(
        f"{before} against {after}",
        then,
        now,
        changed,
        str(after),
        job,
        Folder(before.resolve()),
        only=False,
    )


def _plan_trees(
    subject: str,
    then: Folder,
    now: Folder,
    changed: Sequence[str],
    name: str,
    job: Job,
    of_tests: Folder,
    *,
    only: bool,
) -> Plan:
    files = sorted(f for f in changed if gathering.is_examined(f) and not gathering.is_loose(f))
    if not any(map(then.has, files)):
        raise InputError(
            f"Of {subject}, none is to a Python file that was there before, tests and build "
            "scripts aside. So there is nothing to compare."
        )
    layout = Program({}, sorted({import_root([then, now], file) for file in files}))
    original, candidate = gathered(then, layout, files), gathered(now, layout, files)
    original, candidate = (
        gathered(then, layout, [*files, *candidate.files]),
        gathered(now, layout, [*files, *original.files]),
    )
    return _plan(
        subject, of_tests, original, candidate, name, job, files, only=only, changed=changed
    )


@deeply()
def _plan(
    subject: str,
    folder: Folder,
    original: Program,
    candidate: Program | None,
    name: str | None,
    job: Job,
    files: Sequence[str],
    *,
    only: bool = False,
    renamed: bool = False,
    changed: Sequence[str] = (),
) -> Plan:
    others = [
        f
        for f in original.differing(candidate or original)
        if gathering.is_examined(f) and not only
    ]
    files = list(dict.fromkeys([*files, *others]))
    for file in files:
        original.tree(file)
        (candidate or original).tree(file)
    if candidate is not None and not only:
        files += importers(original, candidate, files)
    code = [content for file, content in original.files.items() if original.is_code(file)]
    data = [
        file
        for file in changed
        if file not in original.files
        and not original.is_code(file)
        and any(os.fsencode(PurePosixPath(file).name + q) in own for own in code for q in "'\"")
    ]
    inputs = {ORIGINAL_FILE: zipped(original.files)} | (
        job.lineup.insisting().to_files() if job.lineup.routes else {}
    )
    if candidate is not None:
        inputs[CANDIDATE_FILE] = zipped(candidate.files)
    if tests := [_inside(folder, Path(path), "--tests") for path in job.tests]:
        inputs[TESTS_FILE] = zipped(_tests(folder, tests, original))
    settings = Settings(
        paths=list(original.paths),
        loose=list(original.loose),
        files=files,
        candidate=name,
        functions=list(job.functions),
        seconds=job.seconds,
        python=job.python if job.sandbox == "nebius" else _found(job.python),
        tests=tests,
        sandbox=job.sandbox,
        models=list(job.lineup.routes),
        measure={"seed": job.seed},
        renamed=renamed,
        data=data,
    )
    record = PlanRecord(
        instrument="refactor",
        method=METHOD,
        subject=subject,
        settings=settings.model_dump(),
        sha256=hashes(inputs),
    )
    return Plan(record, inputs)


def _placed(path: Path) -> tuple[Folder, str]:
    """Return the folder that paths are given from: this one, if it holds the file's package."""
    path = path.parent.resolve() / path.name
    root = next(parent for parent in path.parents if not (parent / "__init__.py").exists())
    base = Path.cwd() if root.is_relative_to(Path.cwd()) else root
    return Folder(base), path.relative_to(base).as_posix()


def _moved(after: Path, file: str, layout: Program, before: Path) -> dict[str, bytes]:
    """Return the rewrite in the original's place, with the neighbours that it imports."""
    folder, own = _placed(after)
    start = import_root([folder], own)
    theirs = gathered(folder, Program({}, [start], [own]), [own]).files
    moved = {
        str(PurePosixPath(layout.paths[0], PurePosixPath(name).relative_to(start))): content
        for name, content in theirs.items()
        if name != own
    }
    if after.parent.samefile(before.parent) and Path(file).stem in gathering.imported(theirs[own]):
        raise UsageError(
            f"{after} imports {before.name}, whose place it is to take. Give a rewrite that stands "
            "alone."
        )
    return moved | {file: theirs[own]}


def _tests(folder: Folder, places: Sequence[str], original: Program) -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    for place in places:
        if not (names := gathering.tests_in(folder, place)):
            raise InputError(
                f"{place}: there are no tests there. Give --tests a pytest file or folder."
            )
        found |= {name: folder.read(name) for name in names if name not in original.files}
    helpers = gathered(
        folder,
        original,
        [
            name
            for name in found
            if any(PurePosixPath(name).is_relative_to(p) for p in original.paths)
        ],
    )
    return {
        name: content
        for name, content in {**helpers.files, **found}.items()
        if name not in original.files
    }


def _inside(folder: Folder, path: Path, what: str) -> str:
    if not path.resolve().is_relative_to(folder.base):
        raise UsageError(
            f"{path}: it is outside {folder.base}. {what} must lie in the program's folder, so run "
            "the command from one that holds both."
        )
    return path.resolve().relative_to(folder.base).as_posix()


def _found(python: str | None) -> str | None:
    """Return an interpreter's full path. A link is kept, since it may lead out of its venv."""
    if python is None:
        return None
    if (found := shutil.which(python) or shutil.which(f"{python}/bin/python")) is None:
        raise UsageError(
            f"There is no interpreter {quoted(python)}. Give --python one, such as "
            ".venv/bin/python."
        )
    return str(Path(found).absolute())
