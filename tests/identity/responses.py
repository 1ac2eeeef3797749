"""The demo's real responses, and made-up programs, as archives for the tests."""

from functools import cache

import numpy as np

from trueplumb.identity import demo

ROUTE, SIBLING, OLDER = demo.ROUTE, demo.SUBSTITUTE, "HuggingFaceTB/SmolLM-135M-Instruct"
WRITTEN = demo.responses()
UNSEEN, SEEN = demo.prompts(WRITTEN)[: demo.ITEMS], demo.prompts(WRITTEN)[demo.ITEMS :]


def texts(route=ROUTE, prompts=UNSEEN):
    return [WRITTEN[route][prompt] for prompt in prompts]


def swapped(count, rival=OLDER):
    """The route's responses to the unseen prompts, of which the last are a rival's."""
    return texts()[: len(UNSEEN) - count] + texts(rival)[len(UNSEEN) - count :]


def records(responses=None):
    return [{"item": f"q{at}", "response": text} for at, text in enumerate(responses or texts())]


@cache
def names(family):
    letters = np.random.default_rng(family).integers(97, 123, (12, 7))
    return ["".join(map(chr, word)) for word in letters]


def program(rng, style, item, family=None, edition=0):
    """Code with its family's names and its item's numbers, in a style that shows most of the time."""
    numbers = np.random.default_rng([item, edition]).integers(100, 999, 8).tolist()
    marks = ("; ", "\n") if (style + (rng.random() < 0.1)) % 2 else (" =", "\n\n")
    words = names(item % 4 if family is None else family)
    return f"data = {numbers}\n" + marks[1].join(f"{word}{marks[0]} data" for word in words)


def programs(style, items, draws=1, seed=0, **options):
    rng = np.random.default_rng([seed, style])
    return [[program(rng, style, item, **options) for _ in range(draws)] for item in items]


def essays(seed, items, habit=0.0, words=40, own=0.4):
    """Prose in which a share of the words are its item's `own`, and a `habit` says "indeed"."""
    rng, usual = np.random.default_rng(seed), [*names(10_000), *names(10_001), *names(10_002)]
    written = []
    for item in items:
        kinds, subject = rng.random(words), rng.choice(names(1_000 + item), words)
        chosen = np.where(kinds < own, subject, rng.choice(usual, words))
        written.append(" ".join(np.where(kinds > 1 - habit, "indeed", chosen)))
    return written
