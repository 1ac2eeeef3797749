"""Run evaluation tools on SmolLM2, and check that each log's accuracy is the tool's own.

python -m benchmarks.logs.real_runs TOOLS_PYTHON FOLDER [harness|inspect]...

TOOLS_PYTHON is an interpreter that has lm-eval, accelerate, inspect-ai and openai.
The tasks and the logs are written to FOLDER. Inspect asks llama-server, as the tests do.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml

from benchmarks.tables import conclude, print_table
from benchmarks.timers import TRUEPLUMB
from tests.real_parts import SMOL, llama_server
from trueplumb.files.reader import read_records

CAPITALS = {
    **{"France": "Paris", "Peru": "Lima", "Australia": "Canberra", "Japan": "Tokyo"},
    **{"Turkey": "Ankara", "Norway": "Oslo", "Mongolia": "Ulaanbaatar", "Canada": "Ottawa"},
    **{"Morocco": "Rabat", "Burkina Faso": "Ouagadougou", "Bhutan": "Thimphu", "Fiji": "Suva"},
}
RIVALS = "Lyon Cusco Sydney Osaka Istanbul Bergen Ulm Toronto Casablanca Bobo Delhi Auckland"

ASKED = {"doc_to_text": "The capital of {{country}} is"}
CHOICE = {"output_type": "multiple_choice", "doc_to_choice": "choices"}
FIRST = {"function": "take_first"}
HARNESS = {
    "choice": (ASKED | CHOICE | {"doc_to_target": "gold"}, ["acc", "acc_norm", "acc_mutual_info"]),
    "several": (ASKED | CHOICE | {"doc_to_target": "golds"}, ["acc"]),
    # As in Winogrande, the choices are contexts and the target is what follows each.
    "contexts": (
        CHOICE | {"doc_to_text": "gold", "doc_to_choice": "starts", "doc_to_target": "country"},
        ["acc"],
    ),
    "greedy": (ASKED | {"output_type": "loglikelihood", "doc_to_target": " {{city}}"}, ["acc"]),
    "written": (
        {
            **ASKED,
            "output_type": "generate_until",
            "doc_to_target": "city",
            "generation_kwargs": {"until": ["."], "max_gen_toks": 8},
            "filter_list": [
                {
                    "name": name,
                    "filter": [{"function": "regex", "regex_pattern": pattern}, dict(FIRST)],
                }
                for name, pattern in {"strict": r"^ (\w+)$", "flexible": r"([A-Z]\w+)"}.items()
            ],
        },
        ["exact_match"],
    ),
}

INSPECT = """
from inspect_ai import Task, task
from inspect_ai.dataset import Sample, json_dataset
from inspect_ai.scorer import includes, pattern
from inspect_ai.solver import generate, solver

@solver
def breaks_once():
    async def solve(state, generate):
        if state.metadata["country"] == "Fiji":
            raise RuntimeError("no reply")
        return state
    return solve

def sample(row):
    question = f"What is the capital of {row['country']}?"
    return Sample(question, target=row["city"], metadata={k: row[k] for k in ("country", "half")})

@task
def capitals():
    return Task(
        json_dataset("rows.jsonl", sample),
        solver=[breaks_once(), generate()],
        scorer=[pattern(r" is (\\w+)"), includes()],
        fail_on_error=False,
    )
"""


def rows():
    cities = list(CAPITALS.values())
    for at, ((country, city), rival) in enumerate(
        zip(CAPITALS.items(), RIVALS.split(), strict=True)
    ):
        choices = [rival, cities[at - 1]]
        choices.insert(gold := at % 3, city)
        yield {
            **{"country": country, "city": city, "half": "ab"[at % 2], "choices": choices},
            **{"gold": gold, "golds": sorted([gold, choices.index(cities[at - 1])])},
            "starts": [f"{choice} is the capital of" for choice in choices],
        }


def harness(run, folder):
    (folder / "tasks").mkdir(exist_ok=True)
    data = {"dataset_path": "json", "dataset_kwargs": {"data_files": {"test": "rows.jsonl"}}}
    for name, (task, metrics) in HARNESS.items():
        listed = [{"metric": metric} for metric in metrics]
        whole = {"task": name, "test_split": "test", "metric_list": listed, **data, **task}
        (folder / "tasks" / f"{name}.yaml").write_text(yaml.safe_dump(whole))
    run(
        f"lm_eval --model hf --model_args pretrained={SMOL},dtype=float32 --device cpu "
        f"--include_path tasks --tasks {','.join(HARNESS)} --batch_size 12 --log_samples "
        "--output_path harness",
        HF_UPDATE_DOWNLOAD_COUNTS="0",
    )
    results = max(folder.glob("harness/*/results_*.json"))
    for name, figures in json.loads(results.read_text())["results"].items():
        log = max(results.parent.glob(f"samples_{name}_*.jsonl"))
        own = [key for key in figures if key.partition(",")[0] in HARNESS[name][1]]
        for at, key in enumerate(own):
            yield log, ["--correct", key] if at else [], figures[key]


def inspect(run, folder):
    (folder / "capitals.py").write_text(INSPECT)
    runs = {"sure": "--logprobs --top-logprobs 3 --epochs 2", "bare": "--log-format json"}
    with llama_server() as url:
        for name, flags in runs.items():
            run(
                f"inspect_ai._cli.main eval capitals.py --model openai-api/local/smol {flags} "
                f"--temperature 0 --max-tokens 14 --display none --log-dir inspect/{name}",
                LOCAL_BASE_URL=f"{url}/v1",
                LOCAL_API_KEY="none",
            )
    for log in (max((folder / "inspect" / name).iterdir()) for name in runs):
        header = read_records(log).header or json.loads(log.read_text())
        for at, score in enumerate(header["results"]["scores"]):
            flags = ["--correct", score["name"]] if at else []
            yield log, flags, score["metrics"]["accuracy"]["value"]


def main(python, folder, *tools):
    (folder := Path(folder).resolve()).mkdir(parents=True, exist_ok=True)
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows()))

    def run(words, **env):
        subprocess.run([python, "-m", *words.split()], cwd=folder, env=os.environ | env, check=True)

    table, missed = [], []
    for tool in (t for t in (harness, inspect) if not tools or t.__name__ in tools):
        for log, flags, own in tool(run, folder):
            command = [*TRUEPLUMB, "calibration", log, *flags, "--json", "--no-save"]
            findings = json.loads(subprocess.check_output(command))["findings"]
            ours = next(finding["value"] for finding in findings if finding["id"] == "accuracy")
            table.append(
                [tool.__name__, log.name[:40], " ".join(flags), f"{own:.6f}", f"{ours:.6f}"]
            )
            missed += [log.name] if abs(own - ours) > 1e-9 else []
    print_table(["tool", "log", "flags", "its accuracy", "ours"], table)
    conclude(not missed)


if __name__ == "__main__":
    main(*sys.argv[1:])
