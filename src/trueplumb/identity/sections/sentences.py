"""A ruling in words: the answer first, then the figures, then the next step."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from trueplumb.evidence.findings import Finding
from trueplumb.identity import findings as typed
from trueplumb.identity.analysis.decision import MOST_FAILED
from trueplumb.identity.archives.rows import LEAST_CLUSTERS, LEAST_ITEMS
from trueplumb.identity.rulings.ruling import BY_STYLE, WORTH_SAYING
from trueplumb.phrases import (
    counted,
    exact_percent,
    listed,
    p_value,
    percent,
    percent_bound,
    quoted,
    sureness,
)
from trueplumb.spelling import named

SIGNS = ("like_rivals", "repeats", "unlike", "distance", "item_shift")
LEAKY = (
    "The model was fitted by an earlier method on routes that share few ids, so its scores of its "
    "own reference cannot be trusted. Fit it again."
)
# After these, what the archive could have shown is beside the point.
_UNTESTED = {"COPY_OF_REFERENCE", "LEAKY_MODEL", "OTHER_WORK", "UNEVEN_DRAWS"}


class Part:
    """The findings of one ruling."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        self.findings, self.head = findings, findings[0]
        self.details = typed.IdentityDetails.of(self.head)
        self.ruling = self.details.ruling

    def all(self, *ids: str) -> list[Finding]:
        """Return those with some ids."""
        return [finding for finding in self.findings if finding.id in ids]

    def sign(self, id_: str) -> typed.SignDetails:
        """Return a sign's details, which are blank if it was not tested."""
        return next(map(typed.SignDetails.of, self.all(id_)), typed.SignDetails())


def parts_of(findings: Sequence[Finding]) -> list[Part]:
    """Split a run's findings by ruling."""
    starts = [at for at, finding in enumerate(findings) if finding.id == "identity"]
    return [Part(findings[a:b]) for a, b in pairwise([*starts, len(findings)])]


def share_or_none(share: float | None) -> str:
    """Write a smallest detectable swap."""
    return "none" if share is None else exact_percent(share)


def chance_of(finding: Finding) -> float:
    """Return the most that chance alone gives."""
    return finding.floor.p95 if finding.floor else 0


def worded(findings: Sequence[Finding]) -> list[Finding]:
    """Give each finding of some rulings its sentences."""
    return [_worded(finding, part) for part in parts_of(findings) for finding in part.findings]


def _worded(finding: Finding, part: Part) -> Finding:
    match finding.id:
        case "identity":
            return _verdict(part)
        case "least_share":
            return finding.worded(_detectable(part))
        case "failed_requests":
            return finding.worded(_failures(finding, part.details.unit))
        case "onset":
            return finding.worded(_onset(finding))
        case "suspects":
            return finding.worded(
                f"The {counted(finding.n, 'row')} that look least like the route. A single row "
                "proves nothing: beside each is the share of the reference that looks as foreign."
            )
        case "rival":
            rival = typed.RivalDetails.of(finding)
            here, usual, theirs = map(percent, rival.looks_like.values())
            return finding.worded(
                f"{here} of the responses look more like {finding.scope['rival']}'s, as do {usual} "
                f"of the route's own reference and {theirs} of that rival's. The smallest "
                f"detectable swap to it is {share_or_none(rival.least_share)}."
            )
    texts = "prompts" if part.sign(finding.id).by_prompts else "responses"
    name = {
        "like_rivals": "Written like other candidates",
        "repeats": "Exact repeats that were lost",
        "unlike": "Unlike every candidate" if part.ruling.rivals else "Unlike the reference",
        "distance": "Its style, against the route's own",
        "item_shift": f"Other topics, by the {texts}",
    }[finding.id]
    text = (
        f"{name}: {percent(finding.value or 0)}, where chance alone gives up to "
        f"{percent(chance_of(finding))} ({p_value(finding.p_value or 0)})."
    )
    return finding.worded(text, name=name)


def _verdict(part: Part) -> Finding:
    head, ruling, reasons = part.head, part.ruling, _reasons(part)
    where, sure = f" in {ruling.window}" if ruling.window else "", sureness(ruling.alpha)
    route, (low, high) = ruling.route, _bounds(head)
    estimate = f"The estimate is {head.value or 0:.1%}"
    estimate += f", where chance alone gives up to {head.floor.p95:.1%}." if head.floor else "."
    if head.verdict == "INCONCLUSIVE":
        lead = f"this archive cannot show whether {route} wrote it{where}. This is not a pass."
        said = []
    elif head.verdict == "FAILS":
        lead = f"another producer answered for {route}{where}."
        like = ruling.reasons[0] == "LIKE_A_RIVAL"
        whose = "read like another candidate's" if like else "have changed"
        said = [f"Between {low} and {high} of the responses {whose}, each bound {sure}.", estimate]
        if head.interval and head.interval[1] == 1:
            said[0] = f"At least {low} of the responses are another producer's, {sure}."
    else:
        rivals = ruling.rivals
        by_style = BY_STYLE in ruling.does_not_show
        change = f"swap to {rivals}" if rivals else "plain change" if by_style else "change"
        lead = f"the responses credited to {route}{where} show no {change}."
        whose = f"are by {rivals}" if rivals else "have changed"
        whose = "are in a plainly different style" if by_style else whose
        limit = exact_percent(ruling.fraction)
        said = [f"At most {high} of them {whose}, {sure}; a pass needs under {limit}.", estimate]
        if rivals:
            said.append("No other model is ruled out.")
        elif by_style:
            said.append("A model that writes much as the route does is not ruled out.")
    said += (reasons[key] for key in ruling.reasons if key != "NO_WINDOW")
    if _UNTESTED.isdisjoint(ruling.reasons):
        said.append(_detectable(part))
    lead, unseen = f"{ruling.verdict}: {lead}", [reasons[key] for key in head.unseen]
    return head.worded(" ".join([lead, *said]), unseen=unseen, lead=lead, notes=[*_notes(part)])


def _bounds(head: Finding) -> tuple[str, str]:
    low, high = head.interval or (0, 1)
    return percent_bound(low, up=False), percent_bound(high, up=True)


def _detectable(part: Part) -> str:
    """Say how small a swap the archive could have shown."""
    rate = f"at a false-alarm rate of {exact_percent(part.ruling.far)}"
    if part.ruling.least_share is None:
        return f"No swap of any size would be reliably caught here, {rate}."
    rows = "tested responses" if part.details.unknown > 0.005 else "responses"
    share = f"{exact_percent(part.ruling.least_share)} of the {rows}"
    swap = f"Swapping {share} for any other candidate's"
    change = swap if part.ruling.rivals else f"A plain change in {share}"
    return f"{change} would be caught about four times in five, {rate}."


def _reasons(part: Part) -> dict[str, str]:
    """Word all that can show another producer, or keep an archive from a pass."""
    head, facts, ruling = part.head, part.details, part.ruling
    share, high, limit = percent(head.value or 0), _bounds(head)[1], exact_percent(ruling.fraction)
    repeats, topics = part.sign("repeats"), part.sign("item_shift")
    failed = typed.FailureDetails.of(*part.all("failed_requests")).most_failed
    alike = listed(rival.scope["rival"] for rival in part.all("rival") if rival.value is None)
    leaning = percent(sum(own.value or 0 for own in part.all("like_rivals")))
    needed, rival = head.rows_needed, facts.nearest
    more = f"About {needed:,} items would" if needed else "More items here and in the reference may"
    later = ", on other items if the route never varies" if ruling.rivals else ""
    return {
        "LIKE_A_RIVAL": f"The likeliest substitute is {rival}, or a model that writes like it."
        if ruling.substitute
        else f"The nearest candidate is {rival}, which does not explain all of the change.",
        "REPEATS_FELL": f"On the same items, {percent(repeats.now)} of the responses repeat the "
        "reference's to the letter, where its own draws repeat each other "
        f"{percent(repeats.before)} of the time.",
        "UNLIKE_THE_REFERENCE": "No mix of the candidates writes like this, so the substitute "
        "seems to be none of them."
        if ruling.rivals
        else "Its responses can be told from the reference's by their wording.",
        "COPY_OF_REFERENCE": "It cannot be told from a copy of the reference, which holds "
        f"{ruling.repeated:.1%} of its distinct responses. Score a later collection{later}.",
        "FAILED_REQUESTS": f"{percent(failed)} of its requests failed, and a pass allows "
        f"{exact_percent(MOST_FAILED)}. Ask those items again.",
        "NEW_KINDS_OF_ITEM": f"{percent(facts.new)} of its items are of kinds that the reference "
        "lacks, and nothing is known of those. Add such work to the reference, or leave it out.",
        "TOO_FEW_ROWS": f"A test needs usable responses to {LEAST_ITEMS} familiar items in "
        f"{LEAST_CLUSTERS} clusters, and does well with 150. This has "
        f"{counted(part.all('least_share')[0].n, 'item')} in {counted(facts.clusters, 'cluster')}.",
        "LEAKY_MODEL": LEAKY,
        "OUTDATED_SCORES": "It was scored by an earlier method, which did not allow for its uneven "
        "draws or check its times against the window. Score it again.",
        "UNEVEN_DRAWS": f"Its items were asked unevenly: one has {facts.most_asked:,} of the "
        f"{ruling.requests:,} requests. Counted by response, up to {high} may be another's, and a "
        f"pass needs under {limit}. For a ruling on the items alone, keep one response of each. If "
        f"the ids are not the items', name the right column with {named('item')}.",
        "OTHER_WORK": "Nearly all of its responses are unlike the reference's, and nothing shows "
        "that the same was asked. That can be other work or a new producer. Give both sides their "
        "prompts, or fit on work like this.",
        "ITEMS_UNLIKE": "Its prompts are about other things than the reference's, and new items "
        "can look like a new producer. Score responses to the reference's items, or fit on items "
        "like these."
        if topics.by_prompts
        else "Its responses are about other things than the reference's, or put them in other "
        "words. That can be new items or a new producer. Give both sides their prompts, score the "
        "reference's items under their ids, or fit on items like these.",
        "PARTLY_UNLIKE": f"About {share} of its responses are unlike the reference's: too many for "
        "a pass, and too few to rule out drift or other items.",
        "UNLIKE_ITS_ROUTE": "Taken together, its responses can be told from the route's own "
        "reference. That can be a related model that is no candidate, drift, or other items. Add "
        "that model to the reference, or score the reference's items again.",
        "NOT_COMPARED": "Too few of its responses could be set beside the route's own reference, "
        "so a model that is no candidate could have written them. Fit on items like these.",
        "SUSPECTS_UNLIKE": f"About {leaning} of its responses lean towards another candidate, but "
        "they are not like that candidate's own. That can be a few items of a new kind, or a model "
        "that is no candidate. Look at the most suspect rows.",
        "ROUTES_ALIKE": f"The model cannot tell this route from {alike}. Fit on more items, or "
        "without that candidate.",
        "NO_CANDIDATES": f"No change was found, but a plain one in up to {high} of the responses "
        f"is possible, and a pass needs under {limit}. With no other candidate, that takes about "
        "400 items here and in the reference. Give more, or fit with rivals."
        if BY_STYLE in ruling.does_not_show
        else "No change was found. But with no other candidate a pass rests on style, which takes "
        "longer responses, and a model that was fitted with its text. Fit with rivals.",
        "BOUND_TOO_WIDE": f"No substitution was shown. The estimate is {share}, but up to {high} "
        f"is possible, and a pass needs under {limit}. {more} settle it.",
    }


def _notes(part: Part) -> Iterator[str]:
    details, ruling, option = part.details, part.ruling, named("window")
    yield from details.remarks
    if ruling.window is None:
        yield f"No window was declared, so the ruling is about no period. Give one with {option}."
    if ruling.scored_as and ruling.task not in (None, ruling.scored_as):
        yield f"The task {quoted(ruling.task)} was scored as {quoted(ruling.scored_as)}."
    if ruling.repeated > WORTH_SAYING and not (details.is_copy or part.all("repeats")):
        yield (
            f"{ruling.repeated:.1%} of the distinct responses are in the reference too. That is "
            "right at temperature 0; otherwise they may be copies."
        )
    if details.matched:
        yield "The prompts differ from the reference's, so only those of like kinds were compared."
    if details.new:
        kinds = f" ({listed(details.new_kinds, most=4)})" if details.new_kinds else ""
        yield (
            f"{percent(details.new)} of the items are of new kinds{kinds}. They were not tested, "
            "and count as possibly substituted."
        )


def _failures(finding: Finding, unit: str) -> str:
    failed, requests = typed.FailureDetails.of(finding), counted(finding.n, "request")
    if not (count := failed.empty + failed.errors):
        return f"None of the {requests} failed."
    causes, remedy = [f"{failed.empty:,} empty or missing"] if failed.empty else [], ""
    if failed.errors:
        example = quoted(failed.error_example)
        causes.append(f"{counted(failed.errors, 'repeated error')}, such as {example}")
        remedy = " If the repeats are true answers to one prompt, add the prompts."
    return (
        f"{count:,} of {requests} failed: {' and '.join(causes)}. The first is in {unit} "
        f"{failed.first_failure}. They count as possibly substituted.{remedy}"
    )


def _onset(finding: Finding) -> str:
    change, sure = typed.OnsetDetails.of(finding), sureness(finding.alpha or 0)
    first, last = change.earliest, change.latest
    if first == last:
        text = f"The change is there from the first row, {first}."
    elif change.from_the_first_row:
        text = f"The change may be as old as the first row, {first}, and had begun by {last}."
    else:
        text = f"The change began about {change.start}: between {first} and {last}, {sure}."
    if change.end:
        text += f" It seems to have ended about {change.end}."
    if change.untimed > 0.005:
        text += f" This leaves out {percent(change.untimed)} of the rows."
    return text
