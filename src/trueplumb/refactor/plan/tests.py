"""Find a project's tests, and gather what they need: settings, helpers and data."""

import ast
import configparser
import contextlib
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from trueplumb.errors import InputError
from trueplumb.refactor.plan.folders import Folder
from trueplumb.refactor.plan.secrets import is_secret
from trueplumb.refactor.source.program import PASSED_OVER, Program, is_examined
from trueplumb.refactor.source.syntax import Function
from trueplumb.spelling import named

_PROJECTS = ("pyproject.toml", "setup.py", "setup.cfg", "manage.py")
_SETTINGS = ("pyproject.toml", "setup.cfg", "pytest.ini", "pytest.toml", "tox.ini")
_NAMED = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests)\.py$")
_IN_TESTS = re.compile(r"(^|/)(tests?|testing)/")
_TEST = re.compile(rb"def (test\w*).*?(?=\n\s*(?:@|(?:async )?def test|class )|\Z)", re.DOTALL)
_HAS_TESTS = re.compile(rb"^\s*(async )?def test|^class .*Test", re.MULTILINE)
# What is imported, and the first part of each text that may be a path or a module.
_MENTIONS = re.compile(
    r"""(?:\bimport |\bfrom |["'](?:\.\.?/)*|_MODULE *= *|--ds[= ]|-p )([\w-]+)"""
)
_FILE = re.compile(rb"""["'/]([\w-]+\.(?!py\b)\w+|VERSION)(?=["'])""")
_VARIABLE = re.compile(r"(?m)^(?!PY|COV|PIP|LD_|PATH|HOME|TMP)(\w+) *= *([^{\n\0]*)$")
_PASSWORD = re.compile(rb"(?<=://)[^/\s@\"']+:[^/\s@\"']+@")
_MOST_FILES, _LARGEST_FILE, _MOST_DATA = 200, 8 << 20, 30 << 20


class Tests:
    """The tests at some `places` in a folder or, with none, those of the project that was edited.

    `files` are pytest's to collect, the likeliest to reach the edit first. `listed` are the files
    that may be taken. If they are `vetted`, as by git, they may lie outside the tests' folders.
    `edited` are the tests that the `earlier` folder lacks, or has in other words.
    """

    def __init__(
        self,
        folder: Folder,
        places: Sequence[str],
        versions: Sequence[Program],
        edited: Sequence[str],
        vetted: Sequence[str] | None = None,
        earlier: Folder | None = None,
    ) -> None:
        self._folder, self._versions, self._is_vetted = folder, versions, vetted is not None
        every = {*(folder.under(".") if vetted is None else vetted)}
        every |= {file for place in places for file in (place, *folder.under(place))}
        kept = (f for f in every if not (PASSED_OVER.search(f) or is_secret(f)))
        is_ignored = folder.ignoring(places)
        self._listed = {f for f in kept if f.isprintable() and folder.has(f) and not is_ignored(f)}
        found = [file for place in places for file in self._at(place)] or self._near(edited)
        words = _words(versions, edited)
        new = {file: [*self._edited(file, earlier)] if earlier else [] for file in found}
        found.sort(key=lambda file: -self._nearness(file, *words) - 6 * bool(new[file]))
        self.files = found[:_MOST_FILES]
        self.edited = [test for file in self.files for test in new[file]][:_MOST_FILES]

    def gathered(self) -> dict[str, bytes]:
        """Return the tests with all that they need, and the files that the program names."""
        homes = {str(own) for file in self.files for own in PurePosixPath(file).parents}
        waiting = [*self.files, *(_joined(h, n) for h in sorted(homes) for n in _SETTINGS)]
        waiting += [_joined(h, n) for h in sorted(homes) for n in ("conftest.py", "__init__.py")]
        folders = {f[: found.end()] for f in self.files if (found := _IN_TESTS.search(f))}
        waiting += sorted(f for f in self._listed if f.startswith(tuple(folders)))
        program = {file: own for version in self._versions for file, own in version.files.items()}
        entries = self._entries({*homes, *(_joined(h, "src") for h in homes)})
        for file, content in program.items():
            waiting += _mentioned(file, content, entries)
        code = b"".join(content for file, content in program.items() if file.endswith(".py"))
        quoted = {name.decode() for name in _FILE.findall(code)} if self._is_vetted else set()
        waiting += sorted(f for f in self._listed if f.rpartition("/")[2] in quoted)
        files, size, wanted = dict[str, bytes](), 0, {*self.files}
        for file in waiting:
            is_other = _NAMED.search(file) and file not in wanted and size > _MOST_DATA
            if file in files or file not in self._listed or is_other:
                continue
            if file in program and not (_NAMED.search(file) or _is_helper(file)):
                continue
            length = (self._folder.base / file).stat().st_size
            if not file.endswith(".py") and (length > _LARGEST_FILE or size + length > _MOST_DATA):
                continue
            content, size = self._folder.read(file), size + length
            if PurePosixPath(file).name in _SETTINGS:
                content = _PASSWORD.sub(b"", content)
            if not is_secret(file, content):
                files[file] = content
                waiting += _mentioned(file, content, entries)
        return files

    def _edited(self, file: str, earlier: Folder) -> Iterator[str]:
        now, then = self._folder.read(file), earlier.read(file) if earlier.has(file) else b""
        for test in () if now == then else _TEST.finditer(now):
            if test[0].rstrip() not in then:
                yield f"{file}::{test[1].decode()}"

    def _at(self, place: str) -> list[str]:
        inside = [f for f in sorted(self._listed) if PurePosixPath(f).is_relative_to(place)]
        if not (tests := inside if inside == [place] else [*filter(self._is_test, inside)]):
            raise InputError(
                f"{place}: there are no tests there. Give {named('tests')} a pytest file or folder."
            )
        return tests

    def _near(self, edited: Sequence[str]) -> list[str]:
        """Return the tests of the project with most of the edited files, or else of one above."""
        tests = defaultdict[str, list[str]](list)
        for file in filter(self._is_test, sorted(self._listed)):
            tests[self._projects(file)[0]].append(file)
        homes = [next(filter(tests.get, self._projects(file)), "") for file in edited]
        found = tests[max(homes, key=homes.count, default="")]
        return [file for file in found if not re.match(r"(docs?|examples?)/", file)] or found

    def _projects(self, file: str) -> list[str]:
        """Return the folders of the projects that hold a file, the innermost first."""
        homes = map(str, PurePosixPath(file).parents[:-1])
        return [*(h for h in homes if any(f"{h}/{n}" in self._listed for n in _PROJECTS)), "."]

    def _is_test(self, file: str) -> bool:
        may_be = _NAMED.search(file) or (_IN_TESTS.search(file) and file.endswith(".py"))
        is_named = may_be and not file.endswith(("conftest.py", "__init__.py"))
        return bool(is_named and _HAS_TESTS.search(self._folder.read(file)))

    def _nearness(self, file: str, modules: set[str], functions: set[str]) -> float:
        words = {*re.findall(r"\w+", self._folder.read(file).decode(errors="replace"))}
        in_name = {PurePosixPath(file).stem.removeprefix("test_"), *re.findall("[a-z0-9]+", file)}
        return (
            3 * math.sqrt(len(functions & words))
            + 3 * bool(in_name & {name.lower().strip("_") for name in modules | functions})
            + bool(modules & words)
        )

    def _entries(self, homes: set[str]) -> dict[str, list[str]]:
        """Return the files of each module, file or folder that lies directly in one of `homes`."""
        entries = defaultdict[str, list[str]](list)
        for file in sorted(self._listed):
            if self._is_vetted or file.endswith(".py"):
                parts = file.split("/")
                for at in (
                    at for at in range(len(parts)) if ("/".join(parts[:at]) or ".") in homes
                ):
                    entries[parts[at].partition(".")[0]].append(file)
        return entries


def variables_in(tests: Mapping[str, bytes]) -> dict[str, str]:
    """Return the plain variables that tox sets for the tests, but for those of Python and tools."""
    settings = configparser.RawConfigParser(strict=False)
    with contextlib.suppress(configparser.Error):
        settings.read_string(tests.get("tox.ini", b"").decode(errors="replace"))
    text = "\n".join(settings.get("testenv", key, fallback="") for key in ("setenv", "set_env"))
    return dict(_VARIABLE.findall(text))


def _joined(home: str, name: str) -> str:
    return name if home == "." else f"{home}/{name}"


def _is_helper(file: str) -> bool:
    return bool(_IN_TESTS.search(file) or file.endswith("conftest.py")) and not is_examined(file)


def _mentioned(file: str, content: bytes, entries: dict[str, list[str]]) -> Iterator[str]:
    """Yield the files that some code or settings may name, and take them from the `entries`."""
    if file.endswith((".py", *_SETTINGS)):
        text = content.decode(errors="replace")
        lines = (
            text
            if file.endswith(".py")
            else "\n".join(re.findall(r".*(?:_MODULE|--ds|-p ).*", text))
        )
        for word in dict.fromkeys(_MENTIONS.findall(lines)):
            yield from entries.pop(word, ())


def _words(versions: Sequence[Program], edited: Sequence[str]) -> tuple[set[str], set[str]]:
    """Return the names of the edited modules, and of the functions whose text differs."""
    modules, functions = set[str](), set[str]()
    for file in edited:
        modules.add(versions[0].module(file).rpartition(".")[2])
        old, new = (_texts(version, file) for version in (versions[0], versions[-1]))
        functions |= {name for name in old if len(versions) == 1 or old[name] != new.get(name)}
    return modules, {name.rpartition(".")[2] for name in functions}


def _texts(program: Program, file: str) -> Mapping[str, list[str]]:
    """Return each function's lines. A private method goes by the name of its class."""
    lines, texts = program.source(file).split("\n"), defaultdict[str, list[str]](list)
    for top in program.tree(file).body:
        for node in top.body if isinstance(top, ast.ClassDef) else [top]:
            if isinstance(node, Function):
                owner = getattr(top, "name", "")
                name = owner if node.name[0] == "_" else f"{owner}.{node.name}"
                texts[name] += lines[node.lineno - 1 : node.end_lineno]
    return texts
