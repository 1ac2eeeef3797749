"""The time and memory that each kind of log takes to read, beside a bare json.loads of its lines.

python -m benchmarks.logs.speed [MEGABYTES] [KIND]...

Each log is written to a temporary folder, 1,000 MB unless told. Reading ends with the rows that
are measured. Times are processor seconds, less the imports. The bare loop unpacks a gzipped log
and an archive's members too. One JSON document, or Parquet, is set beside its records as lines.
"""

import gzip
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.tables import conclude, header, row
from benchmarks.timers import TRUEPLUMB, cost
from trueplumb.files.eval_archive import zipfile

WORDS = ["the", "model", "said", "that", "a", "card", "was", "declined", "because", "of", "limits"]
TOKENS = ["Yes", "No", "yes", "no", " Yes", "Maybe", "The", "I", "Not", "It", "**", "NO"]
BARE = """
import gzip, json, sys, time
from trueplumb.files.eval_archive import zipfile
path, began = sys.argv[1], time.process_time()
if path.endswith(".eval"):
    lines = map((archive := zipfile.ZipFile(path)).read, archive.namelist())
else:
    lines = (gzip.open if path.endswith(".gz") else open)(path, "rt")
for line in lines:
    json.loads(line)
print(time.process_time() - began)
"""
OURS = """
import json, sys, time
from trueplumb.calibration.inputs import Inputs
from trueplumb.calibration.options import CalibrationOptions
options = CalibrationOptions(file=sys.argv[1], **json.loads(sys.argv[2]))
began = time.process_time()
rows, reading = Inputs(options).predictions()
print(time.process_time() - began, len(rows))
"""


def prose(rng, words):
    return " ".join(rng.choices(WORDS, k=words))


def harness(rng):
    question, numbers = prose(rng, 50), [rng.uniform(-9, -1) for _ in range(4)]
    responses, gold = [[str(number), "False"] for number in numbers], rng.randrange(4)
    return {
        "doc_id": "@",
        "doc": {"question": question, "choices": [prose(rng, 5) for _ in "ABCD"], "answer": gold},
        "target": str(gold),
        "arguments": {
            f"gen_args_{at}": {"arg_0": question, "arg_1": f" {c}"} for at, c in enumerate("ABCD")
        },
        "resps": [[response] for response in responses],
        "filtered_resps": responses,
        "filter": "none",
        "metrics": ["acc"],
        **dict.fromkeys(["doc_hash", "prompt_hash", "target_hash"], f"{rng.getrandbits(256):x}"),
        "acc": float(numbers[gold] == max(numbers)),
    }


def bare_harness(rng):
    kept = ("doc_id", "target", "filtered_resps", "filter", "metrics", "acc")
    return {key: value for key, value in harness(rng).items() if key in kept} | {"doc": {}}


def lighteval(rng):
    numbers, gold = [rng.uniform(-9, -1) for _ in range(4)], rng.randrange(4)
    doc = {"id": "#@", "query": prose(rng, 150), "choices": [" A", " B", " C", " D"]}
    response = {"logprobs": numbers, "input_tokens": [rng.choices(range(9_000), k=160)] * 4}
    metric = {"acc": int(numbers[gold] == max(numbers))}
    return {"doc": doc | {"gold_index": gold}, "metric": metric, "model_response": response}


def token(rng, text):
    def one(text, logprob):
        return {"token": text, "logprob": logprob, "bytes": list(text.encode())}

    sure, others = -rng.uniform(0, 0.6), rng.sample([t for t in TOKENS if t != text], 4)
    top = [one(text, sure), *(one(other, rng.uniform(-12, -8)) for other in others)]
    return one(text, sure) | {"top_logprobs": top}


def choice(rng, pieces):
    message = {"role": "assistant", "content": "".join(pieces), "refusal": None}
    logprobs = {"content": [token(rng, piece) for piece in pieces], "refusal": None}
    return {"index": 0, "message": message, "logprobs": logprobs, "finish_reason": "stop"}


def batch(rng, pieces=None):
    usage = {"prompt_tokens": 80, "completion_tokens": 1, "total_tokens": 81}
    body = {"id": "chatcmpl-@", "object": "chat.completion", "created": 1, "model": "gpt-4.1"}
    body |= {"choices": [choice(rng, pieces or [rng.choice(TOKENS[:2])])], "usage": usage}
    response = {"status_code": 200, "request_id": f"{rng.getrandbits(128):x}", "body": body}
    return {
        **{"id": "batch_req_@", "custom_id": "r@", "response": response, "error": None},
        "label": rng.choice(TOKENS[:2]),
    }


def same_tokens(rng):
    record = batch(rng)
    [own] = record["response"]["body"]["choices"][0]["logprobs"]["content"]
    others = [text for text in [*TOKENS[:2], *TOKENS[5:8]] if text != own["token"]]
    for other, text in zip(own["top_logprobs"][1:], others, strict=True):
        other["token"] = text
    return record


def structured(rng):
    return batch(rng, ['{"', "answer", '":"', rng.choice(TOKENS[:2]), '"}'])


def inspect(rng):
    question, answer, target = prose(rng, 80), rng.choice("ABCD"), rng.choice("ABCD")
    output = {"model": "smol", "choices": [choice(rng, ["ANSWER", ":", f" {answer}"])]}
    messages = [{"role": "user", "content": question}, output["choices"][0]["message"]]
    scores = {"choice": {"value": "C" if answer == target else "I", "answer": answer}}
    return {
        **{"id": "@", "epoch": 1, "input": question, "target": target, "messages": messages},
        **{"output": output, "scores": scores},
        "events": [{"event": "model", "input": messages[:1], "output": output}],
    }


def promptfoo(rng):
    passed, question = rng.random() < 0.8, prose(rng, 40)
    grading = {"pass": passed, "score": float(passed), "reason": prose(rng, 6)}
    test = {"vars": {"question": f"@ {question}"}, "assert": [{"type": "equals", "value": "Yes"}]}
    return {
        **{"provider": {"id": "openai:gpt-4.1"}, "prompt": {"raw": question, "label": "{{q}}"}},
        "response": {"output": "Yes", "logProbs": [-rng.random()], "tokenUsage": {"total": 81}},
        "gradingResult": grading | {"componentResults": [grading | {"assertion": test["assert"]}]},
        **{"success": passed, "score": float(passed), "vars": test["vars"], "testCase": test},
        **{"testIdx": "@", "promptIdx": 0, "failureReason": int(not passed), "namedScores": {}},
    }


def nested(rng):
    sure = rng.random()
    return {
        "id": "@",
        "request": {"messages": [{"role": "user", "content": prose(rng, 120)}]},
        "result": {"scores": [{"name": "fraud", "value": sure}], "latency": rng.random()},
        "review": {"labels": [int(rng.random() < sure)], "team": {"name": rng.choice("abc")}},
    }


PATHS = {
    "probability": "result.scores.0.value",
    "gold": "review.labels.0",
    "by": "review.team.name",
}
# Each kind's records, the ending of its file, and the options that it needs.
KINDS = {
    "harness": (harness, "jsonl", {}),
    "harness-gzipped": (harness, "jsonl.gz", {}),
    "harness-without-prompts": (bare_harness, "jsonl", {}),
    "lighteval": (lighteval, "parquet", {}),
    "inspect-json": (inspect, "json", {}),
    "inspect-eval": (inspect, "eval", {}),
    "promptfoo": (promptfoo, "jsonl", {}),
    "batch": (batch, "jsonl", {}),
    "batch-same-tokens": (same_tokens, "jsonl", {}),
    "batch-structured": (structured, "jsonl", {}),
    "dotted-paths": (nested, "jsonl", PATHS),
}


def lines(record, size):
    """Yield a thousand records over and over, each with its own number in the place of @."""
    rng, number = random.Random(0), 0
    pool = [json.dumps(record(rng)).replace('"@"', "@") + "\n" for _ in range(1_000)]
    while size > 0:
        yield (line := pool[number % len(pool)].replace("@", str(number)))
        size, number = size - len(line), number + 1


def write(folder, record, ending, size):
    """Return the log, and what the bare loop reads."""
    log, plain = folder / f"log.{ending}", folder / "log.jsonl"
    if ending == "jsonl.gz":
        with gzip.open(log, "wt", compresslevel=1) as file:
            file.writelines(lines(record, size))
        return log, log
    with plain.open("w") as file:
        file.writelines(lines(record, size))
    start = json.dumps({"version": 2, "status": "success", "eval": {"task": "t", "model": "smol"}})
    if ending == "json":
        with log.open("w") as file:
            file.write(start[:-1] + ', "samples": [')
            file.writelines("," * bool(at) + x.strip() for at, x in enumerate(lines(record, size)))
            file.write("]}")
    elif ending == "eval":
        with zipfile.ZipFile(log, "w", zipfile.ZIP_ZSTANDARD) as archive:
            archive.writestr("header.json", start)
            for at, line in enumerate(lines(record, size)):
                archive.writestr(f"samples/{at}_epoch_1.json", line)
    elif ending == "parquet":
        import polars as pl

        pl.scan_ndjson(plain).sink_parquet(log)
    return log, log if ending == "eval" else plain


def output(program, *words):
    return [*map(float, subprocess.check_output([sys.executable, "-c", program, *words]).split())]


def main(megabytes="1000", *kinds):
    met = []
    header("log", ["rows", "json.loads", "reading", "ratio", "peak of the whole command"])
    for name in kinds or KINDS:
        record, ending, options = KINDS[name]
        with tempfile.TemporaryDirectory() as folder:
            log, plain = write(Path(folder), record, ending, int(megabytes) * 10**6)
            (bare,), (ours, rows) = output(BARE, plain), output(OURS, log, json.dumps(options))
            flags = [word for key, value in options.items() for word in (f"--{key}", value)]
            peak = cost([*TRUEPLUMB, "calibration", log, *flags, "--no-save"]).peak_bytes
        figures = [
            f"{bare:.1f} s",
            f"{ours:.1f} s",
            f"{ours / bare:.2f}",
            f"{peak / 2**20:.0f} MiB",
        ]
        row(name, [f"{rows:,.0f}", *figures])
        met.append(ours <= 2 * bare and peak < 2**30)
    conclude(*met)


if __name__ == "__main__":
    main(*sys.argv[1:])
