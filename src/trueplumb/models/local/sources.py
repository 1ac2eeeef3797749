"""The files that a user's own model is made of, as far as Python can see them being used."""

import os
import re
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from trueplumb.errors import ModelUnavailableError
from trueplumb.evidence.bundle import file_sha256
from trueplumb.models.protocol import Files
from trueplumb.phrases import listed

# Compiled libraries open these unseen, so they are found by their names in the code.
_WEIGHTS = (
    *(".bin", ".cbm", ".ftz", ".gguf", ".h5", ".keras", ".model", ".onnx", ".parquet"),
    *(".pb", ".pt", ".pth", ".safetensors", ".tflite", ".ubj"),
)
_QUOTED = re.compile(r"""["']([\w./\\:~ -]{1,200})["']""")
_SYSTEM = ("/dev", "/etc", "/proc", "/run", "/sys", "/usr/lib", "/usr/share", "/var/run")
_WRITING = os.O_WRONLY | os.O_RDWR

# For each model at work, the files that it has opened, and whether for writing.
_watching: dict["Sources", dict[str, bool]] = {}


class Sources:
    """`package` is the model's own, which counts even where it is installed."""

    def __init__(self, package: str) -> None:
        self._package, self._folder = package, Path.cwd()
        self._modules: set[str] = set()
        self._stamps: dict[Path, tuple[int, int] | None] = {}
        self._news: dict[str, str | None] = {}

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Note the files that are opened and the modules that are imported meanwhile."""
        _listen()
        _watching[self] = {}
        try:
            yield
        finally:
            self._take_stock(_watching.pop(self))

    def add(self, path: Path) -> None:
        """Count a file of code, with the weights that it names."""
        if path not in self._stamps:
            self._note(path)
            with suppress(OSError):
                for name in _QUOTED.findall(path.read_text("utf-8", "replace")):
                    for weights in _weights_named(name, (self._folder, path.parent)):
                        self._note(weights)

    def news(self) -> Files:
        """Return what has been learned since the last call."""
        news, self._news = self._news, {}
        return news

    def _take_stock(self, opened: Mapping[str, bool]) -> None:
        if len(sys.modules) != len(self._modules):
            modules = dict(sys.modules)
            for name in modules.keys() - self._modules:
                file = getattr(modules[name], "__dict__", {}).get("__file__")
                own = name.partition(".")[0] == self._package
                if isinstance(file, str) and (own or _is_the_users(Path(file))):
                    self.add(Path(file).absolute())
            self._modules = set(modules)
        for name, writing in opened.items():
            path = Path(name).absolute()
            # Hidden files hold keys and caches, which may change without the model's changing.
            parts = Path(self._name(path)).parts
            hidden = any(re.match(r"\.\w|__pycache__", part) for part in parts)
            if not hidden and _is_the_users(path):
                self._note(path, writing=writing)

    def _note(self, path: Path, *, writing: bool = False) -> None:
        with suppress(OSError, ValueError):
            if not path.is_file():
                return
            stamp = None if writing else (path.stat().st_mtime_ns, path.stat().st_size)
            if path not in self._stamps:
                self._stamps[path], self._news[self._name(path)] = stamp, stamp and _digest(path)
            elif self._stamps[path] not in (stamp, None):
                self._stamps[path] = self._news[self._name(path)] = None

    def _name(self, path: Path) -> str:
        inside = path.is_relative_to(self._folder)
        return (path.relative_to(self._folder) if inside else path).as_posix()


def require_unchanged(model: str, files: Files) -> None:
    """Refuse a model whose files are not as a run noted them."""
    if changed := [name for name, was in files.items() if was and was != _digest(Path(name))]:
        raise ModelUnavailableError(
            f"{model} has changed since this run began: see {listed(changed, longest=200)}. "
            "Answers from before and after are not pooled. Put it back as it was, or start a new "
            "run."
        )


def _digest(path: Path) -> str | None:
    with suppress(OSError, ValueError):
        return file_sha256(path) if path.is_file() else None
    return None


def _weights_named(name: str, folders: tuple[Path, ...]) -> Iterator[Path]:
    for path in (folder / os.path.expanduser(name) for folder in folders):  # noqa: PTH111
        if name.endswith(_WEIGHTS):
            yield path
        elif name.strip("./\\ ") and os.path.isfile(path / "config.json"):  # noqa: PTH113
            yield from (file for file in path.iterdir() if file.suffix in _WEIGHTS)


def _is_the_users(path: Path) -> bool:
    installed = {"site-packages", "dist-packages"}.intersection(path.parts)
    return not installed and not f"{path}{os.sep}".startswith(_not_the_users())


@cache
def _not_the_users() -> tuple[str, ...]:
    pythons = (sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "scripts"))
    return tuple(f"{folder}{os.sep}" for folder in (*_SYSTEM, *pythons, Path(__file__).parents[2]))


@cache
def _listen() -> None:
    """Add the hook once, since it can never be taken away."""

    def hook(event: str, args: tuple[Any, ...]) -> None:
        if _watching and event == "open" and not isinstance(args[0], int):
            opened, path = [*_watching.values()][-1], os.fsdecode(args[0])
            opened[path] = bool(args[2] & _WRITING) or opened.get(path, False)

    sys.addaudithook(hook)
