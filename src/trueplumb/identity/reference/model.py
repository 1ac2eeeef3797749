"""What `fit` learns of a set of routes, and the file that keeps it."""

import hashlib
import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, TypeAdapter

from trueplumb.errors import InputError
from trueplumb.evidence.bundle import write_whole
from trueplumb.evidence.formats import Stored
from trueplumb.evidence.writer import is_replaced
from trueplumb.evidence.zips import zipped
from trueplumb.files.file import open_file, read_file
from trueplumb.identity.archives.cells import CALL_MARK
from trueplumb.identity.archives.rows import LEAST_ITEMS, Origin
from trueplumb.identity.formats import array_files, arrays_from, unzipped
from trueplumb.identity.scores.arrays import References
from trueplumb.identity.text import twins
from trueplumb.identity.text.classifier import Classifier, class_contrasts
from trueplumb.identity.text.features import digest
from trueplumb.identity.text.templates import Templates
from trueplumb.phrases import listed
from trueplumb.stats.arrays import Bools, Floats, Ints

METHOD = 2
_CARD, _ID, _NAMES = "model.json", "id", "names.json"
# How a zip file's header ends if its first member is the card, and how punchmark's models begin.
MARK, _PUNCHMARKS, _HEAD = b"\n\0\0\0model.json", b'"corpus_sha256":', 200
# The most that one response can count, as a log of odds, since any classifier is sometimes fooled.
_MOST_EVIDENCE, _LEAST_EVIDENCE = 6.0, -8.0


class TaskCard(BaseModel):
    """A task's routes, and the kinds of item in it. `repetitive` says that answers often repeat.

    `clustered` says that its items were given in clusters.
    """

    name: str
    routes: list[str]
    kinds: list[str]
    repetitive: bool
    clustered: bool
    notes: list[str]


class Card(Stored):
    """The content of model.json. `version` is the user's own, for `gate`."""

    NOUN, REMEDY = "model", "Restore it, or fit again."

    format: int = 1
    method: int = METHOD
    version: int
    seed: int
    sources: list[Origin]
    tasks: list[TaskCard]

    @property
    def routes(self) -> list[str]:
        """The routes of all tasks."""
        return sorted({route for task in self.tasks for route in task.routes})


@dataclass(frozen=True)
class Items:
    """The reference's items and clusters, by the digests of their names. 0 is no digest."""

    keys: Ints
    prompts: Ints
    anchors: NDArray[np.uint32]
    clusters: Ints
    cluster_keys: Ints
    cluster_folds: Ints


@dataclass(frozen=True)
class Draws:
    """Each distinct response of a route to an item, scored by a model that never saw the item."""

    routes: Ints
    items: Ints
    counts: Ints
    weights: Floats
    digests: Ints
    scores: Floats
    lone: Bools


@dataclass(frozen=True)
class Excerpt:
    """One response of each route to some items, and those items' prompts, by item number."""

    responses: list[dict[int, str]]
    prompts: dict[int, str]


@dataclass
class Task:
    """All that is known of the routes on one task.

    `lines[a, b]` turns scores into the log odds of route b against route a. `digests` and `forms`
    cover every response that was given, also those past the size limit.
    """

    card: TaskCard
    excerpt: Excerpt
    classifier: Classifier
    lines: Floats
    templates: Templates
    items: Items
    draws: Draws
    digests: Ints
    forms: Ints

    def __post_init__(self) -> None:
        items, draws, kept = self.items, self.draws, self.excerpt.responses
        self.item_named = _numbered(items.keys)
        self.cluster_named = _numbered(items.cluster_keys)
        self.item_prompted = _numbered(items.prompts)
        self.item_answered = dict(zip(draws.digests.tolist(), draws.items.tolist(), strict=True))
        self.kinds = set(self.card.kinds)
        self.kind_columns = {kind.partition("=")[0] for kind in self.kinds}
        self.calls_tools = any(t.startswith(CALL_MARK) for texts in kept for t in texts.values())
        self._kept_by_cluster = [{items.clusters[at]: texts[at] for at in texts} for texts in kept]

    def evidence(self, scores: Floats, route: int) -> Floats:
        """Return the log odds of each other route against this one, for each row of scores."""
        lines, corners = self.lines[route], class_contrasts(len(self.card.routes))
        slopes = (lines[:, :-1] * (corners - corners[route])).sum(axis=1, keepdims=True)
        # Unseen rows that score as the wrong route show a leak between folds, which no later
        # archive shares. They are no evidence, however well they separate once they are reversed.
        lines = np.delete(np.where(slopes > 0, lines, 0.0), route, axis=0)
        odds: Floats = scores @ lines[:, :-1].T + lines[:, -1]
        return np.clip(odds, _LEAST_EVIDENCE, _MOST_EVIDENCE).round(4)

    def references(self, route: int, rows: Bools | None = None) -> References:
        """Return some draws as one route sees them, or by default those of the usual kinds."""
        draws = self.draws
        rows = ~draws.lone if rows is None else rows
        sizes = np.bincount(draws.routes[rows], draws.weights[rows], len(self.card.routes))
        used = rows if sizes.min() > LEAST_ITEMS - 0.5 else slice(None)
        sources = np.where(draws.routes == route, 0, draws.routes + (draws.routes < route))
        clusters, odds = self.items.clusters[draws.items], self.evidence(draws.scores, route)
        return References(sources[used], clusters[used], draws.weights[used], odds[used])

    def response_to(self, item: int, writer: int, route: int) -> str:
        """Return a writer's kept response to this item or to a twin of it, or else the route's."""
        twin = self._kept_by_cluster[writer].get(self.items.clusters[item])
        return self.excerpt.responses[writer].get(item, twin) or self.excerpt.responses[route][item]

    def twin_of(self, prompt: str | None, text: str) -> int | None:
        """Return the item that a row seems to answer, by its prompt or else by its response."""
        same = self.item_prompted.get(digest(prompt)) if prompt else None
        # Within named clusters, near texts in different folds are the reference's own lot too.
        if same is not None or self.card.clustered:
            return same
        if not (prompt and self.excerpt.prompts):
            return self._response_index.nearest(text, twins.SAME_SUBJECT)
        same = self._prompt_index.nearest(prompt, twins.SAME_PROMPT)
        return self._response_index.nearest(text, twins.REWORDED) if same is None else same

    @cached_property
    def _prompt_index(self) -> twins.WordIndex:
        return twins.WordIndex(self.excerpt.prompts.items(), len(self.card.routes))

    @cached_property
    def _response_index(self) -> twins.WordIndex:
        kept = (pair for texts in self.excerpt.responses for pair in texts.items())
        return twins.WordIndex(kept, len(self.card.routes))


class Model:
    """What a set of routes' responses look like. Make one with `fit`, or open one with `load`."""

    def __init__(self, card: Card, tasks: dict[str, Task]) -> None:
        self.card, self.tasks = card, tasks

    def __repr__(self) -> str:
        return f"<identity model {self.id} of {listed(self.routes)}>"

    @property
    def routes(self) -> tuple[str, ...]:
        """The candidate routes."""
        return tuple(self.card.routes)

    @cached_property
    def id(self) -> str:
        """A name that follows from the content alone."""
        return _id_of(self._files())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file. It holds a sample of the reference's responses."""
        is_replaced(Path(path), "model", MARK)
        names = json.dumps([source.name for source in self.card.sources]).encode()
        files = self._files() | {_ID: self.id.encode(), _NAMES: names}
        write_whole(Path(path), zipped(files, compress=True))

    def _files(self) -> dict[str, bytes]:
        """Return what the id covers, which is not what the reference's files were called."""
        unnamed = [source.model_copy(update={"name": ""}) for source in self.card.sources]
        card = self.card.model_copy(update={"sources": unnamed})
        files = {_CARD: card.model_dump_json(indent=1).encode()}
        for at, task in enumerate(self.tasks.values()):
            files |= array_files(str(at), task)
            files[f"{at}/excerpt.json"] = json.dumps(vars(task.excerpt)).encode()
        return files


def load(path: str | os.PathLike[str]) -> Model:
    """Open a saved identity model."""
    content, where = read_file(path).data, os.fspath(path)
    if MARK not in content[:_HEAD]:
        theirs = _PUNCHMARKS in content[:_HEAD]
        what = "punchmark's own model, which cannot be converted" if theirs else "no identity model"
        raise InputError(f"{where}: this is {what}. Make one with: trueplumb identity fit")
    try:
        files = unzipped(content, where)
        card = Card.parse(files[_CARD], where)
        if card.method > METHOD:
            raise InputError(
                f"{where}: it was fitted by method {card.method}, and this trueplumb has method "
                f"{METHOD}. Upgrade, or fit again."
            )
        names = json.loads(files.pop(_NAMES))
        if (name := files.pop(_ID).decode()) != _id_of(files):
            raise InputError(f"{where}: it was changed after the fit. {Card.REMEDY}")
        for source, called in zip(card.sources, names, strict=True):
            source.name = str(called)
        model = Model(card, {})
        for at, task in enumerate(card.tasks):
            excerpt = TypeAdapter(Excerpt).validate_json(files[f"{at}/excerpt.json"])
            model.tasks[task.name] = arrays_from(files, str(at), Task, card=task, excerpt=excerpt)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError):
        raise InputError(f"{where}: the model is damaged. {Card.REMEDY}") from None
    model.id = name
    return model


def looks_like_model(path: Path) -> bool:
    """Say whether a file begins as our models or punchmark's do, even if the rest is damaged."""
    head = open_file(path).head[:_HEAD] if path.is_file() else b""
    return MARK in head or _PUNCHMARKS in head


def _id_of(files: dict[str, bytes]) -> str:
    """Hash files by their names and content, so that no compressor has a say."""
    lines = (f"{hashlib.sha256(files[name]).hexdigest()}  {name}\n" for name in sorted(files))
    return f"tp-m-{hashlib.sha256(''.join(lines).encode()).hexdigest()[:24]}"


def _numbered(keys: Ints) -> dict[int, int]:
    return {key: at for at, key in enumerate(keys.tolist())}
