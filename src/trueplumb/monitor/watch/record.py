"""What a watch is about, what it has seen so far, and the form in which it keeps a row."""

import hashlib
import json
import zlib
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from trueplumb import policy
from trueplumb.errors import UsageError
from trueplumb.evidence.formats import Stored
from trueplumb.files.column import name_key
from trueplumb.files.labels import Options, label_key
from trueplumb.metrics.settings import TOLERANCE
from trueplumb.monitor.options import MonitorOptions
from trueplumb.policy import Rule
from trueplumb.spelling import named

Rows = NDArray[np.void]
Kind = Literal["error", "precision", "recall", "fpr", "coverage", "calibration"]

# A row's `use` under a rule: it is of another type, it is decided, or it cannot be used.
OTHER, USED, UNUSABLE = 0, 1, -1
# A label, an answer or a slice that is not known; and a slice whose column the log lacks.
UNKNOWN, ABSENT = -1, -2
NO, REVIEW, YES = range(3)
# Where rows offer their own options, so many members of a prediction set are kept.
MOST_MEMBERS = 16
# These promise a least share of good rows, and the others a largest share of bad ones.
AT_LEAST = ("precision", "recall", "coverage")
# In a watch of logs with no probabilities, each row gets a 1 in a column of this name.
CERTAIN = "trueplumb:certain"
_FLAG_LIMITS: dict[Kind, str] = {
    "precision": "min_precision",
    "recall": "min_recall",
    "fpr": "max_fpr",
}
_YES_OR_NO = {"true": "1", "yes": "1", "false": "0", "no": "0"}


class Promise(NamedTuple):
    """A limit that one of the rules keeps, for one class (`of`) or for all."""

    kind: Kind
    limit: float
    rule: int
    of: str | None = None

    @property
    def rate(self) -> float:
        """The limit, as a share of bad rows."""
        return 1 - self.limit if self.kind in AT_LEAST else self.limit


class Terms(BaseModel):
    """The options that a watch keeps from its first call, since its error rate rests on them."""

    model_config = ConfigDict(frozen=True)

    max_error: float | None = None
    threshold: float | None = None
    alpha: float = 0.05
    tolerance: float | None = None
    calibration: bool = True
    by: tuple[str, ...] = ()
    group: str | None = None
    no_group: bool = False
    weight: str | None = None
    random_labels: bool = False

    def with_given(self, options: MonitorOptions) -> Self:
        """Take those that a first call gives."""
        given = options.model_fields_set & type(self).model_fields.keys()
        return self.model_copy(update={name: getattr(options, name) for name in given})

    def require_same(self, options: MonitorOptions) -> None:
        """Refuse a later call that gives one of them another value."""
        for name in sorted(options.model_fields_set & type(self).model_fields.keys()):
            if (kept := getattr(self, name)) != getattr(options, name):
                value = list(kept) if isinstance(kept, tuple) else kept
                began = f"with {named(name, value)}" if kept else f"without {named(name)}"
                raise UsageError(
                    f"This watch began {began}, and its error rate rests on that. Leave the option "
                    f"out, or start a new watch with {named('restart', True)}."
                )


class Record(Stored):
    """All that a watch keeps besides its rows. Rows are counted from 0, in the order of coming.

    `content` is the policy. With no policy it is made from the first log, to the same form.
    """

    NOUN = "watch"
    REMEDY = "Restore it from a copy, or move it away to start afresh."

    format: int = 1
    name: str
    began: str
    terms: Terms
    content: dict[str, Any] | None
    source: str | None
    rows: int = 0
    labelled: int = 0
    latest: float | None = None
    # The rows that were drawn at random, and the stretch of the log that they stand for.
    sampled: int = 0
    sampled_from: int | None = None
    sampled_to: int = 0
    # The end of the last file that held rows which made the policy.
    reused_to: int = 0
    id_column: str | None = None
    ids_recur: bool = False
    slices: dict[str, list[str]] = {}
    ends: dict[str, list[float]] = {}
    answers: dict[int, str] = {}
    # Each model's name, with the first row that bore it.
    models: dict[str, int] = {}
    # The first row of the log or of the sample at which each claim raised an alarm.
    alarms: dict[str, int] = {}

    @property
    def rules(self) -> list[Rule]:
        """The policy's rules."""
        return list(self.content["rules"]) if self.content else []

    @property
    def has_probabilities(self) -> bool:
        """Whether its logs give any. If not, it watches the error alone."""
        return CERTAIN not in (self.content or {}).get("input", policy.NO_INPUT)["columns"]

    @cached_property
    def columns(self) -> list[str]:
        """The columns whose slices are watched: the policy's, and then the user's."""
        promised = (by for r in self.rules for by in (policy.sliced_by(r), *r.get("by", ())))
        titles: dict[str, str] = {}
        for title in filter(None, (*promised, *self.terms.by)):
            titles.setdefault(name_key(title) or title, title)
        return list(titles.values())

    @cached_property
    def promises(self) -> list[Promise]:
        """All that is watched, calibration last."""
        each = enumerate(self.rules)
        promises = [own for at, rule in each for own in _promises(rule, at, self.terms.max_error)]
        tolerance = TOLERANCE if self.terms.tolerance is None else self.terms.tolerance
        watched = range(len(self.rules) if self.terms.calibration and self.has_probabilities else 0)
        return [*promises, *(Promise("calibration", tolerance, at) for at in watched)]

    @cached_property
    def dtype(self) -> np.dtype[np.void]:
        """A kept row. The first fields have an entry for each rule.

        `link` leads from a row of the log to its place in the sample, and back. `check` tells
        whether an id has come back with the same prediction.
        """
        rules, n = self.rules, len(self.rules)
        flags = max(len(r["classes"]) if policy.flags_each_class(r) else 1 for r in rules)
        sizes = (-(-len(r["classes"]) // 32) or MOST_MEMBERS for r in rules if policy.sets_of(r))
        return np.dtype(
            [
                *((name, "i1", (n,)) for name in ("use", "act", "right")),
                *((name, "<i4", (n,)) for name in ("said", "truth")),
                ("p", "<f4", (n,)),
                ("flag", "i1", (n, flags)),
                ("set", "<i4", (n, max(sizes, default=0))),
                ("slice", "<i2", (len(self.columns),)),
                *(("group", "<i8"), ("weight", "<f4"), ("time", "<f8")),
                *(("check", "<u4"), ("link", "<i8")),
            ]
        )

    def require_a_promise(self) -> None:
        """Refuse terms that leave nothing to watch, or that the policy has no threshold for."""
        acts = (
            policy.decides_by(r) == "threshold" and r["threshold"] is not None for r in self.rules
        )
        if self.terms.max_error and not any(acts):
            raise UsageError(
                f"The policy has no threshold for acting on a row, so {named('max_error')} has "
                "nothing to watch. Leave it out, or make a new policy with it."
            )
        if not self.promises:
            raise UsageError(
                f"Without calibration there is nothing to watch. Give {named('max_error')}, or a "
                "policy that makes a promise."
            )


def _promises(rule: Rule, at: int, max_error: float | None) -> list[Promise]:
    promises, per_class = [], policy.flags_each_class(rule)
    if (limit := max_error or rule["max_error"]) and policy.decides_by(rule) == "threshold":
        each = rule["threshold"] if per_class and isinstance(rule["threshold"], dict) else {}
        acting = (name for name, threshold in each.items() if threshold is not None)
        promises += [Promise("error", limit, at, name) for name in (None, *acting)]
    for kind, key in _FLAG_LIMITS.items():
        if limit := rule.get("flag", {}).get(key):
            names = rule["classes"] if per_class else [None]
            promises += [Promise(kind, limit, at, name) for name in names]
    if sets := policy.sets_of(rule):
        names = sets["thresholds"] if sets["per_class"] else [None]
        promises += [Promise("coverage", sets["coverage"], at, name) for name in names]
    return promises


def code_of(rule: Rule, name: str) -> int:
    """Return a class's place in a rule, or UNKNOWN. Where it lists none, each name has a digest."""
    if not (classes := rule["classes"]):
        key = label_key(name).replace(" ", "_").replace("-", "_")
        return zlib.crc32(_YES_OR_NO.get(key, key).encode(errors="replace")) >> 1
    return classes.index(name) if name in classes else Options(classes).find(name)


def digest_of(content: dict[str, Any] | None, options: MonitorOptions) -> str:
    """Name a policy by what it decides and promises, however its file was saved."""
    promised = content["rules"] if content else [options.max_error, options.threshold]
    return hashlib.sha256(json.dumps(promised, sort_keys=True).encode()).hexdigest()[:12]
