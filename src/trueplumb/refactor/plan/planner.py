"""From the options to each version of the program, and to what a plan keeps of them."""

import ast
import filecmp
import os
import shutil
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from trueplumb.errors import InputError, UsageError
from trueplumb.models.lineup import Lineup
from trueplumb.models.providers import PROVIDERS
from trueplumb.models.specs import read_lineup
from trueplumb.phrases import listed, quoted
from trueplumb.refactor.options import RefactorOptions
from trueplumb.refactor.plan import experiment, folders
from trueplumb.refactor.plan.folders import Folder, gathered, import_root
from trueplumb.refactor.plan.revision import Revision
from trueplumb.refactor.source.program import Program, is_examined, is_loose, parsed, zipped
from trueplumb.refactor.source.units import definitions, importers
from trueplumb.spelling import named

# Room for a file of a few hundred lines.
_TOKENS = "4096"


@dataclass
class Versions:
    """The original, from `folder`, and any candidate. The last fields are those of `Settings`."""

    subject: str
    folder: Folder
    original: Program
    files: list[str]
    candidate: Program | None = None
    name: str | None = None
    renamed: bool = False
    data: list[str] = field(default_factory=list)

    def frozen(self, options: RefactorOptions) -> tuple[dict[str, bytes], dict[str, Any]]:
        """Return a plan's inputs and its settings."""
        inputs, lineup = {experiment.ORIGINAL_FILE: zipped(self.original.files)}, _lineup(options)
        if lineup.routes:
            inputs |= lineup.insisting().to_files()
        if self.candidate is not None:
            inputs[experiment.CANDIDATE_FILE] = zipped(self.candidate.files)
        if tests := [self.folder.inside(Path(path), named("tests")) for path in options.tests]:
            inputs[experiment.TESTS_FILE] = zipped(
                folders.tests_of(self.folder, tests, self.original)
            )
        settings = experiment.Settings(
            paths=list(self.original.paths),
            loose=list(self.original.loose),
            files=self.files,
            candidate=self.name,
            functions=list(options.function),
            seconds=options.seconds,
            python=options.python if options.sandbox == "nebius" else _interpreter(options.python),
            tests=tests,
            sandbox=options.sandbox,
            models=list(lineup.routes),
            measure={"seed": options.seed},
            renamed=self.renamed,
            data=self.data,
        )
        return inputs, settings.model_dump()


def versions_of(options: RefactorOptions) -> Versions:
    """Read the pasted code, the commit, the two folders or the files that the options name."""
    paths, proposes = [*map(Path, options.files)], options.propose is not None
    if options.before is not None or options.after is not None:
        if proposes and options.after:
            raise UsageError(f"Give {named('after')} or {named('propose')}, not both.")
        return _pasted(options.before or "", None if proposes else options.after or "")
    if options.git is not None and not proposes:
        then = Revision(options.git)
        changed = then.changed([then.inside(path, "It") for path in paths])
        names = f"Since {options.git}", f"the changes since {options.git}", "the working tree"
        return _trees(then, Folder(then.base), changed, names, options, only=bool(paths))
    if options.git is not None or len(paths) != (1 if proposes else 2):
        raise UsageError(
            "Give two files, as in `trueplumb refactor old.py new.py`; or "
            f"{named('git', 'REV')}; or one file with {named('propose', 'MODEL')}."
        )
    before, after = paths[0], None if proposes else paths[1]
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: there is no such file. Check its name.")
        if path.is_dir() != before.is_dir() or (path.is_dir() and proposes):
            raise UsageError(
                f"{path if path.is_dir() else before}: it is a folder. Give two files, or two "
                f"folders, or one file with {named('propose')}."
            )
        if not path.is_dir():
            parsed(Folder(path.parent).read(path.name), str(path))
    if after and before.samefile(after):
        raise UsageError(f"{before} is given twice. Give the original, and then the rewrite.")
    return (
        _folders(before, after, options)
        if after and after.is_dir()
        else _files(before, after, options)
    )


def _pasted(before: str, after: str | None) -> Versions:
    """Take the two versions as files that stand alone. They must leave something to compare."""
    file, folder = "original.py", Folder(Path())
    original = Program({file: _as_file(before, "original")}, ["."])
    if after is None:
        return Versions(
            f"{listed(_defined(original.tree(file)), most=3) or 'code'} (pasted)",
            folder,
            original,
            [file],
        )
    candidate = original.with_files({file: _as_file(after, "rewrite")})
    trees = original.tree(file), candidate.tree(file, "rewrite.py")
    if ast.dump(trees[0]) == ast.dump(trees[1]):
        raise UsageError("The two versions are the same code, so there is nothing to compare.")
    ours, theirs = map(_defined, trees)
    shared = [name for name in ours if name in theirs]
    if ours and not shared:
        raise UsageError(
            f"The original defines {listed(ours)}, and the rewrite {listed(theirs) or 'nothing'}. "
            "Give the function the same name in both."
        )
    changed = [name for name in shared if ours[name] != theirs[name]] or shared
    subject = f"{listed(changed, most=3) or 'code'} (pasted)"
    return Versions(subject, folder, original, [file], candidate, "rewrite.py", renamed=True)


def _as_file(code: str, version: str) -> bytes:
    if not code.strip():
        raise UsageError(f"The {version} is empty. Paste a function, with its imports.")
    # A function that is copied out of a class or a chat comes indented.
    text = textwrap.dedent(code) if code.lstrip("\r\n")[0] in " \t" else code
    return text.rstrip().encode(errors="replace") + b"\n"


def _defined(tree: ast.Module) -> dict[str, str]:
    return {own.name: ast.dump(own) for own in definitions(tree)}


def _files(before: Path, after: Path | None, options: RefactorOptions) -> Versions:
    folder, file = folders.placed(before)
    layout = Program({}, [import_root([folder], file)], [file] if is_loose(file) else [])
    original = gathered(folder, layout, [file])
    if after is None:
        return Versions(before.name, folder, original, [file])
    candidate = original.with_files({**original.files, **_moved(after, file, original, before)})
    files = _surveyed([file], (folder, original), (folder, candidate), options, only=False)
    renamed = after.name != before.name
    name = after.name if renamed else "the rewrite"
    subject = f"{before.name} against {after.name if renamed else after.as_posix()}"
    return Versions(subject, folder, original, files, candidate, name, renamed)


def _moved(after: Path, file: str, original: Program, before: Path) -> dict[str, bytes]:
    """Return the rewrite in the original's place, with the neighbours that it imports."""
    folder, own = folders.placed(after)
    start = import_root([folder], own)
    theirs = gathered(folder, Program({}, [start], [own]), [own]).files
    if after.parent.samefile(before.parent) and Path(file).stem in folders.imported(theirs[own]):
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


def _folders(before: Path, after: Path, options: RefactorOptions) -> Versions:
    then, now = Folder(before), Folder(after)
    if then.has("__init__.py"):
        raise UsageError(
            f"{before}: it is a package. Give the folder that holds it, for each version."
        )
    every = sorted({*then.under("."), *now.under(".")})
    same = set(filecmp.cmpfiles(before, after, every, shallow=False)[0])
    names = (
        f"From {before} to {after}",
        f"{before.as_posix()} against {after.as_posix()}",
        after.as_posix(),
    )
    versions = _trees(then, now, [f for f in every if f not in same], names, options, only=False)
    versions.folder = Folder(before.resolve())
    return versions


def _trees(
    then: Folder,
    now: Folder,
    changed: Sequence[str],
    names: tuple[str, str, str],
    options: RefactorOptions,
    only: bool,
) -> Versions:
    """Gather two trees. With `only`, no change counts but those in the files that are given."""
    span, subject, name = names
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
    files = _surveyed(files, (then, original), (now, candidate), options, only=only)
    code = b"".join(content for file, content in original.files.items() if original.is_code(file))

    def may_bear(file: str) -> bool:
        if original.is_code(file):
            return is_examined(file) and is_loose(file) and then.has(file)
        name = PurePosixPath(file).name
        return file not in original.files and any(os.fsencode(name + q) in code for q in "'\"")

    return Versions(
        subject, now, original, files, candidate, name, data=[*filter(may_bear, changed)]
    )


def _surveyed(
    files: list[str],
    before: tuple[Folder, Program],
    after: tuple[Folder, Program],
    options: RefactorOptions,
    only: bool,
) -> list[str]:
    """Return `files` and, unless `only`, the others that differ or that import what does.

    A named function may reach a change through any file, so importers count for it all the same.
    """
    original, candidate = before[1], after[1]
    differing = [] if only else original.differing(candidate)
    files = list(dict.fromkeys([*files, *filter(is_examined, differing)]))
    for folder, program in (before, after):
        for file in files:
            program.tree(file, folder.name(file))
    if only and not options.function:
        return files
    return importers(original, candidate, files, named=bool(options.function))


def _lineup(options: RefactorOptions) -> Lineup:
    if options.propose is None:
        if any(options.placement.values()):
            raise UsageError(
                f"{named('base_url')} and {named('device')} are for the model of "
                f"{named('propose')}. Leave them out."
            )
        return Lineup()
    lineup = read_lineup([options.propose], options.placement)
    for spec in lineup.specs.values():
        if spec.provider in PROVIDERS and "max_tokens" in PROVIDERS[spec.provider].options:
            spec.options.setdefault("max_tokens", _TOKENS)
    return lineup


def _interpreter(python: str | None) -> str | None:
    """Return an interpreter's full path. A link is kept, since it may lead out of its venv."""
    if python is None:
        return None
    if (path := shutil.which(python) or shutil.which(f"{python}/bin/python")) is None:
        raise UsageError(
            f"There is no interpreter {quoted(python)}. Name one, as in "
            f"{named('python', '.venv/bin/python')}."
        )
    return str(Path(path).absolute())
