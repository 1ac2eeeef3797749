"""From what each version did on a probe, to the probe's result."""

import opcode
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from .attempts import Attempt, compared
from .descriptions import Seen, agrees
from .hooks import unmatched
from .libraries.frames import is_unsuited

Job = dict[str, Any]

_MOST_PATHS = 300
_OUTCOMES = (None, "None", "True", "False", "0", "0.0", "''", "[]", "{}")

# Among the marks of a job that is told, this starts each step.
NEXT_STEP = -1


class Run(NamedTuple):
    """What each step did, whether the input suited the version, and what that lacked.

    `statements` has what its statements were given.
    """

    seen: list[Seen]
    mood: str
    attempts: list[Attempt] = []
    statements: list[tuple[str, int]] = []


class Results:
    """Makes a job's results. One holds what was `seen` if the job asks for that.

    It `differs` from the other version or from what is `expected`.
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        self._known, self._paths = set(job.get("known", ())), set(job.get("paths", ()))

    def is_compared(self, ours: Run) -> bool:
        """Say whether the other version is worth running."""
        return ours.mood not in ("unusable", "spent", self._job.get("skip"))

    def of(self, at: int, ours: Run, theirs: Run | None, marks: Collection[int]) -> Job:
        """Return the result of the probe at some place in the job."""
        job, result = self._job, Job(mood=ours.mood)
        if theirs is not None:
            if lone := [*unmatched(ours.statements, theirs.statements)]:
                result["unmatched"] = lone
            result["differs"] = ours.seen != theirs.seen
            if job.get("told") and result["differs"]:
                result |= {"pair": [ours.seen, theirs.seen], "by_step": _by_step(marks)}
            if ours.attempts or theirs.attempts:
                result["blocked"] = [*compared(ours.attempts, theirs.attempts)]
        elif "expected" in job:
            result["differs"] = not agrees(job["expected"][at], ours.seen)
        return result | ({"seen": ours.seen} if job.get("seen") else {})

    def cover(
        self,
        result: Job,
        ours: Run,
        marks: Collection[int],
        features: Callable[[], set[int]],
        operands: Callable[[], list[list[Any]]],
    ) -> None:
        """Add to a search's result whatever the probe is the first to show."""
        if "known" not in self._job or ours.mood == self._job.get("skip"):
            return
        # A result is sorted coarsely, since `return a == b` has two outcomes on one path.
        returned, reached = ours.seen[-1].get("returns"), frozenset(marks)
        result["outcome"] = _OUTCOMES.index(returned) if returned in _OUTCOMES else len(_OUTCOMES)
        new, path = features() - self._known, hash((reached, result["outcome"], "dated" in result))
        if new or (path not in self._paths and len(self._paths) < _MOST_PATHS):
            self._known |= new
            self._paths.add(path)
            result.update(new=sorted(new), path=path, reached=sorted(reached), operands=operands())


def mood_of(error: BaseException | None) -> str:
    """It is a misfit if Python itself, and no `raise`, found a value of the wrong type."""
    if isinstance(error, (MemoryError, RecursionError)):
        return "spent"
    if isinstance(error, (TypeError, AttributeError)) and is_accident(error):
        return "misfit"
    return "ran" if error is None else "misfit" if is_unsuited(error) else "raised"


def is_accident(error: BaseException) -> bool:
    """Say whether an exception came from no `raise` statement."""
    if (last := error.__traceback__) is None:
        return False
    while last.tb_next is not None:
        last = last.tb_next
    return last.tb_frame.f_code.co_code[last.tb_lasti] != opcode.opmap["RAISE_VARARGS"]


def _by_step(marks: Collection[int]) -> list[list[int]]:
    """Return the places of each step that the original took, and then the candidate."""
    steps = [set[int]()]
    for mark in marks:
        if mark == NEXT_STEP:
            steps.append(set())
        else:
            steps[-1].add(mark)
    return [sorted(own) for own in steps[1:] or steps]
