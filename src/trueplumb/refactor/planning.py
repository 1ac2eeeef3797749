"""From two files, a revision or a model, to a plan that holds each version of the program."""

import filecmp
import math
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.plan import Plan, PlanRecord, hashes
from trueplumb.models.lineup import Lineup
from trueplumb.phrases import quoted
from trueplumb.refactor import experiment, gathering
from trueplumb.refactor.experiment import SandboxName, Settings
from trueplumb.refactor.gathering import Folder, gathered, import_root, is_examined, is_loose
from trueplumb.refactor.program import Program, deeply, parsed, zipped
from trueplumb.refactor.revision import Revision
from trueplumb.refactor.units import importers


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


@dataclass
class _Versions:
    """The original, from `folder`, and any candidate. The other fields are those of `Settings`."""

    folder: Folder
    original: Program
    files: list[str]
    candidate: Program | None = None
    name: str | None = None
    renamed: bool = False
    data: list[str] = field(default_factory=list)


@deeply()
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
    folder, file = gathering.placed(before)
    layout = Program({}, [import_root([folder], file)], [file] * is_loose(file))
    original = gathered(folder, layout, [file])
    if after is None:
        return _plan(before.name, _Versions(folder, original, [file]), job)
    candidate = original.with_files({**original.files, **_moved(after, file, original, before)})
    files = _surveyed([file], (folder, original), (folder, candidate), job)
    renamed = after.name != before.name
    name = after.name if renamed else "the rewrite"
    subject = f"{before.name} against {after.name if renamed else after.as_posix()}"
    return _plan(subject, _Versions(folder, original, files, candidate, name, renamed), job)


@deeply()
def plan_git(revision: str, within: Sequence[Path], job: Job) -> Plan:
    """Plan what changed between a revision and the working tree, in all of it or `within` paths."""
    then = Revision(revision)
    changed = then.changed([_inside(then, path, "It") for path in within])
    versions = _trees(then, Folder(then.base), changed, f"Since {revision}", job, only=bool(within))
    versions.name = "the working tree"
    return _plan(f"the changes since {revision}", versions, job)


def _plan_folders(before: Path, after: Path, job: Job) -> Plan:
    then, now = Folder(before), Folder(after)
    if then.has("__init__.py"):
        raise UsageError(
            f"{before}: it is a package. Give the folder that holds it, for each version."
        )
    changed = [
        f
        for f in sorted({*then.under("."), *now.under(".")})
        if not (then.has(f) and now.has(f) and filecmp.cmp(before / f, after / f, shallow=False))
    ]
    versions = _trees(then, now, changed, f"From {before} to {after}", job, only=False)
    versions.folder, versions.name = Folder(before.resolve()), after.as_posix()
    return _plan(f"{before.as_posix()} against {versions.name}", versions, job)


def _trees(
    then: Folder, now: Folder, changed: Sequence[str], span: str, job: Job, only: bool
) -> _Versions:
    """Gather two trees. With `only`, no change counts but those in the files that are given."""
    files = sorted(file for file in changed if is_examined(file) and not is_loose(file))
    if not any(map(then.has, files)):
        raise InputError(
            f"{span}, no Python file that was there before has changed, tests and build scripts "
            "aside. So there is nothing to compare."
        )
    layout = Program({}, sorted({import_root([then, now], file) for file in files}))
    # Each version needs the files that only the other imports, or they would seem to be changes.
    seeds = [*files, *gathered(then, layout, files).files, *gathered(now, layout, files).files]
    original, candidate = gathered(then, layout, seeds), gathered(now, layout, seeds)
    files = _surveyed(files, (then, original), (now, candidate), job, only=only)
    code = b"".join(content for file, content in original.files.items() if original.is_code(file))

    def may_bear(file: str) -> bool:
        if original.is_code(file):
            return is_examined(file) and is_loose(file) and then.has(file)
        name = PurePosixPath(file).name
        return file not in original.files and any(os.fsencode(name + q) in code for q in "'\"")

    return _Versions(now, original, files, candidate, data=list(filter(may_bear, changed)))


def _surveyed(
    files: list[str],
    before: tuple[Folder, Program],
    after: tuple[Folder, Program],
    job: Job,
    only: bool = False,
) -> list[str]:
    """Return `files` and, unless `only`, the others that differ or that import what does.

    A named function may reach a change through any file, so importers count for it all the same.
    """
    original, candidate = before[1], after[1]
    differing = [] if only else original.differing(candidate)
    files = list(dict.fromkeys([*files, *(f for f in differing if is_examined(f))]))
    for folder, program in (before, after):
        for file in files:
            program.tree(file, folder.name(file))
    if only and not job.functions:
        return files
    return files + importers(original, candidate, files, named=bool(job.functions))


def _plan(subject: str, versions: _Versions, job: Job) -> Plan:
    original, folder = versions.original, versions.folder
    inputs = {experiment.ORIGINAL_FILE: zipped(original.files)}
    if job.lineup.routes:
        inputs |= job.lineup.insisting().to_files()
    if versions.candidate is not None:
        inputs[experiment.CANDIDATE_FILE] = zipped(versions.candidate.files)
    if tests := [_inside(folder, Path(path), "--tests") for path in job.tests]:
        inputs[experiment.TESTS_FILE] = zipped(gathering.tests_of(folder, tests, original))
    settings = Settings(
        paths=list(original.paths),
        loose=list(original.loose),
        files=versions.files,
        candidate=versions.name,
        functions=list(job.functions),
        seconds=job.seconds,
        python=job.python if job.sandbox == "nebius" else _found(job.python),
        tests=tests,
        sandbox=job.sandbox,
        models=list(job.lineup.routes),
        measure={"seed": job.seed},
        renamed=versions.renamed,
        data=versions.data,
    )
    record = PlanRecord(
        instrument="refactor",
        method=experiment.METHOD,
        subject=subject,
        settings=settings.model_dump(),
        sha256=hashes(inputs),
    )
    return Plan(record, inputs)


def _moved(after: Path, file: str, original: Program, before: Path) -> dict[str, bytes]:
    """Return the rewrite in the original's place, with the neighbours that it imports."""
    folder, own = gathering.placed(after)
    start = import_root([folder], own)
    theirs = gathered(folder, Program({}, [start], [own]), [own]).files
    if after.parent.samefile(before.parent) and Path(file).stem in gathering.imported(theirs[own]):
        raise UsageError(
            f"{after} imports {before.name}, whose place it is to take. Give a rewrite that stands "
            "alone."
        )
    moved = {file: theirs[own]}
    for name in (name for name in theirs if name != own):
        place = str(PurePosixPath(original.paths[0], PurePosixPath(name).relative_to(start)))
        if is_examined(place) and theirs[name] != original.files.get(place):
            parsed(theirs[name], folder.name(name))
        moved.setdefault(place, theirs[name])
    return moved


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
