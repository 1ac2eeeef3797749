"""Write probes as a pytest file that needs nothing but pytest and the program."""

import re
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from typing import NamedTuple

from trueplumb.refactor.guest.expectations import VARIES, Seen
from trueplumb.refactor.sandbox.lab import ZONE
from trueplumb.refactor.source.program import Program

_IMPORTS = """\
from collections import Counter, OrderedDict, defaultdict, deque
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from uuid import UUID

import pytest"""
# Every such file ends with a copy of these modules, less their titles and imports of one another.
_COPIED = ("expectations", "descriptions", "clock", "effects", "watch")
_UNCOPIED = re.compile(r"\A.*\n|^from \..*\n", re.MULTILINE)


class Case(NamedTuple):
    """A test: the steps of a probe of `file`, and what each must do."""

    name: str
    file: str
    steps: Sequence[str]
    seen: Sequence[Seen]


def pytest_file(
    about: str, cases: Sequence[Case], program: Program, fields: Mapping[str, list[str]]
) -> bytes:
    """Return the tests, and after them their fixtures and the code that watches a call."""
    modules = {program.module(case.file): case.file for case in cases}
    settings = {
        "PATHS": list(program.paths),
        "TOPS": sorted(program.tops()),
        "FILES": modules,
        "FIELDS": dict(fields),
        "ZONE": ZONE,
    }
    parts = [
        f'"""{about}\n\nRun it from the folder that holds the program. To test a rewrite that lies '
        "elsewhere,\n"
        'name its file in the environment variable PINNED_FILE.\n"""\n\n'
        f"{_IMPORTS}\n\n" + "\n".join(f"{name} = {value!r}" for name, value in settings.items()),
        *_tests(cases, program),
        _text("dossier/fixtures.txt").rstrip(),
        *(_UNCOPIED.sub("", _text(f"guest/{name}.py")).strip() for name in _COPIED),
    ]
    return ("\n\n\n".join(parts) + "\n").encode(errors="backslashreplace")


def _text(name: str) -> str:
    return files("trueplumb.refactor").joinpath(name).read_text(encoding="utf-8")


def _tests(cases: Sequence[Case], program: Program) -> Iterator[str]:
    counts: dict[str, int] = {}
    for case in cases:
        name = re.sub(r"\W", "_", case.name)
        counts[name] = counts.get(name, 0) + 1
        lines = [
            f"def test_{name}_{counts[name]}(see, load):",
            f"    m = load({program.module(case.file)!r})",
        ]
        for step, seen in zip(case.steps, case.seen, strict=False):
            items = [
                f"{a!r}: {f'Like({text!r})' if VARIES in text else repr(text)}"
                for a, text in seen.items()
            ]
            lines.append(f"    assert {step} == {{{', '.join(items)}}}")
            if len(lines[-1]) > 100:
                lines[-1:] = [
                    f"    assert {step} == {{",
                    *(f"        {item}," for item in items),
                    "    }",
                ]
        yield "\n".join(lines + ["    assert m"] * (not case.steps))
