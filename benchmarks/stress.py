"""What the stress suites catch, how often they cry wolf, and the speed of scoring.

python -m benchmarks.stress [faults|canary|speed]

`speed` needs sys1bench: name its command in SYS1BENCH.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from itertools import islice, product
from multiprocessing import Pool
from pathlib import Path
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.stress_mocks import FAULTS, Mock
from benchmarks.tables import conclude, print_table
from trueplumb.evidence.findings import gate_verdict
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.questions import Answer
from trueplumb.stress import stored
from trueplumb.stress.analysis import surface
from trueplumb.stress.analysis.claims import Claim, ruled
from trueplumb.stress.analysis.study import Study
from trueplumb.stress.analysis.verdicts import results_of
from trueplumb.stress.canary.drift import checked
from trueplumb.stress.canary.reference import DRAWS, blank_reference
from trueplumb.stress.instrument import INSTRUMENT, row_of
from trueplumb.stress.options import StressOptions

SHARES = (0.12, 0.2)
SOUND_REPORTS, FAULTY_REPORTS, REPORTS_A_PLAN = 120, 40, 10
LAUNCH = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def planned(seed, suites=(), tier="plain"):
    options = {"seed": seed, "suite": suites, "tier": tier}
    return INSTRUMENT.plan(
        StressOptions(task="support_tickets", model="mock", **options, limit=500)
    )


def claims_of(plan, *mock):
    """Have a mock answer every probe, without the engine, and return the report's claims."""
    inputs = stored.Inputs(plan)
    model = Mock(inputs.probes, *mock)
    rows = [
        row_of(probe, at, name, model.reply(probe.item, probe, name), None, {})
        for at, probe in enumerate(inputs.probes)
        for name in probe.asked
    ]
    study = Study(inputs.facts, inputs.probes, inputs.settings)
    study.add("mock", rows)
    return [c for c in results_of(study, plan.record.settings["suites"]) if isinstance(c, Claim)]


def verdicts_on(plan, sound, seed, fault, share):
    """Return a fault's own check's findings, in a whole report whose other suites are sound."""
    suite, check, _ = FAULTS[fault]
    own = [claim for claim in claims_of(plan, seed, fault, share) if "suite" in claim.scope]
    others = [_bare(claim) for claim in sound if claim.scope.get("suite") != suite]
    return [f for f in ruled([*own, *others], 0.05) if f.id == check]


def reports(first):
    """Tally some whole reports on one set of items."""
    policy = first >= FAULTY_REPORTS and first // REPORTS_A_PLAN % 2
    plan, tally = planned(first, tier="policy" if policy else "plain"), Counter()
    learned, learn = {}, surface.surface_scores

    def learn_once(probes, name, *rest):
        # The surface learners see the items, and no answer.
        return learned.get(name) or learned.setdefault(name, learn(probes, name, *rest))

    with patch.object(surface, "surface_scores", learn_once), threadpool_limits(1):
        sound = {seed: claims_of(plan, seed) for seed in range(first, first + REPORTS_A_PLAN)}
        for claims in sound.values():
            verdicts = Counter(finding.verdict for finding in ruled([*map(_bare, claims)], 0.05))
            tally.update(verdicts, **{"any FAILS": int(bool(verdicts["FAILS"]))})
        for fault, (suite, *_) in FAULTS.items() if first < FAULTY_REPORTS else ():
            own = planned(first, [suite])
            for (seed, claims), share in product(sound.items(), SHARES):
                tally[fault, share, gate_verdict(verdicts_on(own, claims, seed, fault, share))] += 1
    return tally


def _bare(claim):
    """Leave out what costs time and decides no verdict."""
    cases, classes = (
        [case._replace(witnesses=list, needed=None) for case in own]
        for own in (claim.cases, claim.classes)
    )
    return replace(claim, cases=cases, classes=classes)


def faults():
    with Pool() as pool:
        tally = sum(pool.imap(reports, range(0, SOUND_REPORTS, REPORTS_A_PLAN)), Counter())

    def cell(fault, share):
        return " / ".join(
            f"{tally[fault, share, v] / FAULTY_REPORTS:.0%}" for v in ("FAILS", "HOLDS")
        )

    rows = [[f"{FAULTS[f][0]}: {f}", *(cell(f, share) for share in SHARES)] for f in FAULTS]
    print_table(["FAILS / HOLDS, by the share of items hit", *(f"{s:.0%}" for s in SHARES)], rows)
    sound = [[key, f"{tally[key]:,}"] for key in ("any FAILS", "FAILS", "INCONCLUSIVE", "HOLDS")]
    print_table([f"{SOUND_REPORTS} sound reports", "Count"], sound)
    found = all(tally[fault, SHARES[-1], "FAILS"] >= 0.9 * FAULTY_REPORTS for fault in FAULTS)
    return found and tally["any FAILS"] <= 0.05 * SOUND_REPORTS


def canary_verdict(blank, seed, noise, drift=0.0, sharper=1.0):
    """Check a model whose logits have this much noise a call, after they drift or sharpen."""
    rng, items, today = np.random.default_rng(seed), [], []
    for item in blank.items:
        draws = [{} for _ in range(DRAWS + 1)]
        for name, at in item.questions.items():
            options = blank.questions[at].options
            usual = rng.normal(size=len(options)) + 2.0 * (np.array(options) == item.gold[name])
            logits = usual + noise * rng.normal(size=(DRAWS + 1, len(options)))
            logits[-1] = sharper * (logits[-1] + drift * rng.normal(size=len(options)))
            for draw, own in zip(draws, np.exp(logits), strict=True):
                stated = tuple((own / own.sum()).tolist())
                draw[name] = Answer(chosen=options[own.argmax()], probabilities=stated)
        items.append(item.model_copy(update={"draws": draws[:-1]}))
        today.append(draws[-1])
    settings = MeasureSettings(alpha=0.01, seed=seed)
    return checked(blank.model_copy(update={"items": items}), today, settings)[0].verdict


def canary():
    blank, rows = blank_reference("mock", "2026-01-01"), []
    for title, runs, *how in (
        ("no drift, no noise", 100, 0.0),
        ("no drift, noise 0.3", 2_000, 0.3),
        ("no drift, noise 1", 500, 1.0),
        ("drift 0.01, no noise", 100, 0.0, 0.01),
        ("drift 0.2, noise 0.3", 200, 0.3, 0.2),
        ("5% sharper, noise 0.3", 200, 0.3, 0.0, 1.05),
    ):
        found = Counter(canary_verdict(blank, seed, *how) for seed in range(runs))
        rows.append([title, f"{runs:,}", *(f"{found[v] / runs:.1%}" for v in ("FAILS", "HOLDS"))])
    print_table(["The canary, at 1% false alarms", "Runs", "FAILS", "HOLDS"], rows)
    return float(rows[1][2].rstrip("%")) <= 1.5


def timed(command, folder):
    """Return a command's seconds and peak MB, with its bytecode kept as when installed."""
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    # A child's peak starts at its parent's size, so a small parent starts it.
    said = subprocess.check_output([sys.executable, "-c", LAUNCH, *command], cwd=folder, env=env)
    seconds, kibibytes = map(float, said.split())
    return seconds, kibibytes * 1024 / 1e6


def speed():
    peer, ours = os.environ.get("SYS1BENCH", "sys1bench"), [sys.executable, "-m", "trueplumb"]
    table, met = [], True
    with tempfile.TemporaryDirectory() as folder:
        timed([*ours, "generate", "support_tickets", "items.jsonl", "--rows", "20000"], folder)
        lines = Path(folder, "items.jsonl").read_text().splitlines()
        for title, count, names in (("one question", 20_000, 1), ("three questions", 6_667, 3)):
            items = [json.loads(line) for line in lines[:count]]
            for item in items:
                item["questions"] = dict(list(item["questions"].items())[:names])
            Path(folder, "own.jsonl").write_text("".join(json.dumps(item) + "\n" for item in items))
            file = f"{names}.jsonl"
            timed([peer, "run", "own.jsonl", file, "--adapter", "mock"], folder)
            with Path(folder, file).open() as written:
                Path(folder, "few.jsonl").write_text("".join(islice(written, 3)))
            commands = {
                "sys1bench score": [peer, "score", file],
                "trueplumb stress --json --no-save": [*ours, "stress", file, "--json", "--no-save"],
                "trueplumb stress, with its reports": [*ours, "stress", file],
                "trueplumb stress, on a file of three lines": [
                    *ours,
                    "stress",
                    "few.jsonl",
                    "--json",
                    "--no-save",
                ],
            }
            runs = [[timed(command, folder) for command in commands.values()] for _ in range(3)]
            seconds = [statistics.median(run[at][0] for run in runs) for at in range(len(commands))]
            for at, name in enumerate(commands):
                peak = max(run[at][1] for run in runs)
                table.append(
                    [
                        f"{title}: {name}",
                        f"{seconds[at]:.1f}",
                        f"{seconds[at] / seconds[0]:.2f}",
                        f"{peak:,.0f}",
                    ]
                )
                met &= at != 1 or (peak < 500 and seconds[1] <= seconds[0] / 10)
    print_table(["20,000 rows", "Seconds", "Share of the peer's", "MB"], table)
    return met


if __name__ == "__main__":
    parts = {"faults": faults, "canary": canary, "speed": speed}
    conclude(*(parts[name]() for name in sys.argv[1:] or parts))
