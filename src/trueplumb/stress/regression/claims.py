"""Each check of a new model as the claim that it is no worse than on an old one.

A figure under 0 is no fault, and counts as 0. A case is shown to be no worse by its paired items,
or by the two runs' own bounds; so a case that is within the tolerance holds, whatever it was.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from trueplumb.metrics.settings import MeasureSettings
from trueplumb.stats.arrays import Bools
from trueplumb.stats.paired import Bounds
from trueplumb.stress.analysis.claims import Case, Claim, Rider, levels_of
from trueplumb.stress.analysis.study import CHANGE, NO_ITEMS, SHARE, Sheet, Study
from trueplumb.stress.analysis.verdicts import as_ruled, claims_of
from trueplumb.stress.findings import Figures, Witness
from trueplumb.stress.probes import AGAIN, MAIN
from trueplumb.stress.regression.findings import Untested
from trueplumb.stress.regression.pairing import Pairing, Side

# The new run's own bound has all of alpha, so that a run which holds is no worse than any. These
# shares go to the other ways, which matter only where that one is far from being wrong.
_APART, _PAIRED = 0.1, 0.25


def sides_of(
    study: Study, suites: Sequence[str], names: Mapping[str, str], settings: MeasureSettings
) -> list[Side]:
    """Return a run's models under their `names`, each with its claims, errors and noise.

    From here on the study has the comparison's settings, so that all runs read a check alike.
    """
    study.settings, study.figures = replace(settings, seed=study.settings.seed), False
    claims = claims_of(study, suites)
    sides = {model: Side(name, model, study) for model, name in names.items()}
    for claim, levels in zip(claims, levels_of(claims, settings.alpha), strict=True):
        if side := sides.get(claim.scope.get("model", "")):
            side.failing.update(map(id, claim.broken(levels)))
    basics = (as_ruled(study, claim) for sheet in study.sheets() for claim in _basics(sheet))
    for claim in (*basics, *claims):
        if side := sides.get(claim.scope.get("model", "")):
            side.claims[*({"check": claim.id} | claim.scope | {"model": ""}).items()] = claim
    return list(sides.values())


def _basics(sheet: Sheet) -> Iterator[Claim]:
    def errors(of: Sheet, rows: Bools) -> Case:
        wrong = (~of.main.right).astype(np.float64)
        return of.case(MAIN, Figures(), rows & of.main.asked & of.study.trusted, wrong, span=SHARE)

    if sheet.study.facts.labelled and (sheet.main.asked & sheet.study.trusted).any():
        claim = sheet.claim("accuracy", [errors(sheet, sheet.main.asked)])
        trusted = sheet.study.trusted
        yield sheet.by_class(
            claim,
            [lambda rows: errors(sheet.with_extras, rows) if (rows & trusted).any() else None],
        )
    if sheet.twice and (rows := sheet.paired()).any():
        moved = 1.0 * (sheet.main.chosen != sheet.again.chosen)
        yield sheet.claim("noise", [sheet.case(AGAIN, Figures(), rows, moved, span=SHARE)])


def compared(pairing: Pairing) -> tuple[list[Claim], list[Untested]]:
    """Return a claim for each of the new model's checks, and what only the old run tested."""
    olds, news, untested = pairing.old.claims, pairing.new.claims, []
    for key, old in olds.items():
        names = {case.name for case in news[key].cases} if key in news else set()
        gone = [c.name for c in old.cases if c.name not in names or _is_another(pairing, old, c)]
        if sheet := pairing.new.sheets.get(old.scope.get("question", "")):
            lost = (c.label for c in old.classes if c.n and c.label not in sheet.classes)
            gone += [f'the class "{label}"' for label in lost]
        if gone:
            case = gone[0] if key in news or "change" in old.scope else None
            untested.append(Untested(check=old.id, question=old.scope.get("question"), case=case))
    return [_claim(pairing, olds.get(key), own, dict(key)) for key, own in news.items()], untested


def _is_another(pairing: Pairing, claim: Claim, case: Case) -> bool:
    """Say whether a case that the user wrote has the same name in both runs, and other content."""
    old, new, question = pairing.old.study, pairing.new.study, claim.scope.get("question", "")
    if (change := claim.scope.get("change")) is None:
        kinds = {"wording": ["paraphrases", "adversarial"], "negation": ["negations"]}
        was, now = (own.facts.wordings.get(question, {}) for own in (old, new))
        written = (k for k in kinds.get(claim.id, ()) if k in was and "templates" not in was[k][0])
        return any(kind in now and was[kind][1] != now[kind][1] for kind in written)
    expected = (next(e for e in own.facts.changes if e.name == change) for own in (old, new))
    if len({(own.label, own.rises) for own in expected}) > 1:
        return True
    places = pairing.was.tolist(), pairing.now.tolist()
    changed = [{p.item: p.state for p in s.probes if p.arm == case.name} for s in (old, new)]
    differ = (changed[0].get(a) != changed[1].get(b) for a, b in zip(*places, strict=True))
    # With another seed, a function may rightly draw other changes.
    return old.settings.seed == new.settings.seed and any(differ)


def _claim(pairing: Pairing, old: Claim | None, new: Claim, scope: dict[str, str]) -> Claim:
    """A case that has crossed from within its limit to a FAILS of its own need only be worse."""
    settings, failing = pairing.new.study.settings, pairing.new.failing
    before = {(c.name, c.label): c for c in ((*old.cases, *old.classes) if old else ()) if c.n}
    labels = {label for _, label in before}
    # A class that neither run has an item of cannot have got worse.
    classes = [c for c in new.classes if c.name != NO_ITEMS or c.among or c.label in labels]
    each = [
        _Difference(pairing, new, before.get((case.name, case.label)), case)
        for case in (*new.cases, *classes)
    ]
    crossed = {
        own: rise
        for own in each
        if id(own.new) in failing and own.old and own.old.value <= new.fails_over(own.new)
        if (rise := own.rise(settings.alpha / 2 / len(failing))) > 0
    }
    cases = [own.case(crossed.get(own, CHANGE[0]) if crossed else None) for own in each]
    return Claim(
        "no_worse",
        scope | {"model": pairing.new.name, "old": pairing.old.name},
        0.0 if crossed else settings.tolerance,
        cases[: len(new.cases)],
        classes=cases[len(new.cases) :],
        class_limit=new.class_limit,
        trades=new.trades and not crossed,
        unseen=new.unseen,
        rider=partial(_rare_outcomes, old, new, settings.alpha),
    )


def _rare_outcomes(old: Claim | None, new: Claim, usual: float, alpha: float) -> Rider:
    """A count that fails in the new run alone rules a pass out, and broke if it held before."""

    def counts(claim: Claim | None, level: float) -> Rider:
        return claim.rider(level * min(claim.cases[0].shares)) if claim else Rider("INCONCLUSIVE")

    if (now := counts(new, usual)).verdict != "FAILS" or counts(old, usual).verdict == "FAILS":
        return Rider()
    broke = (counts(old, alpha / 2).verdict, counts(new, alpha / 2).verdict) == ("HOLDS", "FAILS")
    return Rider("FAILS" if broke else "INCONCLUSIVE", now.outcomes)


class _Difference:
    """A case of the new run, less that of the old one if there is one."""

    def __init__(self, pairing: Pairing, claim: Claim, old: Case | None, new: Case) -> None:
        self.pairing, self.old, self.new, question = pairing, old, new, claim.scope.get("question")
        self.lost = pairing.lost_before(question, old) if old else np.zeros(0, bool)
        self.was, self.now, self.n, self.shown = old and old.value, new.value, new.n, new.witnesses
        self.kept, self.shared = pairing.shares(question, new.label) if old else (1.0, 1.0)
        self.looks = pairing.looks(question, old, new) if old else (1.0, 1.0)
        self.paired: Bounds | None = None
        if old and old.terms and new.terms:
            rows, low, high = pairing.worsening(question, new.arms, old.terms, new.terms)
            if rows.any():
                self.paired = pairing.bounds(rows, low, high)
                self.shown = _witnesses(pairing, claim, new, rows & (low > 0))
            # Two samples that hardly overlap are better told by their own figures.
            if rows.any() and (not pairing.alike or 2 * rows.sum() >= min(old.n, new.n)):
                self.was, self.n = float(old.terms.value[pairing.was][rows].mean()), int(rows.sum())
                self.now = self.was + float(low[rows].mean())
        elif old and question:
            self.paired = pairing.most_worse(claim.id, question, new)

    def rise(self, alpha: float) -> float:
        """Bound the difference from below."""
        ways = [self.paired(alpha / 2 * self.looks[0])[0]] if self.paired else []
        if self.old and self.pairing.alike:
            ways.append(self.new.low(alpha / 4) - self.old.high(alpha / 4))
        return max([*ways, CHANGE[0]])

    def most(self, alpha: float) -> float:
        """HOLDS covers the old run's items, so any that the new run lacks count at their worst."""
        ways = [max(self.new.high(alpha), 0) / max(self.shared, 1e-9)]
        if self.old and self.pairing.alike:
            before = self._least(self.old, alpha * _APART)
            ways.append(self.new.high(alpha * _APART) - max(before, 0))
        if self.paired:
            aside = self.new.figures.set_aside
            ways.append(self.paired(alpha * _PAIRED * self.looks[1])[1] + aside)
        return min(self.kept * max(min(ways), 0) + 1 - self.kept, 1.0)

    def _least(self, old: Case, alpha: float) -> float:
        """Bound the old figure from below, as if its failed requests had been answered well."""
        if not (old.terms and self.lost.any()):
            return old.low(alpha)
        best = np.where(self.lost, np.minimum(old.terms.value, 0), old.terms.value)
        mended = old._replace(bounds=self.pairing.old.study.bounds(old.terms.rows, best, best))
        return min(old.low(alpha), mended.low(alpha))

    def case(self, least: float | None) -> Case:
        """Return it, with the lower bound `least` if that is settled already.

        All cases must hold for the whole to, so their upper bounds share no error rate.
        """
        value, new = max(self.now, 0) - max(self.was or 0, 0), self.new
        most = max(self.most(self.pairing.new.study.settings.alpha), value)

        def bounds(alpha: float) -> tuple[float, float]:
            # The new figure must itself be so high, since the old one counts as 0 at least.
            low = min(self.rise(alpha), new.low(alpha)) if least is None else least
            return min(low, value), most

        figures = Figures(observed=self.now, reference=self.was, absent=1 - self.kept)
        if self.old and self.lost.any():
            figures = figures.model_copy(update={"failed": float(self.lost.sum() / self.old.n)})
        return Case(
            new.name,
            value,
            self.n,
            bounds,
            figures,
            witnesses=self.shown,
            label=new.label,
            asked=min(new.asked, (self.old or new).asked),
        )


def _witnesses(
    pairing: Pairing, claim: Claim, case: Case, worse: Bools
) -> Callable[[], list[Witness]]:
    """Show the items that broke in the new run and not in the old."""
    if (sheet := pairing.new.sheets.get(claim.scope.get("question", ""))) is None:
        return case.witnesses
    marked = np.zeros(sheet.main.asked.size, bool)
    marked[pairing.now[worse]] = True
    if claim.id != "accuracy":
        arm = sheet.arms.get(case.name) if case.name != MAIN else None
        return sheet.witnesses(marked, arm) if case.name in sheet.arms else case.witnesses
    old = pairing.old.sheets[sheet.name].main

    def shown() -> list[Witness]:
        places = {
            sheet.study.facts.ids[b]: a
            for a, b in zip(pairing.was.tolist(), pairing.now.tolist(), strict=True)
        }
        return [
            own.model_copy(update={"before": old.shown(places[own.item]), "after": own.before})
            for own in sheet.witnesses(marked)()
        ]

    return shown
