"""What `fit` learns of a set of routes, and the file that keeps it."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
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
from trueplumb.identity.archives.rows import LEAST_ITEMS, Origin, as_in_file_name
from trueplumb.identity.formats import array_files, arrays_from, unzipped
from trueplumb.identity.scores.arrays import References, Written
from trueplumb.identity.text import twins
from trueplumb.identity.text.classifier import Classifier, class_contrasts
from trueplumb.identity.text.features import Buckets, digest, outline, outlined, patterns
from trueplumb.identity.text.templates import Templates
from trueplumb.phrases import listed
from trueplumb.stats.arrays import NO_ROWS, Bools, Floats, Ints

METHOD = 2
DEFAULT, _DEFAULT_FILE = "default", Path(__file__).with_name("default.model")
_CARD, _ID, _NAMES = "model.json", "id", "names.json"
# How a zip file's header ends if its first member is the card, and how punchmark's models begin.
MARK, _PUNCHMARKS, _HEAD = b"\n\0\0\0model.json", b'"corpus_sha256":', 200
# The most that one response can count, as a log of odds, since any classifier is sometimes fooled.
_MOST_EVIDENCE, _LEAST_EVIDENCE = 6.0, -8.0


class TaskCard(BaseModel):
    """A task's routes, and the kinds of item in it. `repetitive` says that answers often repeat.

    `clustered` says that its items were given in clusters. `lengths` are the least, the usual and
    the most of its responses' log lengths. Without `text`, it keeps only outlines of responses.
    """

    name: str
    routes: list[str]
    kinds: list[str]
    repetitive: bool
    clustered: bool
    lengths: tuple[float, float, float] | None = None
    text: bool = True
    calls_tools: bool = False
    notes: list[str]


class Card(Stored):
    """The content of model.json. `version` is the user's own, for `gate`."""

    NOUN, REMEDY = "model", "Restore it, or fit again."

    format: int = 2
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
    lengths: Ints = field(default_factory=NO_ROWS.copy)


@dataclass(frozen=True)
class Excerpt:
    """One response of each route to some items, and their prompts and cues, by item number."""

    responses: list[dict[int, str]]
    prompts: dict[int, str]
    cues: dict[int, str] = field(default_factory=dict)


@dataclass
class Task:
    """All that is known of the routes on one task.

    `lines[a, b]` turns scores into the log odds of route b against route a, and `corners` are the
    scores that each route's responses were taught. `digests` and `forms` cover every response that
    was given, also those past the size limit.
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
    corners: Floats = field(default_factory=lambda: np.zeros(0))

    def __post_init__(self) -> None:
        items, draws, kept = self.items, self.draws, self.excerpt.responses
        self.item_named = _numbered(items.keys)
        self.cluster_named = _numbered(items.cluster_keys)
        self.item_prompted = _numbered(items.prompts)
        self.item_answered = dict(zip(draws.digests.tolist(), draws.items.tolist(), strict=True))
        self.kinds = set(self.card.kinds)
        self.kind_columns = {kind.partition("=")[0] for kind in self.kinds}
        self.has_prompts = self.excerpt.prompts.keys() >= set().union(*kept)
        if not self.corners.size:
            self.corners = class_contrasts(len(kept)).astype(np.float64)
        self._kept_by_cluster = [{items.clusters[at]: texts[at] for at in texts} for texts in kept]

    def evidence(self, scores: Floats, lengths: Ints, route: int, rivals: Sequence[int]) -> Floats:
        """Return the log odds of each rival against a route, for each row of scores."""
        return _clipped(self._odds(scores, lengths, route, rivals))

    def rivals_of(self, route: int) -> list[int]:
        """Return all other routes."""
        return [other for other in range(len(self.card.routes)) if other != route]

    def references(
        self, route: int, rivals: Sequence[int], weights: Floats | Bools | None = None
    ) -> References:
        """Return some routes' draws as one sees them, each with a weight, or the usual kinds."""
        draws, sources = self.draws, np.full(len(self.card.routes), -1)
        sources[[route, *rivals]] = range(len(rivals) + 1)
        weights = self._usable(~draws.lone if weights is None else weights, [route, *rivals])
        used = np.flatnonzero((weights > 0) & (sources[draws.routes] >= 0))
        odds = self.evidence(draws.scores, draws.lengths, route, rivals)[used]
        clusters = self.items.clusters[draws.items[used]]
        return References(sources[draws.routes[used]], clusters, weights[used], odds)

    def written(self, route: int) -> Written:
        """Return a route's draws of the usual kinds."""
        draws, rivals = self.draws, self.rivals_of(route)
        weights = self._usable(~draws.lone, [route, *rivals])
        used = (weights > 0) & (draws.routes == route)
        odds = self._odds(draws.scores, draws.lengths, route, rivals)[used]
        clusters = self.items.clusters[draws.items[used]]
        return Written(clusters, weights[used], _clipped(odds), _clipped(-odds))

    def _usable(self, wanted: Floats | Bools, routes: Sequence[int]) -> Floats:
        """Weigh the draws as is wanted, unless that leaves one of some routes too few."""
        weights = self.draws.weights * wanted
        sizes = np.bincount(self.draws.routes, weights, len(self.card.routes))[list(routes)]
        return weights if sizes.min() > LEAST_ITEMS - 0.5 else self.draws.weights

    def _odds(self, scores: Floats, lengths: Ints, route: int, rivals: Sequence[int]) -> Floats:
        lines, steps = self.lines[route, list(rivals)], self.corners[list(rivals)]
        slopes = (lines[:, : steps.shape[1]] * (steps - self.corners[route])).sum(axis=1)
        # Unseen rows that score as the wrong route show a leak between folds, which no later
        # archive shares. They are no evidence, however well they separate once they are reversed.
        lines = np.where(slopes[:, None] > 0, lines, 0.0)
        return np.asarray(inputs_of(scores, lengths, self.card) @ lines[:, :-1].T + lines[:, -1])

    def compared(self, texts: Sequence[str], *, kept: bool) -> list[Buckets]:
        """Return what can be compared of the `kept` responses, or of an archive's."""
        if self.card.text:
            return patterns(texts)
        return list(map(outlined, texts if kept else map(outline, patterns(texts))))

    def response_to(self, item: int, writer: int, route: int) -> str:
        """Return a writer's kept response to this item or to a twin of it, or else the route's."""
        twin = self._kept_by_cluster[writer].get(self.items.clusters[item])
        return self.excerpt.responses[writer].get(item, twin) or self.excerpt.responses[route][item]

    def twins_of(self, prompts: Sequence[str | None], texts: Sequence[str]) -> Ints:
        """Return the item that each row seems to answer, by its prompt or its response; or -1."""
        same = [self.item_prompted.get(digest(prompt), -1) if prompt else -1 for prompt in prompts]
        found = np.array(same, np.int64)
        # Within named clusters, near texts in different folds are the reference's own lot too.
        if self.card.clustered or not self.card.text:
            return found
        prompted = np.array([bool(prompt and self.excerpt.prompts) for prompt in prompts])
        if rows := np.flatnonzero(prompted & (found < 0)).tolist():
            asked = [prompts[at] or "" for at in rows]
            found[rows] = self._prompt_index.nearest(asked, twins.SAME_PROMPT)
        if rows := np.flatnonzero(found < 0).tolist():
            least = np.where(prompted[rows], twins.REWORDED, twins.SAME_SUBJECT)
            found[rows] = self._response_index.nearest([texts[at] for at in rows], least)
        return found

    @cached_property
    def _prompt_index(self) -> twins.WordIndex:
        return twins.WordIndex(self.excerpt.prompts.items(), len(self.card.routes))

    @cached_property
    def _response_index(self) -> twins.WordIndex:
        kept = (pair for texts in self.excerpt.responses for pair in texts.items())
        return twins.WordIndex(kept, len(self.card.routes))


def inputs_of(scores: Floats, lengths: Ints, card: TaskCard) -> Floats:
    """Return what a task's lines read of each response. Those of format 1 read no length."""
    if card.lengths is None:
        return scores
    least, usual, most = card.lengths
    scores, size = as_stored(scores).astype(np.float64), log_length(lengths).clip(least, most)
    return np.column_stack([scores, scores * (size - usual)[:, None], size - usual])


def as_stored(scores: Floats) -> Floats:
    """Round scores as the reference's are, so that one text has the same odds on both sides."""
    return scores.astype(np.float16)


def log_length(lengths: Ints) -> Floats:
    """Return the log of a number of characters, in which very short texts differ little."""
    return np.asarray(np.log(lengths + 20.0))


def _clipped(odds: Floats) -> Floats:
    return np.clip(odds, _LEAST_EVIDENCE, _MOST_EVIDENCE).round(4)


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

    def knows(self, route: str | None) -> bool:
        """Say whether a route is among the candidates, also as a file's name would spell it."""
        return as_in_file_name(route or "") in map(as_in_file_name, self.routes)

    @cached_property
    def id(self) -> str:
        """A name that follows from the content alone."""
        return _id_of(self._files)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file. Unless it was fitted without, it holds responses."""
        is_replaced(Path(path), "model", MARK)
        names = json.dumps([source.name for source in self.card.sources]).encode()
        files = self._files | {_ID: self.id.encode(), _NAMES: names}
        write_whole(Path(path), zipped(files, compress=True))

    @cached_property
    def _files(self) -> dict[str, bytes]:
        """What the id covers, which is not what the reference's files were called."""
        unnamed = [source.model_copy(update={"name": ""}) for source in self.card.sources]
        card = self.card.model_copy(update={"sources": unnamed})
        files = {_CARD: card.model_dump_json(indent=1).encode()}
        for at, task in enumerate(self.tasks.values()):
            files |= array_files(str(at), task)
            files[f"{at}/excerpt.json"] = json.dumps(vars(task.excerpt)).encode()
        return files


def load(path: str | os.PathLike[str]) -> Model:
    """Open a saved identity model, or the packaged one by the name "default"."""
    content, where = read_file(_DEFAULT_FILE if _is_default(path) else path).data, os.fspath(path)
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
    # It is saved again as it was read, whatever its format.
    vars(model).update(id=name, _files=files)
    return model


def looks_like_model(path: Path) -> bool:
    """Say whether a file begins as our models or punchmark's do, even if the rest is damaged."""
    head = open_file(path).head[:_HEAD] if path.is_file() else b""
    return MARK in head or _PUNCHMARKS in head or _is_default(path)


def _is_default(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path) == DEFAULT and not Path(path).is_file()


def _id_of(files: dict[str, bytes]) -> str:
    """Hash files by their names and content, so that no compressor has a say."""
    lines = (f"{hashlib.sha256(files[name]).hexdigest()}  {name}\n" for name in sorted(files))
    return f"tp-m-{hashlib.sha256(''.join(lines).encode()).hexdigest()[:24]}"


def _numbered(keys: Ints) -> dict[int, int]:
    return {key: at for at, key in enumerate(keys.tolist())}
