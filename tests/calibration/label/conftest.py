import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

from tests.web.conftest import serve, site, tab  # noqa: F401

CLASSES = ["billing", "returns", "shipping"]


def rows_of(path):
    return list(csv.DictReader(io.StringIO(Path(path).read_text("utf-8-sig"), newline="")))


def as_csv(rows, **dialect):
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return buffer.getvalue()


class Tickets:
    """Unlabelled predictions whose truth is known here. Each is right with `chance(confidence)`."""

    def __init__(self, folder, n=600, classes=CLASSES, chance=lambda p: p, name="tickets.csv"):
        rng, self.folder, self.rows, self.truth = np.random.default_rng(1), folder, [], {}
        self.answer = {}
        for at in range(n):
            answer, other = rng.choice(classes, 2, replace=False).tolist()
            stated, id_ = round(rng.uniform(0.6, 0.99), 4), f"{at:05}"
            rest = (1 - stated) / (len(classes) - 1)
            numbers = {f"p_{name}": stated if name == answer else rest for name in classes}
            self.rows.append({"id": id_, "text": f"This is ticket {at}, señor"} | numbers)
            self.truth[id_] = answer if rng.random() < chance(stated) else other
            self.answer[id_] = answer
        self.path = folder / name
        self.save()

    def save(self):
        self.path.write_text(as_csv(self.rows), "utf-8")

    @property
    def run(self):
        return sorted(self.folder.glob("results/2*"))[-1]

    @property
    def sheet(self):
        return max(self.run.glob("sheets/sheet-*"), key=lambda path: int(path.stem[6:]))

    def filled(self, count=None):
        rows = rows_of(self.sheet)
        return [row | {"label": self.truth[row["id"]]} for row in rows[:count]] + rows[
            count or 999 :
        ]

    def fill(self, count=None):
        self.sheet.write_text(as_csv(self.filled(count)), "utf-8")

    def exported(self):
        return {row["id"]: row["true_label"] for row in rows_of(self.run / "labels.csv")}

    def ledger(self, kind):
        entries = map(json.loads, (self.run / "answers.jsonl").read_text().splitlines())
        return [entry for entry in entries if entry["kind"] == kind]


@pytest.fixture(autouse=True)
def _no_waiting_for_the_disk(monkeypatch):
    """Each label is synced with all of the run's files, which only a loss of power would show."""
    monkeypatch.setattr("os.fsync", lambda _: None)


@pytest.fixture
def tickets(tmp_path):
    return Tickets(tmp_path)


@pytest.fixture
def begun(run, tickets):
    assert run("label", tickets.path, "--rows", 12).code == 0
    return tickets


@pytest.fixture
def judged(run, tmp_path):
    """The folder of a judge's run that asks for labels."""
    lines = (
        {
            "id": f"c{at}",
            "messages": [
                {"role": "user", "content": f"Hello {at}"},
                {"role": "assistant", "content": f"Reply {at}"},
            ],
        }
        for at in range(8)
    )
    (tmp_path / "chats.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert run("judge", "run", "chats.jsonl", "--checks=general-safety", "--model=random").code == 0
    return next(tmp_path.glob("results/2*"))
