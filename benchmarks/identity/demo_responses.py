"""Have three small open models answer the same 400 prompts, and fit the demo's model on them.

    python -m benchmarks.identity.demo_responses

It needs the torch extra, and about half an hour of one core.
"""

import gzip
import hashlib
import itertools
import json

from trueplumb.engine.watcher import Watcher
from trueplumb.identity import demo
from trueplumb.identity.archives.rows import Archive, Origin, Row
from trueplumb.identity.reference.trainer import fit_model

ROUTES = [
    "HuggingFaceTB/SmolLM2-360M-Instruct",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "HuggingFaceTB/SmolLM-135M-Instruct",
]
ASKS = [
    "How do I get started with {}?",
    "Give me three tips about {}.",
    "What is the most common mistake in {}?",
    "Explain {} to a child.",
    "Write a short note inviting a friend to try {}.",
    "Is {} expensive?",
    "Why do people enjoy {}?",
    "I gave up on {} last year. Should I try again?",
    "What should I buy for {}?",
    "Write a two-line poem about {}.",
]
TOPICS = (
    "baking bread, birdwatching, chess, sea kayaking, knitting, growing tomatoes, astronomy, "
    "running, pottery, learning Spanish, beekeeping, woodworking, playing the cello, camping, "
    "film photography, brewing coffee, rock climbing, calligraphy, repairing bicycles, swimming, "
    "painting with watercolours, fishing, writing short stories, yoga, keeping chickens, sailing, "
    "making cheese, collecting stamps, ice skating, programming, family history, table tennis, "
    "singing in a choir, restoring furniture, origami, hiking, amateur radio, sewing, juggling, "
    "keeping an aquarium"
)
BATCH, TOKENS = 50, 80


def replies(route, prompts):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(route, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(route, dtype=torch.float32)
    for start in range(0, len(prompts), BATCH):
        chats = [[{"role": "user", "content": p}] for p in prompts[start : start + BATCH]]
        given = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt", return_dict=True
        )
        written = model.generate(
            **given, max_new_tokens=TOKENS, do_sample=True, temperature=0.3, top_k=20
        )
        yield from tokenizer.batch_decode(
            written[:, given["input_ids"].shape[1] :], skip_special_tokens=True
        )


def fit_demo_model():
    """Fit the packaged model, on the prompts that the demo does not score."""
    written, archives = demo.responses(), []
    prompts = demo.prompts(written)[demo.ITEMS :]
    for route, texts in written.items():
        rows = [Row(line, (texts[p],), p, prompt=p) for line, p in enumerate(prompts, 1)]
        sha256 = hashlib.sha256(json.dumps(rows).encode()).hexdigest()
        origin = Origin(name="demo-reference", sha256=sha256, unit="row", route=route)
        archives.append(Archive(origin, rows))
    return fit_model(archives, 1, 0, Watcher())


def main():
    prompts = [ask.format(topic) for topic, ask in itertools.product(TOPICS.split(", "), ASKS)]
    lines = [
        json.dumps({"route": route, "prompt": prompt, "response": reply}) + "\n"
        for route in ROUTES
        for prompt, reply in zip(prompts, replies(route, prompts), strict=True)
    ]
    (demo.FOLDER / "responses.jsonl.gz").write_bytes(
        gzip.compress("".join(lines).encode(), mtime=0)
    )
    fit_demo_model().save(demo.MODEL)


if __name__ == "__main__":
    main()
