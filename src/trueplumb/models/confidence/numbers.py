"""A probability as a model writes it: 0.9, 90%, 90, 9/10, or ninety percent."""

import re

from trueplumb.phrases import quoted

NUMBER = r"(?:\d+(?:[.,]\d+)?|\.\d+)(?:e-\d+)?"

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety hundred"
_WORDS = {word: at for at, word in enumerate(_SMALL.split())}
_WORDS |= {word: 10 * at for at, word in enumerate(_TENS.split(), 2)}
_ANY, _UNITS = "|".join(_WORDS), "|".join(_SMALL.split()[1:10])
_SPELLED = re.compile(rf"\b(?:(?:one|a) (?=hundred))?({_ANY})\b(?:(?<=ty)[ -]({_UNITS})\b)?")
_DECIMALS = re.compile(r"(\d*) ?\bpoint((?: \d+)+)")
# Words that may come before the number, and do not change it.
_HEDGES = (
    r"about|around|roughly|approx\w*|very|fairly|quite|extremely|moderately|relatively|high|medium"
    r"|moderate|low|i am|i'm"
)
_STATED = re.compile(
    rf"(?:{_HEDGES}|[\s\"'*`($~≈:,]|(?<=\w) - |<(?=[\d.% ]*>))*({NUMBER})\s*(?:(\\?%|per ?cent)"
    rf"|(?:/|\(?out of|of|in)\s*(\d+)(?:\.0+)?)?(?:[\s(,]*on an? (?:scale (?:of|from) )?0 ?"
    rf"(?:-|to) ?(1|100)\b(?: scale)?)?(.*)",
    re.DOTALL,
)
# What makes a number one end of a range, puts it on another scale, or makes it that of an error.
_UNSETTLED = re.compile(
    r"[.,]\d|\s*(?:\+|(?:[-\u2013—±]|to|or|and)\s*\.?\d|or (?:more|less|higher|lower)|of the\b"
    r"|.*\bscale\b|(?:chance |that |of |i am |i'm |it is |it's |being )*(?:wrong|incorrect|error))"
)
# Up to this, a bare number above 1 could be a rating or a percentage.
_HIGHEST_RATING = 10


def probability_in(value: object) -> float:
    """Return the one probability that a value can mean, or raise ValueError with the cause."""
    said = f"the confidence {quoted(str(value).strip())}"
    if not (match := _STATED.match(_in_digits(str(value).casefold()[:200]))):
        raise ValueError(f"{said} is not a number")
    number, percent = float(match[1].replace(",", ".")), match[2]
    out_of = match[3] or (None if percent else match[4])
    is_percent = percent or out_of == "100"
    unclear = 0 < number < 1 if is_percent else not out_of and 1 < number <= _HIGHEST_RATING
    if unclear or _UNSETTLED.match(match[5]):
        raise ValueError(f"{said} could mean more than one probability")
    scale = int(out_of) if out_of else 100 if percent or number > 1 else 1
    if number > scale or not scale:
        raise ValueError(f"{said} is not a probability")
    return round(number / scale, 15)


def _in_digits(text: str) -> str:
    text = _SPELLED.sub(lambda m: str(_WORDS[m[1]] + _WORDS[m[2] or "zero"]), text)
    return _DECIMALS.sub(lambda m: f"{m[1]}.{m[2].replace(' ', '')}", text)
