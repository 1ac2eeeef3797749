"""The small files that describe models and prices, as people save them and as they go wrong."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trueplumb.engine.money.prices import read_prices
from trueplumb.errors import TrueplumbError
from trueplumb.models.catalogue import example_text
from trueplumb.models.specs import read_lineup

PRICES = """gpt:
  input_usd_per_million: 0.5
  output_usd_per_million: 2
  source: the price page
  as_of: 2026-12-01
"""
KINDS = ("http:template", "keywords:template", "router:jev", "fallback:nemotron", "prices")
JUNK = [
    "",
    "null",
    "[]",
    "{}",
    "[1, [2]]",
    "{1: 2}",
    "-1",
    ".nan",
    "1e999",
    "true",
    "*a",
    "'",
    "\0",
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("files") / "mine.yaml"


def text_of(kind):
    return PRICES if kind == "prices" else example_text(kind)


def read(kind, path, content):
    path.write_bytes(content)
    if kind == "prices":
        return read_prices(str(path))
    return read_lineup([f"{kind.partition(':')[0]}:{path}"])


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_means_the_same_however_it_is_saved(kind, path):
    text = text_of(kind)
    plain = read(kind, path, text.encode())
    for encoding in ("utf-8-sig", "utf-16"):
        assert read(kind, path, text.replace("\n", " \r\n").encode(encoding)) == plain


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=25)
@given(st.data())
def test_a_mangled_file_is_read_or_refused_with_a_message(kind, path, data):
    lines = [line for line in text_of(kind).splitlines() if line.strip()[:1] not in ("", "#")]
    at, junk = data.draw(st.integers(0, len(lines) - 1)), data.draw(st.sampled_from(JUNK))
    key, _, value = lines[at].partition(":")
    lines[at] = data.draw(st.sampled_from([f"{key}: {junk}", f"{junk}:{value}", junk, key]))
    try:
        found = read(kind, path, "\n".join(lines).encode())
    except TrueplumbError as error:
        found = str(error).endswith(".") and "\n" not in str(error)
    assert found
