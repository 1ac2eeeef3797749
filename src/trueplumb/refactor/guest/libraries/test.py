"""The step `see.test` in an exported file, where no interpreter holds the project's tests."""

import json
import os
import sys
import tempfile
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any, NoReturn

from ..chance import Chance
from ..clock import replace
from ..descriptions import Seen
from ..suite.calls import Call, Replay
from ..suite.functions import Functions
from ..suite.session import Session


class TestSteps:
    """Runs the test in a fork, with a pytest session of its own."""

    def __init__(self, see: Any) -> None:
        self._see = see

    def __call__(self, *where: Any, **changes: Any) -> Seen:
        """Return what the call does, or else why it was not made."""
        reading, self._writing = os.pipe()
        if (pid := os.fork()) == 0:
            try:
                self._replayed(Replay(*where, **changes))
            except Exception as error:
                self._end({"was not called, since": repr(error)})
            finally:
                os._exit(0)
        os.close(self._writing)
        with os.fdopen(reading) as stream:
            said = stream.read()
        os.waitpid(pid, 0)
        return dict(json.loads(said or '{"ends": "its process"}'))

    def _replayed(self, replay: Replay) -> None:
        see, root, chance = self._see, self._see.root, Chance()
        file, name = replay.name.partition(":")[0], replay.test.partition("::")[0]
        other = self._forget(f"{root}/{file}")
        see.close()
        for stand_in in (*see.clock.stand_ins(), (tempfile, "tempdir", see.folder.path)):
            replace(*stand_in)
        # This stops connections and processes.
        see._outside.tried = lambda _: None
        session, functions = Session(root), Functions(root)

        def take(call: Call) -> None:
            given = call.given(see)
            see.__enter__().adopt()
            chance.reset(0)
            self._end({"given": given, **call.seen(see)})

        def opened() -> None:
            functions.load(other)
            chance.reset(0)
            replay.run(session, functions, take)
            self._end({"was not called, since": f"{replay.test} did not get that far"})

        chance.reset(0)
        problem = session.open([name], f"{see.folder.path}/pytest", opened)
        self._end({"was not called, since": problem})

    def _forget(self, path: str) -> dict[str, str]:
        """Forget the project's modules, and have the pinned file stand in the place of `path`.

        Return that module's name, by its file.
        """
        root, loader = self._see.root, SourceFileLoader
        pinned, modules = os.environ.get("PINNED_FILE"), {}
        for name, module in [*sys.modules.items()]:
            file = str(getattr(module, "__dict__", {}).get("__file__"))
            if file == path or (pinned and file == str(Path(root, pinned))):
                modules[path.removeprefix(f"{root}/")] = name
                del sys.modules[name]
            elif file.startswith(f"{root}/") and not file.startswith(sys.prefix):
                del sys.modules[name]
        if pinned:
            code, get = compile(Path(root, pinned).read_bytes(), path, "exec"), loader.get_code
            replace(loader, "get_code", lambda it, name: code if it.path == path else get(it, name))
        return modules

    def _end(self, seen: Seen) -> NoReturn:
        os.write(self._writing, json.dumps(seen).encode())
        os._exit(0)
