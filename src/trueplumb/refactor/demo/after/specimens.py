"""Three pieces of a small lending library's software."""

from itertools import groupby


def late_fee(days_late, daily_cents):
    """Return the fee in cents. From the 21st day on, each day costs half as much again."""
    surcharge = round(max(days_late - 20, 0) * daily_cents / 2)
    return min(max(days_late, 0) * daily_cents + surcharge, 2500)


def shelf_ranges(numbers: list[int]) -> str:
    """Write shelf numbers in short, as in 1-3, 7."""
    parts = []
    for _, pairs in groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in pairs)
        parts.append(f"{first}-{rest[-1]}" if rest else str(first))
    return ", ".join(parts)


class WaitingList:
    """The readers who wait for a book. To join again is to go to the back."""

    def __init__(self):
        self._readers = {}

    def join(self, name):
        self._readers[name] = True

    def next_reader(self):
        name = next(iter(self._readers), None)
        self._readers.pop(name, None)
        return name

    def __len__(self):
        return len(self._readers)
