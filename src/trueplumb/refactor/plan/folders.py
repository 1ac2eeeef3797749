"""Gather a version of a program from a folder or a commit: its own files, and what they import."""

import ast
import contextlib
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from itertools import accumulate, islice
from pathlib import Path, PurePosixPath

from trueplumb.errors import InputError, UsageError
from trueplumb.phrases import quoted, shortened
from trueplumb.refactor.plan.secrets import is_built, is_secret
from trueplumb.refactor.source.program import PASSED_OVER, Program, parsed
from trueplumb.spelling import named

_LARGEST_FILE, _LARGEST_PROGRAM = 8 << 20, 200 << 20
_UNDECODED = re.compile("[\ud800-\udfff]")
_IMPORTS = re.compile(
    rb"(?:^|[:;]|\xef\xbb\xbf|\r)[ \t]*(from\s+\S+|import\s(?:.*\\\r?\n)*.*)", re.MULTILINE
)
_NEW_AND_MEANT = re.compile(r"\.py$|(^|/)(tests?/|pytest\.|pyproject\.toml$)")
_joined = "{}/{}".format
_NOT_THE_PROGRAM = ("__pycache__", "node_modules", "site-packages")


class Folder:
    """Files on disk, by their paths from `base`."""

    def __init__(self, base: Path) -> None:
        self.base = base

    def name(self, file: str) -> str:
        """Name a file for a message."""
        path = self.base / file
        return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)

    def inside(self, path: Path, what: str) -> str:
        """Return the name of a path that must lie here. `what` calls it so in an error."""
        if not path.resolve().is_relative_to(self.base):
            raise UsageError(
                f"{path}: it is outside {self.base}. {what} must lie in the program's folder, so "
                "run the command from one that holds both."
            )
        return path.resolve().relative_to(self.base).as_posix()

    def has(self, file: str) -> bool:
        """Say whether there is such a file."""
        return (self.base / file).is_file()

    def names(self, folder: str) -> set[str]:
        """Return the name of whatever may lie directly in a folder."""
        return {path.name for path in (self.base / folder).glob("*")}

    def under(self, folder: str) -> Iterator[str]:
        """Yield the files in a folder, at any depth."""
        for parent, folders, names in os.walk(self.base / folder):
            entered = (name for name in folders if name[0] != "." and name not in _NOT_THE_PROGRAM)
            folders[:] = [name for name in entered if not Path(parent, name, "pyvenv.cfg").exists()]
            paths = (Path(parent, name) for name in names)
            yield from (path.relative_to(self.base).as_posix() for path in paths if path.is_file())

    def ignoring(self, wanted: Sequence[str]) -> Callable[[str], bool]:
        """Return what says whether git ignores a file, but for the places of those `wanted`."""
        spared = {str(own) for file in wanted for own in (file, *PurePosixPath(file).parents)}
        ignored = self._ignored - spared - {"."}

        def is_ignored(file: str) -> bool:
            return bool(ignored) and not ignored.isdisjoint(accumulate(file.split("/"), _joined))

        return is_ignored

    @cached_property
    def _ignored(self) -> set[str]:
        with contextlib.suppress(InputError, UsageError):
            said = _git(self.base, "ls-files", "-zoi", "--exclude-standard", "--directory")
            return {os.fsdecode(name).rstrip("/") for name in said.split(b"\0") if name}
        return set()

    def read(self, file: str) -> bytes:
        """Return a file's content."""
        try:
            return (self.base / file).read_bytes()
        except OSError as error:
            raise InputError(f"{self.name(file)}: it cannot be read ({error.strerror}).") from None


class Revision(Folder):
    """The working tree, with its changes since a commit undone.

    What has not changed is read from the disk. So both versions have the same line endings, links
    and submodules, and the same ignored files, such as a generated module.
    """

    def __init__(self, revision: str) -> None:
        outside = f"This folder is in no git repository. Use {named('git')} from inside one."
        top = _git(Path.cwd(), "rev-parse", "--show-toplevel", refusal=outside)
        super().__init__(Path(os.fsdecode(top.rstrip(b"\r\n"))).resolve())
        unknown = (
            f"This repository has no commit {quoted(revision)}. Give a branch, a tag or a hash, "
            "such as HEAD or main. If the clone is shallow, fetch it first."
        )
        wanted = "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}"
        commit = _git(self.base, "rev-parse", *wanted, refusal=unknown)
        self._revision, self._commit = revision, commit.decode().strip()
        self._changed = set(self.changed([]))
        entries = (entry.partition("\t") for entry in self._listed("ls-tree", "-r", self._commit))
        # The plain files. A link or a submodule that has changed is taken to be new.
        self._kept = {name for mode, _, name in entries if mode.startswith("100")} & self._changed
        self._checked_out = cache(partial(_git, self.base, "cat-file", "--filters"))

    def changed(self, within: Sequence[str]) -> list[str]:
        """Return the files that have changed or are untracked: all, or those `within` paths."""
        tracked = self._listed("diff", "--name-only", "--no-renames", self._commit, "--", *within)
        return tracked + self._listed("ls-files", "-o", "--exclude-standard", "--", *within)

    def unignored(self) -> list[str]:
        """Return the tracked files, and the new code and tests that git does not ignore."""
        new = self._listed("ls-files", "-o", "--exclude-standard")
        return self._listed("ls-files") + [file for file in new if _NEW_AND_MEANT.search(file)]

    def name(self, file: str) -> str:
        """Name a file as git does."""
        return f"{self._revision}:{file}"

    def has(self, file: str) -> bool:
        """Say whether there was such a file."""
        real = self._followed(file)
        is_new = any(str(path) in self._changed for path in (real, *PurePosixPath(real).parents))
        return real in self._kept or (super().has(file) and not is_new)

    def names(self, folder: str) -> set[str]:
        """Return the name of whatever may have lain directly in a folder."""
        gone = (path for path in map(PurePosixPath, self._kept) if path.is_relative_to(folder))
        return super().names(folder) | {path.relative_to(folder).parts[0] for path in gone}

    def under(self, folder: str) -> Iterator[str]:
        """Yield the files that were in a folder."""
        gone = (file for file in self._kept if PurePosixPath(file).is_relative_to(folder))
        return filter(self.has, sorted({*super().under(folder), *gone}))

    def read(self, file: str) -> bytes:
        """Return what a file held, as git would check it out."""
        if (real := self._followed(file)) in self._kept:
            return self._checked_out(f"{self._commit}:{real}")
        return super().read(file)

    def _followed(self, file: str) -> str:
        """Return the file that a path leads to, through any link that has not changed."""
        real = Path(os.path.realpath(self.base / file))
        if file in self._changed or not real.is_relative_to(self.base):
            return file
        return real.relative_to(self.base).as_posix()

    def _listed(self, command: str, *args: str) -> list[str]:
        names = _git(self.base, "--literal-pathspecs", command, "-z", *args).split(b"\0")
        return [os.fsdecode(name) for name in names if name]


def placed(path: Path) -> tuple[Folder, str]:
    """Return the folder that paths are given from: this one, if it holds the file's package."""
    path = path.parent.resolve() / path.name
    root = next(parent for parent in path.parents if not (parent / "__init__.py").exists())
    base = Path.cwd() if root.is_relative_to(Path.cwd()) else root
    return Folder(base), path.relative_to(base).as_posix()


def import_root(folders: Sequence[Folder], file: str) -> str:
    """Return the folder that holds a file's top-level package, or else the file itself.

    A folder with no `__init__.py` is a package too, if the file's imports treat it as one.
    """
    parents = PurePosixPath(file).parents[:-1]
    text = _text(folders, file)
    levels = [len(dots) for dots in re.findall(r"(?m)^\s*from (\.+)[\w.]* import ", text)]
    taken = re.findall(r"(?m)^\s*(?:from|import) (\w+)(?:\.| import \(?\s*)(\w+)", text)
    packages = [p for p in parents if any(f.has(f"{p}/__init__.py") for f in folders)]
    top = packages[-1] if packages else PurePosixPath(file)
    for at, parent in enumerate(parents):
        # A library may have the folder's name, but not its members too.
        members = {n.removesuffix(".py") for folder in folders for n in folder.names(str(parent))}
        is_named = any(name == parent.name and member in members for name, member in taken)
        is_package = at < max(levels, default=0) or (is_named and parent.name not in members)
        if is_package and top.is_relative_to(parent):
            top = parent
    return str(top.parent)


def import_roots(folders: Sequence[Folder], files: Sequence[str]) -> list[str]:
    """Return the files' own roots, and any folder above that holds what only it can give them."""
    roots = {import_root(folders, file) for file in files}

    def holds(root: str, top: str) -> bool:
        names = (str(PurePosixPath(root, top + end)) for end in (".py", "/__init__.py"))
        return any(folder.has(name) for name in names for folder in folders)

    for file in files:
        tops = {top for f in folders if f.has(file) for top in imported(f.read(file))}
        path, start = PurePosixPath(file), import_root(folders, file)
        above = [own for own in path.parents if PurePosixPath(start).is_relative_to(own)]
        above = [own / end for own in above for end in ("", "src")]
        # Only a script can import its neighbours in a package by their bare names.
        text, package = _text(folders, file), path.relative_to(start).parts[0]
        if "__main__" in text and "from ." not in text and package not in tops:
            above.insert(0, path.parent)
        for top in sorted(tops - sys.stdlib_module_names - {path.stem}):
            if not any(holds(root, top) for root in roots):
                roots |= {*islice((root for root in map(str, above) if holds(root, top)), 1)}
    return sorted(roots)


def _text(folders: Sequence[Folder], file: str) -> str:
    return "\n".join(f.read(file).decode(errors="replace") for f in folders if f.has(file))


def gathered(folder: Folder, layout: Program, seeds: Iterable[str]) -> Program:
    """Return `seeds` with each neighbour that they import. A package comes whole.

    Secrets stay out, and so does what git ignores, unless a build made it.
    """
    files, waiting, tops, size = dict[str, bytes](), list(seeds), set[str](), 0
    neighbours = {name.partition(".")[0] for start in layout.paths for name in folder.names(start)}
    is_ignored, given = folder.ignoring(waiting), {*waiting}
    for file in waiting:
        if file in files or not folder.has(file):
            continue
        if _UNDECODED.search(file):
            raise InputError(f"{folder.name(file)!a}: its name is not UTF-8. Rename it.")
        content, code = folder.read(file), layout.is_code(file)
        if not code and (len(content) > _LARGEST_FILE or is_secret(file, content)):
            continue
        if file not in given and is_ignored(file) and not is_built(file, content):
            continue
        files[file], size = content, size + len(content)
        if size > _LARGEST_PROGRAM:
            raise InputError(
                f"{folder.base}: the program and its packages' data come to over 200 MB. Move the "
                "data out of the packages, or name fewer files."
            )
        waiting += _beside(folder, file, content) if code else []
        needed = {layout.module(file).partition(".")[0]} if code else set()
        # Parsing is slow, and most files can import nothing here that is new.
        words = {
            w
            for line in _IMPORTS.findall(content)
            if code
            for w in re.findall(r"\w+", line.decode(errors="replace"))
        }
        if (words - tops - needed) & neighbours:
            needed |= imported(content)
        for top in sorted(needed - tops):
            for start in layout.paths:
                place = str(PurePosixPath(start, top))
                held = [f for f in folder.under(place) if not PASSED_OVER.search(f[len(place) :])]
                waiting += [f"{place}.py", *(held if any(f.endswith(".py") for f in held) else ())]
        tops |= needed
    return layout.with_files(files)


def _beside(folder: Folder, file: str, content: bytes) -> list[str]:
    """Return the templates and the SQL that a module outside any package keeps next to itself."""
    home = PurePosixPath(file).parent
    if folder.has(str(home / "__init__.py")):
        return []
    names = [name.decode() for name in re.findall(rb"""["'](\w[\w/-]*\.sql)["']""", content)]
    templates = folder.under(str(home / "templates")) if b"template" in content.lower() else ()
    files = [*(str(home / name) for name in names), *templates]
    return [own for own in files if not (PASSED_OVER.search(own) or own.endswith(".py"))]


def with_file(folder: Folder, file: str, versions: Sequence[Program]) -> list[Program]:
    """Give each version one more file, with whatever that imports and the version lacks."""
    if not file.endswith(".py") or not folder.has(file):
        raise InputError(f"{folder.name(file)}: there is no such Python file. Check its name.")
    parsed(folder.read(file), folder.name(file))
    paths = sorted({*versions[0].paths, *import_roots([folder], [file])})
    more = gathered(folder, Program({}, paths), [file]).files
    known = {name for version in versions for name in version.files} - {file}
    new = {name: content for name, content in more.items() if name not in known}
    return [Program({**own.files, **new}, paths, own.loose) for own in versions]


@lru_cache(maxsize=256)
def imported(content: bytes) -> set[str]:
    """Return the top-level modules that a file imports."""
    tops = set[str]()
    # A file that cannot be parsed matters only if it is imported, and the sandbox reports that.
    with contextlib.suppress(InputError):
        for node in ast.walk(parsed(content, "")):
            if isinstance(node, ast.Import):
                tops |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                tops.add(node.module.partition(".")[0])
    return tops


def _git(folder: Path, *args: str, refusal: str | None = None) -> bytes:
    """Return what a git command writes. `refusal` says what its failure usually means."""
    try:
        done = subprocess.run(["git", *args], cwd=folder, capture_output=True, check=False)  # noqa: S603, S607
    except FileNotFoundError:
        raise UsageError("git is not installed. Install it, or give two folders.") from None
    if not done.returncode:
        return done.stdout
    said = shortened(done.stderr.decode(errors="replace"), 300)
    if refusal:
        raise UsageError(f"{refusal} (git says: {said})" if said else refusal)
    raise InputError(f"{folder}: git cannot read this repository. It says: {said}")
