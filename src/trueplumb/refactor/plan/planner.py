"""From the options to each version of the program, and to what a plan keeps of them."""

import ast
import filecmp
import os
import shutil
import textwrap
from itertools import product
from pathlib import Path, PurePosixPath

from trueplumb.errors import InputError, UsageError
from trueplumb.models.lineup import Lineup
from trueplumb.models.providers import PROVIDERS
from trueplumb.models.specs import read_lineup
from trueplumb.phrases import listed, quoted
from trueplumb.refactor.options import RefactorOptions
from trueplumb.refactor.plan import experiment, folders
from trueplumb.refactor.plan.folders import Folder, Revision, gathered, import_root
from trueplumb.refactor.plan.tests import Tests
from trueplumb.refactor.review.accepted import accepted_for
from trueplumb.refactor.source.counterparts import importers
from trueplumb.refactor.source.program import Program, is_examined, is_loose, parsed, zipped
from trueplumb.refactor.source.syntax import definitions
from trueplumb.spelling import either, named

# Room for a file of a few hundred lines.
_TOKENS = "4096"
_PASTED = "original.py"


class Planner:
    """Reads the pasted code, the commit, the folders or the files, for a plan's `inputs`."""

    def __init__(self, options: RefactorOptions) -> None:
        self._options, self._lineup, self.subject = options, _lineup(options), ""
        self.inputs: dict[str, bytes] = {}
        paths, proposes = [*map(Path, options.files)], options.propose is not None
        if options.before is not None or options.after is not None:
            self._pasted(options.before or "", options.after or "", proposes)
        elif options.git is not None and not proposes:
            then = Revision(options.git)
            now, changed = Folder(then.base), then.changed([then.inside(p, "It") for p in paths])
            self._trees(then, now, changed, f"Since {options.git}", only=bool(paths))
            self.subject = f"the changes since {options.git}"
            self.settings.candidate = "the working tree"
        elif options.git is None and len(paths) == (1 if proposes else 2):
            self._paths(*paths)
        else:
            call = either("trueplumb refactor old.py new.py", 'measure("old.py", "new.py")')
            raise UsageError(
                f"Give two files, as in `{call}`; or "
                f"{named('git', 'REV')}; or one file with {named('propose', 'MODEL')}."
            )

    def _pasted(self, before: str, after: str, proposes: bool) -> None:
        if proposes and after:
            raise UsageError(f"Give {named('after')} or {named('propose')}, not both.")
        original = _pasted_program(before, "original")
        rewrite = None if proposes else _pasted_program(after, "rewrite")
        self.subject = _pasted_subject(original, rewrite)
        self._take(Folder(Path()), original, rewrite, [_PASTED])
        if rewrite:
            self.settings.candidate, self.settings.renamed = rewrite.name(_PASTED), True

    def _paths(self, before: Path, after: Path | None = None) -> None:
        for path in filter(None, (before, after)):
            if not path.exists():
                raise InputError(f"{path}: there is no such file. Check its name.")
            if path.is_dir() != before.is_dir() or (path.is_dir() and not after):
                raise UsageError(
                    f"{path if path.is_dir() else before}: it is a folder. Give two files, or two "
                    f"folders, or one file with {named('propose')}."
                )
            if not path.is_dir():
                parsed(Folder(path.parent).read(path.name), str(path))
        if after and before.samefile(after):
            raise UsageError(f"{before} is given twice. Give the original, and then the rewrite.")
        if after and after.is_dir():
            self._folders(before, after)
        else:
            self._files(before, after)

    def _files(self, before: Path, after: Path | None) -> None:
        folder, file = folders.placed(before)
        layout = Program({}, [import_root([folder], file)], [file] if is_loose(file) else [])
        original, self.subject = gathered(folder, layout, [file]), before.name
        if after is None:
            self._take(folder, original, None, [file])
            return
        candidate = original.with_files({**original.files, **_moved(after, file, original, before)})
        files = self._surveyed([file], (folder, original), (folder, candidate), only=False)
        self._take(folder, original, candidate, files)
        self.settings.renamed = renamed = after.name != before.name
        self.settings.candidate = after.name if renamed else "the rewrite"
        self.subject += f" against {after.name if renamed else after.as_posix()}"

    def _folders(self, before: Path, after: Path) -> None:
        then, now = Folder(before), Folder(after)
        if then.has("__init__.py"):
            raise UsageError(
                f"{before}: it is a package. Give the folder that holds it, for each version."
            )
        every = {*then.under("."), *now.under(".")}
        changed = sorted(every - {*filecmp.cmpfiles(before, after, every, shallow=False)[0]})
        self._trees(then, now, changed, f"From {before} to {after}", only=False)
        self.subject = f"{before.as_posix()} against {after.as_posix()}"
        self.settings.candidate = after.as_posix()

    def _trees(self, then: Folder, now: Folder, changed: list[str], span: str, only: bool) -> None:
        """Gather two trees. With `only`, no change counts but those in the files that are given."""
        files = sorted(file for file in changed if is_examined(file) and not is_loose(file))
        files = [file for file in files if not _is_a_tool(file, now)]
        if not any(map(then.has, files)):
            raise InputError(
                f"{span}, no Python file that was there before has changed, tests and build "
                "scripts aside. So there is nothing to compare."
            )
        layout = Program({}, folders.import_roots([then, now], files))
        # Each version needs the files that only the other imports, or they would seem changed.
        seeds = [*files, *gathered(then, layout, files).files, *gathered(now, layout, files).files]
        original, candidate = gathered(then, layout, seeds), gathered(now, layout, seeds)
        files = self._surveyed(files, (then, original), (now, candidate), only=only)
        is_old = any(
            Path(p).resolve().is_relative_to(then.base.resolve()) for p in self._options.tests
        )
        home = Folder((then if is_old else now).base.resolve())
        self._take(home, original, candidate, files, then)
        code = b"".join(own for file, own in original.files.items() if original.is_code(file))

        def may_bear(file: str) -> bool:
            if original.is_code(file):
                return is_examined(file) and is_loose(file) and then.has(file)
            name = PurePosixPath(file).name
            return file not in original.files and any(os.fsencode(name + q) in code for q in "'\"")

        self.settings.data = [*filter(may_bear, changed)]

    def _surveyed(self, files: list[str], *sides: tuple[Folder, Program], only: bool) -> list[str]:
        """Return `files` and, unless `only`, the others that differ or that import what does.

        A named function may reach a change through any file, so importers count for it even so.
        """
        ((_, original), (_, candidate)), is_named = sides, bool(self._options.function)
        differing = [] if only else original.differing(candidate)
        files = list(dict.fromkeys([*files, *filter(is_examined, differing)]))
        for (folder, program), file in product(sides, files):
            program.tree(file, folder.name(file))
        if only and not is_named:
            return files
        return importers(original, candidate, files, named=is_named)

    def _take(
        self,
        folder: Folder,
        ours: Program,
        theirs: Program | None,
        files: list[str],
        earlier: Folder | None = None,
    ) -> None:
        """Freeze each version, with the tests that lie in `folder`.

        They need not be named if that is a whole tree, which has an `earlier` state.
        """
        options, lineup = self._options, self._lineup
        if inputs := options.inputs and folder.inside(Path(options.inputs), named("inputs")):
            ours, *others = folders.with_file(folder, inputs, [ours, *filter(None, [theirs])])
            theirs = next(iter(others), None)
        self.inputs[experiment.ORIGINAL_FILE] = zipped(ours.files)
        if lineup.routes:
            self.inputs |= lineup.insisting().to_files()
        if theirs:
            self.inputs[experiment.CANDIDATE_FILE] = zipped(theirs.files)
        if options.tests and options.no_tests:
            raise UsageError(f"Give {named('tests')} or {named('no_tests')}, not both.")
        tests, edited = [folder.inside(Path(p), named("tests")) for p in options.tests], []
        if tests or (earlier and not options.no_tests):
            vetted = earlier.unignored() if isinstance(earlier, Revision) else None
            found = Tests(folder, tests, [ours, *filter(None, [theirs])], files, vetted, earlier)
            tests, edited = found.files, found.edited
            if needed := found.gathered():
                self.inputs[experiment.TESTS_FILE] = zipped(needed)
        python = options.python if options.sandbox == "nebius" else _interpreter(options.python)
        self.settings = experiment.Settings.model_validate(
            dict(options, files=files, functions=options.function, python=python, tests=tests)
            | {"paths": ours.paths, "loose": ours.loose, "candidate": None, "inputs": inputs}
            | {
                "edited_tests": edited,
                "accepted": accepted_for(options),
                "models": [*lineup.routes],
                "measure": {"seed": options.seed},
            }
        )


def _moved(after: Path, file: str, original: Program, before: Path) -> dict[str, bytes]:
    """Return the rewrite in the original's place, with the neighbours that it imports."""
    folder, rewrite = folders.placed(after)
    start = import_root([folder], rewrite)
    theirs = gathered(folder, Program({}, [start], [rewrite]), [rewrite]).files
    moved = {file: theirs[rewrite]}
    if after.parent.samefile(before.parent) and Path(file).stem in folders.imported(moved[file]):
        raise UsageError(
            f"{after} imports {before.name}, whose place it is to take. Give a rewrite that stands "
            "alone."
        )
    for name in (name for name in theirs if name != rewrite):
        place = str(PurePosixPath(original.paths[0], PurePosixPath(name).relative_to(start)))
        if is_examined(place) and theirs[name] != original.files.get(place):
            parsed(theirs[name], folder.name(name))
        moved.setdefault(place, theirs[name])
    return moved


def _is_a_tool(file: str, folder: Folder) -> bool:
    """Say whether a file builds or documents a project that lies in a subfolder."""
    path = PurePosixPath(file)
    is_named = path.name in ("setup.py", "noxfile.py") or path.match("doc*/conf.py")
    return is_named and not folder.has(str(path.with_name("__init__.py")))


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


def _pasted_program(code: str, version: str) -> Program:
    """Return the "original" or the "rewrite"."""
    if not code.strip():
        raise UsageError(f"The {version} is empty. Paste a function, with its imports.")
    # A function that is copied out of a class or a chat comes indented.
    text = textwrap.dedent(code) if code.lstrip("\r\n")[0] in " \t" else code
    content = text.rstrip().encode(errors="replace") + b"\n"
    return Program({_PASTED: content}, ["."], names={_PASTED: f"{version}.py"})


def _pasted_subject(original: Program, rewrite: Program | None) -> str:
    """Name what two versions both define, and refuse those that leave nothing to compare."""
    trees = original.tree(_PASTED), (rewrite or original).tree(_PASTED)
    ours, theirs = ({own.name: ast.dump(own) for own in definitions(tree)} for tree in trees)
    if rewrite and ast.dump(trees[0]) == ast.dump(trees[1]):
        raise UsageError("The two versions are the same code, so there is nothing to compare.")
    shared = [name for name in ours if name in theirs]
    if ours and not shared:
        raise UsageError(
            f"The original defines {listed(ours)}, and the rewrite {listed(theirs) or 'nothing'}. "
            "Give the function the same name in both."
        )
    changed = [name for name in shared if ours[name] != theirs[name]] or shared
    return f"{listed(changed, most=3) or 'code'} (pasted)"
