"""Nebius sandboxes. This was written from contree-sdk's source, and has never met the service.

The service keeps a file system and no process, so each job starts an interpreter and loads again.
It has no way to delete an image, so every job is disposable, and makes none.
"""

import io
import json
import os
import shlex
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from trueplumb.errors import StoppedError, TrueplumbError, UsageError
from trueplumb.models.remote import keys
from trueplumb.models.remote.addresses import is_in_clear
from trueplumb.refactor.guest.results import Job
from trueplumb.refactor.sandbox.local import BOOT, GUEST, MEANS, Checkpoint
from trueplumb.spelling import named

IMAGE = "docker://docker.io/library/python:3.12-slim"
_HOME = "/trueplumb"
# The most of standard output that the service keeps.
_MOST_OUTPUT = 10 * 1_024 * 1_024


class NebiusSandbox:
    """Runs in the image that `python` names, or in a plain one of Python 3.12."""

    batch = 3.0

    def __init__(self, python: str | None) -> None:
        try:
            from contree_sdk import ContreeSync
            from contree_sdk.auth import IAMAuth
            from contree_sdk.config import ContreeConfig
        except ImportError:
            raise UsageError(
                f"{named('sandbox', 'nebius')} needs trueplumb's `nebius` extra. In the clone, "
                "run: pip install '.[nebius]'"
            ) from None
        key, project = keys.setting("NEBIUS_API_KEY"), keys.setting("NEBIUS_PROJECT_ID")
        # With no key, the SDK would send the variable's name as one.
        if not key or not project:
            raise UsageError("Nebius needs NEBIUS_API_KEY and NEBIUS_PROJECT_ID. Set both.")
        address = {"base_url": url} if (url := os.environ.get("CONTREE_BASE_URL")) else {}
        if url and is_in_clear(url):
            raise UsageError(
                "CONTREE_BASE_URL would be sent NEBIUS_API_KEY in clear. Use an https:// address."
            )
        self.python, self._key = python or IMAGE, key
        with self.calling():
            auth = IAMAuth(token=key, project_id=project, **address)
            self.image = ContreeSync(ContreeConfig(auth=auth)).images.oci(self.python)
        self._archives: dict[frozenset[tuple[str, bytes]], bytes] = {}

    def start(
        self, files: Mapping[str, bytes], environment: Mapping[str, str], setting: Job
    ) -> Checkpoint:
        """Pack the files as one archive, which the SDK uploads once and then finds by digest."""
        if (key := frozenset(files.items())) not in self._archives:
            program = {f"program/{name}": content for name, content in files.items()}
            guest = {f"guest/{p.relative_to(GUEST)}": p.read_bytes() for p in GUEST.rglob("*.py")}
            with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
                for name, content in (program | guest).items():
                    archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
            self._archives[key] = packed.getvalue()
        rights = {"path": [], "readable": ["/"], "scratch": f"{_HOME}/scratch", "use": MEANS}
        rights["writable"] = [f"{_HOME}/scratch"]
        return _Branch(
            self, self._archives[key], environment, [setting | rights | {"root": _Branch.root}]
        )

    @contextmanager
    def calling(self) -> Iterator[None]:
        """Turn a failure of the service into one message, with no key in it."""
        from contree_sdk.sdk.exceptions import ContreeError

        try:
            yield
        except ContreeError as error:
            said = str(error).replace(self._key, "<key>")[:300]
            raise StoppedError(
                f"The Nebius sandbox failed: {type(error).__name__}: {said}"
            ) from None


@dataclass
class _Branch(Checkpoint):
    owner: NebiusSandbox
    archive: bytes
    environment: Mapping[str, str]
    jobs: list[Job]
    root: str = f"{_HOME}/program"
    said: Job = field(default_factory=dict)
    heed: Callable[[], None] = lambda: None

    def ready(self) -> Job:
        if not self.said:
            self.said = self._run(self.jobs[:1])
            self.said["means"].insert(0, "nebius")
        return self.said

    def send(self, job: Job) -> Callable[[], Job]:
        if job["do"] != "load":
            return partial(self._run, [*self.jobs, job])
        self.jobs.append(job)
        return dict

    def close(self) -> None:
        pass

    def _run(self, jobs: list[Job]) -> dict[str, Any]:
        self.heed()
        command = (
            f"python3 -m zipfile -e {_HOME}/files.zip {_HOME} && mkdir -p {_HOME}/scratch && "
            f"python3 -s -B -c {shlex.quote(BOOT)} {_HOME}/guest {_HOME}/compiled"
        )
        with self.owner.calling():
            done = self.owner.image.run(
                shell=command,
                env=dict(self.environment),
                files={f"{_HOME}/files.zip": self.archive},
                stdin="".join(json.dumps(job) + "\n" for job in jobs).encode(),
                stdout=bytes,
                stderr=bytes,
                truncate_output_at=_MOST_OUTPUT,
                disposable=True,
            ).wait()
        if done.result.truncated:
            raise TrueplumbError("The sandbox's reply is over 10 MiB, the most that Nebius keeps.")
        replies = done.stdout.splitlines()
        if len(replies) != len(jobs):
            raise TrueplumbError(f"The sandbox's interpreter ended with the code {done.exit_code}.")
        return dict(json.loads(replies[-1]))
