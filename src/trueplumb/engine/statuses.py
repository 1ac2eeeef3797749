"""What a reply's status means: an answer, a wait, a failure of one request, or of them all."""

import email.utils
import json
import math
import re
import time
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from trueplumb.engine.workers import Posted
from trueplumb.models.answers import dig
from trueplumb.phrases import shortened

# "unusable" and "forbidden" stop a model that has never answered. Of one that has, each fails that
# one request: a firewall may forbid a single text.
Meaning = Literal[
    "answer",
    "retry",
    "throttled",
    "refused",
    "over_limit",
    "rejected",
    "unusable",
    "forbidden",
    "no_access",
]

_RETRIED = (408, 409, 425)
_TOO_LONG = re.compile(
    r"max_tokens_exceeded|exceed_context_size|context_length_exceeded|maximum context length"
    r"|context window|(prompt|input|state) is too long|maximum prompt length"
    r"|exceeds the maximum number of tokens"
    r"|option markers fit|string_above_max_length",
    re.IGNORECASE,
)
_FILTERED = re.compile(r"content_filter|content_policy|invalid_prompt|flagged", re.IGNORECASE)
# Anthropic, Gemini and xAI say these under status 400, and OpenAI under 429.
_NO_ACCESS = re.compile(
    r"insufficient_quota|billing_hard_limit|billing_not_active|credit balance is too low"
    r"|reached your specified (workspace )?API usage limits"
    r"|API key not valid|pass a valid API key|incorrect API key",
    re.IGNORECASE,
)
# Under status 429, of a request that alone is over the account's tokens for a minute.
_NEVER_FITS = re.compile(r"request too large", re.IGNORECASE)
# How OpenRouter, vLLM and DeepSeek end a reply that failed.
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")


class Judged(NamedTuple):
    """A reply's meaning, its JSON, the cause of any failure, and whether it may be billed."""

    meaning: Meaning
    content: Any
    cause: str
    billable: bool


def judge(posted: Posted) -> Judged:
    """Say what to do about a reply."""
    if posted.status is None:
        return Judged("retry", None, posted.text, posted.sent)
    try:
        content, is_json = json.loads(posted.text), True
    except (ValueError, RecursionError):
        content, is_json = None, False
    status = posted.status
    if 200 <= status < 300:
        if not is_json:
            return Judged("retry", None, f"the reply is not JSON: {_said(None, posted)}", True)
        if not (error := error_within(content)):
            return Judged("answer", content, "", True)
        content, code = {"error": error}, str(dig(error, "code"))
        status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else 500
    # Gemini's route for OpenAI's clients puts its error in a list.
    content = dig(content, 0) if dig(content, 0, "error") else content
    cause = f"status {status}: {_said(content, posted)}".rstrip(": .")
    if 300 <= status < 400:
        cause = f"status {status}, a redirect to {posted.headers.get('location', 'nowhere')}"
    billable = status >= 500 or posted.status < 300
    return Judged(_meaning(status, posted, content), content, cause, billable)


def error_within(content: Any) -> Any:
    """Return the error that a gateway puts in the body, once it has begun its reply."""
    choices = dig(content, "choices")
    for part in (content, *(choices if isinstance(choices, list) else ())):
        if error := dig(part, "error"):
            return error
        if dig(part, "finish_reason") in _BROKEN_OFF:
            return "the service failed while it answered"
    return None


def asked_wait(posted: Posted) -> float | None:
    """Return the seconds that the server asks for: in a header or, as Gemini does, in the body."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(ValueError):
            if 0 <= (wait := float(posted.headers.get(name, "")) * unit) < math.inf:
                return wait
    if delay := re.search(r'"retryDelay":\s*"([0-9]{1,9}(\.[0-9]+)?)s"', posted.text):
        return float(delay[1])
    date = email.utils.parsedate_tz(posted.headers.get("retry-after"))
    try:
        return date and max(email.utils.mktime_tz(date) - time.time(), 0.0)
    except (ValueError, OverflowError):
        return None


def _meaning(status: int, posted: Posted, content: Any) -> Meaning:
    # An error's codes and message, without any copy of the request that comes with them.
    holders = (content, dig(content, "error"), dig(content, "detail"))
    codes = (dig(holder, key) for holder in holders for key in ("code", "type", "error"))
    words = " ".join([*(code for code in codes if isinstance(code, str)), _said(content, posted)])
    if status in (401, 402) or _NO_ACCESS.search(words):
        return "no_access"
    if status == 413 or (status != 429 and _TOO_LONG.search(words)):
        return "over_limit"
    if status in (400, 403) and _FILTERED.search(words):
        return "refused"
    if status == 403:
        return "forbidden"
    if (told := posted.headers.get("x-should-retry")) == "false" or _NEVER_FITS.search(words):
        return "rejected"
    if status in (429, 529) or (status == 503 and asked_wait(posted) is not None):
        return "throttled"
    if status in _RETRIED or status >= 500 or told == "true":
        return "retry"
    return "unusable" if status < 400 or status in (404, 405, 407, 410) else "rejected"


def _said(content: Any, posted: Posted) -> str:
    """Find the server's own words, wherever its framework puts them."""
    paths = (("error", "message"), ("error",), ("message",), ("detail", "message"), ("detail",))
    words = next((said for path in paths if (said := dig(content, *path))), None)
    if isinstance(words, list) and all(isinstance(dig(item, "msg"), str) for item in words):
        words = "; ".join(f"{item['msg']} at {item.get('loc')}" for item in words)
    if words is None:
        words = re.sub(r"<[^>]*>", " ", posted.text[:2_000])
    said = shortened(words if isinstance(words, str) else json.dumps(words), 240)
    # A vendor may quote the ends of a key that it refuses.
    return re.sub(r"[\w-]*\*{4,}[\w-]*", "[key]", said.encode(errors="replace").decode())
