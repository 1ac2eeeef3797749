"""One number a row: the probability of the answer given, beside that answer or its rightness."""

from trueplumb.files import names
from trueplumb.predictions.draft import Draft
from trueplumb.predictions.probabilities.answers import read_answers
from trueplumb.predictions.probabilities.lone_number import LoneNumber, lone_columns
from trueplumb.predictions.probabilities.source import Source
from trueplumb.predictions.roles import says_wrong
from trueplumb.predictions.rows import Predictions

fits = lone_columns


def read(draft: Draft, source: Source) -> Predictions | None:
    """Read the rows, if the number is the probability that the answer is right, or is wrong."""
    if (number := LoneNumber(draft, source)).is_of_one_class():
        return None
    said = number.column.words
    # `p_bad` and `confidence_bad` are as likely to be the worse of two models.
    if not number.of_answer and not said & (names.CONFIDENCE_WORDS | {"bad"}):
        if says_wrong(number.column):
            draft.parts.append(f"the probability that the answer is wrong in {number.where}")
            return read_answers(draft, 1 - number.probability, number.classes)
        if said & names.DOUBT_WORDS:
            raise draft.error(
                f"{source.title} does not seem to be the probability that the answer is right. If "
                'it is, rename it "confidence". If it is that of a mistake, rename it "p_wrong".'
            )
    draft.parts.append(f"the probability of the answer given in {number.where}")
    return read_answers(draft, number.probability, number.classes)
