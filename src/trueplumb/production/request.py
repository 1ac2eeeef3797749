"""A policy, what the user has said about a table, and the columns that their names point to."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from trueplumb import policy
from trueplumb.files import names
from trueplumb.files.column import name_key
from trueplumb.files.labels import Options
from trueplumb.policy import Rule
from trueplumb.predictions.hints import FoundScale, Hints
from trueplumb.production.decisions import Coded

_FILLER = names.NUMBER_WORDS | names.PERCENT_WORDS | {"of", "is", "class"}
_OTHER_SCALES = names.LOG_WORDS | names.PERCENT_WORDS | {"log"}


@dataclass(frozen=True)
class Request:
    """`slice` is a column's name, or the values. `type` and `label` choose among the rules.

    `notes` gathers how the table was read, and `cautions` what else the user should know.
    """

    content: dict[str, Any]
    hints: Hints
    slice: str | Coded | None = None
    label: object = None
    type: str | None = None
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)

    @property
    def made_from(self) -> dict[str, Any]:
        """The `columns` that made the policy, their `scale`, and that of the `answer`."""
        return dict(self.content.get("input", policy.NO_INPUT))

    def is_of_labels(self, rules: list[Rule]) -> bool:
        """Say whether each row is to hold a probability for each of several labels."""
        return "label" in rules[0] and self.label is None

    def numbers(
        self, rules: list[Rule], titles: Sequence[str]
    ) -> tuple[list[str], FoundScale | None]:
        """Find the probabilities by name alone, in the policy's order, and any scale that is known.

        The columns that made the policy come first. The scale is not guessed from their values,
        which could read each small batch in another way.
        """
        rule, made, given = rules[0], self.made_from, list(self.hints.probability)
        classes = policy.offered(rule)
        classes = [own["label"] for own in rules] if self.is_of_labels(rules) else classes
        if given:
            given = given if given[0] in titles else ",".join(given).split(",")
            given = [among(titles, name) or name for name in given]
        known = [title for name in made["columns"] if (title := among(titles, name))]
        is_whole = known and len(known) == len(made["columns"]) and self.label is None
        if is_whole and given in ([], known):
            # Levels and labels may have been put in another order than their columns have.
            by_name = _by_class(known, classes) if rule["type"] == "score" or rules[1:] else []
            return by_name or known, self.hints.scale or made["scale"]
        numbered = [str(at) for at in range(len(classes))]
        may_be_lone = not self.is_of_labels(rules) and (rule["type"] == "noul" or not classes)
        found = (
            _by_class(given or titles, classes)
            or given
            or (numbered if sorted(titles) == sorted(numbered) else [])
            or (_by_class(titles, rule["classes"][1:]) if may_be_lone else [])
            or (list(titles) if may_be_lone and len(titles) == 1 else [])
        )
        is_plain = all(_OTHER_SCALES.isdisjoint(name_key(title).split("_")) for title in found)
        return found, self.hints.scale or ("probability" if found and is_plain else None)

    def answers(self, titles: Sequence[str]) -> str | None:
        """Name the column of the model's answers, if the user or the policy knows it."""
        made = self.made_from["answer"]
        return self.hints.predicted or (among(titles, made) if made else None)

    def needed(self, titles: Sequence[str]) -> list[str]:
        """List the columns that could bear on a decision, so that the others need not be read."""
        rules = self.content["rules"]
        if len({rule["type"] for rule in rules}) > 1:
            return list(titles)
        found = self.numbers(policy.rules_for(rules, None, self.label), titles)[0]
        sliced = self.slice if isinstance(self.slice, str) else policy.sliced_by(rules[0])
        wanted = [*found, *filter(None, [self.answers(titles), sliced])]
        if not found or not all(among(titles, name) for name in wanted):
            return list(titles)
        keys = {*map(name_key, wanted), *names.PREDICTED, *names.TYPE, *names.OPTIONS}
        return [title for title in titles if name_key(title) in keys]


def among(titles: Sequence[str], name: str) -> str | None:
    """Find a column's title, however it is cased."""
    alike = (title for title in titles if name_key(title) == name_key(name) != "")
    return name if name in titles else next(alike, None)


def _by_class(titles: Sequence[str], classes: Sequence[str]) -> list[str]:
    """Find the one set of columns named for all the classes, as `p_cat, p_dog` or `cat, dog` are.

    A bare name may be that of the true labels, so it counts last, and never alone.
    """
    options = Options([name_key(name) for name in classes])
    sets: dict[str, dict[int, str]] = defaultdict(dict)
    for title in titles:
        words = name_key(title).split("_")
        cuts = [(words[:1], words[1:]), (words[:2], words[2:]), (words[-1:], words[:-1])]
        for affix, rest in cuts:
            if rest and set(affix) <= _FILLER and (at := options.find("_".join(rest))) >= 0:
                sets["_".join(affix)].setdefault(at, title)
    # Columns such as `is_cat, is_dog` and `pred_cat, pred_dog` mark a class, and give no chance.
    marks = {"is", "class", *names.PREDICTED_WORDS}
    whole = [own for key, own in sets.items() if len(own) == len(classes) and key not in marks]
    if whole or len(classes) < 2:
        return [whole[0][at] for at in range(len(classes))] if len(whole) == 1 else []
    places = list(map(Options(titles).find, classes))
    return [titles[at] for at in places] if min(places) >= 0 else []
