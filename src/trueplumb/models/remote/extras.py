"""The fields and headers that a user adds to requests, as `,body.NAME=` and `,header.NAME=`."""

import json
import re
from collections.abc import Mapping
from typing import Any

from trueplumb.errors import UsageError
from trueplumb.models.remote.keys import SECRET_NAME, VARIABLE

BODY, HEADER = "body.", "header."

_SECRET_FIELD = re.compile(
    r"(api_?key|secret|password|authorization|credentials?|(^|access_|auth_|api_)(token|key))$",
    re.IGNORECASE,
)
_LIKE_A_KEY = re.compile(r"\b(sk|pk|hf|gsk|xai)[-_][\w-]{16,}|\bBearer (?!\$\{)\S")
_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "n_predict")
# The answer, or the most that it can cost, depends on these.
_OURS = dict.fromkeys(("model", "messages", "stream"), "trueplumb sets it")
_OURS |= dict.fromkeys(_LIMITS, "use ,max_tokens=N")
_OURS |= dict.fromkeys(("n", "best_of"), "use ,read=samples,samples=N")
_OURS |= {"logprobs": "use ,read=", "top_logprobs": "use ,top=N"}
_OUR_HEADERS = ("host", "content-length", "transfer-encoding")


def check_extras(provider: str, options: Mapping[str, str]) -> None:
    """Refuse what cannot be sent, and a key, which would be kept with the run. None is quoted."""
    for key, value in options.items():
        name = key.partition(".")[2]
        if key.startswith(HEADER):
            literal = SECRET_NAME.search(name) and not VARIABLE.search(value)
            if literal or _LIKE_A_KEY.search(value):
                raise UsageError(
                    f"{provider}: {key} holds a key, and would be kept with the run. Put the key "
                    f"in the environment or in .env, and write {key}=${{NAME}} in single quotes."
                )
            is_text = re.fullmatch(r"[\w-]+", name, re.ASCII) and re.fullmatch(r"[ -~]+", value)
            if not is_text or name.lower() in _OUR_HEADERS:
                raise UsageError(f"{provider}: {key} is not a header that can be sent.")
        elif key.startswith(BODY):
            if mend := _OURS.get(name.partition(".")[0]):
                raise UsageError(f"{provider}: {key} cannot be given; {mend}.")
            names = (*name.split("."), *re.findall(r'"([^"]*)"\s*:', value))
            secret = _LIKE_A_KEY.search(value) or VARIABLE.search(value)
            if secret or any(map(_SECRET_FIELD.search, names)):
                raise UsageError(
                    f"{provider}: {key} holds a key or a variable, and a body is kept with the "
                    "run. Send a key in a header, as ,header.NAME=${VARIABLE}."
                )
            if value.startswith(("{", "[")) and isinstance(_value(value), str):
                raise UsageError(f"{provider}: {key} is not valid JSON. Mind the shell's quotes.")
    if options.get("read") == "samples" and f"{BODY}seed" in options:
        raise UsageError(f"{provider}: {BODY}seed would make every sample the same. Leave it out.")


def extra_headers(options: Mapping[str, str]) -> dict[str, str]:
    """Return the headers to add."""
    return {k.removeprefix(HEADER): v for k, v in options.items() if k.startswith(HEADER)}


def with_extras(body: dict[str, Any], options: Mapping[str, str]) -> dict[str, Any]:
    """Return a body with the user's fields. Dots lead into objects, and null takes a field out."""
    for key, text in options.items():
        if key.startswith(BODY):
            value = _value(text)
            for step in reversed(key.split(".")[1:]):
                value = {step: value}
            body = _merged(body, value)
    return body


def _merged(old: Any, new: Any) -> Any:
    if not isinstance(new, dict):
        return new
    old = old if isinstance(old, dict) else {}
    whole = old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return {key: value for key, value in whole.items() if value is not None}


def _value(text: str) -> Any:
    """Read JSON or, failing that, a word. Python's True and False mean what they say."""
    try:
        return json.loads(text.lower() if text in ("True", "False") else text, parse_constant=str)
    except (ValueError, RecursionError):
        return text
