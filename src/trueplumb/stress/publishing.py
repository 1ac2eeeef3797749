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
from trueplumb.files.reader import read_bytes
from trueplumb.models.prompts import as_text
from trueplumb.phrases import counted
from trueplumb.questions import Question
from trueplumb.stress import controls
from trueplumb.stress.generators.tasks import Generated, generate
from trueplumb.stress.items import Item, Labelled, Twin
from trueplumb.stress.manifest import FORMAT_KEY, MANIFEST_FORMAT
from trueplumb.stress.options import GenerateOptions


def manifest_records(options: GenerateOptions) -> Iterator[dict[str, Any]]:
    """Yield a generated task's records, each followed by its twins if they are wanted."""
    task, seed, tier = options.task, options.seed, options.tier
    made = generate(task, options.rows, seed, tier)
    source = {"source": "generator", "generator": f"trueplumb.{task}@{__version__}", "seed": seed}
    for item in made.items:
        about = {FORMAT_KEY: MANIFEST_FORMAT, "tier": tier}
        about |= {"cluster": item.cluster} if item.cluster else {}
        yield _record(item, made, source, about)
        for arm, twin in _twins(item) if options.controls else ():
            named = twin.model_copy(update={"id": f"{item.id}-{arm}"})
            yield _record(named, made, source, about | {"twin_of": item.id, "arm": arm})


def write_manifest(options: GenerateOptions, watcher: Watcher) -> None:
    """Write records whole or not at all, and over no file but one that was generated too."""
    path, made = Path(options.out), manifest_records(options)
    if options.out == "-":
        sys.stdout.writelines(json.dumps(record) + "\n" for record in made)
        return
    if path.is_file() and not _is_generated(read_bytes(str(path))[0]):
        raise UsageError(
            f"{path}: it exists, and holds more than generated items. Name another file."
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, (json.dumps(r, ensure_ascii=False).encode() + b"\n" for r in made))
    except OSError as error:
        raise TrueplumbError(
            f"{path}: it cannot be written ({error.strerror}). Name another file."
        ) from None
    twins = ", with their twins" if options.controls else ""
    watcher.say(f"{path}: {counted(options.rows, 'item')} of {options.task}{twins}.")


def _is_generated(data: bytes) -> bool:
    return all(f'"{FORMAT_KEY}"'.encode() in line for line in data.splitlines() if line.strip())


def _twins(item: Item) -> Iterator[tuple[str, Item]]:
    def of(twin: Twin) -> Item:
        asked = {n: item.questions[n].model_copy(update={"gold": g}) for n, g in twin.gold.items()}
        return item.model_copy(update={"state": twin.state, "questions": asked})

    own = {name: asked for name, asked in item.questions.items() if asked.part_of is None}
    rng = random.Random(item.id)  # noqa: S311
    wrong = {name: controls.mislabelled(asked, rng) for name, asked in own.items()}
    choices = {n: controls.without_truth(q) for n, q in own.items() if q.question.type == "choice"}
    yield from [("unknowable", of(item.unknowable))] if item.unknowable else ()
    yield "label_noise", item.model_copy(update={"questions": wrong, "mislabelled": True})
    yield from [("distractor", of(item.distracted))] if item.distracted else ()
    if narrowed := {name: asked for name, asked in choices.items() if asked}:
        yield "none_of_the_above", item.model_copy(update={"questions": narrowed})
    yield from ((f"rung{number}", of(rung)) for number, rung in enumerate(item.ladder, 1))


def _record(
    item: Item, made: Generated, source: dict[str, Any], about: dict[str, Any]
) -> dict[str, Any]:
    arm = about.get("arm")
    return {
        "task_id": item.id,
        "tier": "G",
        "domain": made.domain,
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
        "cost_matrix": {name: own for name, own in made.costs.items() if name in item.questions},
        "canary": f"trueplumb-{hashlib.sha256(item.id.encode()).hexdigest()[:12]}",
        "permutation_id": "p0",
        "metadata": about,
    }


def _asked(own: Labelled) -> dict[str, Any]:
    question, gold = own.question, own.gold or ""
    truth = {"noul": gold == "true", "choice": gold}.get(question.type)
    return {
        "type": question.type,
        "instructions": question.instructions,
        "criteria": _criteria(question),
        "ground_truth": int(gold) if truth is None else truth,
        "framing_group": own.group,
        "framing_id": "f0",
        "decomposition_of": own.part_of,
        "allow_abstain": controls.NONE_OF_THE_ABOVE in question.options,
        "abstain_key": controls.NONE_OF_THE_ABOVE,
    }


def _criteria(question: Question) -> list[dict[str, Any]] | None:
    if question.type == "noul":
        return None
    return [
        {"level": int(o), "description": d}
        if question.type == "score"
        else {"key": o, "description": d}
        for o, d in zip(question.options, question.descriptions, strict=True)
        if o != controls.NONE_OF_THE_ABOVE
    ]
