"""Several versions of one program in one process, each with its own modules."""

import decimal
import importlib
import sys
import types
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from time import process_time
from typing import Any

from . import names
from .importing import registries

NAMES = {name: value for name, value in vars(names).items() if name[0] != "_"}

_compiled: dict[tuple[str, str | None], types.CodeType] = {}


class _Loader(SourceFileLoader):
    source: str | None = None

    def get_code(self, _: str) -> types.CodeType:
        if (key := (self.path, self.source)) not in _compiled:
            source = self.get_data(self.path) if self.source is None else self.source
            _compiled[key] = self.source_to_code(source, self.path)
        return _compiled[key]


class Version:
    """The files under `root`, but for those whose text is in `overlay`.

    `tops` are the program's top-level names, and `paths` the folders that hold them. `loose`
    gives the file of any that an import would not find. `attempts` are those of its import,
    and `dated` says whether that read the date.
    """

    current: "Version | None" = None

    def __init__(self, about: dict[str, Any]) -> None:
        self.about, self.root, self.tops = about, about["root"], frozenset(about["tops"])
        self.paths = [
            str(Path(self.root, path)) for path in sorted(about["paths"], key=len, reverse=True)
        ]
        self.overlay = {str(Path(self.root, p)): s for p, s in about["overlay"].items()}
        self.failures: dict[str, BaseException] = {}
        self.seconds, self.attempts, self.dated = 0.0, list[Any](), False
        self._modules: dict[str, types.ModuleType] = {}
        self._context = decimal.Context()
        self._count, self._tables = 0, None

    def load(self, only: str | None = None) -> None:
        """Import the modules afresh. One that cannot be is kept in `failures`."""
        self.enter()
        for name in self.imported():
            del sys.modules[name]
        registries.renew()
        decimal.setcontext(decimal.Context())
        self.failures, started = {}, process_time()
        for name in [only] if only else self.about["modules"]:
            try:
                importlib.import_module(name)
            except BaseException as error:
                self.failures[name] = error
        self.seconds, self._count = process_time() - started, 0
        self._context = decimal.getcontext()

    def enter(self) -> None:
        """Make this the version that imports find."""
        if (other := Version.current) is self:
            return
        if other is None:
            sys.meta_path.insert(0, Version)
        else:
            if len(sys.modules) != other._count:
                other._modules = other.imported()
            other._context, other._tables = decimal.getcontext(), registries.tables()
            for name in other._modules:
                sys.modules.pop(name, None)
        sys.modules.update(self._modules)
        decimal.setcontext(self._context)
        registries.use_tables(self._tables)
        Version.current, self._count = self, len(sys.modules)

    def imported(self) -> dict[str, types.ModuleType]:
        """Return the program's modules that have been imported."""
        names = [name for name in sys.modules if name.partition(".")[0] in self.tops]
        return {name: sys.modules[name] for name in names}

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Find one of the current version's modules, for `import`."""
        if (version := cls.current) is None or name.partition(".")[0] not in version.tops:
            return None
        if loose := version.about["loose"].get(name):
            file = str(Path(version.root, loose))
            spec = spec_from_file_location(name, file, loader=_Loader(name, file))
        else:
            spec = PathFinder.find_spec(name, path or version.paths, target)
        if spec is None:
            # An installed copy of the program must never stand in for this version.
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        if spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = loader = _Loader(name, spec.origin)
            loader.source = version.overlay.get(spec.origin)
        return spec
