"""Fewer and more options, longer texts, and less room for the options' descriptions."""

import random
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from trueplumb.evidence.findings import Finding
from trueplumb.questions import Question
from trueplumb.stress import changes
from trueplumb.stress.claims import Claim
from trueplumb.stress.perturbing import CHARACTERS_A_TOKEN, tokens_of
from trueplumb.stress.probes import (
    COSTLY_ITEMS,
    COSTLY_SHARE,
    Probe,
    Subject,
    described,
    with_options,
)
from trueplumb.stress.study import Study

COUNTS = {f"{count} options": count for count in (2, 5, 10, 20, 50, 100, 255)}
LENGTHS = {f"{tokens:,} tokens of text": tokens for tokens in (128, 512, 2_048, 8_192, 32_000)}
BUDGETS = {f"the options cut to {n} tokens": n for n in (32, 64, 128, 192, 256, 384, 512)}
_COSTLY = {arm for arm, count in COUNTS.items() if count >= 100} | {
    arm for arm, tokens in LENGTHS.items() if tokens >= 2_048
}
# Items share a few lists of options, so that a model which reads the list first reads it seldom.
_LAYOUTS = 4
_PADDING = changes.Break(adds_filler=True)


def probes(subject: Subject) -> Iterator[Probe]:
    """Take wrong options away or add unrelated ones, pad the text, and cut the descriptions."""
    sampled = subject.place < max(COSTLY_ITEMS, COSTLY_SHARE * subject.among)
    arms = {*COUNTS, *LENGTHS} - (set() if sampled or subject.scarce else _COSTLY)
    for probe in _probes(subject, arms):
        yield probe._replace(extra=probe.arm in _COSTLY and not sampled)


def _probes(subject: Subject, arms: set[str]) -> Iterator[Probe]:
    for name, own in subject.questions("choice"):
        question, usual = own.question, described(own.question)
        for arm, count in COUNTS.items() if own.gold is not None else ():
            if arm in arms and count < len(usual):
                wrong = [option for option in usual if option != own.gold]
                kept = {own.gold, *subject.rng(f"{name}/{arm}").sample(wrong, count - 1)}
                fewer = {option: text for option, text in usual.items() if option in kept}
                yield from subject.reworded(arm, name, with_options(question, fewer))
            elif arm in arms:
                layout = f"{subject.seed}/{subject.place % _LAYOUTS}"
                more = _with_decoys(tuple(usual.items()), count, layout, subject.filler.decoys)
                yield from subject.reworded(arm, name, with_options(question, more))
        for arm, tokens in BUDGETS.items():
            yield from subject.reworded(arm, name, _within(question, tokens))
    for arm, tokens in LENGTHS.items():
        room = tokens - tokens_of(subject.item.state)
        if arm in arms and room > tokens / 4:
            yield from subject.padded(arm, room)


def results(study: Study) -> Iterator[Claim | Finding]:
    """Claim that neither the number of options nor the length matters."""
    for sheet in study.sheets():
        for found in (
            *changes.as_accurate(
                study, sheet, "options", "Number of options", list(COUNTS), _COSTLY
            ),
            *changes.steady(
                study, sheet, "length", "Longer texts", list(LENGTHS), _PADDING, _COSTLY
            ),
        ):
            yield replace(found, reach=COSTLY_SHARE) if isinstance(found, Claim) else found
        yield from changes.figures(study, sheet, list(BUDGETS))
    arms = {arm for sheet in study.every_sheet for arm in sheet.arms}
    for what, own, why in (
        ("The number of options", COUNTS, "no question is a choice"),
        ("Length", LENGTHS, "the texts are as long already"),
        ("A budget for the options", BUDGETS, "they have no descriptions long enough to cut"),
    ):
        if not arms & own.keys():
            yield study.skipped(what, why, of_text=own is LENGTHS)


@lru_cache(maxsize=256)
def _with_decoys(
    usual: tuple[tuple[str, str | None], ...], count: int, layout: str, decoys: tuple[str, ...]
) -> dict[str, str | None]:
    """Deal unrelated options in among a question's own, which keep their order."""
    rng, own = random.Random(f"{layout}/{count}"), dict(usual)  # noqa: S311
    options = list(usual)
    surest = [decoy for decoy in decoys if decoy not in own][: max(COUNTS.values()) - len(own)]
    for decoy in rng.sample(surest, count - len(own)):
        text = f"About {decoy.replace('_', ' ')}." if any(own.values()) else None
        options.insert(rng.randint(0, len(options)), (decoy, text))
    return dict(options)


def _within(question: Question, tokens: int) -> Question:
    """Cut the descriptions, at words, so that they fit a budget beside the options' whole names."""
    room = tokens * CHARACTERS_A_TOKEN - sum(map(len, question.options))
    usual = described(question)
    if room < 0 or sum(len(text or "") for text in usual.values()) <= room:
        return question
    each = room // len(usual)
    cut = {
        option: re.sub(r"\s*\S*$", "", text[: each + 1]) or None
        if text and len(text) > each
        else text
        for option, text in usual.items()
    }
    return with_options(question, cut)
