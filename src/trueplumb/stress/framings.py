"""Other wordings of each question: from the user's file, a model, the generator, or templates."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

from trueplumb.errors import InputError
from trueplumb.phrases import listed, quoted
from trueplumb.stress import generators
from trueplumb.stress.items import Item, Labelled, Wordings
from trueplumb.stress.probes import ask_and_policy
from trueplumb.stress.study import Worded
from trueplumb.tables.documents import as_record, read_document

_TEMPLATES = (
    "Please answer this about the text. {}",
    "{} Decide from the text alone.",
    "Read it through carefully first. Then: {}",
)
_NEGATION = 'Is "no" the right answer to the following? {}'
_ANY = "*"
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class _Criteria(BaseModel):
    model_config = ConfigDict(extra="forbid")

    label_only: bool = True
    vague: bool = True
    with_negatives: dict[str, _Text] = {}


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    paraphrases: list[_Text] = []
    adversarial: list[_Text] = []
    negations: list[_Text] = []
    criteria_variants: _Criteria = _Criteria()


def read_framings(source: str, items: Sequence[Item], notes: list[str]) -> dict[str, Wordings]:
    """Read a file of framings, by group or by question. One with no such keys is for them all."""
    content, name = read_document(source)
    if not isinstance(content, dict) or not content:
        raise InputError(f"{name}: it is not a map. Give it `paraphrases:`, with a list under it.")
    content = {_ANY: content} if content.keys() & _Entry.model_fields.keys() else content
    found = {}
    for key, given in content.items():
        entry = as_record(given, _Entry, name if key == _ANY else f"{name}, {quoted(key)}")
        own = entry.model_dump()
        found[key] = Wordings(**own.pop("criteria_variants"), **own)
    asked = dict.fromkeys((n, own.group) for item in items for n, own in item.questions.items())
    known = [key for pair in asked for key in pair if key]
    if _ANY in found and len(asked) > 1:
        raise InputError(
            f"{name}: it does not say which question it is for. Put each list under one of "
            f"{listed(known, most=12)}."
        )
    if len(asked) == len(found) == 1:
        return dict.fromkeys(known, *found.values())
    if not found.keys() & known:
        raise InputError(
            f"{name}: none of its keys ({listed(found)}) names a question. Use "
            f"{listed(known, most=12)}."
        )
    if strangers := [key for key in found if key not in known]:
        notes.append(f"In {name}, no question is named {listed(strangers)}.")
    return found


class Framings:
    """Takes each kind of wording from the first source that has any. `sources` says which."""

    def __init__(self, own: Mapping[str, Wordings], written: Mapping[str, Wordings]) -> None:
        self._own, self._written = own, written
        self._generated = generators.wordings()
        self._known: dict[tuple[str, str | None, str], Wordings] = {}
        self.sources: dict[str, dict[str, Worded]] = {}

    def of(self, name: str, own: Labelled) -> Wordings:
        """Return a question's wordings."""
        key = name, own.group, ask_and_policy(own.question)[0]
        if key not in self._known:
            self._known[key] = self._merged(*key, yes_no=own.question.type == "noul")
        return self._known[key]

    def _merged(self, name: str, group: str | None, ask: str, *, yes_no: bool) -> Wordings:
        templates = Wordings(
            paraphrases=[template.format(ask) for template in _TEMPLATES],
            negations=[_NEGATION.format(ask)],
        )
        offered = {
            "your file": self._own.get(group or "") or self._own.get(name),
            "a model, and not checked": self._written.get(ask),
            "the generator": self._generated.get(ask),
            "templates, which change little": templates,
        }
        sources = {source: found for source, found in offered.items() if found is not None}
        merged = next(iter(sources.values())).model_copy()
        for kind in ("paraphrases", "adversarial", "negations")[: 3 if yes_no else 2]:
            for source, found in sources.items():
                if asks := getattr(found, kind):
                    setattr(merged, kind, asks)
                    self.sources.setdefault(name, {}).setdefault(kind, Worded(source, asks))
                    break
        return merged
