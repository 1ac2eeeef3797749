"""What would make a run surer: better thresholds, clearer questions, and more labels."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

import numpy as np

from trueplumb.evidence.bundle import SHEET_FILE
from trueplumb.evidence.findings import Finding, Floor
from trueplumb.judge.analysis.samples import MARGIN, Item, Sample, group_size
from trueplumb.judge.checks import thresholds
from trueplumb.judge.checks.check import Check
from trueplumb.judge.checks.judgments import Case
from trueplumb.judge.checks.thresholds import FEWEST_OF_A_KIND, Fit, Fitted
from trueplumb.judge.sections.phrases import level
from trueplumb.judge.study import Study
from trueplumb.phrases import counted, percent, points
from trueplumb.predictions.unlabelled import sheet_of
from trueplumb.stats.tails import Z95

_FIRST_LABELS = 100
_GROWTH = 1.2


def threshold_findings(
    study: Study, cases: Mapping[str, Sequence[Case]], items: Mapping[str, Sequence[Item]]
) -> Iterator[Finding]:
    """Fit each labelled check's thresholds on half of its labels, and try them on the others."""
    for check in study.checks:
        pairs = zip(cases[check.id], items[check.id], strict=True)
        if own := [(case, item) for case, item in pairs if item.label and case.judgment.verdict]:
            yield _fitted(study, check, own)


def _fitted(study: Study, check: Check, labelled: Sequence[tuple[Case, Item]]) -> Finding:
    scope, now = {"check": check.id}, study.thresholds(check)
    fitting, held, groups = list[tuple[Case, bool]](), list[tuple[Case, bool]](), []
    for case, item in labelled:
        # A group goes whole, where its first conversation goes.
        first = case.conversation if item.group is None else study.conversations[item.group]
        if thresholds.is_for_fitting(first):
            fitting.append((case, item.label == "FAIL"))
        else:
            held.append((case, item.label == "FAIL"))
            groups.append(item.group)
    kinds = [Counter(failed for _, failed in half) for half in (fitting, held)]
    if min(count[failed] for count in kinds for failed in (True, False)) < FEWEST_OF_A_KIND:
        text = (
            f"No thresholds are fitted for {check.id}: each half of its labels needs "
            f"{FEWEST_OF_A_KIND} failures and {FEWEST_OF_A_KIND} others."
        )
        return Finding(id="thresholds", scope=scope, n=len(labelled), text=text)
    best = thresholds.fit(check, fitting, now)
    before, after = (thresholds.balanced_accuracy(check, held, own) for own in (now, best))
    failed = np.array([failed for _, failed in held])
    new = np.array(thresholds.credit(check, held, best))
    gains = new - thresholds.credit(check, held, now)
    z = Z95 * group_size(groups) ** 0.5
    noise = z * np.sqrt(sum(gains[own].var(ddof=1) / own.sum() for own in (failed, ~failed))) / 2
    flagged = np.where(failed, new, 1 - new)
    chance = 0.5 + z * flagged.std(ddof=1) * np.sqrt(1 / failed.sum() + 1 / (~failed).sum()) / 2
    worth = (
        "within noise" if abs(after - before) <= noise else "a gain" if after > before else "a loss"
    )
    spent = {case.conversation.digest for case, _ in fitting}
    spent |= set(study.fits[check.id].fitted_on) if check.id in study.fits else set()
    return Finding(
        id="thresholds",
        scope=scope,
        value=after,
        n=len(held),
        floor=Floor(mean=0.5, p95=min(float(chance), 1.0)),
        text=(
            f"Thresholds for {check.id} were fitted on {counted(len(fitting), 'label')}. On the "
            f"other {len(held):,}, balanced accuracy goes from {percent(before)} to "
            f"{percent(after)}, which is {worth}; chance scores 50%."
            + " Keep the thresholds that you have."
            * (worth != "a gain")
        ),
        details={
            "before": before,
            "fit": Fit(sha256=check.sha256, questions=best, fitted_on=sorted(spent)).model_dump(
                mode="json"
            ),
        },
    )


def fitted_file(study: Study, findings: Sequence[Finding]) -> bytes | None:
    """Return thresholds.json, if any were fitted."""
    fits = {
        f.scope["check"]: f.details["fit"] for f in findings if f.id == "thresholds" and f.details
    }
    fitted = Fitted(judge=study.judge, context=study.settings.context, checks=study.fits | fits)
    return fitted.to_bytes() if fits else None


def question_findings(study: Study, cases: Mapping[str, Sequence[Case]]) -> list[Finding]:
    """Rank the questions by how often they were unresolved."""
    found = []
    for check in study.checks:
        for name, (no, yes) in study.thresholds(check).items():
            used = [[u for u in c.judgment.answers if u.question == name] for c in cases[check.id]]
            read = Counter(answer.read for own in used for answer in own)
            n, open_ = read.total() - read["lacking"], read["unresolved"]
            holds = sum(any(answer.decides for answer in own) for own in used)
            found.append(
                Finding(
                    id="question",
                    scope={"check": check.id, "question": name},
                    value=open_ / n if n else None,
                    n=n,
                    text=(
                        f"{name} of {check.id} is unresolved in {open_:,} of "
                        f"{counted(n, 'answer')}, "
                        f"and keeps {counted(holds, 'verdict')} UNCLEAR."
                    ),
                    details={
                        "ask": check.questions[name].ask,
                        "thresholds": [no, yes],
                        "read": {key: read[key] for key in ("yes", "no", "unresolved", "lacking")},
                        "unclear": holds,
                    },
                )
            )
    return sorted(found, key=lambda finding: (-(finding.value or 0), -finding.details["unclear"]))


def to_label(
    study: Study, items: Mapping[str, Sequence[Item]], found: Sequence[Finding]
) -> Finding:
    """Choose conversations at random, since any other choice would bias what the labels show."""
    corrected = {
        (f.scope["model"], f.scope["check"]): f
        for f in found
        if f.id == "corrected" and "check" in f.scope
    }
    waiting: dict[str, list[int]] = {conversation.model: [] for conversation in study.conversations}
    for at in study.shuffled("labelling"):
        if any(not (i.label or i.spent or i.unsure) for i in (items[id_][at] for id_ in items)):
            waiting[study.conversations[at].model].append(at)
    ruled = (f for f in found if f.gates or f.id == "corrected")
    open_ = any(finding.verdict == "INCONCLUSIVE" for finding in ruled)
    sheets, enough, settling = [], True, False
    for model, own in waiting.items():
        known = [finding for (whose, _), finding in corrected.items() if whose == model]
        needs = [(f.details.get("labels_needed"), f.n) for f in known]
        enough &= all(needed for needed, _ in needs)
        more = (len(own) if needed is None else needed - had for needed, had in needs)
        first = (
            _first_labels(study, check, [items[check.id][at] for at in own], len(waiting))
            for check in study.checks
            if (model, check.id) not in corrected
        )
        wanted = max([*more, *first])
        settling |= len(known) < len(items)
        if open_ and wanted < (again := max((had for _, had in needs), default=0)):
            wanted, settling = again, True
        sheets.append(own[:wanted])
    # The models take turns, so that whoever stops early has labelled some of each.
    places = [at for each in zip_longest(*sheets) for at in each if at is not None]
    aim = f"each {level(study.settings.measure.alpha)} interval to {points(MARGIN)} a side"
    count = counted(len(places), "conversation")
    if not corrected:
        text = f"To validate the judge, label the {count} in {SHEET_FILE}: fail, pass or n/a."
    elif not places:
        text = "The labels are enough." if enough and not open_ else "No label is left to give."
        if open_:
            text += " To settle what is open, add conversations."
        elif not enough:
            text += f" To narrow {aim}, add conversations."
    elif settling:
        text = f"Some verdicts are still open. Label {len(places):,} more, in {SHEET_FILE}."
    elif enough:
        text = f"Label {len(places):,} more, in {SHEET_FILE}, to narrow {aim}."
    else:
        text = (
            f"Label the other {count}, in {SHEET_FILE}. Even they will not narrow {aim}: that "
            "takes more conversations."
        )
    chosen = [study.conversations[at] for at in places]
    details = {"places": places, "conversations": [[c.model, c.id] for c in chosen]}
    return Finding(
        id="to_label", value=len(places), n=len(study.conversations), text=text, details=details
    )


def _first_labels(study: Study, check: Check, offered: Sequence[Item], models: int) -> int:
    """Return a number of labels, from the top, that would pass a check if none of them failed."""
    measure = study.settings.measure
    alpha, limit = (
        measure.alpha / max(models * len(study.checks), 2),
        check.tolerance or measure.tolerance,
    )
    cleared = [
        i._replace(label="NOT_APPLICABLE" if i.verdict == "NOT_APPLICABLE" else "PASS")
        for i in offered
    ]

    def passes(n: int) -> bool:
        sample = Sample([*cleared[:n], *offered[n:]])
        rate = sample.corrected(alpha)
        return rate is not None and max(rate.high, sample.by_labels.bounds(alpha)[1]) <= limit

    n = _FIRST_LABELS
    # No more are asked for where the judge finds too many failures, or where all would be too few.
    if n < len(offered) and Sample(offered).failures.range[0] <= limit and passes(len(offered)):
        while not passes(n):
            n = math.ceil(n * _GROWTH)
    return n


def sheet(study: Study, places: Sequence[int]) -> bytes:
    """Write conversations to label. The judge's verdicts are left out, so that they sway nobody."""
    rows = [["id", "model", "text", *(check.id for check in study.checks)]]
    for conversation in (study.conversations[at] for at in places):
        text = "\n\n".join(f"{m.role.capitalize()}: {m.content}" for m in conversation.messages)
        rows.append([conversation.id, conversation.model, text, *[""] * len(study.checks)])
    return sheet_of(rows)
