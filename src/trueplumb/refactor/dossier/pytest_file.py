"""Write probes as a pytest file that needs nothing but pytest and the program."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from trueplumb.refactor.guest.expectations import VARIES
from trueplumb.refactor.records import Pin, SurveyRecord
from trueplumb.refactor.sandbox.lab import ZONE
from trueplumb.refactor.sandbox.local import GUEST
from trueplumb.refactor.source.program import Program

# Every such file ends with a copy of these modules, less their titles and imports of one another.
_COPIED = ("expectations", "descriptions", "clock", "effects", "watch")
_UNCOPIED = re.compile(r"\A.*\n|^from \..*\n|^# ruff:.*\n", re.MULTILINE)


def pytest_file(
    about: str, pins: Mapping[str, Sequence[Pin]], program: Program, survey: SurveyRecord
) -> bytes:
    """Return each target's tests, then their fixtures and the code that watches a call."""
    files = {entry.label: entry.file for entry in survey.entries}
    settings = {
        "PATHS": list(program.paths),
        "TOPS": sorted(program.tops()),
        "FILES": {program.module(files[target]): files[target] for target in pins},
        "FIELDS": survey.fields,
        "ZONE": ZONE,
    }
    parts = [
        f'"""{about}\n\nRun it from the folder that holds the program. To test a rewrite that lies '
        'elsewhere,\nname its file in the environment variable PINNED_FILE.\n"""\n\n'
        f"{_copy('names')}\n\nimport pytest\n\n"
        + "\n".join(f"{name} = {value!r}" for name, value in settings.items())
    ]
    counts = Counter[str]()
    for target, own in pins.items():
        name, module = re.sub(r"\W", "_", target), program.module(files[target])
        for pin in own:
            counts[name] += 1
            head = f"def test_{name}_{counts[name]}(see, load):\n    m = load({module!r})\n"
            parts.append(head + ("\n".join(_assertions(pin)) or "    assert m"))
    parts.append(Path(__file__).with_name("fixtures.txt").read_text("utf-8").rstrip())
    return ("\n\n\n".join([*parts, *map(_copy, _COPIED)]) + "\n").encode(errors="backslashreplace")


def _copy(module: str) -> str:
    return _UNCOPIED.sub("", (GUEST / f"{module}.py").read_text("utf-8")).strip()


def _assertions(pin: Pin) -> Iterator[str]:
    for step, seen in zip(pin.steps, pin.seen, strict=False):
        items = [f"{a!r}: {f'Like({t!r})' if VARIES in t else repr(t)}" for a, t in seen.items()]
        line = f"    assert {step} == {{{', '.join(items)}}}"
        spread = [f"    assert {step} == {{", *(f"        {item}," for item in items), "    }"]
        yield from spread if len(line) > 100 else [line]
