"""Text to a JSON value, with what is wrong put into words."""

import json
import re
from typing import Any

from trueplumb.errors import InputError
from trueplumb.files import limits
from trueplumb.phrases import quoted

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class JsonError(InputError):
    """Text that is not usable JSON. `where` names the line, if the text has several."""

    def __init__(self, where: str, cause: str) -> None:
        super().__init__(f"{where}: {cause}. Correct it.")
        self.where, self.cause = where, cause


class _RepeatedKeyError(Exception):
    """An object gives one key two values."""


def load_json(text: str, where: str) -> Any:
    """Parse JSON. A tab in a text is forgiven, and so is a key that is said twice alike."""
    try:
        value = _DECODER.decode(text)
        if _SURROGATE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
        too_deep = text.count("[") + text.count("{") > limits.NESTING and _too_deep(value)
    except json.JSONDecodeError as error:
        where += f", line {error.lineno}" if "\n" in text else ""
        fault = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise JsonError(where, f"it is not valid JSON ({fault})") from None
    except _RepeatedKeyError as error:
        raise JsonError(where, f"the key {quoted(error)} is given twice, with two values") from None
    except UnicodeEncodeError:
        raise JsonError(where, "it holds half of a Unicode character (a lone \\ud…)") from None
    except ValueError:
        raise JsonError(where, "it holds a number too long to read") from None
    except RecursionError:
        too_deep = True
    if too_deep:
        raise InputError(
            f"{where}: the JSON is nested more than {limits.NESTING} levels deep, which is the "
            "limit. Flatten it, or keep only the fields that are needed."
        )
    return value


def _too_deep(value: object) -> bool:
    level = [value]
    for _ in range(limits.NESTING + 1):
        nests = [item for item in level if isinstance(item, dict | list)]
        if not nests:
            return False
        level = [x for nest in nests for x in (nest.values() if isinstance(nest, dict) else nest)]
    return True


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        for key, value in pairs:
            if value != record[key]:
                raise _RepeatedKeyError(key)
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
