"""Other wordings of each question: from the user's file, a model, the generator, or templates."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Annotated

from pydantic import BaseModel, StringConstraints

from trueplumb.errors import InputError
from trueplumb.files.documents import as_record, read_located
from trueplumb.models.prompts import names
from trueplumb.phrases import listed, quoted
from trueplumb.spelling import named
from trueplumb.stress.generators import tasks
from trueplumb.stress.items import Item, Labelled, Worded, Wordings
from trueplumb.stress.probes.questions import ask_and_policy

_TEMPLATES = (
    "Please answer this about the text. {}",
    "{} Decide from the text alone.",
    "Read it through carefully first. Then: {}",
)
_NEGATION = 'Is "{}" the right answer to the following? {}'
_ANY = "*"
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class _Criteria(BaseModel, extra="forbid"):
    label_only: bool = True
    vague: bool = True
    with_negatives: dict[str, _Text] = {}


class _Entry(BaseModel, extra="forbid"):
    paraphrases: list[_Text] = []
    adversarial: list[_Text] = []
    negations: list[_Text] = []
    criteria_variants: _Criteria = _Criteria()


def read_framings(source: str, items: Sequence[Item], notes: list[str]) -> dict[str, Wordings]:
    """Read a file of framings, by group or by question. One with no such keys is for them all."""
    content, top = read_located(source)
    name = top.name
    if not isinstance(content, dict) or not content:
        raise InputError(f"{name}: it is not a map. Give it `paraphrases:`, with a list under it.")
    content = {_ANY: content} if content.keys() & _Entry.model_fields.keys() else content
    framings = {}
    for key, stated in content.items():
        entry = as_record(stated, _Entry, top if key == _ANY else top.at(key))
        own = entry.model_dump()
        framings[key] = Wordings(**own.pop("criteria_variants"), **own)
    asked = dict.fromkeys((n, own.group) for item in items for n, own in item.questions.items())
    known = [key for pair in asked for key in pair if key]
    keys = listed(known, most=12)
    if _ANY in framings and len(asked) > 1:
        mend = f"Put each list under one of {keys}."
        raise InputError(f"{name}: it does not say which question it is for. {mend}")
    if len(asked) == len(framings) == 1:
        framings = dict.fromkeys(known, *framings.values())
    if not framings.keys() & known:
        raise InputError(
            f"{name}: none of its keys ({listed(framings)}) is a question. Use {keys}."
        )
    if strangers := [key for key in framings if key not in known]:
        notes.append(f"In {name}, no question is named {listed(strangers)}.")
    for key in (key for key in framings if key in known):
        meant = [q for item in items for n, q in item.questions.items() if key in (n, q.group)]
        notes += _unused(f"In {name}, {quoted(key)}", framings[key], meant)
    return framings


def _unused(where: str, stated: Wordings, asked: Sequence[Labelled]) -> Iterator[str]:
    """Refuse wordings that would stand for several questions, and name those that fit none."""
    asks = dict.fromkeys(ask_and_policy(own.question)[0] for own in asked if own.group is None)
    if len(asks) > 1 and (stated.paraphrases or stated.adversarial or stated.negations):
        raise InputError(
            f"{where} stands for {len(asks):,} different questions, which no one wording can "
            f"replace. Use {named('reword', 'MODEL')}, or stress one question at a time."
        )
    options = {option for own in asked for option in own.question.options}
    if stated.negations and all(own.question.type != "noul" for own in asked):
        yield f"{where} is no yes/no question, so its negations are not used."
    if strangers := [option for option in stated.with_negatives if option not in options]:
        yield f"{where} has no option {listed(strangers)}, so that entry is not used."


class Framings:
    """Takes each kind of wording from the first source that has any.

    `sources` says which, for each question, and for the `kinds` that a run uses.
    """

    def __init__(
        self, own: Mapping[str, Wordings], written: Mapping[str, Wordings], kinds: Sequence[str]
    ) -> None:
        self._own, self._written, self._kinds = own, written, kinds
        self._generated, self._known = tasks.wordings(), cache(self._merged)
        self.sources: dict[str, dict[str, Worded]] = defaultdict(dict)

    def of(self, name: str, own: Labelled) -> Wordings:
        """Return a question's wordings."""
        no = names(own.question)[0] if own.question.type == "noul" else None
        return self._known(name, own.group, ask_and_policy(own.question)[0], no)

    def _merged(self, name: str, group: str | None, ask: str, no: str | None) -> Wordings:
        paraphrases = [template.format(ask) for template in _TEMPLATES]
        templates = Wordings(paraphrases=paraphrases, negations=[_NEGATION.format(no, ask)])
        offered = {
            "your file": self._own.get(group or "") or self._own.get(name),
            "a model, and not checked": self._written.get(ask),
            "the generator": self._generated.get(ask),
            "templates, which change little": templates,
        }
        merged, sources = next(filter(None, offered.values())).model_copy(), self.sources[name]
        for kind in (kind for kind in self._kinds if no or kind != "negations"):
            for source, wordings in offered.items():
                if asks := getattr(wordings, kind, None):
                    setattr(merged, kind, asks)
                    sources.setdefault(kind, Worded(source, asks))
                    break
        return merged
