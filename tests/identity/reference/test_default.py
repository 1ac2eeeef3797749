"""The packaged model, and others that hold no text."""

import gzip
import json

import pytest

from tests.identity.responses import OLDER, ROUTE, SEEN, SIBLING, essays, records, texts
from trueplumb import identity
from trueplumb.identity.formats import unzipped

MISTRAL = "mistralai-Mistral-Small-3.2-24B-Instruct-2506"


def rows_of(data, name):
    path = data / f"archives/spaghetti/{name}.jsonl.gz"
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def content_of(model, path):
    model.save(path)
    return b"".join(unzipped(path.read_bytes(), "model").values())


@pytest.mark.parametrize(
    ("route", "verdict"), [(MISTRAL, "HOLDS"), ("meta-llama-Meta-Llama-3.1-8B-Instruct", "FAILS")]
)
def test_it_rules_on_a_rerun_with_no_reference_named(run, write, data, route, verdict):
    rows = [
        row | {"raw_outputs": row["raw_outputs"][:1]}
        for row in rows_of(data, f"refactor_rerun__{route}")
    ]
    file = write(f"refactor_dev__{route}.jsonl", rows[::7])
    assert run("identity", "score", file, "--json", "--no-save")["identity"]["verdict"] == verdict


@pytest.mark.parametrize("task", ["comprehend", "refactor_dev"])
def test_other_work_gets_neither_a_pass_nor_an_alarm(run, write, task):
    file = write(f"{task}__{MISTRAL}.jsonl", records()[:60])
    assert run("identity", "score", file, "--against", "default", "--gate", "--no-save").code == 4


def test_it_is_small_and_holds_no_fragment_of_a_response(data, tmp_path):
    content = content_of(identity.load("default"), tmp_path / "m")
    assert (tmp_path / "m").stat().st_size < 1_000_000
    for task in ("comprehend", "refactor_dev"):
        for row in rows_of(data, f"{task}__{MISTRAL}")[::100]:
            assert row["raw_outputs"][0][:12].encode() not in content


def test_a_model_without_text_quotes_nothing_and_still_notices_a_stranger(tmp_path):
    given = {route: texts(route, SEEN[:100]) for route in (ROUTE, SIBLING)}
    given[ROUTE][:3] = ["Error: rate limit reached"] * 3
    with pytest.warns(UserWarning, match="repeated errors"):
        model = identity.fit(given, prompts=SEEN[:100], text=False)
    content = content_of(model, tmp_path / "m")
    assert not any(text[:12].encode() in content for text in (*given[ROUTE], *SEEN))
    true, stranger = (
        identity.score(model, texts(writer), route=ROUTE)["identity"] for writer in (ROUTE, OLDER)
    )
    assert true.verdict == "HOLDS" != stranger.verdict


def test_many_routes_are_learnt_in_blocks_and_each_is_still_named():
    def written(seed, route, items):
        return [text.replace("indeed", "z" * (route + 2)) for text in essays(seed, items, 0.2, 20)]

    model = identity.fit({f"r{at}": written(at, at, range(40)) for at in range(9)})
    assert identity.describe(model)["separation"].verdict == "HOLDS"
    for rival in (1, 8):
        archive = written(20, 0, range(100, 130)) + written(21, rival, range(130, 160))
        found = identity.score(model, archive, route="r0")["identity"]
        assert found.details["substitute"] == f"r{rival}"


def test_a_model_is_not_mixed_with_other_references(run, write):
    file = write("a.jsonl", records()[:30])
    refused = run("identity", "score", file, "--against", "default", "--against", file)
    assert (refused.code, "one model, or archives alone" in refused.err) == (2, True)
