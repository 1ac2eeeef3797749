"""Gather a version of a program from a folder: its own files, and what they import."""

import ast
import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from trueplumb.errors import InputError, UsageError
from trueplumb.refactor.source.program import PASSED_OVER, Program, parsed
from trueplumb.spelling import named

_LARGEST_FILE, _LARGEST_PROGRAM = 8 << 20, 200 << 20
_UNDECODED = re.compile("[\ud800-\udfff]")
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

    def under(self, folder: str) -> Iterator[str]:
        """Yield the files in a folder, at any depth."""
        for parent, folders, names in os.walk(self.base / folder):
            folders[:] = [
                name
                for name in folders
                if name[0] != "."
                and name not in _NOT_THE_PROGRAM
                and not Path(parent, name, "pyvenv.cfg").exists()
            ]
            paths = (Path(parent, name) for name in names)
            yield from (path.relative_to(self.base).as_posix() for path in paths if path.is_file())

    def read(self, file: str) -> bytes:
        """Return a file's content."""
        try:
            return (self.base / file).read_bytes()
        except OSError as error:
            raise InputError(f"{self.name(file)}: it cannot be read ({error.strerror}).") from None


def placed(path: Path) -> tuple[Folder, str]:
    """Return the folder that paths are given from: this one, if it holds the file's package."""
    path = path.parent.resolve() / path.name
    root = next(parent for parent in path.parents if not (parent / "__init__.py").exists())
    base = Path.cwd() if root.is_relative_to(Path.cwd()) else root
    return Folder(base), path.relative_to(base).as_posix()


def import_root(folders: Sequence[Folder], file: str) -> str:
    """Return the folder that holds a file's top-level package, or else the file itself."""
    parents = PurePosixPath(file).parents
    packages = [p for p in parents[:-1] if any(f.has(f"{p}/__init__.py") for f in folders)]
    return str(packages[-1].parent if packages else parents[0])


def gathered(folder: Folder, layout: Program, seeds: Iterable[str]) -> Program:
    """Return `seeds` with each neighbour that they import. A package comes whole."""
    files, waiting, size = dict[str, bytes](), list(seeds), 0
    tops: set[str] = set()
    for file in waiting:
        if file in files or not folder.has(file):
            continue
        if _UNDECODED.search(file):
            raise InputError(f"{folder.name(file)!a}: its name is not UTF-8. Rename it.")
        content, code = folder.read(file), layout.is_code(file)
        if not code and len(content) > _LARGEST_FILE:
            continue
        files[file], size = content, size + len(content)
        if size > _LARGEST_PROGRAM:
            raise InputError(
                f"{folder.base}: the program and its packages' data come to over 200 MB. Move the "
                "data out of the packages, or name fewer files."
            )
        own = {layout.module(file).partition(".")[0], *imported(content)} if code else set()
        for top in sorted(own - tops):
            for start in layout.paths:
                waiting.append(place := f"{PurePosixPath(start, top)}.py")
                waiting += _of_package(folder, place.removesuffix(".py"))
        tops |= own
    return layout.with_files(files)


def tests_of(folder: Folder, places: Sequence[str], original: Program) -> dict[str, bytes]:
    """Return the tests at some paths, with whatever they import that the program lacks."""
    found: dict[str, bytes] = {}
    for place in places:
        if not (names := _tests_in(folder, place)):
            raise InputError(
                f"{place}: there are no tests there. Give {named('tests')} a pytest file or folder."
            )
        found |= {name: folder.read(name) for name in names}
    seeds = [n for n in found if any(map(PurePosixPath(n).is_relative_to, original.paths))]
    every = {**gathered(folder, original, seeds).files, **found}
    return {name: content for name, content in every.items() if name not in original.files}


def _tests_in(folder: Folder, place: str) -> list[str]:
    """Return the tests at a path, with their data and the conftest files above them."""
    own = (
        [place]
        if folder.has(place)
        else [f for f in folder.under(place) if not PASSED_OVER.search(f)]
    )
    above = (
        f"{p / name}"
        for p in PurePosixPath(place).parents
        for name in ("conftest.py", "__init__.py")
    )
    return own and [*own, *filter(folder.has, above)]


def _of_package(folder: Folder, place: str) -> list[str]:
    own = [file for file in folder.under(place) if not PASSED_OVER.search(file[len(place) :])]
    return own if any(file.endswith(".py") for file in own) else []


def imported(content: bytes) -> Iterator[str]:
    """Yield the top-level modules that a file imports."""
    # A file that cannot be parsed matters only if it is imported, and the sandbox reports that.
    with contextlib.suppress(InputError):
        for node in ast.walk(parsed(content, "")):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]
