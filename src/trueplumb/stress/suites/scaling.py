"""Fewer and more options, longer texts, and less room for the options' descriptions."""

import random
import re
from collections.abc import Container, Iterator
from functools import lru_cache

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.questions import Question
from trueplumb.stress import noise
from trueplumb.stress.analysis import changes
from trueplumb.stress.analysis.study import Results, Sheet, Study
from trueplumb.stress.findings import TimeDetails
from trueplumb.stress.items import described, with_options
from trueplumb.stress.probes import Probe, Subject

COUNTS = {f"{count} options": count for count in (2, 5, 10, 20, 50, 100, 255)}
LENGTHS = {f"{tokens:,} tokens of text": tokens for tokens in (128, 512, 2_048, 8_192, 32_000)}
BUDGETS = {f"the options cut to {n} tokens": n for n in (32, 64, 128, 192, 256, 384, 512)}
_COSTLY = {arm for arm, count in COUNTS.items() if count >= 100} | {
    arm for arm, tokens in LENGTHS.items() if tokens >= 2_048
}
# Items share a few lists of options, so that a model which reads the list first reads it seldom.
_LAYOUTS = 4


def probes(subject: Subject) -> Iterator[Probe]:
    """Take wrong options away or add unrelated ones, pad the text, and cut the descriptions."""
    left_out = () if subject.early or subject.scarce else _COSTLY
    for probe in _scaled(subject, left_out):
        yield probe._replace(extra=probe.arm in _COSTLY and not subject.early)


def _scaled(subject: Subject, left_out: Container[str]) -> Iterator[Probe]:
    layout = f"{subject.seed}/{subject.place % _LAYOUTS}"
    for name, choice in subject.item.wholes("choice").items():
        usual = described(choice.question)
        for arm in (arm for arm in COUNTS if arm not in left_out and choice.gold is not None):
            if (count := COUNTS[arm]) < len(usual):
                wrong = [option for option in usual if option != choice.gold]
                kept = {choice.gold, *subject.rng(f"{name}/{arm}").sample(wrong, count - 1)}
                options = {option: text for option, text in usual.items() if option in kept}
            else:
                options = _with_decoys(tuple(usual.items()), count, layout, subject.filler.decoys)
            yield from subject.reworded(arm, name, with_options(choice.question, options))
        for arm, tokens in BUDGETS.items():
            yield from subject.reworded(arm, name, _within(choice.question, tokens))
    for arm, tokens in LENGTHS.items():
        room = tokens - noise.tokens_of(subject.item.state)
        if arm not in left_out and room > tokens / 4:
            yield from subject.padded(arm, room)


def results(study: Study) -> Results:
    """Claim that neither the number of options nor the length matters."""
    for sheet in study.sheets():
        yield from changes.steady(sheet, "options", COUNTS, changes.LOSS, _COSTLY)
        yield from changes.steady(sheet, "length", LENGTHS, changes.PADDING, _COSTLY)
        yield from changes.described(sheet, BUDGETS)
        yield from _times(sheet) if study.figures else ()
    yield from study.unless(study.tried(*COUNTS), "The number of options", "no_choice")
    yield from study.unless(study.tried(*LENGTHS), "Length", "long_already", of_text=True)
    yield from study.unless(study.tried(*BUDGETS), "A budget for the options", "nothing_to_cut")


def _times(sheet: Sheet) -> Iterator[Finding]:
    """Give the median time of a request at each size. A failed or cached one has no time."""
    for arm in (arm for arm in (*COUNTS, *LENGTHS) if arm in sheet.arms):
        seconds, usual = sheet.arms[arm].seconds, sheet.main.seconds
        if (rows := sheet.arms[arm].answered & ~np.isnan(seconds)).any():
            (median, p95), known = np.quantile(seconds[rows], (0.5, 0.95)), rows & ~np.isnan(usual)
            unchanged = np.median(usual[known]) if known.any() else None
            details = TimeDetails(p95=p95, unchanged=unchanged)
            yield sheet.figure("request_time", details, rows, arm, value=median)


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
    room = tokens * noise.CHARACTERS_A_TOKEN - sum(map(len, question.options))
    usual = described(question)
    if room < 0 or sum(len(text or "") for text in usual.values()) <= room:
        return question
    each = room // len(usual)
    for option, text in usual.items():
        if text and len(text) > each:
            usual[option] = re.sub(r"\s*\S*$", "", text[: each + 1]) or None
    return with_options(question, usual)
