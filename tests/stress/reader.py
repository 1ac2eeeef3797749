"""A small task, and models of it whose weaknesses are known exactly."""

import re

from tests.scripted import TEAMS

WORDS = dict(zip(TEAMS, ("invoice", "parcel", "refund"), strict=True))


def texts(rows):
    return "text,label\n" + "".join(
        f"Please check ticket {at} about my {WORDS[TEAMS[at % 3]]},{TEAMS[at % 3]}\n"
        for at in range(rows)
    )


def by_keyword(text, question):
    """Be sure of the option whose keyword is there, and be evenly unsure if none is."""
    found = [team for team, word in WORDS.items() if word in text]
    if question.type == "noul" or question.options == ("no", "yes"):
        asked = re.search(r'Is "(\w+)" (the right|a wrong) answer', question.instructions or "")
        if not (asked and found):
            return [0.5, 0.5]
        yes = (asked[1] in found) == (asked[2] == "the right")
        return [1.0 - yes, 1.0 * yes]
    if found and found[0] not in question.options:
        found = ["none_of_the_above"]
    if not found or found[0] not in question.options:
        return [1 / len(question.options)] * len(question.options)
    return [float(option == found[0]) for option in question.options]


def literal(state, questions):
    """It needs its keyword in lower case, and spelled right."""
    return {name: by_keyword(str(state), question) for name, question in questions.items()}


def caseless(state, questions):
    return literal(str(state).lower(), questions)


def wordless(state, questions):
    answers = caseless(state, questions).items()
    return {name: questions[name].options[p.index(max(p))] for name, p in answers}
