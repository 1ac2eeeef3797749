"""Find a checkpoint at a pinned revision, and the device to run it on."""

import hashlib
import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from trueplumb.errors import ModelUnavailableError, UsageError
from trueplumb.evidence.bundle import file_sha256
from trueplumb.models.protocol import Say, Spec
from trueplumb.models.remote.addresses import is_in_clear
from trueplumb.models.remote.keys import setting
from trueplumb.phrases import quoted, shortened
from trueplumb.spelling import named

_SUFFIXES = (".json", ".safetensors", ".txt", ".model", ".jinja")


@contextmanager
def unavailable(what: str, remedy: str) -> Iterator[None]:
    """Say why a model cannot be had. The libraries that load models have no root error."""
    try:
        yield
    except Exception as error:
        raise ModelUnavailableError(f"{what} ({first_line(error)}). {remedy}") from None


@contextmanager
def our_checkpoint(
    title: str, repository: str, revision: str, megabytes: int, files: Sequence[str], say: Say
) -> Iterator[Path]:
    """Yield the folder to load one of our own models from. The network is needed only once."""
    hub, place = _hub(), {"repo_id": repository, "revision": revision}
    paths = [hub.try_to_load_from_cache(filename=name, **place) for name in files]
    if not all(isinstance(path, str) for path in paths):
        say(f"Downloading the {title} model, once: {repository}, {megabytes} MB.")
        with unavailable(
            f"The {title} model could not be downloaded from the Hugging Face hub",
            "It needs the network once. A file of predictions needs no model.",
        ):
            # One quick question first, since a download retries for long before it gives up.
            url = hub.hf_hub_url(filename=files[0], **place)
            hub.get_hf_file_metadata(url, token=False, timeout=15)
            paths = [hub.hf_hub_download(filename=name, token=False, **place) for name in files]
    folder = Path(paths[0]).parents[files[0].count("/")]
    remedy = f"Delete the folder {folder.parents[1]} so that they are downloaded again."
    with unavailable(f"The {title} model's files cannot be loaded", remedy):
        yield folder


def plain_tokenizer(folder: Path) -> Callable[[list[str]], Any]:
    """Tokenise with tokenizers 1, or with the 0.x that transformers still asks for."""
    import tokenizers

    loaded: Any = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    if hasattr(loaded, "compile"):
        plain = {"padding": None, "truncation": None, "encode_special_tokens": True}
        return partial(loaded.compile().encode_batch, **plain)
    loaded.no_padding()
    loaded.no_truncation()
    loaded.encode_special_tokens = True
    return partial(loaded.encode_batch_fast)


def find_checkpoint(
    spec: Spec, repository: str, say: Say, only: Sequence[str] = ()
) -> tuple[Path, dict[str, str]]:
    """Return a local folder, or download a repository's weights, which are never a pickle.

    With it come its name and its revision: a commit on the hub, or a digest of its files. `only`
    narrows the files to those that match, and its first must be a plain name.
    """
    if (folder := Path(repository).expanduser()).is_dir():
        return folder, {"repository": folder.name, "revision": _digest(folder)}
    if repository.startswith((".", "/", "~")) or folder.is_file():
        raise ModelUnavailableError(
            f"{repository}: there is no such folder. Name the one that holds the weights."
        )
    hub, revision, first = _hub(), spec.options.get("revision"), (*only, "config.json")[0]
    # With None, the hub's client would send the token that `hf auth login` saved.
    token = False if is_in_clear(hub.constants.ENDPOINT) else setting("HF_TOKEN")
    with unavailable(
        f"{repository} could not be fetched from the Hugging Face hub",
        "Check the name and the revision, and set HF_TOKEN for a private model.",
    ):
        if isinstance(hub.try_to_load_from_cache(repository, first, revision=revision), str):
            hub.utils.disable_progress_bars()
        else:
            say(f"Fetching {repository} from the Hugging Face hub.")
        # A mirror's index can name a commit that it does not hold, so go by a file's own commit.
        file = hub.hf_hub_download(repository, first, revision=revision, token=token)
        folder = Path(file).parents[first.count("/")]
        hub.snapshot_download(
            repository,
            revision=folder.name,
            token=token,
            allow_patterns=list(only) or [f"*{suffix}" for suffix in _SUFFIXES],
            ignore_patterns=None if only else ["*/*", "consolidated*"],
        )
    return folder, {"repository": repository, "revision": folder.name}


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
    count = torch.accelerator.device_count() if best and best.type == device.type else 0
    if device.type != "cpu" and (device.index or 0) >= count:
        raise off_the_device(spec, asked)
    return str(device)


def off_the_device(spec: Spec, device: str) -> ModelUnavailableError:
    """Return the error for a model that is not where it was asked to be."""
    return ModelUnavailableError(
        f"{spec.name} was to run on {device}, but PyTorch cannot use it here, and the CPU is not "
        "taken in its place. Check the driver, the GPU's memory and PyTorch's build, or ask for "
        f"{named('device', 'cpu')}."
    )


def first_line(error: BaseException) -> str:
    """Return a library's reason for an error, short enough for a message."""
    return shortened(str(error).strip().partition("\n")[0], 200).rstrip(".") or type(error).__name__


def _hub() -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub
    from huggingface_hub.utils.tqdm import disable_progress_bars

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    if not sys.stderr.isatty():
        disable_progress_bars()
    return huggingface_hub


def _digest(folder: Path) -> str:
    whole = hashlib.sha256()
    for path in sorted(p for p in folder.rglob("*") if p.suffix in _SUFFIXES and p.is_file()):
        inside = path.relative_to(folder)
        # A training run keeps earlier checkpoints beside the last, and they are not loaded.
        if not inside.parts[0].startswith(("checkpoint-", ".")):
            whole.update(inside.as_posix().encode() + bytes.fromhex(file_sha256(path)))
    return f"sha256:{whole.hexdigest()}"
