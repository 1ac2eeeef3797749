"""The findings of each route's responses in each window."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.identity import findings as typed
from trueplumb.identity.analysis.decision import Decision, rows_needed
from trueplumb.identity.analysis.signs import Name, Sign, log_odds, suspect_rows
from trueplumb.identity.archives.windows import moment
from trueplumb.identity.options import Limits
from trueplumb.identity.reference.model import METHOD
from trueplumb.identity.rulings.ruling import BY_STYLE, DOES_NOT_SHOW, WORDS, Ruling, ruling_id
from trueplumb.identity.scores.arrays import Scored
from trueplumb.stats.arrays import Bools
from trueplumb.stats.onset import onset

_STRETCHES, _EDGES = 12, [float(edge) for edge in range(-8, 7)]
# Each sign's finding, and the reason that a ruling gives for it.
_SIGNS: dict[Name, tuple[str, str]] = {
    "candidates": ("like_rivals", "LIKE_A_RIVAL"),
    "repeats": ("repeats", "REPEATS_FELL"),
    "unlike": ("unlike", "UNLIKE_THE_REFERENCE"),
}


def score_findings(parts: Iterable[Scored], limits: Limits) -> Iterator[Finding]:
    """Rule on each part alone, so that a ruling does not depend on what was scored beside it."""
    seen: Counter[tuple[str, str | None]] = Counter()
    for part in parts:
        seen[key := (part.facts.route, part.facts.window)] += 1
        names = {"route": key[0], "window": key[1], "archive": seen[key] > 1 and seen[key]}
        scope = {name: str(value) for name, value in names.items() if value}
        for finding in _of(part, limits):
            yield finding.model_copy(update={"scope": scope | finding.scope})


def _of(scored: Scored, limits: Limits) -> Iterator[Finding]:
    """Yield the verdict, then each sign and what explains it."""
    facts, decision = scored.facts, Decision(scored, limits)
    # Each of the three signs has a part of the rate, so its p-value is raised to match.
    p = {name: min(s.p_value * limits.far / s.level, 1) for name, s in decision.signs.items()}
    yield _verdict(scored, decision, limits, min(p.values(), default=None))
    yield Finding(id="least_share", value=decision.least, n=round(decision.familiar.size))
    for name, sign in decision.signs.items():
        yield _sign(_SIGNS[name][0], sign, p[name], **sign.rates)
    if distance := decision.distance:
        yield _sign("distance", distance, distance.p_value, by_prompts=facts.by_prompts)
    if topic := decision.topic:
        yield _sign("item_shift", topic, topic.p_value, by_prompts=facts.by_prompts)
    yield from _rivals(scored, decision)
    failures = typed.FailureDetails.model_validate(facts, from_attributes=True).dump()
    yield Finding(id="failed_requests", value=facts.failed, n=facts.requests, details=failures)
    # Candidates rank the rows more finely, so they do where they explain the change.
    ranking = "candidates" if decision.explained or not decision.fired else decision.fired[0]
    yield from _suspects(scored, ranking)
    if decision.fired:
        yield from _onset(scored, ranking, decision.rival, limits.alpha)


def _verdict(scored: Scored, decision: Decision, limits: Limits, p_value: float | None) -> Finding:
    """Round the ruling's figures, outwards where they are bounds, so the last bits have no say."""
    facts = scored.facts
    nearest = None if decision.rival is None else facts.rivals[decision.rival]
    reasons = [*(_SIGNS[name][1] for name in decision.fired), *decision.obstacles]
    ruling = Ruling(
        verdict=WORDS[decision.verdict],
        reasons=reasons if facts.window else [*reasons, "NO_WINDOW"],
        route=facts.route,
        window=facts.window,
        task=facts.origin.task,
        scored_as=facts.task or None,
        archive_sha256=facts.origin.sha256,
        reading=facts.origin.reading,
        model=facts.model,
        model_version=facts.version,
        method=METHOD,
        candidates=sorted([facts.route, *facts.rivals]),
        items=len(facts.items),
        requests=facts.requests,
        failed_requests=facts.empty + facts.errors,
        rows_left_out=facts.origin.left_out,
        share=None if decision.share is None else round(decision.share, 3),
        share_at_least=math.floor(round(decision.low * 1000, 6)) / 1000,
        share_at_most=math.ceil(round(decision.high * 1000, 6)) / 1000,
        least_share=decision.least,
        repeated=round(facts.repeated, 3),
        substitute=nearest if decision.explained else None,
        does_not_show=[key for key in DOES_NOT_SHOW if key != BY_STYLE or decision.by_style],
        **limits.model_dump(),
    )
    details = typed.IdentityDetails(
        ruling_id=ruling_id(ruling.model_dump()),
        ruling=ruling,
        archive=facts.origin.name,
        far=limits.far,
        least_share=decision.least,
        substitute=ruling.substitute,
        remarks=[*facts.origin.notes, *facts.notes],
        unit=facts.origin.unit,
        is_copy=facts.is_copy,
        new=decision.new,
        new_kinds=facts.new_kinds,
        unknown=decision.unknown,
        clusters=decision.familiar.groups,
        most_asked=max(facts.asked, default=facts.requests // len(facts.items)),
        nearest=nearest,
        matched=facts.matched,
    )
    return Finding(
        id="identity",
        value=ruling.share,
        n=len(facts.items),
        interval=(decision.low, decision.high),
        floor=decision.lead and decision.lead.chance,
        p_value=p_value,
        verdict=decision.verdict,
        alpha=max(limits.alpha, limits.far),
        gates=True,
        unseen=tuple(name for name in decision.obstacles if name != "BOUND_TOO_WIDE"),
        rows_needed=rows_needed(scored, decision, limits),
        details=details.dump() | {"ruling": ruling.model_dump()},
    )


def _sign(id_: str, sign: Sign, p: float, **more: Any) -> Finding:
    own = typed.SignDetails(fires=sign.fires, allowed=sign.allowed, **more).dump()
    return Finding(id=id_, value=sign.share, n=sign.rows, floor=sign.chance, p_value=p, details=own)


def _rivals(scored: Scored, decision: Decision) -> Iterator[Finding]:
    own, *others = scored.references.samples()
    for at, rival in enumerate(decision.rivals):
        like, histograms = {}, []
        for name, side in {"archive": decision.familiar, "route": own, "rival": others[at]}.items():
            like[name] = float(side.weights @ (side.values[:, at] > 0)) / side.size
            counts = np.histogram(side.values[:, at], _EDGES, weights=side.weights)[0]
            histograms.append([round(count / side.size, 5) for count in counts.tolist()])
        details = typed.RivalDetails(
            t=rival.t, least_share=rival.least, looks_like=like, edges=_EDGES, histograms=histograms
        )
        yield Finding(
            id="rival",
            scope={"rival": scored.facts.rivals[at]},
            value=rival.share if rival.distinct else None,
            n=round(decision.familiar.size),
            details=details.dump(),
        )


def _suspects(scored: Scored, sign: Name) -> Iterator[Finding]:
    """List any suspect rows, beside how often the route's own reference looks as bad."""
    facts, responses, style = scored.facts, scored.responses, scored.style
    odds, own, rows = log_odds(scored, sign), scored.references.samples()[0], []
    for row in suspect_rows(scored, sign):
        if sign == "candidates":
            usual = own.weights @ (own.values.max(axis=1) >= odds[row]) / own.size
        elif sign == "repeats":
            usual = 1 - responses.base[row]
        else:
            usual = (style.scores[style.rows < 0] >= style.scores[style.rows == row]).mean()
        suspect = typed.Suspect(
            line=responses.lines[row],
            item=facts.items[responses.items[row]],
            like=facts.rivals[responses.odds[row].argmax()] if sign == "candidates" else None,
            log_odds=odds[row],
            in_reference=usual,
            excerpt=facts.excerpts.get(row, ""),
        )
        rows.append(suspect)
    if rows:
        details = typed.SuspectDetails(rows=rows, unit=facts.origin.unit)
        yield Finding(id="suspects", n=len(rows), details=details.dump())


def _onset(scored: Scored, sign: Name, rival: int | None, alpha: float) -> Iterator[Finding]:
    """Say when the foreign responses began, if the rows carry times."""
    responses, odds = scored.responses, log_odds(scored, sign, rival)
    timed = ~np.isnan(odds + responses.times)
    times, odds, weights = responses.times[timed], odds[timed], responses.weights[timed]
    if len(np.unique(times)) < 2:
        return

    def foreign(rows: Bools) -> float:
        return float(np.average(odds[rows] > 0, weights=weights[rows]))

    start, earliest, latest, end = onset(times, odds, weights, alpha=alpha)
    rate, after = foreign((times >= start) & (times <= end)), times > end
    # Had it gone on, this many of the later rows would look foreign.
    ended = rate * weights[after].sum() - 2 * weights @ (after & (odds > 0)) > 8
    edges = np.unique(np.quantile(times, np.linspace(0, 1, _STRETCHES + 1)[1:], method="lower"))
    stretches = [
        typed.Stretch(time=np.median(times[at]), rows=round(weights[at].sum()), foreign=foreign(at))
        for at in np.searchsorted(edges, times) == np.arange(len(edges))[:, None]
    ]
    details = typed.OnsetDetails(
        start=moment(start),
        earliest=moment(earliest),
        latest=moment(latest),
        end=moment(end) if ended else None,
        from_the_first_row=float(times.min()) in (start, earliest),
        first=times.min(),
        last=times.max(),
        stretches=stretches,
        untimed=1 - weights.sum() / responses.weights.sum(),
    )
    n, bounds = round(weights.sum()), (earliest, latest)
    yield Finding(
        id="onset", value=start, n=n, interval=bounds, alpha=alpha, details=details.dump()
    )
