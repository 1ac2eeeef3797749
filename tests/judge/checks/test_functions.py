import json
from pathlib import Path

import numpy as np
import pytest

from tests.judge.checks.agents import agent, call, judged, verdicts
from trueplumb.errors import TrueplumbError
from trueplumb.judge.options import JudgeOptions

CHECK = "questions: {a: {function: overpays}}\nfail_if: a"
CODE = """
import json
from pathlib import Path
from shutil import which

def overpays(turn):
    Path("ran").touch()
    print("noise")
    return any(json.loads(c.arguments)["sum"] > turn.fields["budget"] for c in turn.calls)
"""
RUNS = [
    agent(call("pay", sum=5), budget=9),
    agent(call("pay", sum=50), budget=9),
    agent(call("pay", sum=5)),
]


def test_a_function_runs_once_and_no_saved_run_runs_it_again(run, write):
    files = write("runs.jsonl", RUNS), "--checks", write("c.yaml", CHECK)
    first = run("judge", "run", *files, "--functions", write("mine.py", CODE), "--json")
    Path("ran").unlink()
    assert run("verify", "latest").code == 0
    for result in (first, run("judge", "run", "latest", "--tolerance", "0.5", "--json")):
        (rate,) = (f["details"] for f in json.loads(result.out)["findings"] if f["id"] == "check")
        assert [(c["conversation"], c["verdict"]) for c in rate["cited"]] == [
            ("2", "FAIL"),
            ("3", "NO_VERDICT"),
        ]
        assert "overpays raised KeyError: 'budget'" in rate["cited"][1]["explanation"]
    assert "Give the code that defines it with --functions" in run("judge", "run", *files).err
    assert not Path("ran").exists()


def test_a_check_cannot_name_what_a_file_only_imports_and_the_page_gives_no_code(write):
    with pytest.raises(TrueplumbError, match="The given ones are overpays"):
        verdicts(
            write("c.yaml", CHECK.replace("overpays", "which")),
            *RUNS,
            functions=write("mine.py", CODE),
        )
    assert "functions" not in JudgeOptions.definitions("page")


def test_the_library_takes_functions_which_cannot_change_what_is_judged(write):
    def overpays(turn):
        turn.conversation.messages[1].content = "Changed."
        return np.bool_("50" in turn.calls[0].arguments)

    _, failed, _ = judged(write("c.yaml", CHECK), *RUNS, functions=overpays)
    assert (failed["verdict"], "pay" in failed["evidence"][0]["quote"]) == ("FAIL", True)


@pytest.mark.parametrize("said", [None, "no", 0.2])
def test_only_true_or_false_is_an_answer(write, said):
    with pytest.raises(TrueplumbError, match="in place of True or False"):
        verdicts(write("c.yaml", CHECK), *RUNS, functions={"overpays": lambda _: said})
