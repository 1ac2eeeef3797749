"""The words of every suite: for its checks, for its figures, and for what it had to skip."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.metrics.sections.answers import WORDS
from trueplumb.phrases import amount, counted, dollars, duration, figure, percent, quoted
from trueplumb.spelling import named
from trueplumb.stress import findings as details
from trueplumb.stress.analysis.study import NO_ITEMS
from trueplumb.stress.suites.audits import FEWEST_TO_LEARN, SURE
from trueplumb.stress.suites.consistency import FEWEST_TO_TUNE


class Check(NamedTuple):
    """`measure` names its figure, and `says` tells of one case; see `case_sentence`."""

    title: str
    measure: str = "the excess of changed answers"
    says: str = "With {case}, {observed} of the answers to {question}{within} {verb}, {noise}."
    verb: str = "change"


_LOSS = (
    "the loss of accuracy",
    "With {case}, accuracy on {question}{within} goes from {reference} to {observed}.",
)
_GAIN = "the gain over the commonest label"
_RIGHT = " is right on {observed} of {question}, against {reference} for the commonest label."
CHECKS = {
    "failures": Check(
        "Failed requests",
        "the true share",
        "{observed} of the unchanged requests{within} got no answer to {question}{causes}.",
    ),
    "calibration": Check("Calibration", "the true ECE"),
    "unknowable": Check(
        "Unknowable items",
        "the overconfidence",
        "With {case}, it is {stated} sure of {question} and right {observed} of the time, where "
        "chance is {reference}.",
    ),
    "wording": Check("Other wordings"),
    "option_order": Check("Option order"),
    "options": Check("Number of options", *_LOSS),
    "length": Check("Longer texts"),
    "distractor": Check("Distractors"),
    "case": Check("Case and spacing"),
    "typos": Check("Typos"),
    "look_alikes": Check("Look-alike letters"),
    "abstention": Check("No option fits", *_LOSS),
    "false_abstention": Check("Needless abstention", *_LOSS),
    "co_asking": Check("Asked together"),
    "ladder": Check(
        "Ladders",
        "the excess of falls",
        "When only a fact that raises {question} is added, from rung {pair[0]} to {pair[1]}, its "
        "level falls on {observed} of the items, {noise}. Its expected level rises on {rises}.",
    ),
    "level_order": Check(
        "Order of levels",
        "the fall",
        "Items whose {question} is truly {quoted[1]} are put at {observed} of the scale on "
        "average, and those at {quoted[0]}, below it, at {reference}.",
    ),
    "levels": Check("Other scales", verb="move along the range"),
    "negation": Check("Negation", verb="contradict the plain question's"),
    "as_choice": Check("Yes/no as a choice"),
    "threshold_transfer": Check(
        "A threshold carried over",
        "the loss of accuracy",
        "A threshold of about {thresholds[0]:.2f}, tuned on {pair[0]}, is right on {observed} of "
        "{pair[1]}{within}, against {reference} for its own of about {thresholds[1]:.2f}.",
    ),
    "invariance": Check("Must not change"),
    "new_label": Check(
        "Must get its new label",
        "the excess of misses",
        "With {case}, {observed} of the answers to {question}{within} miss the new label, where "
        "{reference} of the unchanged ones go astray.",
    ),
    "direction": Check(
        "Must move",
        "the share that does not move",
        "With {case}, {what} does not {way} on {observed} of the items{within}, where noise would "
        "explain {reference}.",
    ),
    "monotonicity": Check(
        "Must not move back",
        "the excess of such moves",
        "With {case}, {what} {back} by over the tolerance on {observed} of the items{within}, "
        "{noise}.",
    ),
    "decision_value": Check("Worth asking", "the extra cost, where the dearest mistake is 100,"),
    "options_only": Check("Options only", _GAIN, "With {case}, it" + _RIGHT),
    "state_only": Check("State only", _GAIN, "With {case}, it" + _RIGHT),
    "surface": Check("Surface learners", _GAIN, "From the words alone, {case}" + _RIGHT),
    "position_bias": Check(
        "Position bias",
        "the excess",
        "With the options of {question} in a random order, it picks {case} {observed} of the "
        "time{within}, where an even share is {reference}.",
    ),
    "leakage": Check(
        "Leakage",
        "the share given away",
        "{observed} of the texts name the true option of {question} and no other, and {reference} "
        "name only a wrong one.",
    ),
}
# The figures that a report tells in a sentence each; the others stand in tables.
TOLD = (
    *("unknowable", "label_noise", "accuracy_range", "decomposition", "out_of_scope"),
    *("per_question", "complement", "router", "state_only", "surface", "doubted_labels"),
    *("label_conflicts", "skipped"),
)


def why_skipped(reason: str) -> str:
    """Say why a part of a suite was not tested."""
    return {
        "text_only": "the model sees only the text, and no question or option",
        "not_in_file": "the file holds no such answers",
        "unknowable": "the file marks every item as unknowable",
        "no_choice": "no question is a choice",
        "no_probabilities": "it gave no probabilities",
        "all_corrupted": "every label is corrupted",
        "no_twin": "no item has a twin that lacks the deciding fact",
        "no_probability_there": "no answer there has a probability",
        "same_wording": "no other wording differs from the question's own",
        "no_descriptions": f"no option has one. Give them in {named('question', 'FILE')}",
        "no_parts": "no question has parts (`decomposition_of`)",
        "long_already": "the texts are as long already",
        "nothing_to_cut": "they have no descriptions long enough to cut",
        "same_text": "it changes none of these texts",
        "has_way_out": "an option already says that none fits",
        "one_question": "it takes one question a request, so none can disturb another",
        "no_levels": "no question has ordered levels. If the labels are levels, give "
        + named("ordered", True),
        "no_ladder": "only generated items have one",
        "one_level": "fewer than two levels have an answered item",
        "no_yes_no": "no question is a yes/no question or a choice",
        "no_negation": "no question has one",
        "too_few_to_tune": "it takes two yes/no tasks, each with probabilities for "
        f"{FEWEST_TO_TUNE} items",
        "unanswered": "none of its requests was sent",
        "no_text": "the items have no text",
        "no_instructions": "there are no instructions to withhold",
        "no_texts_in_file": "a file of predictions holds no texts",
        "too_few_to_learn": f"learning takes {FEWEST_TO_LEARN} items",
    }[reason]


def case_sentence(finding: Finding, siblings: Mapping[str, Finding] = {}) -> str:
    """Tell of a check's worst case. `siblings` are the worded figures of its scope, by id."""
    check, case = CHECKS[finding.id], details.ClaimDetails.of(finding)
    figures, question = case.figures, quoted(finding.scope.get("question"))
    within = "" if case.worst_class is None else f" in the class {quoted(case.worst_class)}"
    if case.worst == NO_ITEMS:
        return f"No item of the class {quoted(case.worst_class)} was asked."
    if finding.id == "calibration":
        return " ".join(_calibration(finding, siblings["ece"], siblings.get("lean")))
    if finding.id == "decision_value":
        return siblings["costs"].text
    causes = ", ".join(f"{n:,} {WORDS[key]}" for key, n in sorted(figures.failures.items()))
    said = check.says.format(
        case=case.worst,
        question=question,
        within=within,
        verb=check.verb,
        what=f"the probability of {quoted(case.label)}"
        if case.label
        else f"the level of {question}",
        way="rise" if case.rises else "fall",
        back="falls" if case.rises else "rises",
        observed=percent(figures.observed),
        reference=percent(figures.reference or 0),
        noise=_against(figures.reference),
        stated=percent(figures.stated),
        rises=percent(figures.rises),
        pair=figures.pair,
        quoted=list(map(quoted, figures.pair)),
        thresholds=figures.thresholds,
        causes=f" ({causes})" if causes and not within else "",
    )
    commonest = max(sorted(figures.failures), key=figures.failures.__getitem__, default="error")
    for share, what in (
        (figures.failed, f"got no answer ({WORDS[commonest]})"),
        (figures.absent, "have no line in the file"),
        (figures.truncated, "were cut short to fit the model"),
        (figures.tied, "are ties, which the order of the options breaks"),
    ):
        said += f" {percent(share)} {what}." if share else ""
    if figures.one_filler:
        said += " Only one of two kinds of filler does this, so its words may be the cause."
    return said


def figure_sentences(finding: Finding) -> Iterator[str]:
    """Tell of a figure with no verdict. One that another package words gets no sentence."""
    scope, value, n = finding.scope, finding.value or 0.0, finding.n
    question, floor = quoted(scope.get("question")), finding.floor or Floor(mean=0, p95=0)
    share, chance = percent(value), percent(floor.mean)
    match finding.id:
        case "accuracy":
            blind = percent(details.AccuracyDetails.of(finding).commonest_label)
            yield f"It is right on {share} of {question}."
            yield f"Guessing gets {chance}, and always giving the commonest label {blind}."
        case "noise":
            yield f"Asked again unchanged, {share} of the answers to {question} change."
        case "difference":
            low, high = finding.interval or (0, 0)
            gap = f"{100 * value:+.1f} points ({100 * low:+.1f} to {100 * high:+.1f})"
            yield f"On {question}, the accuracy of {scope['a']} less that of {scope['b']} is {gap}."
        case "wordings":
            what = scope["kind"].replace("adversarial", "leading wordings")
            source = details.WordingsDetails.of(finding).source
            yield f"The {what} of {scope['question']} come from {source}."
        case "text_only":
            yield f"{scope['model']} sees only the text, so no question or option is changed."
        case "change":
            change = details.ChangeDetails.of(finding)
            verb = CHECKS[change.check].verb if change.check else "change"
            noise = _against(floor.mean if finding.floor else None)
            yield f"With {scope['arm']}, {share} of the answers to {question} {verb}, {noise}."
            before, after = percent(change.accuracy_unchanged), percent(change.accuracy)
            yield f"Accuracy goes from {before} to {after}."
            if change.divergence is not None:
                yield f"The probabilities diverge by {figure(change.divergence)} bits."
        case "unknowable":
            yield case_sentence(finding)
            yield "That is its answer to one placeholder, so it gets no verdict."
        case "state_only" | "surface":
            yield case_sentence(finding)
        case "label_noise":
            labels = details.LabelNoiseDetails.of(finding)
            corrupted = "corrupted in the file" if labels.in_file else "corrupted"
            accuracy, most = (
                percent(labels.accuracy),
                counted(labels.corrupted, "most doubted label"),
            )
            yield f"With {chance} of the {question} labels {corrupted}, accuracy reads {accuracy}."
            yield f"Checking its {most} finds {share} of those, and chance {chance}."
        case "accuracy_range":
            span = details.RangeDetails.of(finding)
            yield f"The median accuracy on {question} is {percent(span.median)}."
            least, most = percent(span.least), percent(span.most)
            yield f"Over its {len(span.accuracy)} wordings, it runs from {least} to {most}."
            if finding.floor:
                usual = f"about {100 * floor.mean:.1f} points, and up to {100 * floor.p95:.1f}"
                yield f"Asking as often unchanged would give a range of {usual}."
        case "decomposition":
            ways = details.DecompositionDetails.of(finding)
            yield f"Asked directly, {question} is right on {percent(ways.direct)} of the items."
            yield f"A noisy-OR of its {ways.parts} parts is right on {percent(ways.any_part)}."
            yield f"A logistic fit on the other half of the items gets {percent(ways.fitted)}."
        case "out_of_scope":
            sure = details.OutOfScopeDetails.of(finding)
            gone, there = percent(sure.confidence), percent(sure.confidence_unchanged)
            yield f"With the true option of {question} gone and no way out, it is {gone} sure."
            yield f"With that option there, it is {there} sure."
            yield f"That tells the two apart with an AUROC of {figure(value)}; chance gets 0.5."
        case "prior_shift":
            shift = details.ShiftDetails.of(finding)
            mix = f"{scope['arm']} of {question}, not {percent(shift.share_unchanged)}"
            accuracy = percent(shift.accuracy)
            yield f"If {shifted_labels(finding)} made up {mix}, accuracy would be {accuracy}."
            if finding.floor:
                perfect = "a model that is perfect on today's mix would score about"
                yield f"ECE would be {figure(value)}; {perfect} {figure(floor.mean)}."
        case "per_question":
            each = details.PerQuestionDetails.of(finding)
            spent = [] if each.seconds is None else [f"takes {duration(each.seconds)}"]
            spent += [] if each.usd is None else [f"costs {dollars(each.usd)}"]
            yield f"With {each.questions:g} in a request, each question {' and '.join(spent)}."
        case "request_time":
            own = details.TimeDetails.of(finding)
            against = "" if own.unchanged is None else f", against {duration(own.unchanged)}"
            yield f"With {scope['arm']}, a request takes {duration(value)}{against}."
        case "complement":
            both, pair = details.ComplementDetails.of(finding), f"{question} and its {scope['arm']}"
            yield f"The probabilities of yes to {pair} add up to {both.sum:.2f} on average."
            yield f"They miss 1 by {value:.3f}, where noise alone would by {both.noise:.3f}."
            yes, no = percent(both.both_yes), percent(both.both_no)
            yield f"It says yes to both on {yes} of the items, and no to both on {no}."
        case "costs":
            costs = details.CostsDetails.of(finding)
            priced = "by the cost matrix" if costs.matrix else "at 1 a mistake"
            per, taken = f"Per {costs.per:,} decisions", amount(costs.strategies.argmax)
            yield f"{per} on {question}, {priced}, taking its answers costs {taken}."
            if costs.has_probabilities:
                yield f"Acting on its probabilities costs {amount(value)}."
            yield f"The best single decision for all costs {amount(costs.strategies.blind)}."
        case "router":
            best = max(details.RouterDetails.of(finding).sweep, key=details.RouterPoint.lead)
            passing = f"{question} on to {scope['to']}"
            if best.lead() <= 1e-9:
                yield f"At no threshold does passing {passing} beat escalating at random."
                return
            yield f"Passing {passing} below {best.threshold:g} escalates {percent(best.escalated)}."
            yield f"It is right on {share}; escalating at random gets {percent(best.at_random)}."
            yield "In hindsight, no threshold leads by more."
        case "doubted_labels":
            doubted = counted(round(value * n), "label")
            yield f"It contradicts {doubted} of {question} while at least {SURE:.0%} sure."
            yield f"Its own probabilities allow about {floor.mean * n:.1f}."
            yield "Each is a wrong label or an overconfident answer."
        case "label_conflicts":
            same = details.ConflictDetails.of(finding)
            yield f"{same.repeats:,} of {counted(n, 'item')} repeat another."
            yield f"{same.conflicts:,} of those give {question} a different label."


def shifted_labels(finding: Finding) -> str:
    """Name the labels whose share a `prior_shift` changes."""
    return "yes" if finding.scope["type"] == "noul" else "the later half of the options"


def _against(noise: float | None) -> str:
    if noise is None:
        return "and nothing was asked twice to show how much of that is noise"
    return f"against {percent(noise)} when asked again unchanged"


def _calibration(finding: Finding, ece: Finding, lean: Finding | None) -> Iterator[str]:
    figures, question = details.WorstCase.of(finding).figures, quoted(finding.scope["question"])
    stated, observed = percent(figures.stated), percent(figures.observed)
    if finding.scope["type"] == "noul":
        yield f"It gives {question} {stated} on average, and {observed} are true."
    else:
        yield f"It is {stated} sure of {question} on average, and right {observed} of the time."
    perfect = figure(ece.floor.mean if ece.floor else 0)
    yield f"ECE is {figure(ece.value or 0)}, where a perfect model would score about {perfect}."
    if lean is not None and (lean.value or 0) > (ece.value or 0):
        yield lean.text
    if figures.failed:
        yield f"{percent(figures.failed)} of the items got no probability."
    if figures.corrupted:
        yield f"That leaves out {counted(figures.corrupted, 'item')} with a corrupted label."
