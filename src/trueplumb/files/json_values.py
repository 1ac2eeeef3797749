"""Text to a JSON value, with what is wrong put into words."""

import json
import re
from typing import Any

import jiter

from trueplumb.errors import InputError
from trueplumb.files import limits
from trueplumb.phrases import quoted

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class JsonError(InputError):
    """Text that is not usable JSON. `where` names the line, if the text has several."""

    def __init__(self, where: str, cause: str) -> None:
        super().__init__(f"{where}: {cause}. Correct it.")
        self.where, self.cause = where, cause


def load_json(text: str, where: str) -> Any:
    """Parse JSON. A tab in a text is forgiven, and so is a key that is said twice alike."""
    try:
        value = _DECODER.decode(text)
        if "\\u" in text and _SURROGATE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
        if text.count("[") + text.count("{") > limits.NESTING and _is_too_deep(value):
            raise RecursionError
    except json.JSONDecodeError as error:
        where += f", line {error.lineno}" if "\n" in text else ""
        cause = f"it is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    except KeyError as error:
        cause = f"the key {quoted(error.args[0])} is given twice, with two values"
    except UnicodeEncodeError:
        cause = "it holds half of a Unicode character (a lone \\ud…)"
    except ValueError:
        cause = "it holds a number too long to read"
    except RecursionError:
        raise InputError(
            f"{where}: the JSON is nested more than {limits.NESTING} levels deep, which is the "
            "limit. Flatten it, or keep only the fields that are needed."
        ) from None
    else:
        return value
    raise JsonError(where, cause)


def load_quickly(data: bytes | str, where: str, *, checked: bool = True) -> Any:
    """Parse a record of a log, at any depth. Unless `checked`, a key's last value counts."""
    try:
        packed = data.encode() if isinstance(data, str) else data
        return jiter.from_json(packed, catch_duplicate_keys=checked)
    except ValueError:
        pass
    try:
        text = data if isinstance(data, str) else data.decode()
        return load_json(text.strip().removesuffix(","), where)
    except UnicodeDecodeError:
        raise JsonError(where, "it is not UTF-8") from None


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(limits.NESTING):
        nests = (item for item in level if isinstance(item, dict | list))
        level = [x for nest in nests for x in (nest.values() if isinstance(nest, dict) else nest)]
    return any(isinstance(item, dict | list) for item in level)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs) and (keys := [k for k, value in pairs if value != record[k]]):
        raise KeyError(keys[0])
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
