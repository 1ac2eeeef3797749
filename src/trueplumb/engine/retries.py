"""The retry rules: whether a failure is one request's or the service's, and how long to wait."""

import random
import time
from dataclasses import dataclass

from trueplumb.engine.context import ERRORS_IN_A_ROW, MisreadError, ModelDownError
from trueplumb.engine.statuses import Judged, asked_wait
from trueplumb.engine.workers import Posted
from trueplumb.errors import StoppedError
from trueplumb.models.protocol import Endpoint
from trueplumb.models.remote.keys import key_names

# The most seconds to wait at a server's request since its last answer, and the same for a model
# whose rows another could take.
_LONGEST_WAIT, _LONGEST_WAIT_IN_A_CHAIN = 900.0, 60.0
_MOST_CALM = 400
# A limit by the minute can throttle every request for that long.
_THROTTLED_SECONDS = 70.0
_MOST_PASSED_OVER = 10
# By how many the requests that were passed over may outnumber the answers since.
_MOST_CROWDED = 4


def backoff(tries: int) -> float:
    """Return the wait after so many failures: doubling from 0.5 s to 5 s, less up to a quarter."""
    return min(0.5 * 2.0 ** min(tries - 1, 8), 5.0) * random.uniform(0.75, 1)  # noqa: S311


@dataclass
class Attempts:
    """One request's failures. It is `passed_over` when throttled again while others got through."""

    tries: int = 0
    faults: int = 0
    passed_over: int = 0
    throttled_at: float | None = None


class Health:
    """How a service is doing. `stop` is why nothing more should be sent.

    The `limit` on open requests halves on being throttled, and grows again by one at a time, more
    warily after each halving. A service that is `trusted` has been reached. One that is
    `replaceable` has a next model in a chain, and is not waited for as long. One that `works` has
    answered, perhaps in an earlier round.
    """

    def __init__(
        self,
        name: str,
        endpoint: Endpoint,
        concurrency: int,
        *,
        trusted: bool,
        replaceable: bool = False,
        works: bool = False,
    ) -> None:
        self._name, self._endpoint, self._trusted = name, endpoint, trusted
        self._replaceable, self._works = replaceable, works
        self._throttled_since: float | None = None
        self.stop: StoppedError | None = None
        self.answered_at: float | None = None
        self.limit = self._concurrency = concurrency
        self.paused_until = 0.0
        self._errors = self._crowd = self._calm = 0
        self._calm_needed, self._halved_after = 8, -1

    def answered(self, unreadable: str | None) -> None:
        """Count a reply, with the cause if none of it could be read."""
        self._calm, self._works = self._calm + 1, True
        if self._calm >= max(self._calm_needed, self.limit):
            self.limit, self._calm = min(self.limit + 1, self._concurrency), 0
        self._crowd = max(min(self._crowd, _MOST_CROWDED) - 1, 0)
        self.answered_at, self._throttled_since = time.monotonic(), None
        self.count(unreadable, MisreadError)

    def misread(self, cause: str) -> None:
        """Count a reply which shows that no request can succeed."""
        if not self._works:
            self.stop = MisreadError(f"{self._name}: {cause}.")

    def count(self, error: str | None, kind: type[ModelDownError] = ModelDownError) -> None:
        """Count a request that is over, with the cause if it failed."""
        self._errors = 0 if error is None else self._errors + 1
        # Requests that were open together can fail together by chance. One more is no chance.
        if self._errors > max(ERRORS_IN_A_ROW, self.limit):
            self.stop = self.stop or kind(
                f"{self._name} failed {self._errors:,} requests in a row, at "
                f"{self._endpoint.url}. The last: {error}."
            )

    def failed(
        self, attempts: Attempts, tickets: tuple[int, int], posted: Posted, judged: Judged
    ) -> float | None:
        """Count a failed attempt, and return the wait before the next; None to give it up.

        `tickets` are its own and the newest.
        """
        meaning, cause, wait = judged.meaning, judged.cause, asked_wait(posted)
        attempts.tries += 1
        if meaning != "throttled" or not self._bears_with(attempts, tickets, wait or 0.0):
            attempts.faults += 1
        again = meaning in ("retry", "throttled") and attempts.faults <= self._endpoint.retries
        again = again and attempts.passed_over < _MOST_PASSED_OVER
        if meaning == "no_access" or (
            meaning == "forbidden" and not (self._works or self._trusted)
        ):
            self.stop = self.stop or self._without_access(cause)
            # A forbidden row goes last on resume, in case it is its text that is forbidden.
            return 0.0 if meaning == "no_access" else None
        waited = time.monotonic() - (self._throttled_since or time.monotonic())
        longest = _LONGEST_WAIT_IN_A_CHAIN if self._replaceable else _LONGEST_WAIT - waited
        if again and wait is not None and wait > longest:
            after = f", after {waited:,.0f} s without an answer" if waited >= 1 else ""
            self.stop = ModelDownError(
                f"{self._name} asks for a wait of {wait:,.0f} s{after} ({cause})."
            )
        elif not self._works and not again and meaning == "throttled":
            self.stop = ModelDownError(
                f"{self._name} is over its rate limit, and has answered nothing in {waited:,.0f} s "
                f"({cause})."
            )
        elif not self._works and not again and (meaning == "unusable" or posted.status is None):
            self.stop = ModelDownError(
                f"{self._name} cannot be asked at {self._endpoint.url} ({cause}). Check the "
                "address and the model's name, and that the server is running."
            )
        if not again:
            return None
        # A server that keeps asking for no wait at all must not be flooded.
        return wait if wait and attempts.tries == 1 else max(wait or 0.0, backoff(attempts.tries))

    def _bears_with(self, attempts: Attempts, tickets: tuple[int, int], wait: float) -> bool:
        """Slow down. A throttled request is not at fault until none has got through for a while."""
        now, answered_at = time.monotonic(), self.answered_at or -1e9
        passed_over = attempts.throttled_at is not None and answered_at > attempts.throttled_at
        attempts.passed_over += passed_over
        self._crowd += passed_over
        # A few such requests may be refused for what they hold. Many are refused for the pace.
        if not passed_over or self._crowd > _MOST_CROWDED:
            self.paused_until = max(self.paused_until, now + wait)
            # Only once for the requests that were open together.
            if tickets[0] > self._halved_after:
                self.limit, self._halved_after, self._calm = max(self.limit // 2, 1), tickets[1], 0
                self._calm_needed = min(2 * self._calm_needed, _MOST_CALM)
        attempts.throttled_at = now
        self._throttled_since = self._throttled_since or now
        if self._replaceable and self.answered_at is None:
            return False
        return now - self._throttled_since < _THROTTLED_SECONDS

    def _without_access(self, cause: str) -> StoppedError:
        key = next(iter(key_names(self._endpoint)), None)
        if withheld := self._endpoint.withheld:
            return StoppedError(
                f"{self._name} refuses access ({cause}). This address is not the one that your "
                f"{withheld} is for, so that was not sent. To send a key there, start a new run "
                "and add ,key_env=NAME to the model's name, with the variable that holds it."
            )
        mend = f"Check {key}, in the environment or in .env," if key else "Check its key"
        return StoppedError(
            f"{self._name} refuses access ({cause}). {mend} and the account's credit."
        )
