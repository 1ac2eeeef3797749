"""The results folder as the page sees it. Nothing outside it is opened."""

import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO

from trueplumb import registry
from trueplumb.errors import InputError
from trueplumb.evidence.bundle import FINDINGS_FILE, PLAN_FILE, Bundle
from trueplumb.phrases import quoted
from trueplumb.runs.history import ARCHIVE, RunSummary, bundles_in, instrument_name, summary_of
from trueplumb.runs.page import Page
from trueplumb.web.site import RefusalError

Stamp = tuple[tuple[str, int, int, int], ...] | None


def open_run(results: Path, name: str) -> Bundle:
    """Find a run by its whole name, among the folders that are there."""
    for folder in (*results.glob("*"), *(results / ARCHIVE).glob("*")):
        if folder.name == name and (folder / PLAN_FILE).is_file() and is_within(folder, results):
            return Bundle(folder)
    raise RefusalError(404, f"There is no run {quoted(name)}. It may have been moved or deleted.")


def is_within(path: Path, results: Path) -> bool:
    """Say whether a path, and every link under it, stays inside the results folder."""
    root = results.resolve()
    if not path.resolve().is_relative_to(root):
        return False
    links = (own for own in path.rglob("*") if own.is_symlink())
    return all(not link.is_dir() and link.resolve().is_relative_to(root) for link in links)


def stamp_of(bundle: Bundle) -> Stamp:
    """Return what changes whenever a file of a finished run does; None for any other run."""
    try:
        stats = {name: path.stat() for name, path in files_of(bundle).items()}
    except OSError:
        return None
    if FINDINGS_FILE not in stats:
        return None
    return tuple(
        (name, own.st_mtime_ns, own.st_ctime_ns, own.st_size) for name, own in stats.items()
    )


def changed_files(bundle: Bundle) -> list[str]:
    """Name the files of a finished run that are not as it left them."""
    try:
        return bundle.changed_files() if stamp_of(bundle) else []
    except InputError:
        return [PLAN_FILE]


def whole_run(results: Path, name: str) -> Bundle:
    """Find a run whose findings are to be shown or built on, and refuse one that was changed."""
    if changed := changed_files(bundle := open_run(results, name)):
        raise bundle.changed_error(changed)
    return bundle


def path_in_run(results: Path, name: str) -> Path:
    """Find the folder of a whole run or, as RUN/FILE, one of its files."""
    run, _, file = name.partition("/")
    bundle = whole_run(results, run)
    if (path := files_of(bundle).get(file) if file else bundle.path) is None:
        raise RefusalError(404, f"This run has no file {quoted(file)}.")
    return path


def checked_summary(bundle: Bundle) -> RunSummary:
    """Summarise a run that nobody is writing. One that was changed has no verdict."""
    if changed_files(bundle):
        return RunSummary(run=bundle.name, status="unreadable")
    return summary_of(bundle, running=False)


def page_of(bundle: Bundle) -> Page:
    """Return what a run's instrument adds to the page; nothing, if its plan cannot be read."""
    name = instrument_name(bundle)
    return Page() if name is None else registry.page(name)


def files_of(bundle: Bundle) -> dict[str, Path]:
    """Return a run's files by their names in it."""
    found = (p for p in sorted(bundle.path.rglob("*")) if p.is_file() and p.name[0] != ".")
    return {path.relative_to(bundle.path).as_posix(): path for path in found}


def zipped(bundle: Bundle) -> IO[bytes]:
    """Return the whole run as an archive, in a file that goes when it is closed."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name, path in files_of(bundle).items():
            archive.write(path, f"{bundle.name}/{name}")
    file.seek(0)
    return file


class Summaries:
    """Summaries of the runs, each read once for as long as its files stay the same."""

    def __init__(self, results: Path, is_running: Callable[[Bundle], bool]) -> None:
        self._results, self._is_running = results, is_running
        self._known: dict[Path, tuple[Stamp, RunSummary]] = {}

    def summary(self, bundle: Bundle) -> RunSummary:
        """Summarise a run as it is now."""
        if (running := self._is_running(bundle)) or (stamp := stamp_of(bundle)) is None:
            return summary_of(bundle, running=running)
        if self._known.get(bundle.path, (None,))[0] != stamp:
            self._known[bundle.path] = stamp, checked_summary(bundle)
        return self._known[bundle.path][1]

    def bundles(self) -> list[Bundle]:
        """Return every run that is not archived, oldest first."""
        return [b for b in bundles_in(self._results) if is_within(b.path, self._results)]
