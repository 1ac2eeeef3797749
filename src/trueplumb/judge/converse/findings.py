"""The typed details of a run of scenarios."""

from trueplumb.evidence.findings import Details

BRANCH_JUDGE = "the judge of branches"


class Halt(Details):
    """Where a scenario stops: at a turn that was not played, or that a `model` did not answer."""

    scenario: str
    turn: int
    model: str | None = None
    cause: str | None = None


class Shown(Details):
    """A conversation for the report. `halted` is its `halt` in words."""

    id: str
    turns: list[list[str]]
    halt: Halt | None = None
    halted: str | None = None


class ConversationsDetails(Details):
    """One model's plays. `branches` holds each taken one's turn and number, by scenario.

    So many replies were `cut` by a limit on tokens, and so many branches were `unresolved`.
    `canaries` are the scenarios whose canary the model wrote.
    """

    branches: dict[str, list[list[int]]]
    shown: list[Shown]
    replies: int = 0
    cut: int = 0
    unresolved: int = 0
    canaries: list[str] = []
    first_halt: Halt | None = None
    notes: list[str] = []
