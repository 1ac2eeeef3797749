"""Notice when a model's calibration moves while its declared version stays."""

from collections.abc import Iterator

from pydantic import FiniteFloat

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import InputError
from trueplumb.evidence.formats import LaterFormatError
from trueplumb.evidence.verdicts import Verdict, verdict_of
from trueplumb.evidence.writer import write_own
from trueplumb.identity.analysis.signs import beliefs
from trueplumb.identity.commands import Gate
from trueplumb.identity.formats import JsonFile
from trueplumb.identity.reference.model import Model, load
from trueplumb.identity.rulings.ruling import sha256_of
from trueplumb.identity.rulings.store import Store
from trueplumb.report.sections import Notes, Paragraph, Ruling
from trueplumb.runs.command import Reply

# Another processor may round a few weights the other way.
_CLOSE = 0.002
_MARK = b'"trueplumb_baseline"'


class Baseline(JsonFile):
    """What a verdict depends on. Each point is the mean belief in a rival, for each side's rows."""

    NOUN, VERSION = "baseline", "trueplumb_baseline"
    REMEDY = "Restore it, or name a new file and make it with --write-baseline."

    trueplumb_baseline: int = 1
    version: int
    method: int
    corpus: str
    routes: dict[str, list[str]]
    points: dict[str, tuple[FiniteFloat, FiniteFloat]]


def baseline_of(model: Model) -> Baseline:
    """Describe a model's calibration."""
    card, points = model.card, {}
    for name, task in model.tasks.items():
        for at, route in enumerate(task.card.routes):
            own, *others = map(beliefs, task.references(at, task.rivals_of(at)).samples())
            for column, rival in enumerate(other for other in task.card.routes if other != route):
                a, b = (round(float(side.mean[column]), 4) for side in (own, others[column]))
                points[f"{name}: {route} against {rival}".removeprefix(": ")] = a, b
    return Baseline(
        version=card.version,
        method=card.method,
        corpus=sha256_of([[s.task, s.route, s.sha256, s.reading] for s in card.sources]),
        routes={task.name: task.routes for task in card.tasks},
        points=points,
    )


def gate(options: Gate, watcher: Watcher) -> Reply:
    """Pass a model that has not moved from its baseline, if the rulings are whole."""
    verdict, text, moved = _compared(now := baseline_of(load(options.model)), options)
    if options.write_baseline and verdict != "FAILS":
        watcher.say(write_own(options.baseline, now.as_json(), now.NOUN, _MARK))
    screen = Ruling(verdict, text, []) if verdict else Paragraph(text), Notes(moved[:12])
    return Reply(screen, {"verdict": verdict, "text": text, "moved": moved}, verdict)


def _compared(now: Baseline, options: Gate) -> tuple[Verdict | None, str, list[str]]:
    """Return the verdict, its reason and what moved. Writing a new baseline has no verdict."""
    if options.rulings is not None:
        try:
            Store(options.rulings).chain()
        except LaterFormatError:
            raise
        except InputError as error:
            return verdict_of(holds=False, fails=True), str(error), []
        Store(options.rulings).filled_chain()
    if not (path := options.baseline).exists():
        if not options.write_baseline:
            raise InputError(f"{path}: there is no such baseline. Make it with --write-baseline.")
        return None, "The first baseline was written. Nothing was compared, so this is no pass.", []
    before = Baseline.read(path)
    moved, rise = list(_moves(now, before)), now.version - before.version
    if rise < 0:
        text = f"The model is version {now.version}, and the baseline the later {before.version}."
    elif not moved:
        text = "The calibration is as the baseline has it. This says nothing of any archive."
    elif not rise:
        text = (
            f"The calibration has moved, and the model is still version {now.version}. If that "
            f"was meant, fit it with --version {now.version + 1}, and then renew the baseline."
        )
    elif options.write_baseline:
        text = f"The baseline was renewed, from version {before.version} to {now.version}."
        return None, text, moved
    else:
        text = (
            f"The model is version {now.version}, and the baseline is of version {before.version}, "
            "so it cannot show whether this version has moved. Renew it with --write-baseline."
        )
    return verdict_of(holds=not moved, fails=rise < 0 or (bool(moved) and not rise)), text, moved


def _moves(now: Baseline, before: Baseline) -> Iterator[str]:
    if now.method != before.method:
        yield f"The method went from {before.method} to {now.method}."
    if now.corpus != before.corpus:
        yield "The reference archives, or the way that they are read, are not the same."
    if now.routes != before.routes:
        yield "The tasks or their candidates are not the same."
    elif now.points.keys() != before.points.keys():
        yield "The baseline does not hold a point for each pair of routes."
    for name, new in now.points.items():
        old = before.points.get(name, new)
        if max(abs(a - b) for a, b in zip(old, new, strict=True)) > _CLOSE:
            yield (
                f"{name}: the rival is credited with {new[0]:.1%} of the route's responses and "
                f"{new[1]:.1%} of its own, where it was with {old[0]:.1%} and {old[1]:.1%}."
            )
