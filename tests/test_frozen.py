"""What was stored opens in every later release. Each area's own tests look closer."""

import json
import shutil
from pathlib import Path

import pytest

from trueplumb import registry

TESTS = Path(__file__).parent
BUNDLES = sorted(plan.parent for plan in TESTS.glob("*/frozen/*/plan.json"))


def test_every_kind_of_run_has_a_frozen_bundle():
    kinds = {json.loads((bundle / "plan.json").read_bytes())["instrument"] for bundle in BUNDLES}
    assert kinds == {*registry.PACKAGES, *registry._subpackages()}


@pytest.mark.parametrize("bundle", BUNDLES, ids=lambda path: f"{path.parts[-3]}-{path.name}")
def test_a_frozen_bundle_is_listed_and_shown_whole(bundle, run, tmp_path):
    shutil.copytree(bundle, tmp_path / "results" / "old")
    stored = json.loads((bundle / "findings.json").read_bytes())["findings"]
    assert json.loads(run("runs", "--json").out)["runs"][0]["status"] in ("finished", "partial")
    assert run("show", "old", "--json").findings == stored
    assert run("show", "old").words


def test_a_setting_that_would_change_nothing_is_refused(run):
    shown = run("show", TESTS / "refactor" / "frozen" / "format-1", "--tolerance=0.1")
    assert (shown.code, shown.out) == (2, "")
    assert "only another --alpha" in run("show", TESTS / "identity/frozen/run", "--bins=5").err
