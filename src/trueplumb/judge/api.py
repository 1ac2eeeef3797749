"""The judge from Python. It writes nothing."""

import os
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Literal

from trueplumb.engine.watcher import Quiet
from trueplumb.errors import InputError
from trueplumb.evidence.findings import Finding
from trueplumb.judge.analysis.rates import corrected
from trueplumb.judge.analysis.samples import Item, Sample
from trueplumb.judge.checks.rules import Outcome
from trueplumb.judge.commands import CompareOptions, LearnOptions
from trueplumb.judge.instrument import INSTRUMENT
from trueplumb.judge.learned.saved import Learned
from trueplumb.judge.options import JudgeOptions
from trueplumb.judge.sections.sentences import worded_corrected
from trueplumb.judge.study import Study
from trueplumb.phrases import quoted
from trueplumb.report.report import Report
from trueplumb.runs.library import keywords, report_of
from trueplumb.runs.options import Tested

_Path = str | os.PathLike[str]


@keywords(JudgeOptions)
def measure(
    conversations: Any,
    checks: _Path | Sequence[_Path] | None = None,
    model: Any = None,
    *,
    labels: Any = None,
    group: str | Literal[False] | None = None,
    **more: Any,
) -> Report:
    """Judge conversations against checks and, given labels, the judge against those.

    Args:
        conversations: A path, a data frame, or a list of records or of lists of messages.
        checks: A pack's name, a file or a folder; or several.
        model: The judge: a name as `--model` takes it, or a function of a text and its questions.
        labels: A path, a data frame or records, with `id` and fail, pass or n/a under each check.
        group: The column whose values make groups, or False for none. By default they are made by
            repeated ids and texts, and by a column such as `task_id`.
        **more: The other options of `trueplumb judge run`.

    Raises:
        TrueplumbError: The input, the judge or a setting cannot be used.
    """
    more |= {"sources": [conversations], "checks": checks, "model": model}
    return report_of(INSTRUMENT, JudgeOptions(**_given(labels, group, more)))


@keywords(CompareOptions)
def compare(
    old: Any,
    new: Any,
    checks: _Path | Sequence[_Path] | None = None,
    model: Any = None,
    *,
    labels: Any = None,
    group: str | Literal[False] | None = None,
    **more: Any,
) -> Report:
    """Say whether a new version's conversations are better than an old one's, or `no_worse`.

    `old` and `new` are each what `measure` takes as `conversations`, and the rest is as there. For
    one log, give None as `new`, and as `versions` the field that tells them apart.

    Raises:
        TrueplumbError: The input, the judge or a setting cannot be used.
    """
    more |= {"sources": [old] if new is None else [old, new], "checks": checks, "model": model}
    return report_of(INSTRUMENT, CompareOptions(**_given(labels, group, more)).with_versions())


@keywords(LearnOptions, only=LearnOptions.model_fields.keys() - {"learn", "learned", "dry_run"})
def learn(
    conversations: Any,
    checks: _Path | Sequence[_Path] | None = None,
    model: Any = None,
    *,
    labels: Any = None,
    group: str | Literal[False] | None = None,
    **more: Any,
) -> Learned:
    """Teach a judge with labels: alone, or on top of a `model`. The arguments are `measure`'s.

    Give the result to `measure` as `learned`, or keep it with its `save`.

    Raises:
        TrueplumbError: The input cannot be used, the labels are too few, or the model stopped.
    """
    more |= {"sources": [conversations], "checks": checks, "model": model, "no_save": True}
    outcome = INSTRUMENT.run(LearnOptions(**_given(labels, group, more)), Quiet())
    if outcome.source is None or (learned := Study(outcome.source[0]).learned) is None:
        raise outcome.error or InputError(f"Nothing was learned. {outcome.stopped}")
    return learned


def _given(labels: Any, group: str | Literal[False] | None, more: dict[str, Any]) -> dict[str, Any]:
    more |= {"no_group": True} if group is False else {"group": group}
    more |= {"labels": None if labels is None else [labels]}
    if isinstance(pair := more.get("thresholds"), tuple | list):
        more["thresholds"] = ",".join(map(str, pair))
    return more


@keywords(Tested)
def corrected_rate(
    judged: Iterable[Any],
    labels: Iterable[Any],
    *,
    group: Iterable[Hashable] | None = None,
    alpha: float = 0.05,
) -> Finding:
    """Return the true failure rate, from any judge's verdicts on all rows and labels on some.

    Args:
        judged: For each row, true where the judge found a failure, and None where it was unsure.
        labels: For the same rows, true for a failure, and None or NaN where there is no label.
            The labelled rows must be a random sample, of all rows or within each verdict.
        group: For the same rows, a value that is shared by those that are not independent.
        alpha: How often the two-sided interval may miss.

    Raises:
        TrueplumbError: The input cannot be used. It is also a ValueError.
    """
    verdicts = [_outcome(value, f"judged[{at}]") for at, value in enumerate(judged)]
    truths = [_outcome(value, f"labels[{at}]") for at, value in enumerate(labels)]
    names, codes = list(range(len(verdicts)) if group is None else group), dict[Hashable, int]()
    for noun, n in (("labels", len(truths)), ("groups", len(names))):
        if n != len(verdicts):
            raise InputError(
                f"There are {len(verdicts):,} verdicts and {n:,} {noun}. Give one for each row, "
                "with None for a row that has no label."
            )
    if not any(truths):
        raise InputError("No row has a label, so nothing can be corrected. Label a random sample.")
    either: frozenset[Outcome] = frozenset(("FAIL", "PASS"))
    items = [
        Item(frozenset([v]) if v else either, label=t, group=codes.setdefault(name, len(codes)))
        for v, t, name in zip(verdicts, truths, names, strict=True)
    ]
    return worded_corrected(corrected({}, Sample(items), Tested(alpha=alpha).alpha))


def _outcome(value: Any, where: str) -> Outcome | None:
    if value is None or str(value) in ("nan", "<NA>", "--"):
        return None
    if isinstance(value, Iterable) or value not in (0, 1):
        raise InputError(f"{where} is {quoted(value)}. Give true for a failure, false, or None.")
    return "FAIL" if value else "PASS"
