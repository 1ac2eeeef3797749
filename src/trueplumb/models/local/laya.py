"""A Laya checkpoint in this process. A served one is asked through `jev`."""

import operator
import warnings
from collections import defaultdict
from collections.abc import Sequence
from functools import partial, reduce
from pathlib import Path

import laya
import transformers
from laya.router import resolve_model_spec

from trueplumb.models import prompts
from trueplumb.models.answers import all_failed, each
from trueplumb.models.local import checkpoints
from trueplumb.models.protocol import Answers, Limits, Material, ModelCard, Say, Spec
from trueplumb.models.remote import jev
from trueplumb.questions import Request

_FILES = ("rl_agent_config.json", "model.safetensors", "tokenizer/*", "encoder/*")


class Laya:
    """Laya cuts a long state, and leaves a GPU for the CPU, without an error. Both are caught."""

    def __init__(self, spec: Spec, material: Material, say: Say) -> None:
        self._spec, self._device = spec, checkpoints.find_device(spec)
        repository, subfolder = spec.target, spec.options.get("subfolder")
        if subfolder is None and not Path(repository).is_dir():
            repository, subfolder = resolve_model_spec(repository) or (repository, None)
        files = [f"{subfolder}/{name}" if subfolder else name for name in _FILES]
        folder, origin = checkpoints.find_checkpoint(spec, repository, say, files)
        transformers.logging.set_verbosity_error()
        with (
            checkpoints.unavailable(f"{spec.name} cannot be loaded", "Name a Laya checkpoint."),
            warnings.catch_warnings(record=True) as cautions,
        ):
            warnings.simplefilter("always", RuntimeWarning)
            self._agent = laya.load(str(folder.absolute()), self._device, subfolder=subfolder)
        self._require_device()
        self._budgets = {
            key: spec.count(key, self._agent.cfg.get(key, default))
            for key, default in (("max_len", 512), ("head_max_len", 192))
        }
        said = [str(c.message) for c in cautions if c.category is RuntimeWarning]
        self.card = ModelCard(
            title=f"{spec.name} on {self._device}",
            probability_kind="calibrated_claim",
            limits=Limits(tokens=self._budgets["max_len"], batch=32),
            version=f"{origin['revision']}, laya {laya.__version__} on {self._agent.device.type}",
            notes=[*said, *prompts.notes_on(material.questions, natively=True)],
            details={**origin, "device": self._device, **self._budgets},
        )

    def answer(self, requests: Sequence[Request]) -> list[Answers]:
        """Answer together the requests that ask the same questions."""
        alike = defaultdict(list)
        for at, request in enumerate(requests):
            alike[tuple(request.questions.items())].append(at)
        answers: dict[int, Answers] = {}
        for places in alike.values():
            answers |= zip(places, self._answer_alike([requests[at] for at in places]), strict=True)
        self._require_device()
        return [answers[at] for at in range(len(requests))]

    def _answer_alike(self, requests: Sequence[Request]) -> list[Answers]:
        states, questions = list(map(jev.wire_state, requests)), jev.wire_questions(requests[0])
        try:
            replies = self._agent.predict_batch(states, questions, **self._budgets)
        except ValueError as error:
            if "option markers fit" not in str(error):
                raise
            if len(questions) == 1:
                return [all_failed(request, "over_limit", str(error)) for request in requests]
            # Only the question that does not fit is to fail.
            apart = [self._answer_alike([r.only([name]) for r in requests]) for name in questions]
            return [reduce(operator.or_, row) for row in zip(*apart, strict=True)]
        return list(map(each, requests, (partial(jev.wire_answer, reply) for reply in replies)))

    def _require_device(self) -> None:
        moved = self._agent.device.type != self._device.partition(":")[0]
        if moved or self._agent.cpu_fallback_count:
            raise checkpoints.off_the_device(self._spec, self._device)
