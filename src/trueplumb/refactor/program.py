"""A version of a program: its files by their paths, and the modules that they are."""

import ast
import io
import re
import sys
import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import decode_source
from pathlib import PurePosixPath

from trueplumb.errors import InputError

_DEEPEST = 5_000


@dataclass(frozen=True)
class Program:
    """`paths` are the folders that imports start from, and `loose` the scripts of any name."""

    files: Mapping[str, bytes]
    paths: Sequence[str]
    loose: Sequence[str] = ()
    _trees: dict[str, ast.Module] = field(default_factory=dict, compare=False)

    def is_code(self, file: str) -> bool:
        """Say whether a file is Python."""
        return file.endswith(".py") or file in self.loose

    def module(self, file: str) -> str:
        """Return the name that a file is imported by."""
        path = PurePosixPath(file)
        if file in self.loose:
            return re.sub(r"\W", "_", path.name.removesuffix(".py"))
        start = max((own for own in self.paths if path.is_relative_to(own)), key=len)
        return ".".join(path.relative_to(start).with_suffix("").parts).removesuffix(".__init__")

    def tops(self) -> set[str]:
        """Return its top-level modules and packages."""
        return {self.module(f).partition(".")[0] for f in self.files if self.is_code(f)}

    def source(self, file: str) -> str:
        """Return a file's text, which is empty if there is no such file."""
        return decode_source(self.files.get(file, b""))

    def tree(self, file: str) -> ast.Module:
        """Return a file's syntax tree, which must not be altered."""
        if file not in self._trees:
            self._trees[file] = parsed(self.files.get(file, b""), file)
        return self._trees[file]

    def with_files(self, files: Mapping[str, bytes]) -> "Program":
        """Return the program that has these files instead."""
        return Program(files, self.paths, self.loose)

    def differing(self, other: "Program") -> list[str]:
        """Return the files that differ, or that only one of the two has."""
        every = sorted({*self.files, *other.files})
        return [file for file in every if self.files.get(file) != other.files.get(file)]


def parsed(content: bytes, name: str) -> ast.Module:
    """Check and parse Python. Nothing is run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source := decode_source(content), name, "exec", dont_inherit=True)
            return ast.parse(source)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}, line {line}: this is not UTF-8. Save it as UTF-8.") from None
    except (SyntaxError, ValueError, RecursionError) as error:
        if b"\0" in content or "encoding" in str(error):
            raise InputError(
                f"{name}: Python cannot read this as text. Save it as UTF-8."
            ) from None
        where = f", line {line}" if (line := getattr(error, "lineno", 0)) else ""
        raise InputError(
            f"{name}{where}: this is not valid Python ({getattr(error, 'msg', error)}). Mend it. "
            "If its syntax is newer than trueplumb's own Python, install trueplumb under that one."
        ) from None


@contextmanager
def deeply() -> Iterator[None]:
    """Allow for deep syntax trees, such as that of a long chain of `elif`."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, _DEEPEST))
    try:
        yield
    except RecursionError:
        raise InputError(
            "The program has a statement that is nested too deeply to examine. Split it."
        ) from None
    finally:
        sys.setrecursionlimit(before)


def zipped(files: Mapping[str, bytes]) -> bytes:
    """Return an archive, which has the same bytes for the same files."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            archive.writestr(entry, files[name])
    return content.getvalue()


def unzipped(content: bytes) -> dict[str, bytes]:
    """Return an archive's files. They are written out, so none may lead outside its folder."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            if name.startswith("/") or ".." in name.split("/"):
                raise InputError(f"The run's program holds the path {name}. Run it afresh.")
        return {name: archive.read(name) for name in archive.namelist()}
