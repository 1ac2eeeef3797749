"""The embedded model, with and without examples and the network."""

import ast
import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest

from tests.real_parts import BUILT, lacking
from trueplumb.calibration.demo import RECORDING
from trueplumb.engine.results import recorded_card
from trueplumb.evidence.ledger import Ledger

PETS = "text,label\nMy kitten purrs all night,1\nThe puppy barks at the postman,2\nA tabby chased a mouse,1\nOur spaniel fetches sticks,2\n"


def test_a_texts_vector_does_not_depend_on_its_batch(minilm):
    alone = minilm.encode(["Where is my card?"])
    together = minilm.encode(["word " * 400, "Where is my card?", "?"])
    np.testing.assert_allclose(together[0][1], alone[0][0], atol=1e-5)
    assert together[1] == [True, False, False]


def test_tokenizers_1_gives_the_same_vectors(minilm):
    if not (newer := BUILT / "tokenizers").is_dir():
        lacking("tokenizers 1 is installed by `make test`")
    texts = ["Où est ma carte [SEP]?", "word " * 400]
    code = "import sys, tokenizers; from trueplumb.models.local.encoder import Encoder; print([tokenizers.__version__, Encoder(print).encode(sys.argv[1:])[0].tolist()])"
    path = os.pathsep.join([str(newer), *sys.path])
    out = subprocess.check_output(
        [sys.executable, "-c", code, *texts], env=os.environ | {"PYTHONPATH": path}, text=True
    )
    version, vectors = ast.literal_eval(out)
    assert not version.startswith("0.")
    np.testing.assert_allclose(vectors, minilm.encode(texts)[0], atol=1e-6)


@pytest.mark.usefixtures("minilm")
def test_descriptions_give_bare_numbers_a_meaning(measure_file, write):
    assert "--question FILE" in measure_file(PETS)["model"]["text"]
    question = write("q.json", json.dumps({"options": {"1": "About cats", "2": "About dogs"}}))
    described = measure_file(PETS, "--question", question)
    assert described["accuracy"]["value"] == 1
    assert described["model"]["details"]["notes"] == []


@pytest.mark.usefixtures("minilm")
def test_a_yes_no_question_is_measured_on_yes(measure_file, write):
    question = write(
        "q.yaml",
        "type: noul\ninstructions: Is this about cats?\ncriteria:\n  true: Cats\n  false: Dogs\n",
    )
    result = measure_file(PETS.replace(",1", ",yes").replace(",2", ",no"), "--question", question)
    assert result["auroc"]["scope"] == {"type": "noul"}
    assert result["auroc"]["value"] == 1


@pytest.mark.usefixtures("minilm")
def test_examples_teach_and_never_leak(measure_file, write):
    examples = "text,label\nCats like to nap,1\nThe cat caught a mouse,1\nDogs wag tails,2\nA hound on a leash,2\nmy kitten purrs all night,1\n"
    result = measure_file(PETS, "--examples", write("examples.csv", examples))
    assert result["accuracy"]["value"] == 1
    assert "taught by 4 examples" in result["model"]["text"]
    assert "1 example whose text is also a measured row" in result["rows"]["details"]["notes"][0]
    assert "would look too good" in measure_file(PETS, "--examples", write("same.csv", PETS)).err


@pytest.mark.usefixtures("minilm")
def test_the_demos_recording_is_what_the_model_answers(run, tmp_path):
    assert "model-labelled" in run("demo").words
    (path,) = tmp_path.glob("results/*/answers.jsonl")
    live, recorded = Ledger(path), Ledger(RECORDING)
    assert recorded_card(live, "embedded") == recorded_card(recorded, "embedded")
    for ours, theirs in zip(live.entries("answer"), recorded.entries("answer"), strict=True):
        assert ours["request"] == theirs["request"]
        assert ours["answers"]["label"]["probabilities"] == pytest.approx(
            theirs["answers"]["label"]["probabilities"], abs=1e-4
        )


@pytest.fixture
def offline(tmp_path):
    """Run the command with an empty model cache, and a hub that refuses every connection."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = {
            "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
        }
        yield lambda *args: subprocess.run(
            [sys.executable, "-m", "trueplumb", *args],
            env=os.environ | hub,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )


def test_with_no_network_the_demo_says_so_and_measures_the_recording(offline):
    result = offline("demo", "--json")
    found = {finding["id"]: finding for finding in json.loads(result.stdout)["findings"][::-1]}
    assert "no network" in result.stderr
    assert "recorded answers" in found["model"]["text"]
    assert found["calibration"]["n"] == 300


def test_with_no_network_a_file_of_texts_gets_a_message_and_no_bundle(offline, write, tmp_path):
    result = offline("calibration", str(write("pets.csv", PETS)))
    assert result.returncode == 1
    assert "needs the network once" in result.stderr
    assert "Traceback" not in result.stderr
    assert not (tmp_path / "results").exists()
