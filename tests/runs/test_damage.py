"""Runs that cannot be saved or resumed, and input past a limit."""

import io
import json
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.scripted import tickets, unsealed
from trueplumb.errors import InputError
from trueplumb.files import limits
from trueplumb.files.reader import read_table

EXAMPLE = Path(__file__).parents[2] / "examples" / "calibration" / "predictions.csv"


def capped(limit, size, *args, cwd):
    return subprocess.run(
        [sys.executable, "-m", "trueplumb", *map(str, args)],
        cwd=cwd,
        preexec_fn=lambda: resource.setrlimit(limit, (size, size)),
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize("size", [100, 45_000], ids=["its inputs", "its report"])
def test_a_run_that_cannot_be_saved_prints_its_verdict_and_leaves_no_folder(run, tmp_path, size):
    verdict = run("calibration", EXAMPLE, "--no-save").out.split()[0]
    done = capped(resource.RLIMIT_FSIZE, size, "calibration", EXAMPLE, "--gate", cwd=tmp_path)
    assert (done.returncode, done.stdout.split()[0]) == (1, verdict)
    assert "cannot be saved" in done.stderr
    assert not [*tmp_path.glob("results/2*")]


@pytest.mark.parametrize(
    "damage", [{"request": []}, {"answers": {"label": {"chosen": 0}}}, {"answers": 7}]
)
def test_resume_names_the_damaged_entry(run, write, tmp_path, damage):
    run("calibration", write("t.csv", tickets(30)), "--model", "mock")
    (path,) = tmp_path.glob("results/*/answers.jsonl")
    unsealed(path.parent)
    entries = [json.loads(line) for line in path.read_text().splitlines()]
    entries[11] |= damage
    path.write_text("".join(f"{json.dumps(entry)}\n" for entry in entries))
    result = run("resume")
    assert (result.code, "answers.jsonl, line 12: this entry is damaged" in result.err) == (1, True)


def test_a_csv_past_the_row_limit_is_refused_in_a_gigabyte(tmp_path):
    (tmp_path / "big.csv").write_bytes(b"y,p\n" + b"1,1\n" * (limits.ROWS + 1_000))
    done = capped(resource.RLIMIT_DATA, 2**30, "calibration", "big.csv", cwd=tmp_path)
    (tmp_path / "big.csv").unlink()
    assert (done.returncode, "the limit is 50,000,000" in done.stderr) == (1, True)


def test_blank_lines_and_lines_within_a_cell_are_no_rows(write, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 500)
    assert len(read_table(write("t.csv", "y,text\r\n" + '1,"a\nb\nc"\r\n\r\n' * 500))) == 500


@pytest.mark.parametrize(
    "command",
    [
        ["generate", "support_tickets", "out.jsonl", "--rows", 10**8],
        ["stress", "support_tickets", "--model", "mock", "--dry-run", "--limit", 10**8],
    ],
    ids=["generate", "stress"],
)
def test_too_many_items_are_refused_in_a_gigabyte(tmp_path, command):
    done = capped(resource.RLIMIT_DATA, 2**30, *command, cwd=tmp_path)
    assert (done.returncode, command[-2] in done.stderr, ",000" in done.stderr) == (2, True, True)


def test_a_damaged_parquet_file_prints_no_panic(write, capfd):
    rng, causes = np.random.default_rng(0), set()
    frame = pl.DataFrame({"label": rng.choice(["a", "b"], 200), "p": rng.random(200)})
    frame.write_parquet(whole := io.BytesIO(), compression="uncompressed")
    for at in range(40, 80):
        content = bytearray(whole.getvalue())
        content[at] = 76
        try:
            read_table(write("t.parquet", bytes(content)))
        except InputError as error:
            causes.add(str(error))
    assert any("its pages do not fit together" in cause for cause in causes)
    assert not capfd.readouterr().err
