"""Every file that is kept for later: round trips, later versions, and damage."""

import codecs
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.identity.damage import mangled, outcome, reshaped
from trueplumb import identity
from trueplumb.errors import InputError
from trueplumb.evidence.formats import LaterFormatError
from trueplumb.evidence.zips import zipped
from trueplumb.identity.archives.table import find_sidecar
from trueplumb.identity.formats import unzipped
from trueplumb.identity.reference.corpus import Manifest, Pinned
from trueplumb.identity.reference.gate import Baseline
from trueplumb.identity.rulings.certificates import Certificate, certificate_of, fault_of
from trueplumb.identity.rulings.store import Chain, Store

FROZEN = Path(__file__).with_name("frozen")
SIDECAR = {
    "punchmark_schema": "window/v1",
    "archive_sha256": "sha256:ab",
    "route": "org/name",
    "task": "task",
    "window": {"start_utc": "2026-06-28T16:00:00Z", "end_utc": "2026-06-28T17:00:00Z"},
}


def chain(path):
    return [entry.link for entry in Store(path.with_name("rulings.jsonl")).chain()]


READERS = {
    "baseline.json": lambda path: Baseline.read(str(path)),
    "corpus.json": lambda path: Manifest.read(str(path)),
    "swap.json": lambda path: Certificate.read(str(path)),
    "rulings.jsonl": chain,
    "rulings.jsonl.head": chain,
    "a.window.json": lambda path: find_sidecar(path.with_name("a"), "ab", None),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Read a sample after a change to its bytes, and put it back."""
    folder = tmp_path_factory.mktemp("stored")
    for path in (FROZEN / "baseline.json", FROZEN / "corpus.json", *FROZEN.glob("published/*")):
        shutil.copyfile(path, folder / path.name)
    (folder / "a.window.json").write_bytes(json.dumps(SIDECAR, indent=1).encode())

    def read(name, change=lambda content: content):
        before = (folder / name).read_bytes()
        (folder / name).write_bytes(change(before))
        try:
            return READERS[name](folder / name)
        finally:
            (folder / name).write_bytes(before)

    return read


@pytest.mark.parametrize("name", READERS)
def test_a_file_that_windows_or_javascript_saved_again_is_the_same(read, name):
    for change in (
        lambda content: codecs.BOM_UTF8 + content.replace(b"\n", b"\r\n") + b"\r\n",
        lambda content: content.decode().encode("utf-16"),
        lambda content: content.replace(b"0.0,", b"0,").replace(b"1.0,", b"1,"),
    ):
        assert read(name, change) == read(name)


@pytest.mark.parametrize("name", list(READERS)[:5])
def test_a_later_format_asks_for_an_upgrade_whatever_its_fields(read, name):
    def later(content):
        for key in (b"format", b"trueplumb_baseline", b"trueplumb_corpus"):
            content = content.replace(b'"%s": 1' % key, b'"%s": 9' % key)
        return content.replace(b'"format":1', b'"format":9').replace(b'"link"', b'"seal"')

    with pytest.raises(LaterFormatError, match=r"has format 9, .* up to \d\. Upgrade"):
        read(name, later)


@pytest.mark.parametrize("field", ["format", "method"])
def test_a_model_of_a_later_format_or_method_asks_for_an_upgrade(write, field):
    files = unzipped((FROZEN / "routes.model").read_bytes(), "model")
    files["model.json"] = json.dumps(json.loads(files["model.json"]) | {field: 9}).encode()
    with pytest.raises(InputError, match=rf"{field} 9, .* Upgrade"):
        identity.load(write("later.model", zipped(files)))


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("corpus.json", b'"big"\n', b'"big",\n', r"corpus.json, line \d+: .* not valid JSON"),
        ("corpus.json", b'"route"', b'"rout"', "`archives.0.rout` is not known"),
        ("corpus.json", b'"big.jsonl"', b'"."', "no file inside the checkout"),
        ("corpus.json", b'"big.jsonl"', b'"..\\\\big.jsonl"', "no file inside the checkout"),
        ("baseline.json", b'"method"', b'"way"', "`method` is missing"),
        ("swap.json", b'"verdict"', b'"verdict": "SAME-PRODUCER", "verdict"', "given twice"),
        ("a.window.json", b"window/v1", b"window/v2", '`punchmark_schema` cannot be "window/v2"'),
        ("a.window.json", b"T17", b"T15", "ends before it starts"),
    ],
)
def test_a_fault_is_named_with_its_place(read, name, old, new, message):
    with pytest.raises(InputError, match=message):
        read(name, lambda content: content.replace(old, new))


@given(st.sampled_from(list(READERS)), st.data())
def test_a_damaged_file_is_refused_or_if_hashed_reads_as_before(read, name, data):
    for damage in (mangled, reshaped):
        found, refusal = outcome(read, name, lambda old, damage=damage: data.draw(damage(old)))
        if refusal:
            assert name.removesuffix(".head") in refusal
        elif name.startswith(("swap", "rulings")):
            assert found == read(name)


@given(data=st.data())
def test_a_damaged_model_is_refused_or_is_the_same(tmp_path_factory, data):
    path, whole = tmp_path_factory.getbasetemp() / "a.model", (FROZEN / "routes.model").read_bytes()
    # The list of members at the end has no checksum.
    path.write_bytes(whole[:-1500] + data.draw(mangled(whole[-1500:])))
    found, refusal = outcome(identity.load, path)
    assert path.name in refusal if refusal else found.routes == ("big", "old")


@given(st.text(max_size=12), st.floats(0, 1), st.integers(1, 99))
def test_a_baseline_and_a_manifest_read_as_they_were_written(read, name, point, version):
    baseline = Baseline(
        version=version, method=1, corpus="", routes={name: [name]}, points={name: (point, 1)}
    )
    assert read("baseline.json", lambda _: baseline.as_json().encode()) == baseline
    manifest = Manifest(source=name, archives=[Pinned(path="a/b", sha256="ab", route=name)])
    assert read("corpus.json", lambda _: manifest.as_json().encode()) == manifest


def test_a_manifest_that_was_typed_on_windows_finds_its_files(read):
    def typed(content):
        (pinned, _) = json.loads(content)["archives"]
        content = content.replace(pinned["sha256"].encode(), pinned["sha256"].upper().encode())
        return content.replace(b'"big.jsonl"', b'"frozen\\\\big.jsonl"')

    found = read("corpus.json", typed).find(FROZEN.parent)
    assert found == ([FROZEN / "big.jsonl", FROZEN / "old.jsonl"], {})


def test_a_baseline_without_its_points_passes_no_model(run, write):
    now = Baseline.read(str(FROZEN / "baseline.json"))
    bare = write("bare.json", now.model_copy(update={"points": {}}).as_json())
    assert run("identity", "gate", FROZEN / "routes.model", "--baseline", bare).code == 3


def test_the_frozen_certificate_of_each_verdict_is_written_as_it_was():
    entries = Store(FROZEN / "published" / "rulings.jsonl").chain()
    for at, name in enumerate(("pass", "swap", "withdrawn")):
        path, so_far = FROZEN / "published" / f"{name}.json", Chain(entries[: at + 1])
        assert certificate_of(entries[at], 1).as_json().encode() == path.read_bytes()
        assert fault_of(Certificate.read(str(path)), so_far) is None


def test_the_frozen_certificate_that_names_its_candidates_is_written_as_it_was():
    entries = Chain(Store(FROZEN / "published" / "rulings.jsonl").chain()[:1])
    path = FROZEN / "pass-2.json"
    assert certificate_of(entries[0], 2).as_json().encode() == path.read_bytes()
    assert fault_of(Certificate.read(str(path)), entries) is None
