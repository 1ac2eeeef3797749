"""Find a checkpoint at a pinned revision, and the device to run it on."""

import hashlib
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from trueplumb.errors import ModelUnavailableError, UsageError
from trueplumb.models.protocol import Say, Spec
from trueplumb.models.remote.addresses import is_in_clear
from trueplumb.models.remote.keys import setting
from trueplumb.phrases import quoted, shortened

_SUFFIXES = (".json", ".safetensors", ".txt", ".model", ".jinja")


class Checkpoint(NamedTuple):
    """A folder of weights. Its revision is a commit on the hub, or a digest of its files."""

    folder: Path
    revision: str


def find_checkpoint(spec: Spec, repository: str, say: Say, only: Sequence[str] = ()) -> Checkpoint:
    """Return a local folder, or download a repository's weights, which are never a pickle.

    `only` narrows the files to those that match, and its first must be a plain name.
    """
    folder = Path(repository).expanduser()
    if folder.is_dir():
        return Checkpoint(folder, _digest(folder))
    if repository.startswith((".", "/", "~")) or folder.is_file():
        raise ModelUnavailableError(
            f"{repository}: there is no such folder. Name the one that holds the weights."
        )
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub
    from huggingface_hub.utils.tqdm import disable_progress_bars

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    revision = spec.options.get("revision")
    # With None, the hub's client would send the token that `hf auth login` saved.
    token: str | bool | None
    token = False if is_in_clear(huggingface_hub.constants.ENDPOINT) else setting("HF_TOKEN")
    first = only[0] if only else "config.json"
    try:
        known = huggingface_hub.try_to_load_from_cache(repository, first, revision=revision)
        if not isinstance(known, str):
            say(f"Fetching {repository} from the Hugging Face hub.")
        if isinstance(known, str) or not sys.stderr.isatty():
            disable_progress_bars()
        # A mirror's index can name a commit that it does not hold, so go by a file's own commit.
        got = huggingface_hub.hf_hub_download(repository, first, revision=revision, token=token)
        found = huggingface_hub.snapshot_download(
            repository,
            revision=Path(str(got)).parents[first.count("/")].name,
            token=token,
            allow_patterns=list(only) or [f"*{suffix}" for suffix in _SUFFIXES],
            ignore_patterns=None if only else ["*/*", "consolidated*"],
        )
    except Exception as error:  # the hub's client passes on its HTTP library's errors too
        raise ModelUnavailableError(
            f"{repository} could not be fetched from the Hugging Face hub ({first_line(error)}). "
            "Check the name and the revision, and set HF_TOKEN for a private model."
        ) from None
    return Checkpoint(Path(str(found)), Path(str(found)).name)


def find_device(spec: Spec) -> str:
    """Return the device asked for, or the best there is. A GPU is never swapped for the CPU."""
    import torch

    asked = spec.options.get("device", "auto")
    best = torch.accelerator.current_accelerator(check_available=True)
    if asked == "auto" or (asked == "gpu" and best is not None):
        return "cpu" if best is None else best.type
    try:
        device = torch.device("cuda" if asked == "gpu" else asked)
    except RuntimeError:
        raise UsageError(
            f"{spec.name}: there is no device {quoted(asked)}. Use cpu, cuda, cuda:N or mps."
        ) from None
    here = best is not None and best.type == device.type
    if device.type != "cpu" and not (
        here and (device.index or 0) < torch.accelerator.device_count()
    ):
        raise off_the_device(spec, asked)
    return str(device)


def off_the_device(spec: Spec, device: str) -> ModelUnavailableError:
    """Return the error for a model that is not where it was asked to be."""
    return ModelUnavailableError(
        f"{spec.name} was to run on {device}, but PyTorch cannot use it here, and the CPU is not "
        "taken in its place. Check the driver, the GPU's memory and PyTorch's build, or ask for "
        "--device cpu."
    )


def first_line(error: BaseException) -> str:
    """Return a library's reason for an error, short enough for a message."""
    return shortened(str(error).strip().partition("\n")[0], 200).rstrip(".") or type(error).__name__


def _digest(folder: Path) -> str:
    whole = hashlib.sha256()
    for path in sorted(p for p in folder.rglob("*") if p.suffix in _SUFFIXES and p.is_file()):
        inside = path.relative_to(folder)
        # A training run keeps earlier checkpoints beside the last, and they are not loaded.
        if not inside.parts[0].startswith(("checkpoint-", ".")):
            with path.open("rb") as file:
                whole.update(
                    inside.as_posix().encode() + hashlib.file_digest(file, "sha256").digest()
                )
    return f"sha256:{whole.hexdigest()}"
