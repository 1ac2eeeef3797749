"""Each way of reading a chat model, through whole runs."""

import contextlib
import itertools
import json

import pytest

from tests.models.remote.chat_servers import structured
from tests.models.remote.vendors import CAUSE
from tests.real_parts import SMOL, download
from tests.scripted import TEAMS, chat, messages, tickets
from trueplumb.errors import ModelUnavailableError, UsageError
from trueplumb.models.protocol import Material
from trueplumb.models.providers import open_model, open_service
from trueplumb.models.specs import each_signal, read_lineup
from trueplumb.models.thinking import closed
from trueplumb.questions import Question, Request

KINDS = {"stated": "stated_confidence", "samples": "sample_agreement", "field": "field_probability"}
REVIEWS = "text,label\nI love it,good\nIt broke at once,bad\n"


def one_in_five_differs(seen):
    """Given one request at a time, each row's five samples come together."""
    return chat(
        seen.body, text=json.dumps({"answer": TEAMS[(seen.ticket + (seen.number % 5 == 0)) % 3]})
    )


@pytest.mark.parametrize("read", KINDS)
def test_each_is_its_own_kind_and_is_told_in_the_report(server, ask, read, tmp_path):
    server.script = one_in_five_differs if read == "samples" else structured
    result = ask(f"openai:m,read={read}", "--concurrency", "1")
    assert (result["accuracy"]["value"], result["ece"]["value"]) == (1, pytest.approx(0.2))
    assert result["ece"]["details"]["probability_kind"] == KINDS[read]
    assert {seen.body["temperature"] for seen in server.seen} == {read == "samples"}
    (report,) = tmp_path.glob("results/2*/report.md")
    assert {"stated": "a stated confidence", "samples": "agreement of samples", "field": "a field's probability"}[read] in report.read_text("utf-8").replace("\\", "")  # fmt: skip


def test_samples_are_estimated_and_kept_under_the_ceiling(server, ask):
    server.script = structured
    three, six = (ask(f"openai:gpt-6-luna,samples={k}", "--dry-run")["estimate"] for k in (3, 6))
    assert (three["n"], six["n"], six["value"]) == (36, 72, pytest.approx(2 * three["value"]))
    result = ask("openai:gpt-6-luna,samples=6", "--max-cost-usd", "0.0018")
    assert "Stopped at the ceiling" in result.err
    assert 0 < result.anyway("spend")["value"] <= 0.0018


def test_claude_states_its_confidence_or_is_sampled(server, ask):
    def script(seen):
        said = {"reason": "So it says.", "answer": TEAMS[seen.ticket % 3], "confidence": 0.8}
        fields = seen.body["output_config"]["format"]["schema"]["required"]
        text = json.dumps({field: said[field] for field in fields})
        return messages(seen.body) | {"content": [{"type": "text", "text": text}]}

    server.script = script
    assert ask("anthropic:c,read=stated,explain=yes", "--yes")["ece"]["value"] == pytest.approx(0.2)
    assert ask("anthropic:c,read=samples", "--yes")["ece"]["value"] == 0
    assert len(server.seen) == 12 + 60
    assert not any("temperature" in seen.body for seen in server.seen)
    assert "read=stated" in ask("anthropic:c,read=field").err


def test_several_ways_are_signals_of_one_model():
    names = each_signal(
        ["openai:m,read=stated+samples+field,samples=7,top=3", "openai:m", "openai:n", "mock"]
    )
    assert read_lineup(names).signals() == [
        {
            "stated": "openai:m,read=stated",
            "samples": "openai:m,samples=7,read=samples",
            "field": "openai:m,top=3,read=field",
            "default": "openai:m",
        }
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("read=stated,samples=3", "samples is for read=samples"),
        ("read=stated+field,samples=3", "samples is for read=samples"),
        ("samples=1", "2 to 100"),
        ("read=stated,top=3", "top is for"),
        ("explain=yes", "explain is for"),
        ("read=stated+stated", "named twice"),
        ("read=verbal", "stated or samples or field"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(options, cause):
    with pytest.raises(UsageError, match=cause):
        read_lineup(each_signal([f"openai:m,{options}"]))


def test_stress_takes_several_ways(server, run, write):
    def script(seen):
        first = seen.body["response_format"]["json_schema"]["schema"]["properties"]["answer"][
            "enum"
        ][0]
        return chat(seen.body, text=json.dumps({"answer": first, "confidence": 0.9}))

    server.script = script
    model, file = "openai:m,read=stated+samples,samples=2", write("t.csv", tickets(6))
    result = run(
        "stress",
        file,
        "--suite",
        "calibration",
        "--model",
        model,
        "--base-url",
        server.url,
        "--json",
    )
    assert [finding["value"] for finding in result.all("answered")] == [1, 1]


def test_llama_cpp_gives_all_three(llama, run, write, ledger):
    model = "openai:smol,read=stated+samples+field,samples=3,max_tokens=40"
    run("calibration", write("r.csv", REVIEWS), "--model", model, "--base-url", llama, "--json")
    entries = {
        read: [e for e in ledger("answer") if f"read={read}" in e["model"]] for read in KINDS
    }
    assert [len(own) for own in entries.values()] == [2, 2, 2]
    for read, own in entries.items():
        for entry in own:
            (answer,) = entry["answers"].values()
            if read == "samples":
                assert sorted(answer["probabilities"]) in ([0, 1], [1 / 3, 2 / 3])
                continue
            choice = json.loads(entry["raw"])["choices"][0]
            said = json.loads(choice["message"]["content"])
            sure = answer["probabilities"][("bad", "good").index(said["answer"])]
            if read == "stated":
                assert sure in (said["confidence"], said["confidence"] / 100)
            else:
                (own_token,) = (
                    t for t in choice["logprobs"]["content"] if t["token"] == said["answer"]
                )
                assert 2.718281828 ** own_token["logprob"] - 1e-6 <= sure <= 1


def test_a_local_models_field_is_the_product_of_its_tokens(checkpoint):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    options = ("card", "card lost abroad", "refund")
    question = Question(type="choice", options=options, descriptions=(None,) * 3)
    request = Request(id="1", model="", state="I lost my card in Spain.", questions={"q": question})
    answers = {}
    for read in ("field", "samples,samples=100", "stated"):
        (spec,) = read_lineup([f"{checkpoint(SMOL)},read={read}"]).specs.values()
        answers[read[:6]] = open_model(spec, Material([question]), print).answer([request])[0]["q"]
    tokenizer = AutoTokenizer.from_pretrained(download(SMOL))
    network = AutoModelForCausalLM.from_pretrained(download(SMOL), dtype="float32")
    prompt = 'Text:\nI lost my card in Spain.\n\nQuestion: Which option fits the text best?\nOptions:\n- card\n- card lost abroad\n- refund\n\nReply with one JSON object, and nothing else: {"answer": "<the name of one option>"}'
    frame = tokenizer.apply_chat_template(
        [{"role": "user", "content": prompt}], add_generation_prompt=True, tokenize=False
    )

    def chance(option):
        start, ids = (tokenizer.encode(frame + '{"answer": "' + end) for end in ("", option))
        with torch.no_grad():
            logs = network(torch.tensor([ids])).logits[0].log_softmax(-1)
        return float(sum(logs[at - 1, ids[at]] for at in range(len(start), len(ids))).exp())

    card, abroad, refund = map(chance, options)
    expected = [card - abroad, abroad, refund]
    assert answers["field"].probabilities == pytest.approx(expected, rel=1e-3)
    assert answers["sample"].probabilities == pytest.approx(
        [p / sum(expected) for p in expected], abs=0.15
    )
    assert answers["stated"].chosen in options


@pytest.mark.parametrize("read", ["logprobs", *KINDS])
def test_a_reply_of_any_shape_fails_its_row_at_worst(read):
    (spec,) = read_lineup([f"openai:m,read={read}"]).specs.values()
    service = open_service(spec, Material())
    request = Request(id="1", model="", state="x", questions={"c": CAUSE})
    odd = [None, 3, "", "<think>", '{"answer": "transit"}', [], [None], {}, [{"type": "text"}]]
    steps = [*odd, [{"token": "A"}], [{"token": 3, "bytes": 3, "logprob": "", "top_logprobs": [3]}]]
    for content, tokens in itertools.product(odd, steps):
        reply = {"choices": [{"message": {"content": content}, "logprobs": {"content": tokens}}]}
        service.revise(request, service.revision, reply)
        with contextlib.suppress(ModelUnavailableError):
            assert service.answers(request, reply)["c"].probabilities is None


def test_a_local_model_whose_template_opens_its_thinking_has_it_closed():
    assert closed("<|assistant|><think>\n").split() == ["<|assistant|><think>", "</think>"]
    assert closed("<|start|>assistant").endswith("<|channel|>final<|message|>")
    assert closed("<|im_start|>assistant\n") == "<|im_start|>assistant\n"
