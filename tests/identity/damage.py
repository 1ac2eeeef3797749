"""Strategies that damage a file's bytes, or the values in its JSON."""

import json

from hypothesis import strategies as st

from trueplumb.errors import TrueplumbError

_ODD = st.sampled_from(
    [None, True, -1, 0, 1e999, float("nan"), "", "\ud800", [], [[]], {}, {"": 1}]
)


@st.composite
def mangled(draw, content):
    """Cut the content short, or put other bytes in place of a few."""
    at = draw(st.integers(0, len(content)))
    if draw(st.integers(0, 4)) == 0:
        return content[:at]
    new = draw(st.binary(max_size=3) | st.sampled_from([b'"', b",", b"\n", b"{", b"]", b"9"]))
    return content[:at] + new + content[at + draw(st.sampled_from([len(new), 0, 7])) :]


@st.composite
def reshaped(draw, content):
    """Keep JSON or JSON Lines well formed, but drop a value or put an odd one in its place."""
    texts = [content] if content.startswith(b"{\n") else content.splitlines()
    holder = documents = [json.loads(text) for text in texts]
    while True:
        key = draw(
            st.sampled_from(list(holder if isinstance(holder, dict) else range(len(holder))))
        )
        if not (holder[key] and isinstance(holder[key], dict | list)) or not draw(
            st.integers(0, 5)
        ):
            break
        holder = holder[key]
    if draw(st.booleans()):
        holder[key] = draw(_ODD)
    else:
        del holder[key]
    return "".join(json.dumps(document) + "\n" for document in documents).encode()


def outcome(read, *args):
    """Return what is read and None, or None and the refusal's text. Any other error is a fault."""
    try:
        return read(*args), None
    except TrueplumbError as error:
        return None, str(error)
