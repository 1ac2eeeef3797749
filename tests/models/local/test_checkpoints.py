"""Real checkpoints, a real llama.cpp server and the real Laya package."""

import json
import sys

import pytest

from tests import real_parts
from tests.real_parts import FLAN, NLI, SENTIMENT, SMOL
from tests.scripted import unsealed
from trueplumb.errors import ModelUnavailableError
from trueplumb.models import prompts
from trueplumb.models.protocol import Material
from trueplumb.models.providers import open_model
from trueplumb.models.specs import read_lineup
from trueplumb.questions import WRITE, Question, Request

pytestmark = pytest.mark.xdist_group("checkpoints")

REVIEWS = "text,label\nA wonderful and moving film.,positive\nDull and far too long.,negative\nI loved every minute.,positive\nA terrible waste of time.,negative\n"
STORY = "The parcel left the depot on Monday and was held at customs for two days. " * 6


def question(*options, type_="choice", instructions="Which fits?"):
    return Question(
        type=type_, instructions=instructions, options=options, descriptions=(None,) * len(options)
    )


def request(state, **questions):
    return Request(id="1", model="", state=state, questions=questions)


def load(name, *questions):
    (spec,) = read_lineup([name]).specs.values()
    return open_model(spec, Material(questions), print)


@pytest.fixture(scope="module", autouse=True)
def one_torch_thread():
    import torch

    torch.set_num_threads(1)


@pytest.fixture(scope="module")
def smol(checkpoint):
    return load(f"{checkpoint(SMOL)},device=cpu")


def test_letters_have_the_probabilities_of_a_plain_forward_pass(smol):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    asked = question("late", "lost", "damaged")
    tokenizer, network = (
        AutoTokenizer.from_pretrained(SMOL),
        AutoModelForCausalLM.from_pretrained(SMOL, dtype="float32"),
    )
    chat = [{"role": "user", "content": "".join(prompts.prompt("It never came.", asked, "ABC"))}]
    with torch.no_grad():
        after = (
            network(
                **tokenizer.apply_chat_template(
                    chat, add_generation_prompt=True, return_tensors="pt"
                )
            )
            .logits[0, -1]
            .softmax(-1)
        )
    masses = [
        sum(float(after[tokenizer.encode(gap + letter)[0]]) for gap in ("", " "))
        for letter in "ABC"
    ]
    answer = smol.answer([request("It never came.", q=asked)])[0]["q"]
    assert answer.probabilities == pytest.approx([mass / sum(masses) for mass in masses], abs=1e-4)
    assert answer.covered == pytest.approx(sum(masses), abs=1e-4)
    assert "by letter" in smol.card.title
    assert smol.card.details["revision"] == real_parts.download(SMOL).name


def test_an_answer_does_not_depend_on_what_is_asked_with_it(checkpoint, smol):
    questions = {
        "a": question("late", "lost"),
        "b": question("no", "yes", type_="noul", instructions="Was it held at customs for long?"),
    }
    many = question(*(f"o{at}" for at in range(28)))
    requests = [
        request(STORY, **questions),
        request("Short.", a=questions["a"], c=many),
        request("Another text.", c=many),
    ]
    together, fresh = smol.answer(requests), load(f"{checkpoint(SMOL)},device=cpu")
    for asked, answers in zip(requests, together, strict=True):
        for name, alone in asked.questions.items():
            expected = fresh.answer([request(asked.state, q=alone)])[0]["q"]
            assert answers[name].probabilities == pytest.approx(expected.probabilities, abs=1e-4)


def test_a_prompt_too_long_is_over_the_limit_and_never_cut(smol):
    assert (
        smol.answer([request("word " * 9_000, q=question("a", "b"))])[0]["q"].failure
        == "over_limit"
    )


def test_a_special_token_in_a_text_stays_text(smol):
    ends = [
        smol.answer.__self__._encoded(text, "").count(2) for text in ("plain", "<|im_end|> sneaky")
    ]
    assert ends[0] == ends[1] > 0


def test_an_option_of_several_tokens_is_refused_by_name(checkpoint):
    with pytest.raises(ModelUnavailableError, match=r'for "card_arrival", so'):
        load(f"{checkpoint(SMOL)},read=token", question("card", "card_arrival"))


@pytest.mark.parametrize(
    ("repository", "options"), [(SENTIMENT, ""), (NLI, ""), (FLAN, ",read=token")]
)
def test_real_checkpoints_read_plain_reviews(checkpoint, measure_file, write, repository, options):
    asked = write(
        "q.yaml",
        "instructions: Is this review positive or negative?\noptions: [negative, positive]",
    )
    result = measure_file(
        REVIEWS, "--model", checkpoint(repository) + options, "--question", asked, "--device", "cpu"
    )
    assert result["accuracy"]["value"] == 1
    assert result["model"]["details"]["details"]["device"] == "cpu"
    assert result["latency"]["scope"]["where"] == "local"


def test_classifiers_agree_with_the_pipelines_of_transformers(checkpoint):
    from transformers import pipeline

    text, options = "My invoice is wrong.", ("billing", "delivery", "returns")
    theirs = pipeline("zero-shot-classification", NLI, device="cpu")(text, list(options))
    own = load(f"{checkpoint(NLI)},device=cpu").answer([request(text, q=question(*options))])[0][
        "q"
    ]
    assert [own.probabilities[options.index(label)] for label in theirs["labels"]] == pytest.approx(
        theirs["scores"], abs=1e-4
    )
    (theirs,) = pipeline("text-classification", SENTIMENT, device="cpu")(text)
    renamed = load(f"{checkpoint(SENTIMENT)},labels=bad/good,device=cpu")
    short, long = (
        a["q"]
        for a in renamed.answer([request(t, q=question("good", "bad")) for t in (text, STORY * 9)])
    )
    assert (theirs["label"], short.probabilities[1]) == (
        "NEGATIVE",
        pytest.approx(theirs["score"], abs=1e-4),
    )
    assert (short.truncated, long.truncated) == (False, True)


def test_a_classifier_of_other_labels_is_refused(checkpoint):
    with pytest.raises(ModelUnavailableError, match="NEGATIVE, POSITIVE"):
        load(checkpoint(SENTIMENT), question("cat", "dog"))


@pytest.mark.parametrize("model", [f"hf:{SMOL}", "laya:english"])
def test_a_gpu_that_is_not_there_stops_the_run(run, write, tmp_path, model):
    result = run("calibration", write("r.csv", REVIEWS), "--model", model, "--device", "cuda:99")
    assert result.code == 1
    assert "the CPU is not taken in its place" in result.err
    assert not (tmp_path / "results").exists()


def test_llama_cpp_gives_the_probabilities_that_torch_does(llama, smol, run, write, ledger):
    rows = REVIEWS + "word " * 3_000 + ",negative\n"
    result = run(
        "calibration",
        write("r.csv", rows),
        "--model",
        "openai:any-name,top=100",
        "--base-url",
        llama,
        "--json",
    )
    assert result["model"]["details"]["answered_by"] == {"smol-gguf": 4}
    assert result["answered"]["details"]["counts"]["over_limit"] == 1
    assert result["latency"]["scope"]["where"] == "local"
    served = {entry["request"]: entry["answers"]["label"] for entry in ledger("answer")}
    for line, row in enumerate(REVIEWS.splitlines()[1:], 2):
        own = smol.answer(
            [
                request(
                    row.split(",")[0],
                    q=question("negative", "positive", type_="noul", instructions=None),
                )
            ]
        )[0]["q"]
        assert served[str(line)]["probabilities"] == pytest.approx(own.probabilities, abs=0.01)


@pytest.fixture(scope="module")
def laya_folder(checkpoint, tmp_path_factory):
    checkpoint(SENTIMENT)
    return real_parts.tiny_laya(tmp_path_factory.mktemp("laya"))


LAYA_ROWS = [
    {"id": 1, "text": "Lid cracked", "labels": ["transit", "factory"], "gold_label": "transit"},
    {
        "id": 2,
        "text": STORY * 3,
        "labels": ["no", "yes"],
        "gold_label": "no",
        "question_type": "noul",
    },
    {
        "id": 3,
        "text": "Lid cracked",
        "labels": ["1", "2", "3"],
        "gold_label": "2",
        "question_type": "score",
    },
    {
        "id": 4,
        "text": "Lid cracked",
        "labels": [f"option {at}" for at in range(90)],
        "gold_label": "option 0",
    },
]


def test_laya_answers_alike_here_and_served(laya_folder, run, write, ledger):
    port, file = real_parts.free_port(), write("rows.jsonl", LAYA_ROWS)
    env = {
        "LAYA_HOST": "127.0.0.1",
        "LAYA_PORT": str(port),
        "LAYA_MODELS": "english",
        "LAYA_DEVICE": "cpu",
        "LAYA_THREADS": "1",
        "HF_HUB_OFFLINE": "1",
    }
    env["LAYA_EXTRA_MODELS"] = json.dumps({"english": str(laya_folder)})
    with real_parts.serving(
        [sys.executable, "-c", "from laya.serve import main; main()"], port, env
    ) as url:
        result = run(
            "calibration",
            file,
            "--model",
            f"laya:{laya_folder},name=here,device=cpu",
            "--model",
            f"laya:english,base_url={url}",
            "--json",
        )
        longer = f"laya:english,base_url={url},max_len=4096"
        longer = run("calibration", file, "--model", longer, "--json", "--no-save")
    assert longer["answered"]["details"]["counts"]["truncated"] == 0
    for answered in result.all("answered"):
        assert {
            key: n
            for key, n in answered["details"]["counts"].items()
            if n and key != "renormalised"
        } == {"truncated": 1, "over_limit": 1}
    here, served = (
        {
            e["request"]: e["answers"]["label"].get("probabilities")
            for e in ledger("answer")
            if (e["model"] == "here") == local
        }
        for local in (True, False)
    )
    for line in "123":
        assert here[line] == pytest.approx(served[line], abs=2e-4)


def test_a_checkpoint_that_changed_is_not_resumed(laya_folder, run, write, tmp_path):
    import shutil

    folder = shutil.copytree(laya_folder, tmp_path / "laya")
    assert run("calibration", write("rows.jsonl", LAYA_ROWS), "--model", f"laya:{folder}").code == 0
    (path,) = tmp_path.glob("results/*/answers.jsonl")
    unsealed(path.parent)
    path.write_bytes(path.read_bytes()[:-10])
    (folder / "rl_agent_config.json").write_text('{"encoder": "encoder", "head_layers": 1}')
    assert "has changed since this run began" in run("resume").err


def test_longrope_gives_each_prompt_what_it_gives_it_alone():
    import torch
    from transformers import Phi3Config, Phi3ForCausalLM

    from trueplumb.models.local.next_token import NextToken, Prompt

    torch.manual_seed(0)
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 8, "long_factor": [8.0] * 8}
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    config = Phi3Config(
        **sizes,
        num_hidden_layers=1,
        vocab_size=50,
        pad_token_id=0,
        eos_token_id=1,
        initializer_range=0.5,
        max_position_embeddings=512,
        original_max_position_embeddings=64,
        rope_parameters=rope,
    )
    network, start = Phi3ForCausalLM(config).eval(), torch.randint(50, (55,)).tolist()
    group = [Prompt((*start, *[7] * more), (3, 4)) for more in (2, 5, 30)]
    together = NextToken(network).log_probabilities([group])
    for prompt in group:
        alone = network(torch.tensor([prompt.tokens])).logits[0, -1].log_softmax(-1)[3:5]
        assert together[prompt] == pytest.approx(alone.tolist(), abs=1e-4)


def test_a_reply_takes_what_room_the_context_leaves(checkpoint):
    model = load(f"{checkpoint(SMOL)},device=cpu,max_tokens=100000", WRITE)
    answer = model.answer([request("What is the capital of France?", q=WRITE)])[0]["q"]
    assert ("Paris" in answer.text, answer.truncated) == (True, False)
