"""A version of a program: its files by their paths, and the modules that they are."""

import ast
import codecs
import gc
import io
import re
import sys
import tokenize
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import decode_source
from pathlib import Path, PurePosixPath
from typing import Any

from trueplumb.errors import InputError
from trueplumb.evidence import zips

_DEEPEST = 5_000
_OF_TESTS = re.compile(r"(^|/)(tests?/|tests\.py$|test_[^/]*\.py$|[^/]*_test\.py$|conftest\.py$)")
_OF_TOOLS = re.compile(r"^(docs?/|(setup|noxfile)\.py$)")
# Hidden files and key files stay out, since the program is copied into the run's folder.
PASSED_OVER = re.compile(r"(^|/)(\.|__pycache__/)|\.(py[co]|env|pem|key)$")


@dataclass(frozen=True)
class Program:
    """`paths` are the folders that imports start from, and `loose` the scripts of any name.

    A rewrite lies in its original's place, so `names` has what the user calls such a file.
    """

    files: Mapping[str, bytes]
    paths: Sequence[str]
    loose: Sequence[str] = ()
    names: Mapping[str, str] = field(default_factory=dict)
    # What is worked out from its files, for any reader to keep.
    memo: dict[object, Any] = field(default_factory=dict, compare=False)
    _trees: dict[str, ast.Module] = field(default_factory=dict, compare=False)

    def is_code(self, file: str) -> bool:
        """Say whether a file is Python."""
        return file.endswith(".py") or file in self.loose

    def name(self, file: str) -> str:
        """Return the name that a file is shown by."""
        return self.names.get(file, file)

    def module(self, file: str) -> str:
        """Return the name that a file is imported by."""
        path = PurePosixPath(file)
        if file in self.loose:
            return re.sub(r"\W", "_", path.name.removesuffix(".py"))
        start = max((own for own in self.paths if path.is_relative_to(own)), key=len)
        return ".".join(path.relative_to(start).with_suffix("").parts).removesuffix(".__init__")

    def tops(self) -> set[str]:
        """Return its top-level modules and packages."""
        if "tops" not in self.memo:
            modules = map(self.module, filter(self.is_code, self.files))
            self.memo["tops"] = {module.partition(".")[0] for module in modules}
        return {*self.memo["tops"]}

    def source(self, file: str) -> str:
        """Return a file's text, which is empty if there is no such file."""
        return decode_source(self.files.get(file, b""))

    def tree(self, file: str, name: str | None = None) -> ast.Module:
        """Return a file's syntax tree, which must not be altered. `name` is for an error."""
        if file not in self._trees:
            self._trees[file] = parsed(self.files.get(file, b""), name or self.name(file))
        return self._trees[file]

    def with_files(self, files: Mapping[str, bytes]) -> "Program":
        """Return the program that has these files instead."""
        return Program(files, self.paths, self.loose)

    def differing(self, other: "Program") -> list[str]:
        """Return the files that differ, or that only one of the two has."""
        every = sorted({*self.files, *other.files})
        return [file for file in every if self.files.get(file) != other.files.get(file)]


def is_examined(file: str) -> bool:
    """Say whether a changed file is the program's own code, and no test or build script."""
    passed = (_OF_TESTS, _OF_TOOLS, PASSED_OVER)
    return file.endswith(".py") and not any(pattern.search(file) for pattern in passed)


def is_of_tests(file: str) -> bool:
    """Say whether a file is a test, or lies among the tests."""
    return bool(_OF_TESTS.search(file))


def is_loose(file: str) -> bool:
    """Say whether a file has a name that `import` cannot find."""
    return not file.endswith(".py") or "." in PurePosixPath(file).stem


def parsed(content: bytes, name: str) -> ast.Module:
    """Check and parse Python. Nothing is run."""
    source = _decoded(content, name)
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "<program>", "exec", dont_inherit=True)
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        where = f", line {line}" if (line := getattr(error, "lineno", 0)) else ""
        raise InputError(
            f"{name}{where}: this is not valid Python ({getattr(error, 'msg', error)}). Mend it. "
            "If its syntax is newer than trueplumb's own Python, install trueplumb under that one."
        ) from None


def _decoded(content: bytes, name: str) -> str:
    if b"\0" in content:
        raise InputError(f"{name}: Python cannot read this as text. Save it as UTF-8.")
    try:
        return decode_source(content)
    except (SyntaxError, ValueError, LookupError) as error:
        # Python passes on no place for a wrong byte in the two lines that may name an encoding.
        undecoded = error if isinstance(error, UnicodeDecodeError) else error.__context__
        if not isinstance(undecoded, UnicodeDecodeError):
            raise InputError(
                f"{name}: Python cannot read it by its coding line ({error}). Mend that line."
            ) from None
        start = content.find(undecoded.object) + undecoded.start
        line, encoding = content.count(b"\n", 0, start) + 1, undecoded.encoding.upper()
        raise InputError(
            f"{name}, line {line}: this is not {encoding}. Save it as UTF-8, or name its encoding "
            "in a coding line."
        ) from None


def encoded_like(original: bytes, text: str) -> bytes:
    """Encode Python as its own coding line says, with the original's line ending and mark."""
    if b"\r\n" in original:
        text = text.replace("\n", "\r\n")
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(text.encode(errors="replace")).readline)
        if encoding == "utf-8" and original.startswith(codecs.BOM_UTF8):
            encoding = "utf-8-sig"
        # In a string, an escape stands for the same character, and in a comment it does no harm.
        return text.encode(encoding, "backslashreplace")
    except (SyntaxError, ValueError, LookupError):
        return text.encode(errors="backslashreplace")


@contextmanager
def deeply() -> Iterator[None]:
    """Allow for deep syntax trees, such as that of a long chain of `elif`."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, _DEEPEST))
    # The collector would spend as long on looking at the trees as it takes to make them.
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    except RecursionError:
        raise InputError("A statement is nested too deeply to examine. Split it.") from None
    finally:
        sys.setrecursionlimit(before)
        gc.set_threshold(*thresholds)


def zipped(files: Mapping[str, bytes]) -> bytes:
    """Return an archive, which has the same bytes for the same files in any order."""
    return zips.zipped(dict(sorted(files.items())))


def unzipped(content: bytes) -> dict[str, bytes]:
    """Return an archive's files. They are written out, so none may lead outside its folder."""
    try:
        files = zips.unzipped(content)
    except ValueError:
        raise InputError("The run's copy of the program is damaged. Run it afresh.") from None
    for name in files:
        if Path(name).anchor or ".." in Path(name).parts:
            raise InputError(f"The run's program holds the path {name}. Run it afresh.")
    return files
