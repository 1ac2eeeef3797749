"""Generated items, written as a sys1bench manifest."""

import hashlib
import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from trueplumb import __version__
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import TrueplumbError, UsageError
from trueplumb.evidence.bundle import write_whole
from trueplumb.files.file import read_file
from trueplumb.models.prompts import as_text
from trueplumb.phrases import counted
from trueplumb.stress.generators.tasks import one_by_one, read_task
from trueplumb.stress.inputs.manifest import FORMAT_KEY, MANIFEST_FORMAT
from trueplumb.stress.items import NONE_OF_THE_ABOVE, Item, Labelled, Twin, described, without_truth
from trueplumb.stress.options import GenerateOptions

_Json = dict[str, Any]


def manifest_records(options: GenerateOptions) -> Iterator[_Json]:
    """Yield a generated task's records, each followed by its twins if they are wanted."""
    costs = read_task(options.task, options.tier).costs()
    for item in one_by_one(options.task, options.rows, options.seed, options.tier):
        yield _record(item, options, costs)
        for arm, changed in _twins(item) if options.controls else ():
            twin = item.model_copy(update=changed | {"id": f"{item.id}-{arm}"})
            yield _record(twin, options, costs, twin_of=item.id, arm=arm)


def write_manifest(options: GenerateOptions, watcher: Watcher) -> None:
    """Write records whole or not at all, and over no file but one that was generated too."""
    path, made = Path(options.out), manifest_records(options)
    if options.out == "-":
        sys.stdout.writelines(json.dumps(record) + "\n" for record in made)
        return
    lines = read_file(path).data.splitlines() if path.is_file() else []
    if any(line.strip() and f'"{FORMAT_KEY}"'.encode() not in line for line in lines):
        raise UsageError(
            f"{path}: it exists, and holds more than generated items. Name another file."
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, (json.dumps(r, ensure_ascii=False).encode() + b"\n" for r in made))
    except OSError as error:
        cause = f"it cannot be written ({error.strerror})"
        raise TrueplumbError(f"{path}: {cause}. Name another file.") from None
    twins = ", with their twins" if options.controls else ""
    watcher.say(f"{path}: {counted(options.rows, 'item')} of {options.task}{twins}.")


def _twins(item: Item) -> Iterator[tuple[str, _Json]]:
    """Yield the name of each control twin, and the fields in which it differs from its item."""

    def labelled(labels: dict[str, str]) -> dict[str, Labelled]:
        return {n: item.questions[n].model_copy(update={"gold": labels[n]}) for n in labels}

    def of(twin: Twin) -> _Json:
        return {"state": twin.state, "questions": labelled(twin.gold)}

    rng = random.Random(item.id)  # noqa: S311
    wrong = {
        name: rng.choice([option for option in own.question.options if option != own.gold])
        for name, own in item.wholes().items()
    }
    choices = {name: without_truth(own) for name, own in item.wholes("choice").items()}
    yield from [("unknowable", of(item.unknowable))] if item.unknowable else ()
    yield "label_noise", {"questions": labelled(wrong), "mislabelled": True}
    yield from [("distractor", of(item.distracted))] if item.distracted else ()
    if narrowed := {name: own for name, own in choices.items() if own}:
        yield "none_of_the_above", {"questions": narrowed}
    yield from ((f"rung{number}", of(rung)) for number, rung in enumerate(item.ladder, 1))


def _record(item: Item, options: GenerateOptions, costs: _Json, **of_twin: str) -> _Json:
    task, arm = read_task(options.task, options.tier), of_twin.get("arm")
    generator = f"trueplumb.{options.task}@{__version__}"
    source = {"source": "generator", "generator": generator, "seed": options.seed}
    cluster = {"cluster": item.cluster} if item.cluster else {}
    return {
        "task_id": item.id,
        "tier": "G",
        "domain": task.domain,
        "language": item.language,
        "state": item.state,
        "state_tokens": round(len(as_text(item.state)) / 3.6),
        "questions": {name: _asked(own) for name, own in item.questions.items()},
        "label_provenance": source | {"noise_injected": item.mislabelled},
        "controls": {
            "unknowable": arm == "unknowable",
            "none_correct": arm == "none_of_the_above",
            "distractor_density": float(arm == "distractor"),
            "perturbation": None,
            "prior_shift": None,
        },
        "cost_matrix": {name: own for name, own in costs.items() if name in item.questions},
        "canary": f"trueplumb-{hashlib.sha256(item.id.encode()).hexdigest()[:12]}",
        "permutation_id": "p0",
        "metadata": {FORMAT_KEY: MANIFEST_FORMAT, "tier": options.tier, **cluster, **of_twin},
    }


def _asked(asked: Labelled) -> _Json:
    question, gold = asked.question, asked.gold or ""
    key, cast = ("level", int) if question.type == "score" else ("key", str)
    offered = {o: text for o, text in described(question).items() if o != NONE_OF_THE_ABOVE}
    criteria = [{key: cast(option), "description": text} for option, text in offered.items()]
    return {
        "type": question.type,
        "instructions": question.instructions,
        "criteria": None if question.type == "noul" else criteria,
        "ground_truth": gold == "true" if question.type == "noul" else cast(gold),
        "framing_group": asked.group,
        "framing_id": "f0",
        "decomposition_of": asked.part_of,
        "allow_abstain": NONE_OF_THE_ABOVE in question.options,
        "abstain_key": NONE_OF_THE_ABOVE,
    }
