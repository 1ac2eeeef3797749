"""A pytest session that has collected some files, and then runs any of their tests on demand."""

import builtins
import contextlib
import importlib.util
import io
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from time import monotonic, process_time  # The real ones, bound before the clock is stopped.
from typing import Any

from .unittests import Item, items_in

_CONFIGURATIONS = ("pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg", "setup.py", "manage.py")
# These come after the project's own options, and so overrule them.
_OPTIONS = "-qq --assert=plain --capture=sys --tb=native --color=no --maxfail=0 -p no:faulthandler"
# What keeps a plugin from starting processes, from timing a test, or from repeating or shuffling.
_OF_PLUGINS = {
    "pytest_benchmark": "--benchmark-disable",
    "pytest_cov": "--no-cov",
    "pytest_randomly": "-p no:randomly",
    "pytest_sugar": "-p no:sugar",
    "pytest_timeout": "--timeout=0",
    "xdist": "-n0",
}
_OF_TESTS = re.compile(r"/(conftest|tests|test_\w*|\w*_test)\.py$")
_MOST_EXAMPLES, _USAGE_ERROR = 30, 4


class Session:
    """`items` are the tests by their names, and `broken` says why a file could not be collected.

    It is pytest's plugin. Files are begun for some processor `seconds`, and the rest are `left`.
    `shared` are the seconds that went on fixtures of the whole session.
    """

    def __init__(self, root: str, seconds: float = 3_600) -> None:
        self._root, self._seconds = root, seconds
        self.items: dict[str, Any] = {}
        self.broken: dict[str, str] = {}
        self.left, self._begun = 0, 0.0
        self._outcome, self._error = "", ""
        self.shared, self._sharing = 0.0, list[float]()

    def open(self, files: list[str], temporary: str, then: Callable[[], None]) -> str:
        """Collect files, and call `then`, which must not return. Or else say what went wrong."""
        self._then, paths = then, [f"{self._root}/{file}" for file in files]
        os.chdir(home := self._home(paths))
        sys.path[:0] = [home, f"{home}/src"]
        options = [*_OPTIONS.split(), f"--basetemp={temporary}", "--continue-on-collection-errors"]
        options += [f"--rootdir={self._root}", f"--confcutdir={self._root}"]
        known = (o for name, own in _OF_PLUGINS.items() for o in own.split() if _is_there(name))
        self._import, builtins.__import__ = builtins.__import__, self._lenient
        if not _is_there("pytest"):
            return self._without_pytest(files)
        import pytest

        for more in ([*known], ["-o", "addopts="]):
            said = io.StringIO()
            with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
                try:
                    code = pytest.main([*options, *more, *paths], plugins=[self])
                except Exception as error:
                    return f"{type(error).__name__}: {error}"
            if code != _USAGE_ERROR or "conftest" in said.getvalue():
                break
        return self._cause(said.getvalue())

    def run(self, name: str, following: str | None = None) -> tuple[str, str]:
        """Return whether a test passed, failed or was skipped, and what it raised."""
        item, self._outcome, self._error = self.items[name], "passed", ""
        if isinstance(item, Item):
            outcome, said = item.run()
            return outcome, said and self._cause(said)
        item.ihook.pytest_runtest_protocol(item=item, nextitem=self.items.get(following or ""))
        return self._outcome, self._error

    def pytest_make_collect_report(self, collector: Any) -> Any:
        """Pass over a file once the time is up."""
        import pytest

        if not isinstance(collector, pytest.Module):
            return None
        self._begun = self._begun or process_time()
        if process_time() > self._begun + self._seconds:
            self.left += 1
            return sys.modules["_pytest.reports"].CollectReport(
                collector.nodeid, "passed", None, []
            )
        return None

    def pytest_collectreport(self, report: Any) -> None:
        """Note why a file could not be collected."""
        if report.failed:
            self.broken[report.nodeid] = self._cause(report.longreprtext)

    def pytest_runtestloop(self, session: Any) -> None:
        """Hand over, in place of running the tests."""
        self.items = {item.nodeid: item for item in session.items}
        self._hand_over()

    def _without_pytest(self, files: list[str]) -> str:
        for file in files:
            try:
                self.items.update(items_in(self._root, file))
            except BaseException as error:
                self.broken[file] = self._cause(f"{type(error).__name__}: {error}")
        if self.items:
            self._hand_over()
        said = [f", and unittest met {error}" for error in self.broken.values()]
        return "".join(["the interpreter has no pytest", *said[:1]])

    def _hand_over(self) -> None:
        builtins.__import__ = self._import
        for item in self.items.values():
            settle(getattr(item, "function", None), 1, _MOST_EXAMPLES)
        self._then()

    def pytest_fixture_setup(self, fixturedef: Any) -> None:
        """A fixture is taken to last until the next begins."""
        self._lap()
        self._sharing += [monotonic()] if fixturedef.scope == "session" else []

    def pytest_runtest_makereport(self, call: Any) -> None:
        """Note the first exception."""
        self._lap()
        if call.excinfo is not None and not self._error:
            self._error = self._cause(call.excinfo.exconly().partition("\n")[0])

    def pytest_runtest_logreport(self, report: Any) -> None:
        """Note the first outcome that is no pass."""
        if self._outcome == "passed":
            self._outcome = report.outcome

    def _lenient(self, name: str, *args: Any, **kwargs: Any) -> Any:
        """Give a test None for a name that only the other version has, so that its file loads."""
        module = self._import(name, *args, **kwargs)
        names, importer = (args[2], args[0] or {}) if args[2:] else (None, {})
        is_test = names and _OF_TESTS.search(str(importer.get("__file__")))
        if is_test and str(getattr(module, "__file__", "")).startswith(self._root):
            vars(module).update(
                {n: None for n in names or () if n != "*" and not hasattr(module, n)}
            )
        return module

    def _lap(self) -> None:
        self.shared += monotonic() - self._sharing.pop() if self._sharing else 0

    def _home(self, paths: list[str]) -> str:
        """Return the project's folder, from which its tests are meant to be run."""
        above = (own for own in Path(os.path.commonpath(paths), "x").parents)
        inside = (own for own in above if own.is_relative_to(self._root))
        homes = (own for own in inside if any((own / name).is_file() for name in _CONFIGURATIONS))
        return str(next(homes, self._root))

    def _cause(self, said: str) -> str:
        """Return the line of pytest's words that names an error."""
        lines = [line.removeprefix("E ").strip() for line in said.splitlines() if line.strip()]
        errors = [
            line for line in lines if re.search(r"^[\w.> ]*(Error|Exception)\w*:|error:", line)
        ]
        return (errors or lines or ["it gave no reason"])[-1].replace(f"{self._root}/", "")[:200]


def _is_there(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def settle(test: Any, fewest: int, most: int) -> None:
    """Have a test of Hypothesis draw so many examples, and the same ones for any version."""
    if (before := getattr(test, "_hypothesis_internal_use_settings", None)) is None:
        return
    hypothesis = sys.modules["hypothesis"]
    test._hypothesis_internal_use_seed = 0
    test._hypothesis_internal_use_settings = hypothesis.settings(
        before,
        max_examples=min(max(before.max_examples, fewest), most),
        phases=[hypothesis.Phase.explicit, hypothesis.Phase.generate],
        suppress_health_check=[*hypothesis.HealthCheck],
        database=None,
        deadline=None,
    )
    # It would draw constants from the program's source, which differs between versions.
    providers: Any = sys.modules.get("hypothesis.internal.conjecture.providers")
    if hasattr(providers, "_get_local_constants"):
        providers._get_local_constants = lambda: providers._local_constants
