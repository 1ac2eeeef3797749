"""A Laya checkpoint in this process. A served one is asked through `jev`."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import laya
import transformers
from laya.router import resolve_model_spec

from trueplumb.errors import ModelUnavailableError
from trueplumb.models import options, prompts
from trueplumb.models.answers import failed
from trueplumb.models.local.checkpoints import (
    find_checkpoint,
    find_device,
    first_line,
    off_the_device,
)
from trueplumb.models.protocol import Limits, Material, ModelCard, Say, Spec
from trueplumb.models.remote import jev
from trueplumb.questions import Answer, Request

_FILES = ("rl_agent_config.json", "model.safetensors", "tokenizer/*", "encoder/*")


class LayaModel:
    """Laya cuts a long state, and leaves a GPU for the CPU, without an error. Both are caught."""

    def __init__(self, spec: Spec, material: Material, say: Say) -> None:
        self._spec, self._device = spec, find_device(spec)
        repository, subfolder = spec.target, spec.options.get("subfolder")
        if subfolder is None and not Path(repository).is_dir():
            repository, subfolder = resolve_model_spec(repository) or (repository, None)
        files = [f"{subfolder}/{name}" if subfolder else name for name in _FILES]
        folder, revision = find_checkpoint(spec, repository, say, files)
        transformers.logging.set_verbosity_error()
        try:
            with warnings.catch_warnings(record=True) as cautions:
                warnings.simplefilter("always", RuntimeWarning)
                self._agent = laya.load(str(folder.absolute()), self._device, subfolder=subfolder)
        except Exception as error:  # Laya has no root error of its own
            raise ModelUnavailableError(
                f"{spec.name} cannot be loaded ({first_line(error)}). Name a Laya checkpoint."
            ) from None
        self._require_device()
        self._budgets = {
            key: options.count(spec, key, self._agent.cfg.get(key, default))
            for key, default in (("max_len", 512), ("head_max_len", 192))
        }
        said = [str(c.message) for c in cautions if c.category is RuntimeWarning]
        self.card = ModelCard(
            title=f"{spec.name} on {self._device}",
            probability_kind="calibrated_claim",
            limits=Limits(tokens=self._budgets["max_len"], batch=32),
            version=f"{revision}, laya {laya.__version__} on {self._agent.device.type}",
            notes=[*said, *prompts.notes_on(material.questions, natively=True)],
            details={
                "repository": folder.name if revision.startswith("sha256:") else repository,
                "revision": revision,
                "device": self._device,
                **self._budgets,
            },
        )

    def answer(self, requests: Sequence[Request]) -> list[dict[str, Answer]]:
        """Answer together the requests that ask the same questions."""
        alike = defaultdict(list)
        for at, request in enumerate(requests):
            alike[tuple(request.questions.items())].append(at)
        found: dict[int, dict[str, Answer]] = {}
        for places in alike.values():
            found |= dict(
                zip(places, self._answer_alike([requests[at] for at in places]), strict=True)
            )
        self._require_device()
        return [found[at] for at in range(len(requests))]

    def _answer_alike(self, requests: Sequence[Request]) -> list[dict[str, Answer]]:
        states, questions = list(map(jev.wire_state, requests)), jev.wire_questions(requests[0])
        try:
            replies = self._agent.predict_batch(states, questions, **self._budgets)
        except ValueError as error:
            if "option markers fit" not in str(error):
                raise
            if len(questions) == 1:
                return [dict.fromkeys(questions, failed("over_limit", str(error)))] * len(requests)
            # Only the question that does not fit is to fail.
            apart = [
                self._answer_alike([r.model_copy(update={"questions": {n: q}}) for r in requests])
                for n, q in requests[0].questions.items()
            ]
            return [
                {n: a for one in row for n, a in one.items()} for row in zip(*apart, strict=True)
            ]
        return list(map(jev.wire_answers, requests, replies))

    def _require_device(self) -> None:
        moved = self._agent.device.type != self._device.partition(":")[0]
        if moved or self._agent.cpu_fallback_count:
            raise off_the_device(self._spec, self._device)


open_model = LayaModel
