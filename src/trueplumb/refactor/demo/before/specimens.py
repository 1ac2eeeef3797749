"""Three pieces of a small lending library's software."""


def late_fee(days_late, daily_cents):
    """Return the fee in cents. From the 21st day on, each day costs half as much again."""
    fee = 0
    if days_late > 0:
        fee = days_late * daily_cents
    if days_late > 20:
        extra = (days_late - 20) * daily_cents
        fee = fee + (extra + 1) // 2
    if fee > 2500:
        fee = 2500
    return fee


def shelf_ranges(numbers: list[int]) -> str:
    """Write shelf numbers in short, as in 1-3, 7."""
    parts = []
    start = None
    last = None
    for number in sorted(set(numbers)):
        if last is not None and number == last + 1:
            last = number
            continue
        if start is not None:
            parts.append(str(start) if start == last else f"{start}-{last}")
        start = number
        last = number
    if start is not None:
        parts.append(str(start) if start == last else f"{start}-{last}")
    return ", ".join(parts)


class WaitingList:
    """The readers who wait for a book. To join again is to go to the back."""

    def __init__(self):
        self._readers = []

    def join(self, name):
        if name in self._readers:
            self._readers.remove(name)
        self._readers.append(name)

    def next_reader(self):
        if len(self._readers) == 0:
            return None
        return self._readers.pop(0)

    def __len__(self):
        return len(self._readers)
