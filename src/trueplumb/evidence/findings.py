"""A finding: one figure with its reference."""

from collections.abc import Iterable
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from trueplumb.evidence.formats import Stored
from trueplumb.evidence.verdicts import Verdict, worst_of


class Floor(BaseModel):
    """What chance or a perfect model scores on the same rows: on average, and at most (95%)."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    mean: float
    p95: float


class Finding(BaseModel):
    """One figure or verdict. What does not apply is None, and `text` says it all in words.

    Each end of `interval` is a one-sided bound at `alpha`. `gates` marks what `--gate` reads.
    `unseen` says, a sentence each, what the claim covers and the evidence does not.
    A finding with a verdict is true only if it HOLDS, so that `assert` means what it seems to.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    id: str
    scope: dict[str, str] = {}
    value: float | None = None
    n: int
    interval: tuple[float, float] | None = None
    floor: Floor | None = None
    p_value: float | None = None
    verdict: Verdict | None = None
    alpha: float | None = None
    gates: bool = False
    rows_needed: int | None = None
    text: str = ""
    details: dict[str, Any] = {}
    unseen: tuple[str, ...] = Field(default=(), exclude_if=lambda unseen: not unseen)

    @model_validator(mode="after")
    def _is_earned(self) -> Self:
        if self.verdict == "HOLDS" and self.unseen:
            raise ValueError("a claim cannot hold while a part of it is unseen")
        return self

    def __bool__(self) -> bool:
        return self.verdict in (None, "HOLDS")

    def worded(self, text: str, *, unseen: Iterable[str] | None = None, **sentences: Any) -> Self:
        """Return the finding with its words, which `verify` does not compare.

        It was derived with a short key for each part that is `unseen`, and now gets a sentence for
        each. `sentences` are the details that hold words, such as `lead` and `notes`.
        """
        said = self.unseen if unseen is None else tuple(unseen)
        details = self.details | sentences
        return self.model_copy(update={"text": text, "unseen": said, "details": details})


class Details(BaseModel):
    """The type of one kind of finding's `details`, or of a part of them.

    Users get a plain dict. A field that an earlier release did not store needs a default, and so
    does one that `Finding.worded` fills.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    @classmethod
    def of(cls, finding: Finding) -> Self:
        """Read a finding's details."""
        return cls.model_validate(finding.details)

    def dump(self) -> dict[str, Any]:
        """Return the fields that were given, as a finding holds them."""
        return self.model_dump(exclude_unset=True)


class Captions(Details):
    """The details that any finding may have, for a reader that knows no instrument."""

    name: str | None = None
    lead: str | None = None
    witness: str | None = None
    notes: list[str] = []


class Findings(Stored):
    """The content of findings.json, and of `--json`. `run` is None when nothing was saved."""

    NOUN = "file of findings"

    format: int = 1
    run: str | None
    findings: list[Finding]

    def as_json(self) -> str:
        """Return the same text for the same findings, in ASCII so that any terminal takes it."""
        return self.model_dump_json(indent=1, ensure_ascii=True) + "\n"


def gate_verdict(findings: Iterable[Finding]) -> Verdict:
    """Return the worst verdict of the findings that gate. Having none is no pass."""
    gating = [finding for finding in findings if finding.gates]
    return worst_of((f.verdict for f in gating), [part for f in gating for part in f.unseen])
