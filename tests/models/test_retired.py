"""Nothing that a user reads names a model that its vendor is shutting down."""

import inspect
import re
from pathlib import Path

import pytest
from anthropic.resources.messages import DEPRECATED_MODELS
from genai_prices.data import providers
from openai.types.shared import chat_model

ROOT = Path(__file__).parents[2]
KINDS = (".md", ".py", ".js", ".html", ".yaml", ".toml")
# These name the models of public archives, record what a release did, or tell old models from new.
EXEMPT = ("CHANGELOG.md", "docs/benchmarks.md", "src/trueplumb/models/remote/dialects.py")


@pytest.fixture(scope="module")
def retired():
    notice = inspect.getsource(chat_model).partition("Deprecated values:")[2]
    openais = set(re.findall(r'"([\w.-]+)"', notice))
    listed = {m.id for vendor in providers for m in vendor.models if m.deprecated}
    assert len(openais) > 20
    names = "|".join(map(re.escape, {*openais, *DEPRECATED_MODELS, *listed}))
    return re.compile(rf"(?<![\w.-])(?:{names})(?![\w\\\[-]|\.\d)")


def test_a_retired_name_is_told_from_a_longer_one(retired):
    text = "openai:gpt-4o-mini, gpt-5.5, `gpt-5`, gpt-6-luna or openai/gpt-4o."
    assert retired.findall(text) == ["gpt-4o-mini", "gpt-5", "gpt-4o"]


def test_the_manual_help_examples_and_page_name_no_retired_model(retired):
    folders = (ROOT / name for name in ("docs", "examples", "src"))
    files = [*ROOT.glob("*.md"), *(path for folder in folders for path in folder.rglob("*"))]
    named = {
        where: found
        for path in files
        if path.suffix in KINDS and (where := path.relative_to(ROOT).as_posix()) not in EXEMPT
        if (found := retired.findall(path.read_text("utf-8")))
    }
    assert named == {}
