"""Archives whose writers are known, for trying a pipeline out."""

import json

import numpy as np
from numpy.random import Generator

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import UsageError
from trueplumb.evidence.writer import write_own
from trueplumb.identity.commands import Synth

_WORDS, _HABITS, _LENGTH, _MOST_HABITUAL = 80, 6, 40, 0.3
_SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]


def synth(options: Synth, watcher: Watcher) -> None:
    """Write a reference for each route, and an archive that is credited to the first."""
    rng, count = np.random.default_rng(options.seed), options.items
    words = ["".join(own) for own in rng.choice(_SYLLABLES, (_WORDS + _HABITS * options.routes, 2))]
    try:
        options.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(
            f"{options.out}: no folder can be made there ({error.strerror})."
        ) from None
    swapped = np.arange(count) >= count - round(options.swap * count)
    files = {f"route-{route + 1}": np.full(count, route) for route in range(options.routes)}
    for name, writers in {**files, "later": swapped.astype(np.int64)}.items():
        is_later, lines = name not in files, []
        for at, writer in enumerate(writers.tolist()):
            draws = [_text(words, writer, options.separation, rng) for _ in range(options.draws)]
            row = {"route": "route-1" if is_later else name, "item": f"q{at + count * is_later}"}
            lines.append(json.dumps({"planted": f"route-{writer + 1}", **row, "responses": draws}))
        path = options.out / f"{name}.jsonl"
        watcher.say(write_own(path, "\n".join(lines) + "\n", "archive", b'"planted"'))


def _text(words: list[str], writer: int, separation: float, rng: Generator) -> str:
    """Draw words that all routes use, and now and then one of the writer's own."""
    own = _WORDS + _HABITS * writer + rng.integers(_HABITS, size=_LENGTH)
    is_own = rng.random(_LENGTH) < separation * _MOST_HABITUAL
    return " ".join(words[at] for at in np.where(is_own, own, rng.integers(_WORDS, size=_LENGTH)))
