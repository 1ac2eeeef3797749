"""The findings of one route's responses in one window."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.identity import wording
from trueplumb.identity.decision import Decision, allowed_difference, decide
from trueplumb.identity.explaining import onset_finding, suspects_finding
from trueplumb.identity.model import METHOD
from trueplumb.identity.ruling import WORTH_SAYING, Ruling, ruling_id
from trueplumb.identity.scored import Facts, Scored
from trueplumb.identity.settings import Settings
from trueplumb.identity.signs import Sign
from trueplumb.phrases import counted, listed, p_value, percent, quoted
from trueplumb.stats.mixture import Sample

_EDGES = np.linspace(-8, 6, 15)


def findings_of(scored: Scored, settings: Settings, scope: dict[str, str]) -> list[Finding]:
    """Return the verdict, then each sign and what explains it."""
    facts, decision = scored.facts, decide(scored, settings)
    found = [
        _verdict(facts, decision, settings, scope),
        _least_share(facts, decision, settings, scope),
        *_signs(scored, decision, settings, scope),
        *_rivals(scored, decision, scope),
        _failed(facts, scope),
    ]
    # Candidates rank the rows more finely, so they do where they explain the change.
    named = wording.substitute(facts, decision) is not None
    sign = "candidates" if named or not decision.fired else decision.fired[0]
    explained = [suspects_finding(scored, sign, scope)]
    if decision.fired:
        explained.append(onset_finding(scored, sign, decision.rival, scope, settings.measure.alpha))
    return found + [finding for finding in explained if finding is not None]


def _verdict(
    facts: Facts, decision: Decision, settings: Settings, scope: dict[str, str]
) -> Finding:
    lead, ruling = wording.lead(facts, decision), _ruling(facts, decision, settings)
    return Finding(
        id="identity",
        scope=scope,
        value=None if decision.share is None else round(decision.share, 3),
        n=len(facts.items),
        interval=(decision.low, decision.high),
        floor=decision.chance and Floor(mean=decision.chance[0], p95=decision.chance[1]),
        p_value=min(
            (min(s.p_value * settings.far / s.level, 1) for s in decision.signs.values()),
            default=None,
        ),
        verdict=decision.verdict,
        alpha=max(settings.measure.alpha, settings.far),
        gates=True,
        unseen=tuple(wording.unseen(facts, decision, settings)),
        rows_needed=decision.rows_needed,
        text=" ".join([lead, *wording.support(facts, decision, settings)]),
        details={
            "lead": lead,
            "ruling_id": ruling_id(ruling),
            "ruling": ruling,
            "archive": facts.origin.name,
            "far": settings.far,
            "least_share": decision.least,
            "substitute": ruling["substitute"],
            "notes": _notes(facts, decision),
        },
    )


def _ruling(facts: Facts, decision: Decision, settings: Settings) -> dict[str, Any]:
    """Round the figures, outwards where they are bounds, so that the last bits have no say."""
    fired = {
        "candidates": "LIKE_A_RIVAL",
        "repeats": "REPEATS_FELL",
        "unlike": "UNLIKE_THE_REFERENCE",
    }
    reasons = [*(fired[name] for name in decision.fired), *decision.obstacles]
    return Ruling.model_validate(
        {
            "verdict": wording.RULINGS[decision.verdict],
            "reasons": reasons + ["NO_WINDOW"] * (facts.window is None),
            "route": facts.route,
            "window": facts.window,
            "task": facts.origin.task,
            "scored_as": facts.task or None,
            "archive_sha256": facts.origin.sha256,
            "reading": facts.origin.reading,
            "model": facts.model,
            "model_version": facts.version,
            "method": METHOD,
            "candidates": sorted([facts.route, *facts.rivals]),
            "far": settings.far,
            "fraction": settings.fraction,
            "alpha": settings.measure.alpha,
            "drift": settings.drift,
            "seed": settings.measure.seed,
            "items": len(facts.items),
            "requests": facts.requests,
            "failed_requests": facts.empty + facts.errors,
            "rows_left_out": facts.origin.left_out,
            "share": None if decision.share is None else round(decision.share, 3),
            "share_at_least": math.floor(round(decision.low * 1000, 6)) / 1000,
            "share_at_most": math.ceil(round(decision.high * 1000, 6)) / 1000,
            "least_share": decision.least,
            "repeated": round(facts.repeated, 3),
            "substitute": wording.substitute(facts, decision),
            "does_not_show": list(wording.DOES_NOT_SHOW),
        }
    ).model_dump(mode="json")


def _notes(facts: Facts, decision: Decision) -> list[str]:
    notes = [*facts.origin.notes, *facts.notes]
    if facts.window is None:
        notes.append(
            "No window was declared, so the ruling is about no period. Give one with --window."
        )
    if facts.task and facts.origin.task not in (None, facts.task):
        notes.append(f"The task {quoted(facts.origin.task)} was scored as {quoted(facts.task)}.")
    if facts.repeated > WORTH_SAYING and not facts.is_copy and "repeats" not in decision.signs:
        notes.append(
            f"{percent(facts.repeated)} of the distinct responses are in the reference too. "
            "That is right at temperature 0; otherwise they may be copies."
        )
    if decision.new:
        kinds = f" ({listed(facts.new_kinds, most=4)})" if facts.new_kinds else ""
        notes.append(
            f"{percent(decision.new)} of the items are of new kinds{kinds}. They were not tested, "
            "and count as possibly substituted."
        )
    return notes


def _least_share(
    facts: Facts, decision: Decision, settings: Settings, scope: dict[str, str]
) -> Finding:
    return Finding(
        id="least_share",
        scope=scope,
        value=decision.least,
        n=decision.tested[0],
        text=wording.detectable(facts, decision, settings),
    )


def _signs(
    scored: Scored, decision: Decision, settings: Settings, scope: dict[str, str]
) -> Iterator[Finding]:
    def finding(id_: str, sign: Sign, what: str, **details: Any) -> Finding:
        # Each of the three signs has a part of the rate, so its p-value is raised to match.
        p = (
            sign.p_value
            if id_ == "item_shift"
            else min(sign.p_value * settings.far / sign.level, 1)
        )
        text = (
            f"{what}: {percent(sign.share)}, where chance alone gives up to "
            f"{percent(sign.chance[1])} ({p_value(p)})."
        )
        return Finding(
            id=id_,
            scope=scope,
            value=sign.share,
            n=sign.rows,
            floor=Floor(mean=sign.chance[0], p95=sign.chance[1]),
            p_value=p,
            text=text,
            details={"name": what, "fires": sign.fires, **details},
        )

    if sign := decision.signs.get("candidates"):
        yield finding("like_rivals", sign, "Written like other candidates", allowed=0.0)
    if (sign := decision.signs.get("repeats")) and (rates := decision.repeat_rates):
        what = "Exact repeats that were lost"
        yield finding("repeats", sign, what, allowed=settings.drift, now=rates[0], before=rates[1])
    if sign := decision.signs.get("unlike"):
        what = f"Unlike {'every candidate' if scored.facts.rivals else 'the reference'}"
        yield finding("unlike", sign, what, allowed=allowed_difference(scored, settings))
    if decision.topic is not None:
        what = f"Other topics, by the {'prompts' if scored.facts.by_prompts else 'responses'}"
        yield finding("item_shift", decision.topic, what, allowed=0.0)


def _rivals(scored: Scored, decision: Decision, scope: dict[str, str]) -> Iterator[Finding]:
    responses, (own, *others) = scored.arrays.responses, scored.arrays.references.samples()
    archive = responses.sample(responses.odds, ~responses.new)
    for at, rival in enumerate(decision.rivals):
        name, sides = scored.facts.rivals[at], (archive, own, others[at])
        here, usual, theirs = (float(s.weights @ (s.values[:, at] > 0)) / s.size for s in sides)
        yield Finding(
            id="rival",
            scope=scope | {"rival": name},
            value=rival.share if rival.distinct else None,
            n=round(archive.size),
            text=f"{percent(here)} of the responses look more like {name}'s, as do "
            f"{percent(usual)} of the route's own reference and {percent(theirs)} of that rival's. "
            f"The smallest detectable swap to it is {wording.share_or_none(rival.least)}.",
            details={
                "t": rival.t,
                "least_share": rival.least,
                "looks_like": {"archive": here, "route": usual, "rival": theirs},
                "edges": _EDGES.tolist(),
                "histograms": [_histogram(side, at) for side in sides],
            },
        )


def _histogram(side: Sample, column: int) -> list[float]:
    counts = np.histogram(side.values[:, column], _EDGES, weights=side.weights)[0]
    return [round(float(count) / side.size, 5) for count in counts]


def _failed(facts: Facts, scope: dict[str, str]) -> Finding:
    text = f"None of the {counted(facts.requests, 'request')} failed."
    if facts.empty or facts.errors:
        example = f", such as {quoted(facts.error_example)}" if facts.errors else ""
        causes = [f"{facts.empty:,} empty or missing"] * bool(facts.empty)
        causes += [f"{counted(facts.errors, 'repeated error')}{example}"] * bool(facts.errors)
        text = (
            f"{facts.empty + facts.errors:,} of {counted(facts.requests, 'request')} failed: "
            f"{' and '.join(causes)}. The first is in {facts.origin.unit} {facts.first_failure}. "
            "They count as possibly substituted."
        )
        if facts.errors:
            text += " If the repeats are true answers to one prompt, add the prompts."
    return Finding(
        id="failed_requests",
        scope=scope,
        value=facts.failed,
        n=facts.requests,
        text=text,
        details={"empty": facts.empty, "errors": facts.errors},
    )
