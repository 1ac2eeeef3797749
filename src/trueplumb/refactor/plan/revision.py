"""A git repository's files as they were at a commit."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from trueplumb.errors import InputError, UsageError
from trueplumb.phrases import quoted, shortened
from trueplumb.refactor.plan.folders import Folder
from trueplumb.spelling import named


class Revision(Folder):
    """The working tree, with its changes since a commit undone.

    What has not changed is read from the disk. So both versions have the same line endings, links
    and submodules, and the same ignored files, such as a generated module.
    """

    def __init__(self, revision: str) -> None:
        top = _git(
            Path.cwd(),
            ["rev-parse", "--show-toplevel"],
            f"This folder is in no git repository. Use {named('git')} from inside one.",
        )
        super().__init__(Path(os.fsdecode(top.rstrip(b"\r\n"))).resolve())
        commit = _git(
            self.base,
            ["rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}"],
            f"This repository has no commit {quoted(revision)}. Give a branch, a tag or a hash, "
            "such as HEAD or main. If the clone is shallow, fetch it first.",
        )
        self._revision, self._commit = revision, commit.decode().strip()
        self._changed = set(self.changed([]))
        entries = (entry.partition("\t") for entry in self._listed("ls-tree", "-r", self._commit))
        # The plain files. A link or a submodule that has changed is taken to be new.
        self._kept = {name for mode, _, name in entries if mode.startswith("100")} & self._changed
        self._contents: dict[str, bytes] = {}

    def changed(self, within: Sequence[str]) -> list[str]:
        """Return the files that have changed or are untracked: all, or those `within` paths."""
        tracked = self._listed("diff", "--name-only", "--no-renames", self._commit, "--", *within)
        return tracked + self._listed("ls-files", "-o", "--exclude-standard", "--", *within)

    def name(self, file: str) -> str:
        """Name a file as git does."""
        return f"{self._revision}:{file}"

    def has(self, file: str) -> bool:
        """Say whether there was such a file."""
        own = self._followed(file)
        is_new = any(str(path) in self._changed for path in (own, *PurePosixPath(own).parents))
        return own in self._kept or (super().has(file) and not is_new)

    def under(self, folder: str) -> Iterator[str]:
        """Yield the files that were in a folder."""
        gone = (file for file in self._kept if PurePosixPath(file).is_relative_to(folder))
        return filter(self.has, sorted({*super().under(folder), *gone}))

    def read(self, file: str) -> bytes:
        """Return what a file held, as git would check it out."""
        if (own := self._followed(file)) not in self._kept:
            return super().read(file)
        if own not in self._contents:
            command = ["cat-file", "--filters", f"{self._commit}:{own}"]
            self._contents[own] = _git(self.base, command)
        return self._contents[own]

    def _followed(self, file: str) -> str:
        """Return the file that a path leads to, through any link that has not changed."""
        real = Path(os.path.realpath(self.base / file))
        if file in self._changed or not real.is_relative_to(self.base):
            return file
        return real.relative_to(self.base).as_posix()

    def _listed(self, command: str, *args: str) -> list[str]:
        names = _git(self.base, ["--literal-pathspecs", command, "-z", *args]).split(b"\0")
        return [os.fsdecode(name) for name in names if name]


def _git(folder: Path, args: Sequence[str], refusal: str | None = None) -> bytes:
    """Return what a git command writes. `refusal` says what its failure usually means."""
    try:
        done = subprocess.run(["git", *args], cwd=folder, capture_output=True, check=False)  # noqa: S603, S607
    except FileNotFoundError:
        raise UsageError("git is not installed. Install it, or give two folders.") from None
    if not done.returncode:
        return done.stdout
    said = shortened(done.stderr.decode(errors="replace"), 300)
    if refusal:
        raise UsageError(f"{refusal} (git says: {said})" if said else refusal)
    raise InputError(f"{folder}: git cannot read this repository. It says: {said}")
