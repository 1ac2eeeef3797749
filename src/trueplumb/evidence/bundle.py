"""A run's folder: its plan, inputs, ledger and what is derived from them."""

import hashlib
import itertools
import os
import shlex
import shutil
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from trueplumb.errors import InputError, TrueplumbError, UsageError
from trueplumb.evidence.findings import Findings
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan, PlanRecord, hashes
from trueplumb.phrases import listed

PLAN_FILE = "plan.json"
FINDINGS_FILE = "findings.json"
LEDGER_FILE = "answers.jsonl"
CHECKSUMS_FILE = "SHA256SUMS"
# People write their labels into this one, so it may change, and is never written over.
SHEET_FILE = "to-label.csv"
_LOCK_FILE, _STOP_FILE = ".lock", ".stop"
# Looking at a lock takes it for a moment. A writer waits that out, and lookers take turns.
_PATIENCE_SECONDS = 0.5
_LOOKING = threading.Lock()


@dataclass(frozen=True)
class Bundle:
    """One run on disk. Nothing in it names its own path, so it can be moved."""

    path: Path

    @classmethod
    @contextmanager
    def create(cls, results: Path, plan: Plan, ledger: Ledger | None = None) -> Iterator["Bundle"]:
        """Make and lock a folder named for the time, with a copy of the ledger.

        The plan comes last, so that whoever sees the run sees it whole, and locked.
        """
        make_results(results)
        stamp = datetime.now(UTC).strftime("%Y-%m-%d_%H-%M-%SZ")
        for attempt in itertools.count(1):
            bundle = cls(results / (stamp if attempt == 1 else f"{stamp}-{attempt}"))
            try:
                bundle.path.mkdir()
            except FileExistsError:
                continue
            break
        with ExitStack() as held:
            try:
                # Bundles hold users' text. In a folder that holds other things, hide only this one.
                if not (results / ".gitignore").exists() or not _ignores_all(results):
                    bundle.write(".gitignore", b"*\n")
                held.enter_context(bundle.locked())
                for name, content in plan.inputs.items():
                    bundle.write(f"inputs/{name}", content)
                if ledger is not None and ledger.next_seq():
                    write_whole(bundle.path / LEDGER_FILE, ledger.lines())
                bundle.write(PLAN_FILE, plan.record.to_bytes())
            except BaseException:
                shutil.rmtree(bundle.path, ignore_errors=True)
                raise
            yield bundle

    @property
    def name(self) -> str:
        """The run's name, which is its folder's."""
        return self.path.resolve().name

    @property
    def in_shell(self) -> str:
        """The folder as a word to paste into a command. Windows takes forward slashes too."""
        return shlex.quote(self.path.as_posix())

    def ledger(self) -> Ledger:
        """Return the run's ledger."""
        return Ledger(self.path / LEDGER_FILE)

    def record(self) -> PlanRecord:
        """Read plan.json."""
        return PlanRecord.parse((path := self.path / PLAN_FILE).read_bytes(), path)

    def plan(self, *, checked: bool = True) -> Plan:
        """Read the plan with its inputs. They and the answers must be as the run left them."""
        record = self.record()
        if checked:
            self._require_unchanged(PLAN_FILE, LEDGER_FILE)
        stored = {path.name: path for path in self.path.glob("inputs/*")}
        inputs = {name: stored[name].read_bytes() for name in record.sha256 if name in stored}
        for name, _ in record.sha256.items() - hashes(inputs).items():
            raise InputError(
                f"{self.path / 'inputs' / name}: it is missing or has changed since the run. "
                "Restore it from a copy."
            )
        return Plan(record, inputs)

    def findings(self, *, checked: bool = True) -> Findings | None:
        """Read findings.json, as the run left it; None if the run did not get that far."""
        if not (path := self.path / FINDINGS_FILE).exists():
            return None
        findings = Findings.parse(path.read_bytes(), path)
        if checked:
            self._require_unchanged(PLAN_FILE, LEDGER_FILE, FINDINGS_FILE)
        return findings

    def finish(self, derived: Mapping[str, bytes], findings: Findings) -> None:
        """Write what was derived, with checksums. The findings come last, and mark the end."""
        for name, content in derived.items():
            if name != SHEET_FILE or not (self.path / name).exists():
                self.write(name, content)
        kept = [name for name in (PLAN_FILE, LEDGER_FILE) if (self.path / name).exists()]
        files = {**derived, FINDINGS_FILE: findings.as_json().encode()}
        sums = dict(sorted((hashes(files) | {n: file_sha256(self.path / n) for n in kept}).items()))
        self.write(CHECKSUMS_FILE, "".join(f"{h}  {name}\n" for name, h in sums.items()).encode())
        self.write(FINDINGS_FILE, files[FINDINGS_FILE])

    def unfinish(self) -> None:
        """Take away the marks of the end, before more answers are added."""
        sheet, listing = self.path / SHEET_FILE, self.path / CHECKSUMS_FILE
        if (
            sheet.exists()
            and listing.exists()
            and file_sha256(sheet).encode() in listing.read_bytes()
        ):
            sheet.unlink()
        for name in (FINDINGS_FILE, CHECKSUMS_FILE):
            (self.path / name).unlink(missing_ok=True)

    def changed_files(self) -> list[str]:
        """Name the files that are missing, or are not as they were when the run ended."""
        sums = {f"inputs/{name}": digest for name, digest in self.record().sha256.items()}
        if (stored := self._checksums()) is None:
            return [CHECKSUMS_FILE]
        sums |= stored
        sums.pop(SHEET_FILE, None)
        here = {p.relative_to(self.path).as_posix(): p for p in self.path.rglob("*") if p.is_file()}
        found = {name: file_sha256(here[name]) for name in sums if name in here}
        return [name for name, digest in sums.items() if found.get(name) != digest]

    def require_whole(self) -> None:
        """Refuse a finished run unless every file is as it left it."""
        if changed := self.changed_files():
            raise self.changed_error(changed)

    def changed_error(self, names: Iterable[str]) -> InputError:
        """Build the error for a run whose files are missing, or not as it left them."""
        return InputError(
            f"{self.path}: {listed(names)} changed since the run, or went missing, so its verdicts "
            "do not stand. Restore it from a copy, or run again."
        )

    def write(self, name: str, content: bytes) -> None:
        """Write one of the run's files."""
        (self.path / name).parent.mkdir(exist_ok=True)
        write_whole(self.path / name, content)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out. The lock dies with its process."""
        lock = FileLock(self.path / _LOCK_FILE, timeout=_PATIENCE_SECONDS)
        try:
            lock.acquire()
        except Timeout:
            raise TrueplumbError(
                f"{self.path}: another process is writing this run. Wait for it to end."
            ) from None
        try:
            (self.path / _STOP_FILE).unlink(missing_ok=True)
            yield
        finally:
            with suppress(OSError):
                (self.path / _STOP_FILE).unlink()
            lock.release()

    def is_locked(self) -> bool:
        """Say whether any process is writing this run."""
        if not (path := self.path / _LOCK_FILE).exists():
            return False
        try:
            with _LOOKING, FileLock(path, timeout=0):
                return False
        except OSError as error:
            return isinstance(error, Timeout)

    def ask_to_stop(self) -> None:
        """Leave word for the process that is writing this run."""
        (self.path / _STOP_FILE).touch()

    def is_asked_to_stop(self) -> bool:
        """Say whether that word was left since the lock was taken."""
        return (self.path / _STOP_FILE).exists()

    def _checksums(self) -> dict[str, str] | None:
        """Read SHA256SUMS. One that was cut short vouches for nothing that it no longer names."""
        if not (listing := self.path / CHECKSUMS_FILE).is_file():
            return None
        present = (n for n in (PLAN_FILE, LEDGER_FILE, FINDINGS_FILE) if (self.path / n).exists())
        lines = listing.read_text("ascii", "replace").splitlines()
        return dict.fromkeys(present, "") | {line[66:]: line[:64] for line in lines}

    def _require_unchanged(self, *names: str) -> None:
        sums = self._checksums() or {}
        paths = {name: self.path / name for name in names if name in sums}
        if changed := [n for n, p in paths.items() if not p.is_file() or file_sha256(p) != sums[n]]:
            raise self.changed_error(changed)


def make_results(results: Path) -> None:
    """Make a folder for runs. An empty one is ours, so git is told to ignore all of it."""
    results.mkdir(parents=True, exist_ok=True)
    if not any(results.iterdir()):
        write_whole(results / ".gitignore", b"*\n")


def require_place(path: Path, what: str) -> None:
    """Refuse a path that is a folder or a device, or lies in no folder."""
    if (path.exists() and not path.is_file()) or not path.absolute().parent.is_dir():
        raise UsageError(
            f"{path}: a {what} cannot be saved there. Name a file in a folder that exists."
        )


def write_whole(target: Path, content: bytes | Iterable[bytes]) -> None:
    """Write a file whole or not at all."""
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from None
    finally:
        partial.unlink(missing_ok=True)


def file_sha256(path: Path) -> str:
    """Hash a file as it is stored."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _ignores_all(folder: Path) -> bool:
    return (folder / ".gitignore").read_bytes().strip() == b"*"
