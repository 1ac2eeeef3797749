"""Changes to a state that should change no answer: slips on its surface, and filler around it.

A phrase of filler is left out if it holds a word that goes with a label. A model may know more
words than the items show, so there are two kinds of filler with no topic in common, and the items
take them in turn. A break that only one kind causes is put down to its words.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, product

from pydantic import JsonValue

from trueplumb.models.prompts import as_text
from trueplumb.stress.items import Item

CHARACTERS_A_TOKEN = 4
# Latin letters, and the Cyrillic ones that look the same.
_LOOK_ALIKE = dict(zip("aceopxyABCEHKMOPTX", "асеорхуАВСЕНКМОРТХ", strict=True))  # noqa: RUF001
# Whole words of letters. An address or an id is left alone, since a slip there changes its meaning.
_WORD = re.compile(r"(?<![\w@./-])[^\W\d_]{5,}(?![\w@/-]|\.\w)")
# A sentence takes one phrase from each of its kind's four slots.
_OUTINGS = (
    "The choir|The gardening club|A visiting geologist|The village historian|The rowing team|"
    "A class of art students|The birdwatchers|The chess society|A pair of surveyors|"
    "The pottery group|A retired teacher",
    "walked along|sketched|took photographs of|had lunch beside|wrote a poem about|"
    "counted swallows near|planted tulips around|gave a short talk on|measured",
    "the old stone bridge|the orchard|the lighthouse|the northern meadow|the duck pond|"
    "the windmill|the canal|the bandstand|the beech wood|the sand dunes",
    "on a mild spring morning|late in the autumn|just after sunrise|in light drizzle|"
    "during the long summer|under a clear sky|before the first frost",
)
_THINGS = (
    "A round basket|The brass lamp|A folded blanket|The plain jug|A grey cushion|The wicker stool|"
    "A tall vase|The copper kettle|An oval mirror|The straw hat|A small candle",
    "is kept beside|stands behind|still sits by|was left opposite|has been put against|"
    "rests below|is seen next to|lies close to|remains in front of",
    "the low shelf|the blue curtain|the narrow stairs|the back door|the square table|"
    "the corner cupboard|the big sofa|the brick wall|the tiled porch|the round rug",
    "as it always does|most of the time|for the moment|much as usual|at home|"
    "where there is room|until it is moved",
)
_KINDS = (_OUTINGS, _THINGS)
KINDS = len(_KINDS)
_MARKS = ("Unrelated", "Filler", "Aside", "Digression", "Padding")
_HOBBIES = (
    "beekeeping origami falconry calligraphy glassblowing orienteering basketry stargazing "
    "bonsai fencing quilting caving puppetry woodturning curling mosaic juggling macrame topiary "
    "marquetry bookbinding heraldry croquet yodelling"
)
_ASPECTS = (
    "lessons history festivals magazines museums competitions clubs folklore tools podcasts "
    "holidays posters vocabulary records apprenticeships pioneers almanacs guilds"
)
# No sentence can do without these, whichever label they go with.
_GRAMMAR = "the and for has been was had there where about after before during under until"
# A word goes with a class if so many of its texts hold it, this many times as often as the others.
_FEWEST_TEXTS, _LEAST_SHARE, _LEAST_LIFT = 3, 0.03, 5


def on_text(state: JsonValue, change: Callable[[str], str]) -> JsonValue:
    """Change every text of a state, and leave its keys and its numbers."""
    if isinstance(state, dict):
        return {key: on_text(part, change) for key, part in state.items()}
    if isinstance(state, list):
        return [on_text(part, change) for part in state]
    return change(state) if isinstance(state, str) else state


def with_typos(text: str, share: float, rng: random.Random) -> str:
    """Swap, drop or double an inner letter in a share of the longer words."""

    def slip(match: re.Match[str]) -> str:
        word = match[0]
        if rng.random() >= share:
            return word
        at = rng.randrange(1, len(word) - 2)
        pair = word[at : at + 2]
        return word[:at] + rng.choice((pair[::-1], pair[0], pair[0] + pair)) + word[at + 2 :]

    return _WORD.sub(slip, text)


def with_look_alikes(text: str, share: float, rng: random.Random) -> str:
    """Write in Cyrillic a share of the letters that have a double there."""
    return "".join(_LOOK_ALIKE[c] if c in _LOOK_ALIKE and rng.random() < share else c for c in text)


def with_odd_spacing(text: str, rng: random.Random) -> str:
    """Widen a third of the spaces."""
    return re.sub(" ", lambda _: rng.choice((" ", " ", " ", " ", "  ", " \n")), text)


def tokens_of(state: JsonValue) -> int:
    """Estimate a state's length in tokens."""
    return len(as_text(state)) // CHARACTERS_A_TOKEN


class Filler:
    """Each kind's mark and sentences, and the unrelated options, the surest of them first."""

    def __init__(self, items: Sequence[Item]) -> None:
        """Leave out the phrases in which a word starts with a cue, as far as others remain."""
        cues = _cues(items)

        def is_cued(phrase: str) -> bool:
            return any(word.startswith(cues) for word in _words(phrase))

        def clean(slot: str) -> list[str]:
            return [phrase for phrase in slot.split("|") if not is_cued(phrase)] or slot.split("|")

        decoys = map("_".join, product(_HOBBIES.split(), _ASPECTS.split()))
        self.marks, self.decoys = sorted(_MARKS, key=is_cued), tuple(sorted(decoys, key=is_cued))
        self.sentences = [
            [" ".join(s) + "." for s in product(*map(clean, kind))] for kind in _KINDS
        ]

    def padded(self, state: JsonValue, tokens: int, place: int, rng: random.Random) -> JsonValue:
        """Put a state at a random depth in so many tokens. Its item's place picks the kind."""
        kind, sentences, room = place % KINDS, [], tokens * CHARACTERS_A_TOKEN
        while room > 0:
            sentences.append(rng.choice(self.sentences[kind]))
            room -= len(sentences[-1]) + 1
        cut = rng.randint(0, len(sentences))
        before, after = " ".join(sentences[:cut]), " ".join(sentences[cut:])
        return _between(before, state, after, self.marks[kind])


def _cues(items: Sequence[Item]) -> tuple[str, ...]:
    """Return the words that name or describe an option, or that the texts of one class favour."""
    options: set[tuple[str, str | None]] = set()
    texts: dict[str, dict[str | None, list[set[str]]]] = defaultdict(lambda: defaultdict(list))
    for item in items:
        words = _words(as_text(item.state))
        for name, own in item.questions.items():
            options.update(zip(own.question.options, own.question.descriptions, strict=True))
            texts[name][own.gold].append(words)
    cues = _words(" ".join(f"{option} {text or ''}" for option, text in options))
    for by_label in texts.values():
        counts = [(len(own), Counter(chain(*own))) for own in by_label.values()]
        everywhere, n = Counter(chain(*chain(*by_label.values()))), sum(size for size, _ in counts)
        for size, favoured in counts:
            for word, count in favoured.items():
                elsewhere = (everywhere[word] - count) / (n - size or 1)
                least = max(_LEAST_SHARE, _LEAST_LIFT * elsewhere)
                if count >= _FEWEST_TEXTS and count / size >= least:
                    cues.add(word)
    # "Gardens" is to be found in "gardening".
    return tuple(word.removesuffix("s") if len(word) > 4 else word for word in cues)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{3,}", text.casefold())) - set(_GRAMMAR.split())


def _between(before: str, state: JsonValue, after: str, mark: str) -> JsonValue:
    if isinstance(state, dict):
        first: dict[str, JsonValue] = {f"{mark.lower()}_before": before} if before else {}
        return first | state | ({f"{mark.lower()}_after": after} if after else {})
    head, tail = ([f"[{mark}: {text}]"] if text else [] for text in (before, after))
    if isinstance(state, list):
        return [*head, *state, *tail]
    return "\n\n".join([*head, as_text(state), *tail])
