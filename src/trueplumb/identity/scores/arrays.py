"""An archive as a model has read it. Every finding of `score` follows from this alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from trueplumb.identity.archives.rows import Origin
from trueplumb.identity.archives.windows import period_of
from trueplumb.stats.arrays import NO_ROWS, Bools, Floats, Ints
from trueplumb.stats.mixture import Sample

FIRST_METHOD = 1


class Distance(BaseModel):
    """How far the responses are from the route's own, like beside like: see `distance_of`.

    `long` is the share of them that are long enough to show a style, and 0 if the model holds no
    text. `habit` is measured only where the prompts differ.
    """

    value: float
    error: float
    rows: int
    long: float
    habit: float = 0
    quirks: float = 1


class Facts(BaseModel):
    """What was declared and counted. `excerpts` holds the openings of the suspect responses.

    `failed` is the share of the items whose request failed. `repeated` is the share of the distinct
    responses that the reference holds too. `same_work` says that something shows the archive's work
    to be the reference's, and `leaky` that the model's folds may part the responses to one prompt.
    See `add_contrasts` for `oddness`. `asked` counts each item's requests, if they are not even.
    `outdated` says that these scores were stored without something that a pass needs. They are
    `uncompared` if too few could be set beside the route's own reference, and `matched` if the
    prompts differ, so that only those of like prompts were. `unmatched` is the share of the
    items that seem to have no like prompts, and were not among those that were looked at.
    """

    origin: Origin
    route: str
    window: str | None
    task: str
    model: str
    version: int
    rivals: list[str]
    items: list[str]
    requests: int
    asked: list[int] = []
    empty: int
    errors: int
    error_example: str | None
    failed: float
    first_failure: int | None
    new_kinds: list[str]
    same_items: bool
    by_prompts: bool = False
    same_work: bool = True
    leaky: bool = False
    outdated: bool = False
    oddness: float | None = None
    distance: Distance | None = None
    uncompared: bool = False
    matched: bool = False
    unmatched: float = 0
    templated: bool
    repeated: float
    is_copy: bool
    notes: list[str]
    excerpts: dict[int, str] = {}

    @property
    def most_failed(self) -> float:
        """The share that failed, of the items or of the requests, whichever is larger."""
        return max(self.failed, round((self.empty + self.errors) / self.requests, 9))


@dataclass(frozen=True)
class Responses:
    """Each distinct usable response to an item. An item's weights add up to one at most.

    `odds` has a column for each rival. Where the reference has the same item, `repeats` says
    whether it has this response, and `base` how often its own draws repeat each other; else NaN.
    """

    items: Ints
    clusters: Ints
    lines: Ints
    weights: Floats
    times: Floats
    odds: Floats
    new: Bools
    long: Bools
    repeats: Floats
    base: Floats

    def sample(self, values: Floats, rows: Bools | Ints) -> Sample:
        """Return some rows of values that follow these responses."""
        return Sample(np.column_stack([values])[rows], self.weights[rows], self.clusters[rows])

    def familiar(self) -> Sample:
        """Return the odds of the responses to items of known kinds, which alone are tested."""
        return self.sample(self.odds, ~self.new)


@dataclass(frozen=True)
class References:
    """The reference responses to compare with. Source 0 is the declared route; then its rivals."""

    sources: Ints
    clusters: Ints
    weights: Floats
    odds: Floats

    def samples(self) -> list[Sample]:
        """Return each source's odds."""
        marks = (self.sources == source for source in range(self.odds.shape[1] + 1))
        return [Sample(self.odds[own], self.weights[own], self.clusters[own]) for own in marks]


@dataclass(frozen=True)
class Written:
    """A route's responses: each rival's `odds`, and its own as they are `seen` by each."""

    clusters: Ints
    weights: Floats
    odds: Floats
    seen: Floats

    @classmethod
    def from_views(cls, views: Sequence[References], route: int) -> "Written":
        """Take them from the references as each route sees them, which the first method stored."""
        own, columns = views[route].samples()[0], []
        for rival, view in enumerate(views):
            column = route - (route > rival)
            if rival != route:
                columns.append(view.odds[view.sources == column + 1, column])
        return cls(own.clusters, own.weights, own.values, np.array(columns).T)


def is_leaky(clusters: Sequence[Ints], method: int) -> bool:
    """Say whether a fit may have put one prompt in different folds, by each route's clusters."""
    if method > FIRST_METHOD:
        return False
    routes = np.unique(np.concatenate(list(map(np.unique, clusters))), return_counts=True)[1]
    return bool((routes == len(clusters)).mean() < 0.5)


@dataclass(frozen=True)
class Contrast:
    """Cross-fitted scores of "archive or reference?". `rows` is -1 for the reference's side."""

    scores: Floats
    rows: Ints
    clusters: Ints


_UNTESTED = Contrast(np.zeros(0), NO_ROWS, NO_ROWS)


@dataclass
class Scored:
    """One route's responses in one window.

    `style` sets them apart from the reference by all patterns; `topic` by subject words alone.
    """

    facts: Facts
    responses: Responses
    references: References
    style: Contrast = _UNTESTED
    topic: Contrast = _UNTESTED


def mark_old_faults(scored: Scored, method: int) -> None:
    """Mark stored scores with the faults that their own method did not look for."""
    if method <= FIRST_METHOD:
        scored.facts.leaky = is_leaky([s.clusters for s in scored.references.samples()], method)
        scored.facts.outdated = not (_is_even(scored) and _is_in_window(scored))


def _is_even(scored: Scored) -> bool:
    """Say whether every answered item can have had the same number of requests."""
    facts, responses = scored.facts, scored.responses
    answered = max(len(np.unique(responses.items)), 1)
    # An item with no response had as many too, or is the stub of one failed request.
    counts = (
        facts.requests / len(facts.items),
        (facts.requests - len(facts.items) + answered) / answered,
    )
    draws = (np.append(responses.weights, 1) * count for count in counts)
    return any(np.allclose(own, own.round(), rtol=0) for own in draws)


def _is_in_window(scored: Scored) -> bool:
    (start, end), times = period_of(scored.facts.window), scored.responses.times
    unread = any("is not read as a time" in note for note in scored.facts.origin.notes)
    return math.isinf(start) or not (unread or ((times < start) | (times >= end)).any())
