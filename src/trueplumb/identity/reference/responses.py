"""One task's reference responses: gathered, rid of failed requests, and lined up by item."""

import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np

from trueplumb.errors import InputError, TrueplumbError
from trueplumb.identity.archives.cells import is_blank
from trueplumb.identity.archives.rows import (
    LEAST_CLUSTERS,
    LEAST_ITEMS,
    Row,
    is_clustered,
    is_enough,
)
from trueplumb.identity.scores.contrasts import topics_differ
from trueplumb.identity.scores.tally import MOST_A_SIDE
from trueplumb.identity.text import failures, twins
from trueplumb.identity.text.features import digest, plain
from trueplumb.phrases import counted, percent, quoted, shortened
from trueplumb.spelling import named
from trueplumb.stats.arrays import Bools, Ints

_MOST_DRAWS, _REPETITIVE, _ALIGNED = 32, 0.1, 0.8
# With nothing to compare with, a shorter text that fills a reference may well be its answer.
_SHORTEST_ERROR = 20
_IN_MEMORY, _LENGTH_BYTES = 2**25, 8
_MOST_MISPLACED, _FAR_WEAKER = 0.15, 0.2


class Spool:
    """Texts by their places. A fit learns from a sample of them, so many can wait on disk."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115

    def put(self, text: str) -> int:
        """Add a text, and return its place."""
        content = text.encode()
        try:
            place = self._file.seek(0, os.SEEK_END)
            self._file.write(len(content).to_bytes(_LENGTH_BYTES) + content)
            self._file.flush()
        except OSError as error:
            raise TrueplumbError(
                f"The reference is too large to hold, and cannot wait in {tempfile.gettempdir()} "
                f"({error.strerror}). Name a folder with room in the variable TMPDIR."
            ) from None
        return place

    def get(self, place: int) -> str:
        """Return the text at a place."""
        self._file.seek(place)
        return self._file.read(int.from_bytes(self._file.read(_LENGTH_BYTES))).decode()

    def close(self) -> None:
        """On a full disk, closing fails again on what could not be written."""
        with suppress(OSError):
            self._file.close()


class Response(NamedTuple):
    """A distinct text, with its `place` in the spool."""

    digest: int
    look: failures.Look
    place: int


@dataclass(slots=True)
class Item:
    """An item, and how often each route wrote each response to it.

    `key` and `group` are the digests of its names, and `prompt` and `cue` places in the spool.
    `disputed` says that its rows give several prompts.
    """

    key: int
    group: int
    prompt: int | None
    named: bool
    responses: defaultdict[str, Counter[Response]]
    disputed: bool = False
    cue: int | None = None


@dataclass
class Reference:
    """What has been read of a task. `forms` and `repetitive` are known once it is cleaned."""

    task: str
    spool: Spool
    items: dict[int, Item] = field(default_factory=dict)
    kinds: set[str] = field(default_factory=set)
    asked: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    forms: set[int] = field(default_factory=set)
    repetitive: bool = False
    _unnamed: Counter[str] = field(default_factory=Counter)
    _responses: dict[int, Response] = field(default_factory=dict)
    _spare: int = 0

    @property
    def routes(self) -> list[str]:
        """The routes, in order."""
        return sorted(self.asked)

    def add(self, route: str, row: Row) -> None:
        """Take a row in."""
        # Rows without names are aligned by position, under names that no archive can have.
        self._unnamed[route] += row.item is None
        key = digest(f"\0{self._unnamed[route]}" if row.item is None else row.item)
        if key not in self.items:
            prompt = self.spool.put(row.prompt) if row.prompt else None
            group = digest(row.group) if row.group else key
            self.items[key] = Item(key, group, prompt, row.item is not None, defaultdict(Counter))
            self.items[key].cue = self.spool.put(row.cue) if row.cue else None
        elif row.prompt and (prompt := self.items[key].prompt) is not None:
            self.items[key].disputed |= row.prompt != self.spool.get(prompt)
        responses = self.items[key].responses[route]
        draws = row.draws[: _MOST_DRAWS - responses.total()] if row.draws else (None,)
        self.asked[route] += len(draws)
        self._spare += max(len(row.draws) - len(draws), 0)
        texts = (plain(draw) for draw in draws if draw is not None)
        responses.update(self._response(text) for text in texts if not is_blank(text))
        self.kinds.update(row.kinds)

    def cleaned(self, *, quoting: bool) -> list[Item]:
        """Drop the failed requests, and return the items that have a response, in a fixed order."""
        if self._spare:
            self.notes.append(
                f"{counted(self._spare, 'draw')} past the first {_MOST_DRAWS} of an item were "
                "left out."
            )
        written = {
            route: [(i, response) for i in self.items.values() for response in i.responses[route]]
            for route in self.routes
        }
        writers = Counter(
            form for own in written.values() for form in {r.look.form for _, r in own}
        )
        # A form that several routes share is an answer. A lone route's can only be taken on trust.
        shared = {form for form, count in writers.items() if count > 1 or len(written) == 1}
        repeats = [
            mark
            for route, own in written.items()
            for mark in self._drop_errors(route, own, shared, quoting=quoting)
        ]
        self.repetitive = sum(repeats) > _REPETITIVE * len(repeats)
        answered = (item for item in self.items.values() if any(item.responses.values()))
        return sorted(answered, key=lambda item: item.key)

    def lined_up(self, items: Sequence[Item], rng: np.random.Generator) -> Sequence[Item]:
        """Return the items to learn from, so that no route is known by what it was asked."""
        by_route = {route: [i for i in items if i.responses[route]] for route in self.routes}
        for route, answered in by_route.items():
            if not is_enough(groups := [item.group for item in answered]):
                task = f" of the task {quoted(self.task)}" if self.task else ""
                raise InputError(
                    f"The route {quoted(route)} has usable responses to "
                    f"{counted(len(groups), 'item')} in {counted(len(set(groups)), 'cluster')}"
                    f"{task}. A reference needs {LEAST_ITEMS} items in {LEAST_CLUSTERS} clusters, "
                    "and does well with 200. Empty responses and repeated errors do not count. "
                    "Give more, or leave it out."
                )
        shared = [item for item in items if all(item.responses[route] for route in by_route)]
        if len(shared) >= _ALIGNED * len(items):
            return items
        fewest = min(map(len, by_route.values()))
        if is_enough([item.group for item in shared]) and 2 * len(shared) >= fewest:
            self.notes.append(
                f"Only the {len(shared):,} of {len(items):,} items that every route answered "
                "were learnt."
            )
            return shared
        prompted = all(item.prompt is not None for item in items)

        def subject(item: Item, route: str) -> tuple[int, str]:
            place = (item.prompt if item.cue is None else item.cue) if prompted else None
            first = next(iter(item.responses[route]))
            return item.group, self.spool.get(first.place if place is None else place)

        sides = {r: [subject(item, r) for item in by_route[r][:MOST_A_SIDE]] for r in by_route}
        for a, b in product(self.routes[:1], self.routes[1:]):
            if topics_differ(sides[a], sides[b], rng, are_prompts=prompted):
                further = "" if prompted else " Or add their prompts."
                raise InputError(
                    f"The routes {quoted(a)} and {quoted(b)} share few items, and seem to be asked "
                    "about other things, so a model would learn the topics. Give every route the "
                    f"same items, under the same ids ({named('item')}).{further}"
                )
        self.notes.append(
            "The routes share few ids, so responses to one prompt were matched by their words. "
            "A model learns best from the same items, under the same ids."
        )
        return items

    def _response(self, text: str) -> Response:
        if (key := digest(text)) not in self._responses:
            self._responses[key] = Response(key, failures.look_at(text), self.spool.put(text))
        return self._responses[key]

    def _drop_errors(
        self,
        route: str,
        written: Sequence[tuple[Item, Response]],
        shared: set[int],
        *,
        quoting: bool,
    ) -> list[bool]:
        """Take a route's repeated errors out, and say which of the rest recur in other items."""
        looks, clusters = [r.look for _, r in written], [item.group for item, _ in written]
        errors = failures.errors_among(
            looks, clusters, shared, repetitive=True, shortest=_SHORTEST_ERROR
        )
        spread, example, repeats = Counter(look.form for look in looks), "", []
        for (item, response), error in zip(written, errors, strict=True):
            if error:
                example = f", such as {quoted(shortened(self.spool.get(response.place), 60))}"
                del item.responses[route][response]
            else:
                self.forms.add(response.look.form)
                repeats.append(spread[response.look.form] >= 3)
        left = sum(item.responses[route].total() for item in self.items.values())
        if failed := self.asked[route] - left:
            self.notes.append(
                f"{route}: {percent(failed / self.asked[route])} of the requests ({failed:,}) were "
                f"left out as empty responses or repeated errors{example if quoting else ''}."
            )
        return repeats


class Layout:
    """A row for each route's first response to each item, their links, and the items' prompts.

    Clusters that the routes share are taken at their word, and get no links between them.
    """

    def __init__(self, items: Sequence[Item], routes: list[str], text_at: Callable[[int], str]):
        rows = [
            (at, writer, next(iter(responses)).place)
            for at, item in enumerate(items)
            for writer, route in enumerate(routes)
            if (responses := item.responses[route])
        ]
        self.items, self.routes, places = np.array(rows, np.int64).T
        self.texts = list(map(text_at, places.tolist()))
        self.prompts = [None if i.prompt is None else plain(text_at(i.prompt)) for i in items]
        clustered = is_clustered([item.group for item in items])
        shared = np.bincount(self.items) >= min(len(routes), 2)
        prompted = shared & [item.prompt is not None and not item.disputed for item in items]
        least = np.where(shared & clustered, np.inf, np.where(prompted, twins.REWORDED, 0))
        compared = [] if np.isinf(least).all() else self.texts
        links = twins.WordIndex(enumerate(compared), len(routes)).links()
        a, b = self.items[links.a], self.items[links.b]
        self._links = links.only((links.nearness >= np.minimum(least[a], least[b])) | (a == b))

    def misplaced(self) -> int:
        """Count the items under which the routes answer different prompts, if there are many.

        That is so where ids only count the rows, and the files are in different orders.
        """
        items, routes, links = self.items, self.routes, self._links
        partner = np.where(self._answered(items), 0, np.inf)
        within = links.only(items[links.a] == items[links.b])
        partner[within.a, routes[within.b]] = within.nearness
        elsewhere = (
            twins.are_mutual(links, routes)
            & (routes[links.a] != routes[links.b])
            & (links.nearness >= twins.SAME_SUBJECT)
            & (partner[links.a, routes[links.b]] < _FAR_WEAKER * links.nearness)
        )
        count = len(np.unique(items[links.a[elsewhere]]))
        return count if count > _MOST_MISPLACED * len(self.prompts) else 0

    def clusters(self, named: Ints) -> Ints:
        """Join the `named` clusters of the items that are twins."""
        clusters, links = twins.by_prompts(named, self.prompts), self._links
        answered = self._answered(clusters[self.items])
        # A faint link is the best clue that there is to a response that the cluster lacks.
        clue = ~answered[links.a, self.routes[links.b]] & twins.are_mutual(links, self.routes)
        pairs = links.only(clue | (links.nearness >= twins.SAME_SUBJECT)).pairs()
        clusters[self.items] = twins.by_links(clusters[self.items], pairs, answered.shape[1])
        return clusters

    def _answered(self, groups: Ints) -> Bools:
        """Mark, for each row, the routes that have a response in its group."""
        answered = np.zeros((groups.max() + 1, self.routes.max() + 1), bool)
        answered[groups, self.routes] = True
        return answered[groups]


def taken_apart(items: Sequence[Item]) -> Iterator[Item]:
    """Make each route's responses an item of its own, with no name and no prompt."""
    for item in items:
        for route, responses in item.responses.items():
            key = digest(f"\0{item.key} {route}")
            group = key if item.group == item.key else item.group
            if responses:
                yield Item(key, group, None, False, defaultdict(Counter, {route: responses}))
