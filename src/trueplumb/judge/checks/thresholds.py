"""Thresholds that were fitted to labels, with the conversations whose labels they have used up."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, BaseModel

from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.formats import Stored
from trueplumb.files.documents import read_document
from trueplumb.judge.checks.check import Check, Thresholds
from trueplumb.judge.checks.reader import in_order
from trueplumb.phrases import quoted
from trueplumb.spelling import named

THRESHOLDS_FILE = "thresholds.json"


class Fit(BaseModel, extra="forbid"):
    """One check's thresholds by question. `fitted_on` holds digests of conversations."""

    sha256: str
    questions: dict[str, Annotated[Thresholds, AfterValidator(in_order)]]
    fitted_on: list[str]


class Fitted(Stored, extra="forbid"):
    """The content of thresholds.json. It suits one judge, and checks as they were written."""

    NOUN = "file of thresholds"
    REMEDY = "Fit them again with `trueplumb judge validate`."

    format: int = 1
    judge: str
    context: int | None = None
    checks: dict[str, Fit]

    def to_bytes(self) -> bytes:
        """Return the file."""
        return self.model_dump_json(indent=1).encode() + b"\n"

    def require_fit_for(
        self, judge: str | None, context: int | None, checks: Sequence[Check], where: str
    ) -> None:
        """Refuse thresholds that were fitted to other probabilities than this plan's."""
        own = [(check, self.checks[check.id]) for check in checks if check.id in self.checks]
        faults = {
            f"these are for the judge {self.judge}, not {judge}": judge != self.judge,
            f"these were fitted under another {named('context')}": context != self.context,
            "these are for none of the plan's checks": not own,
        }
        for check, fit in own:
            asked = {name for name, question in check.questions.items() if not question.code}
            edited = fit.sha256 != check.sha256 or fit.questions.keys() != asked
            faults[f"the check {check.id} has changed since"] = edited
        for fault in filter(faults.get, faults):
            raise InputError(f"{where}: {fault}. {self.REMEDY}")


def read_thresholds(stated: str) -> Sequence[float] | Fitted:
    """Read a pair, as in 0.3,0.7, or a file of fitted thresholds."""
    try:
        pair = [float(part) for part in stated.split(",")]
    except ValueError:
        return Fitted.of(*read_document(stated, typed=True))
    try:
        return in_order(pair)
    except ValueError:
        raise UsageError(
            f"{named('thresholds')} is {quoted(stated)}. Give the most that means no and the least "
            "that means yes, as in 0.35,0.65, or a file that `validate` wrote."
        ) from None
