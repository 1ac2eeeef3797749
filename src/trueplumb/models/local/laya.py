"""A Laya checkpoint in this process. A served one is asked in the Jev format."""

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
from trueplumb.models.protocol import Answers, Limits, Material, Model, ModelCard, Say, Spec
from trueplumb.models.remote.jev import wire_answer, wire_questions, wire_state
from trueplumb.questions import Request

_FILES = ("rl_agent_config.json", "model.safetensors", "tokenizer/*", "encoder/*")
_BUDGETS = {"max_len": 512, "head_max_len": 192}


def load(spec: Spec, material: Material, say: Say) -> Model:
    """Laya cuts a long state, and leaves a GPU for the CPU, without an error. Both are caught."""
    device = checkpoints.find_device(spec)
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
        agent = laya.load(str(folder.absolute()), device, subfolder=subfolder)
    budgets = {key: spec.count(key, agent.cfg.get(key, usual)) for key, usual in _BUDGETS.items()}

    def require_device() -> None:
        if agent.device.type != device.partition(":")[0] or agent.cpu_fallback_count:
            raise checkpoints.off_the_device(spec, device)

    def answer_alike(requests: Sequence[Request]) -> list[Answers]:
        states, questions = list(map(wire_state, requests)), wire_questions(requests[0])
        try:
            replies = agent.predict_batch(states, questions, **budgets)
        except ValueError as error:
            if "option markers fit" not in str(error):
                raise
            if len(questions) == 1:
                return [all_failed(request, "over_limit", str(error)) for request in requests]
            # Only the question that does not fit is to fail.
            apart = [answer_alike([r.only([name]) for r in requests]) for name in questions]
            return [reduce(operator.or_, row) for row in zip(*apart, strict=True)]
        return list(map(each, requests, (partial(wire_answer, reply) for reply in replies)))

    def answer(requests: Sequence[Request]) -> list[Answers]:
        alike, answers = defaultdict(list), dict[int, Answers]()
        for at, request in enumerate(requests):
            alike[tuple(request.questions.items())].append(at)
        for places in alike.values():
            answers |= zip(places, answer_alike([requests[at] for at in places]), strict=True)
        require_device()
        return [answers[at] for at in range(len(requests))]

    require_device()
    said = [str(c.message) for c in cautions if c.category is RuntimeWarning]
    card = ModelCard(
        title=f"{spec.name} on {device}",
        probability_kind="calibrated_claim",
        limits=Limits(tokens=budgets["max_len"], batch=32),
        version=f"{origin['revision']}, laya {laya.__version__} on {agent.device.type}",
        notes=[*said, *prompts.notes_on(material.questions, natively=True)],
        details={**origin, "device": device, **budgets},
    )
    return Model(card, answer)
