"""When two spellings are one label, and which labels mean yes and no."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence

from trueplumb.phrases import listed, quoted

# With the words that spreadsheets in other languages write for TRUE and FALSE.
_YES = "yes y true t 1 +1 positive pos wahr vrai verdadero vero waar ja oui sí"
_NO = "no n false f 0 -1 negative neg falsch faux falso onwaar nein non nee"
_TRUTH = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_VERDICTS = {"correct": True, "right": True, "incorrect": False, "wrong": False}
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+|(-?\d)\.0+e\+00")
_WRAPPED_NUMBER = re.compile(r"label_(\d+)|tensor\(\[?(\d+)\.?\]?(?:, [^()]*)?\)")
_STRAY_MARKS = " .,;:!?'\"`*\x00"
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff"))

# Words that mean "no value" beside yes and no or among numbers, but can be the name of a class.
MISSING_WORDS = frozenset({"na", "n/a", "nan", "null", "none", "<na>", "-", "?"})
# "None" and "-" are as often the name of a class that a model lacks.
SURELY_MISSING = MISSING_WORDS - {"none", "-"}


def tidy(value: object) -> str:
    """Return a label as it is shown: no stray spaces, no fastText prefix, 1.0 as 1."""
    text = " ".join(str(value).translate(_INVISIBLE).split()).removeprefix("__label__")
    whole = _WHOLE_NUMBER.fullmatch(text)
    return (whole[1] or whole[2]) if whole else unicodedata.normalize("NFC", text)


def label_key(label: str) -> str:
    """Return what two spellings of one label share. `LABEL_1` and `tensor(1)` are both 1."""
    key = tidy(unicodedata.normalize("NFKC", label)).casefold().replace("\u2212", "-")
    wrapped = _WRAPPED_NUMBER.fullmatch(key)
    return (wrapped[1] or wrapped[2]) if wrapped else key


def truth(label: str) -> bool | None:
    """Return whether a label means yes, or None if it means neither yes nor no."""
    return _TRUTH.get(label_key(label))


def rightness(label: str) -> bool | None:
    """Return whether a cell says that an answer was right, or None if it does not say."""
    return _VERDICTS.get(label_key(label), truth(label))


def all_yes_or_no(labels: Iterable[str]) -> bool:
    """Say whether these labels are only spellings of yes and no."""
    keys = {label_key(label) for label in labels}
    return bool(keys) and keys <= _TRUTH.keys() and not {"-1", "0"} <= keys


def in_order(labels: Iterable[str]) -> list[str]:
    """Sort labels, with numbers by their value."""
    return sorted(
        labels, key=lambda s: (0, int(s), "") if re.fullmatch(r"-?\d{1,18}", s) else (1, 0, s)
    )


def classes_of(columns: Iterable[Counter[str]], notes: list[str]) -> list[str]:
    """List the classes in some columns' counts of labels, each under its commonest spelling."""
    counts: Counter[str] = sum(columns, Counter())
    said = [name for name in counts if label_key(name) not in MISSING_WORDS]
    # Beside yes and no, "NA" is a missing value; among other labels it is a class.
    if all_yes_or_no(said) and len({truth(name) for name in said}) == 2:
        meant = {truth(name): name for name in sorted(said, key=counts.__getitem__)}
        return [meant[False], meant[True]]
    spellings: dict[str, list[str]] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name.swapcase())):
        spellings.setdefault(label_key(name), []).append(name)
    if merged := [" = ".join(map(quoted, same)) for same in spellings.values() if len(same) > 1]:
        notes.append(
            f"Labels that differ only in spelling were taken as one: {listed(merged, most=3)}."
        )
    bare: dict[str, list[str]] = {}
    for key, same in spellings.items():
        bare.setdefault(key.strip(_STRAY_MARKS), []).append(quoted(same[0]))
    if alike := [" and ".join(same) for key, same in bare.items() if key and len(same) > 1]:
        notes.append(
            f"Kept as different classes, though only punctuation differs: {listed(alike, most=3)}."
        )
    if odd := [quoted(same[0]) for key, same in spellings.items() if key in MISSING_WORDS]:
        notes.append(f"Taken as a class, not as a missing label: {listed(odd)}.")
    return in_order(same[0] for same in spellings.values())


class Options:
    """Finds labels among options: by exact spelling first, so "a" and "A" can both be options."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = tuple(names)
        ways: list[Callable[[str], Hashable]] = [tidy, label_key, _joined]
        if len(self.names) <= 2 and all_yes_or_no(self.names):
            ways.append(truth)
        self._lookups = [(way, _unique_positions([way(n) for n in self.names])) for way in ways]
        self._found: dict[str, int] = {}

    def find(self, label: str) -> int:
        """Return the label's position, or -1."""
        if label not in self._found:
            hits = (positions.get(way(label)) for way, positions in self._lookups)
            self._found[label] = next((hit for hit in hits if hit is not None), -1)
        return self._found[label]

    def spelling(self, label: str) -> str:
        """Return a label as its option spells it, or as it is if it is none."""
        return self.names[at] if (at := self.find(label)) >= 0 else label

    def yes(self) -> int:
        """Return the position of yes if the options are a yes and a no, else -1."""
        meanings = [truth(name) for name in self.names]
        return meanings.index(True) if Counter(meanings) == Counter([True, False]) else -1

    def stranger(self, label: str, role: str = "label") -> str:
        """Say that a label is not an option, with the option that it may be a slip for."""
        close = difflib.get_close_matches(label[:80], self.names[:200], n=1, cutoff=0.75)
        hint = f" (the nearest is {quoted(close[0])})" if close and len(self.names) > 6 else ""
        return f"the {role} {quoted(label)} is not one of {listed(self.names)}{hint}"


def _joined(label: str) -> str:
    return re.sub(r"(?<=\w)[ \-](?=\w)", "_", label_key(label))


def _unique_positions(keys: Sequence[Hashable]) -> dict[Hashable, int]:
    times = Counter(keys)
    return {key: position for position, key in enumerate(keys) if times[key] == 1}
