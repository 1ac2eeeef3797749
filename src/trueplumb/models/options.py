"""A model's options, which the user writes after its name as `,key=value`."""

from collections.abc import Sequence

from trueplumb.errors import UsageError
from trueplumb.models.protocol import Spec
from trueplumb.phrases import quoted

# The tokens that a local language model may write, unless `max_tokens` says otherwise.
MOST_WRITTEN = 256


def one_of(spec: Spec, key: str, allowed: Sequence[str]) -> str:
    """Return an option that has a few values, of which the first is the default."""
    if (value := spec.options.get(key, allowed[0])) not in allowed:
        raise UsageError(f"{spec.name}: {key} is {quoted(value)}. Use {' or '.join(allowed)}.")
    return value


def count(spec: Spec, key: str, default: int) -> int:
    """Return an option that is a whole number."""
    value = spec.options.get(key, str(default))
    if not (value.isascii() and value.isdigit() and len(value) < 10 and int(value) > 0):
        raise UsageError(f"{spec.name}: {key} is {quoted(value)}. Give a whole number above 0.")
    return int(value)
