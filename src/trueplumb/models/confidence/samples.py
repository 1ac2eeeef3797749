"""One answer from several samples: the commonest, with the share that gave each option."""

from collections import Counter
from collections.abc import Sequence

from trueplumb.models.answers import failed
from trueplumb.questions import Answer, Question


def agreed_answer(question: Question, samples: Sequence[Answer]) -> Answer:
    """Count the samples. A tie goes to the answer that came first, which favours no option.

    A sample that names no option agrees with none, so failures never raise a confidence.
    """
    lacking = [sample for sample in samples if sample.chosen is None]
    if error := next((sample for sample in lacking if sample.failure == "error"), None):
        return error
    votes = Counter(sample.chosen for sample in samples if sample.chosen is not None)
    if len(lacking) >= max(votes.values(), default=0):
        cause = f"{len(lacking)} of {len(samples)} samples gave no answer: {lacking[0].cause}"
        return failed(lacking[0].failure or "unreadable", cause)
    return Answer(
        chosen=votes.most_common(1)[0][0],
        probabilities=tuple(votes[option] / len(samples) for option in question.options),
        partial=bool(lacking),
        thought=any(sample.thought for sample in samples),
    )
