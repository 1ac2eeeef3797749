"""How many requests may be open, and how long to wait before trying one again."""

import random
import time

LONGEST_WAIT = 60.0
_MOST_CALM = 400


class Pace:
    """Halves on being throttled, and grows again by one at a time, more warily after each cut."""

    def __init__(self, most: int) -> None:
        self.limit = self._most = most
        self.paused_until = 0.0
        self._cut_after = -1
        self._calm = 0
        self._calm_needed = 8

    def answered(self) -> None:
        """Count a request that went through."""
        self._calm += 1
        if self._calm >= max(self._calm_needed, self.limit):
            self.limit, self._calm = min(self.limit + 1, self._most), 0

    def throttled(self, ticket: int, newest: int, wait: float | None) -> None:
        """Slow down, but only once for the requests that were open together."""
        if ticket > self._cut_after:
            self.limit, self._cut_after, self._calm = max(self.limit // 2, 1), newest, 0
            self._calm_needed = min(2 * self._calm_needed, _MOST_CALM)
        self.paused_until = max(self.paused_until, time.monotonic() + (wait or 0.0))


def backoff(tries: int) -> float:
    """Return the wait after so many failures: doubling from 0.5 s to 5 s, less up to a quarter."""
    return min(0.5 * 2.0 ** min(tries - 1, 8), 5.0) * random.uniform(0.75, 1)  # noqa: S311
