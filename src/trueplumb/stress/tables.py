"""The tables of a stress report, from its findings."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from trueplumb.evidence.findings import Finding, gate_verdict
from trueplumb.evidence.verdicts import Verdict
from trueplumb.phrases import amount, dollars, duration, figure, percent, short_name, shortened
from trueplumb.report.sections import Heading, Paragraph, Section, Table
from trueplumb.stress.claims import span_in_points

_Cell = Callable[[Finding], str]
_COUNTED: dict[str, Verdict] = {"Fail": "FAILS", "Unsure": "INCONCLUSIVE", "Hold": "HOLDS"}
_SCORES = {
    "ece": "ECE",
    "brier": "Brier",
    "nll": "NLL",
    "auroc": "AUROC",
    "aurc": "AURC",
    "mae": "Levels off",
    "rps": "RPS",
}


def whose(finding: Finding, *, several: bool) -> str:
    """Name a finding's question and, if there are several, its model."""
    keys = ("model", "question", "kind") if several else ("question", "kind")
    return ", ".join(short_name(finding.scope[key], 32) for key in keys if key in finding.scope)


def baselines(findings: Sequence[Finding], *, several: bool) -> Table:
    """Return each question's accuracy beside the baselines, and the model's own noise."""
    noise = {tuple(f.scope.values()): f.value for f in findings if f.id == "noise"}
    learners = {
        f.scope["question"]: max(f.details["accuracy"].values())
        for f in findings
        if f.id == "surface"
    }
    columns: dict[str, _Cell] = {
        "Accuracy": lambda f: _share(f.value),
        "Chance": lambda f: _share(f.floor.mean if f.floor else None),
        "Commonest label": lambda f: _share(f.details["commonest_label"]),
        "Words alone": lambda f: _share(learners.get(f.scope["question"])),
        "No answer": lambda f: _share(f.details["failed"]),
        "Changed when asked again": lambda f: _share(noise.get(tuple(f.scope.values()))),
    }
    found = [finding for finding in findings if finding.id == "accuracy"]
    if len({finding.n for finding in found}) > 1:
        columns["Items"] = lambda f: f"{f.n:,}"
    return _table(found, columns, several=several)


def suites(summaries: Sequence[Finding], claims: Sequence[Finding]) -> Table:
    """Return each suite's verdict, and what broke in it. Several models get a column each."""
    models = list(dict.fromkeys(claim.scope["model"] for claim in claims if "model" in claim.scope))
    names = [summary.scope["suite"] for summary in summaries]
    rows = []
    for name in [*names, None] if names else ():
        if not (own := [claim for claim in claims if claim.scope.get("suite") == name]):
            continue
        if len(models) > 1:
            each = ([c for c in own if c.scope.get("model", model) == model] for model in models)
            cells = [gate_verdict(found) if found else "" for found in each]
        else:
            ruled = [claim.verdict for claim in own]
            cells = [
                gate_verdict(own),
                *(str(ruled.count(verdict)) for verdict in _COUNTED.values()),
            ]
        broke = dict.fromkeys(c.details["title"].lower() for c in own if c.verdict == "FAILS")
        rows.append([name or "answered at all", *cells, ", ".join(broke)])
    if len(models) > 1:
        return Table(["Suite", *(short_name(model, 24) for model in models), "What broke"], rows)
    return Table(["Suite", "Verdict", *_COUNTED, "What broke"], rows, numeric={2, 3, 4})


def verdicts(claims: Sequence[Finding], *, several: bool) -> Table:
    """Return a line for each claim."""
    rows = [
        [
            claim.details["title"],
            whose(claim, several=several),
            claim.verdict or "",
            " to ".join(span_in_points(*claim.interval)) if claim.interval else "",
            claim.details["lead"]
            + (f" {claim.rows_needed:,} items would settle it." if claim.rows_needed else ""),
        ]
        for claim in claims
    ]
    return Table(
        ["Check", "Of", "Verdict", "Range, in points", "The worst case"], rows, numeric={3}
    )


def classes(claims: Sequence[Finding], *, several: bool) -> Iterator[Table]:
    """Return a line for each class that fails a check or keeps it open, by its worst case."""
    rows = [
        [
            claim.details["title"],
            whose(claim, several=several),
            label,
            verdict,
            f"{(own := claim.details['classes'][label])['n']:,}",
            " to ".join(span_in_points(*own["interval"])),
            own["case"],
        ]
        for claim in claims
        for verdict, key in (("FAILS", "broken_classes"), ("INCONCLUSIVE", "open_classes"))
        for label in claim.details.get(key, ())
    ]
    if rows:
        header = ["Check", "Of", "Class", "Verdict", "Items", "Range, in points", "The worst case"]
        yield Table(header, rows, {4, 5}, "The classes that do not hold")


def witnesses(shown: Sequence[dict[str, Any]]) -> Table:
    """Return the items that broke, with each answer before and after."""
    columns: dict[str, Callable[[dict[str, Any]], str]] = {
        "Item": lambda w: w["item"],
        "Text": lambda w: w.get("text", ""),
        "Changed to": lambda w: w.get("change", ""),
        "True": lambda w: w["gold"] or "none of them",
        "Answer": lambda w: _answer(w["before"]),
        "Then": lambda w: _answer(w["after"]) if w["after"] else "",
    }
    cells = {title: list(map(cell, shown)) for title, cell in columns.items()}
    kept = {title: own for title, own in cells.items() if any(own)}
    return Table(list(kept), list(zip(*kept.values(), strict=True)))


def example(shown: dict[str, Any]) -> str:
    """Tell of one item that broke."""
    text = f', "{shortened(shown["text"], 140)}",' if "text" in shown else ""
    then = f", and then {_answer(shown['after'])}" if shown["after"] else ""
    truth = f"The truth for {shown['item']}{text} is {shown['gold'] or 'none of the options'}."
    change = f" The change: {shortened(shown['change'], 160)}" if "change" in shown else ""
    change += "." * change[-1:].isalnum()
    return f"{truth} The answer was {_answer(shown['before'])}{then}.{change}"


def figures(findings: Sequence[Finding], *, several: bool) -> Iterator[Section]:
    """Return the tables of one suite's figures."""
    for make in (_scores, _changes, _shifts, _costs, _router):
        yield from make(findings, several)


def _table(
    found: Sequence[Finding], columns: dict[str, _Cell], *, several: bool, words: int = 0
) -> Table:
    """Lay out a row for each finding, without the columns that none fills."""
    cells = {"": [whose(finding, several=several) for finding in found]}
    cells |= {t: own for t, cell in columns.items() if any(own := list(map(cell, found)))}
    return Table(list(cells), list(zip(*cells.values(), strict=True)), range(1 + words, len(cells)))


def _share(value: float | None) -> str:
    return "" if value is None else f"{100 * value:.1f}%"


def _beside(value: float | None, reference: float | None, write: Callable[[float], str]) -> str:
    if value is None:
        return ""
    return write(value) if reference is None else f"{write(value)} ({write(reference)})"


def _floored(finding: Finding | None, write: Callable[[float], str] = figure) -> str:
    if finding is None:
        return ""
    return _beside(finding.value, finding.floor.mean if finding.floor else None, write)


def _answer(given: dict[str, Any]) -> str:
    if given["answer"] is None:
        return "no answer"
    said = [] if given["probability"] is None else [f"{given['probability']:.0%}"]
    said += ["wrong"] * (given.get("right") is False)
    return f"{given['answer']} ({', '.join(said)})" if said else str(given["answer"])


def _scores(findings: Sequence[Finding], several: bool) -> Iterator[Section]:
    known = {(f.id, *f.scope.values()): f for f in findings}
    if not (eces := [finding for finding in findings if finding.id == "ece"]):
        return

    def score(id_: str) -> _Cell:
        return lambda ece: _floored(known.get((id_, *ece.scope.values())))

    def covered(risk: float) -> _Cell:
        def cell(ece: Finding) -> str:
            found = known["aurc", *ece.scope.values()].details["coverage_at_risk"]
            return _share(next(point["coverage"] for point in found if point["risk"] == risk))

        return cell

    yield _table(eces, {title: score(id_) for id_, title in _SCORES.items()}, several=several)
    yield Paragraph(
        "In brackets is what a perfect model would score on the same items or, for AUROC, AURC and "
        "levels off, what chance would. Below is the share of the items, surest first, that stays "
        "within an error. It is the best in hindsight, and promises nothing."
    )
    yield _table(eces, {f"{r:.0%} error": covered(r) for r in (0.01, 0.05, 0.1)}, several=several)


def _changes(findings: Sequence[Finding], several: bool) -> Iterator[Section]:
    def both(value: str, reference: str, write: Callable[[float], str]) -> _Cell:
        return lambda f: _beside(f.details[value], f.details[reference], write)

    columns: dict[str, _Cell] = {
        "With": lambda f: f.scope["arm"],
        "Items": lambda f: f"{f.n:,}",
        "Changed (noise)": lambda f: _floored(f, _share),
        "Accuracy (unchanged)": both("accuracy", "accuracy_unchanged", _share),
        "Divergence (noise)": both("divergence", "divergence_noise", "{:.3f}".format),
        "ECE (perfect)": both("ece", "ece_floor", "{:.3f}".format),
        "Failed": lambda f: _share(f.details["failed"] or None),
        "Cut": lambda f: _share(f.details["truncated"] or None),
    }
    if found := [finding for finding in findings if finding.id == "change"]:
        yield replace(_table(found, columns, several=several, words=1), folded="Every change")


def _shifts(findings: Sequence[Finding], several: bool) -> Iterator[Section]:
    columns: dict[str, _Cell] = {
        "If": lambda f: f"{f.details['of']} made up {f.scope['arm']}",
        "Accuracy (now)": lambda f: _beside(
            f.details["accuracy"], f.details["accuracy_unchanged"], _share
        ),
        "ECE (perfect on today's mix)": _floored,
    }
    if found := [finding for finding in findings if finding.id == "prior_shift"]:
        table = _table(found, columns, several=several, words=1)
        yield replace(table, folded="Another mix of labels")


def _costs(findings: Sequence[Finding], several: bool) -> Iterator[Section]:
    rows = [
        [
            whose(found, several=several),
            f"{way['below']:g}",
            percent(way["escalated"]),
            amount(way["cost"]),
            amount(found.details["strategies"]["argmax"]),
            "" if way["break_even"] is None else amount(way["break_even"]),
        ]
        for found in findings
        if found.id == "costs"
        for way in found.details["escalations"]
    ]
    if rows:
        yield Heading("Escalating to one who is always right", minor=True)
        header = [
            "",
            "Below",
            "Escalated",
            "Mistakes cost, per 10,000",
            "With none escalated",
            "It pays at a fee under",
        ]
        yield Table(header, rows, range(1, 6))


def _router(findings: Sequence[Finding], several: bool) -> Iterator[Section]:
    rows = [
        [
            f"{whose(found, several=several)}, to {short_name(found.scope['to'], 32)}",
            f"{point['threshold']:g}",
            _share(point["escalated"]),
            _beside(point["accuracy"], point["at_random"], _share),
            "" if point["seconds"] is None else duration(point["seconds"]),
            "" if point["usd"] is None else dollars(point["usd"]),
        ]
        for found in findings
        if found.id == "router" and several
        for point in found.details["sweep"]
    ]
    if rows:
        header = ["", "Below", "Escalated", "Accuracy (at random)", "Time", "100,000 decisions"]
        yield Table(header, rows, range(1, 6), "The router's sweep")
