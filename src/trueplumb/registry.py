"""From an instrument's name to its parts, each imported on first use."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from trueplumb.errors import InputError
from trueplumb.phrases import quoted

if TYPE_CHECKING:
    from trueplumb.evidence.bundle import Bundle
    from trueplumb.options import Options
    from trueplumb.runs.command import Command
    from trueplumb.runs.instrument import Instrument
    from trueplumb.runs.page import Page

# The first is the default: of `demo`, of the page, and of `compare` on files.
PACKAGES = {
    "calibration": "trueplumb.calibration",
    "stress": "trueplumb.stress",
    "identity": "trueplumb.identity",
    "judge": "trueplumb.judge",
    "refactor": "trueplumb.refactor",
    "monitor": "trueplumb.monitor",
}


def instrument(name: str) -> "Instrument[Any]":
    """Return the instrument of a plan. A subfolder with an instrument.py is one of that name."""
    if (package := _package(name)) is None:
        raise InputError(f"This trueplumb has no instrument {quoted(name)}. Upgrade it.")
    return cast("Instrument[Any]", importlib.import_module(f"{package}.instrument").INSTRUMENT)


def instrument_of(bundle: "Bundle") -> "Instrument[Any]":
    """Return the instrument that made a run."""
    return instrument(bundle.record().instrument)


def commands(name: str) -> "list[Command]":
    """Return an instrument's commands, without importing their work."""
    return list(importlib.import_module(f"{PACKAGES[name]}.commands").COMMANDS)


def options(name: str) -> "type[Options]":
    """Return the options of a kind of run. An instrument's own are those of its first command."""
    return commands(name)[0].options if name in PACKAGES else instrument(name).options


def on_the_page() -> list[str]:
    """Name what the page can start: each instrument, and each other kind of run with a page.py."""
    return [*PACKAGES, *(name for name in _subpackages() if (folder(name) / "page.py").is_file())]


def page(name: str) -> "Page":
    """Return what an instrument adds to the page, if anything."""
    from trueplumb.runs.page import Page

    if _package(name) is None or not (folder(name) / "page.py").is_file():
        return Page()
    return cast("Page", importlib.import_module(f"{_package(name)}.page").PAGE)


def question(name: str) -> str:
    """Return the question that an instrument answers: its package's docstring."""
    return importlib.import_module(str(_package(name))).__doc__ or ""


def folder(name: str) -> Path:
    """Return an instrument's folder."""
    return Path(*importlib.import_module(str(_package(name))).__path__)


def _package(name: str) -> str | None:
    return PACKAGES.get(name) or _subpackages().get(name)


def _subpackages() -> dict[str, str]:
    return {
        file.parent.name: f"{package}.{file.parent.name}"
        for name, package in PACKAGES.items()
        for file in folder(name).glob("*/instrument.py")
    }
