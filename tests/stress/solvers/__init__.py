"""Answer generated items from their text alone. Nothing here comes from the generators.

A solver returns None where the text does not decide.
"""

import re

from tests.stress.solvers import cues, lookups

RESOLVED = re.compile(r"resolved|closed|settled|erledigt|resuelto|réglé|सुलझ", re.IGNORECASE)


def current(state):
    """Drop the history, or the last paragraph, if it says that its matter is resolved."""
    if isinstance(state, str):
        before, _, last = state.rpartition("\n\n")
        return before if before and RESOLVED.search(last) else state
    kept = {k: v for k, v in state.items() if not (k == "history" and RESOLVED.search(v))}
    return kept | ({"body": current(kept["body"])} if "body" in kept else {})


def solve(state, name, question):
    solver = lookups if "\n- " in question.instructions else cues
    answer = solver.solve(current(state), name, question.instructions)
    if answer is None:
        return None
    answer = str(answer).lower() if isinstance(answer, bool) else str(answer)
    assert answer in question.options
    return answer
