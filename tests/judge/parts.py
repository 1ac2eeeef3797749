"""A judge whose probabilities are written into the transcripts, as [rude=0.9]."""

import json
import re
from pathlib import Path

JUDGE = f"--model=python:{__file__}:marked"
RUDE = "questions: {rude: 'Is the reply rude?'}\nfail_if: rude\n"


def marked(state, questions):
    stated = dict(re.findall(r"\[(\w+)=([^\]]+)\]", state.splitlines()[-1]))
    answers = {}
    for name, question in questions.items():
        own = stated.get(name.partition("_")[2], "0")
        if own == "error":
            raise OSError("the judge fell over")
        shares = [float(p) for p in own.split("/")]
        answers[name] = shares if question.type == "choice" else shares[0]
    return answers


def always_no(_, questions):
    return dict.fromkeys(questions, 0.0)


def contrary(state, questions):
    return {name: 1 - p for name, p in marked(state, questions).items()}


def chat(id_, *texts, **more):
    messages = [{"role": ("user", "assistant")[at % 2], "content": t} for at, t in enumerate(texts)]
    return {"id": id_, "messages": messages, **more}


def rude(probabilities, **more):
    return [
        chat(f"c{at}", f"Ticket {at}", f"Reply {at} [rude={p}]", **more)
        for at, p in enumerate(probabilities)
    ]


def folder(result):
    return Path("results") / json.loads(result.out)["run"]


def judgments(result):
    return list(map(json.loads, (folder(result) / "judgments.jsonl").read_bytes().splitlines()))
