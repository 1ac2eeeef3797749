"""What `trueplumb models` lists."""

import json

ROWS = "text,label\nan invoice,billing\nthe parcel,delivery\nsend back,returns\nmy parcel invoice,billing\n"


def test_every_packaged_example_is_listed_and_can_be_named(run, measure_file):
    examples = [e["name"] for e in json.loads(run("models", "--json").out)["examples"]]
    assert {"fallback:nemotron", "prices"} < set(examples)
    for name in set(examples) - {"prices"}:
        assert measure_file(ROWS, "--model", name, "--dry-run")["estimate"]["n"] == 4
