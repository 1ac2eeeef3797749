"""False alarms, power and bounds of `identity`, beside punchmark.

    python -m benchmarks.identity.error_rates [rates] [beyond] [family] [twins] [logs]
    PUNCHMARK=/path/to/python3.12 python -m benchmarks.identity.error_rates peer

PUNCHMARK names a Python that has punchmark 0.1.0. SET keeps the sets whose names hold it, and
SPLITS and PEER_SPLITS set the splits of prose and those that punchmark gets.
"""

import functools
import gzip
import itertools
import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.identity import sets
from benchmarks.tables import DATA, conclude, header, row
from trueplumb import identity
from trueplumb.engine.watcher import Watcher
from trueplumb.identity.archives.reader import open_references
from trueplumb.identity.options import Reading
from trueplumb.identity.reference import model, trainer
from trueplumb.identity.scores import tally
from trueplumb.identity.text import features

PEER, ONLY = os.environ.get("PUNCHMARK"), os.environ.get("SET", "")
PROSE_SPLITS, CODE_SPLITS = int(os.environ.get("SPLITS", "8")), 4
PEER_SPLITS = min(int(os.environ.get("PEER_SPLITS", "2")), PROSE_SPLITS)


def remember_patterns():
    """Read each text once, though many trials share it."""
    remembered = functools.cache(lambda text: features.patterns([text])[0])
    for module in (model, trainer, tally):
        module.patterns = lambda texts: list(map(remembered, texts))


def fitted(routes, numbers):
    rows = {route: [own[at] for at in numbers] for route, own in routes.items()}
    first = next(iter(rows.values()))
    responses = {route: [r["raw_outputs"] for r in own] for route, own in rows.items()}
    return identity.fit(responses, items=[*map(sets.item_of, first)], groups=samples(first))


def samples(rows):
    return [row["sample"] for row in rows]


def scored(fit, route, rows, **options):
    """Score rows with their ids and clusters, and with no word on their kinds."""
    responses, items = [r["raw_outputs"] for r in rows], [*map(sets.item_of, rows)]
    return identity.score(fit, responses, route=route, items=items, groups=samples(rows), **options)


@functools.lru_cache(maxsize=CODE_SPLITS)
def fit_of(name, seed):
    return fitted(sets.routes_of(name), sets.split(name, seed)[0])


def trials_of(name, seed):
    return sets.trials(name, seed, *((3, 1) if name.startswith("refactor") else (6, 1)))


def rate(marks):
    return f"{np.mean(marks):.1%}"


def tabulate(title, found):
    """Count each case's verdicts."""
    header(title, ["Archives", "SUBSTITUTED", "UNDETERMINED", "SAME-PRODUCER"])
    for case, own in found.items():
        counts = len(own), *map(own.count, ("FAILS", "INCONCLUSIVE", "HOLDS"))
        row(case, [*map(str, counts)])


def by_swap(trials, flagged):
    return [
        [f for t, f in zip(trials, flagged, strict=True) if t.share == s] for s in (0, *sets.SWAPS)
    ]


def rates():
    columns = ["True archives", "False alarms", "Pass", *(f"Found at {s:.0%}" for s in sets.SWAPS)]
    header("trueplumb", [*columns, "Bound covers", "Least share", f"First {PEER_SPLITS} splits"])
    met = []
    for name in filter(lambda name: ONLY in name, sets.SETS):
        routes, trials, found = sets.routes_of(name), [], []
        for seed in range(CODE_SPLITS if name.startswith("refactor") else PROSE_SPLITS):
            fit = fit_of(name.replace("a fifth new", "familiar"), seed)
            for trial in trials_of(name, seed):
                rows = [routes[w][at] for w, at in zip(trial.writers(), trial.rows, strict=True)]
                trials.append(trial)
                found.append(scored(fit, trial.route, rows)["identity"])
        flagged = [finding.verdict == "FAILS" for finding in found]
        null, *powers = by_swap(trials, flagged)
        passes = by_swap(trials, [finding.verdict == "HOLDS" for finding in found])[0]
        shares = [(t.swapped / len(t.rows), f) for t, f in zip(trials, found, strict=True)]
        covered = [f.interval[1] >= share for share, f in shares if share]
        least = np.median([finding.details["least_share"] or 1 for finding in found])
        shared = PEER_SPLITS * len(trials_of(name, 0))
        beside = ", ".join(map(rate, by_swap(trials[:shared], flagged[:shared])))
        cells = [
            str(len(null)),
            *map(rate, (null, passes, *powers, covered)),
            f"{least:.0%}",
            beside,
        ]
        row(name, cells)
        targets = {"vendors": (powers[0], 0.8), "versions": (powers[1], 0.7)}
        power, wanted = targets.get(name, (1, 1))
        limit = 0.03 if "new" in name else 0.01
        noise = 2.33 * (limit / len(null)) ** 0.5
        met += [np.mean(null) <= limit + noise, np.mean(power) >= wanted, np.mean(covered) >= 0.95]
    return met


def peer():
    header("punchmark", ["False alarms", *(f"Found at {s:.0%}" for s in sets.SWAPS), "Splits"])
    with tempfile.TemporaryDirectory() as scratch:
        for name in filter(lambda name: ONLY in name, sets.SETS):
            trials, flagged, splits = [], [], 0
            for seed in range(PEER_SPLITS):
                # The two sets of programs share their fits.
                folder = Path(scratch, f"{name.split(',')[0]}-{seed}")
                if (found := peer_verdicts(name, seed, folder)) is not None:
                    trials, flagged, splits = (
                        trials + trials_of(name, seed),
                        flagged + found,
                        splits + 1,
                    )
            row(name, [*map(rate, by_swap(trials, flagged)), str(splits)])
    return []


def peer_verdicts(name, seed, folder):
    """Return which trials punchmark flags; None if it refuses to fit this split."""
    routes, fit, numbers = (
        sets.routes_of(name),
        folder / "fit.pmk-model.json",
        sets.split(name, seed)[0],
    )
    if not folder.exists():
        (folder / "all").mkdir(parents=True)
        own = {route: [rows[at] for at in numbers] for route, rows in routes.items()}
        command = peer_fit(sets.write_archives(folder, "task", own), routes, fit)
        subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
    if not fit.exists():
        return None
    trials = [[trial.route, trial.writers(), trial.rows] for trial in trials_of(name, seed)]
    (folder / "trials").write_text(json.dumps(trials))
    script, every = (
        Path(__file__).with_name("peer.py"),
        sets.write_archives(folder / "all", "task", routes),
    )
    return json.loads(subprocess.check_output([PEER, "-P", script, fit, folder / "trials", *every]))


def peer_fit(paths, routes, out):
    return [
        Path(PEER).with_name("punchmark"),
        "fit",
        *paths,
        "--candidates",
        ",".join(routes),
        "--out",
        out,
    ]


def beyond():
    """Substitutes that are no candidate, other items, and the time of a change."""
    alpaca, arena = sets.archives("alpaca"), sets.archives("arena")
    found = {}

    def note(case, report):
        found.setdefault(case, []).append(report["identity"].verdict)

    covered = []
    for seed in range(min(PROSE_SPLITS, 3)):
        numbers, draw = sets.split("vendors", seed)
        rng, fit = np.random.default_rng(seed), fit_of("vendors", seed)
        for route, writer in itertools.product(
            sets.VENDORS, sorted(alpaca.keys() - set(sets.VENDORS))
        ):
            rows = [alpaca[writer][at] for at in draw(rng)]
            note("all by a model that is no candidate", scored(fit, route, rows))
        for route in sets.VENDORS:
            alone = fitted({route: alpaca[route]}, numbers)
            for writer in sets.VENDORS:
                case = "unchanged" if writer == route else "a quarter by another vendor"
                rows = [alpaca[route if n % 4 else writer][at] for n, at in enumerate(draw(rng))]
                note(f"no candidates, other items, {case}", scored(alone, route, rows))
        for route in sets.VERSIONS:
            alone = fitted({route: alpaca[route]}, numbers)
            for writer in sets.VERSIONS:
                case = "unchanged" if writer == route else "another version"
                rows = [alpaca[writer][at] for at in draw(rng)]
                note(f"no candidates, other items, {case}", scored(alone, route, rows))
                if writer != route:
                    rows = [alpaca[writer][at] for at in numbers[: sets.ROWS]]
                    note(f"no candidates, the same items, {case}", scored(alone, route, rows))
        for name, route in (
            ("vendors", "gpt4_0613"),
            ("versions", "gpt4_0613"),
            ("versions", "gpt4_0314"),
        ):
            for case, new in [("a fifth", 30)] * 8 + [("all", 150)] * 2:
                own = arena[route.replace("gpt4_", "gpt-4-")]
                rows = [own[at] for at in rng.permutation(len(own))[:new]]
                rows += [alpaca[route][at] for at in draw(rng)[new:]]
                note(
                    f"the true route, {case} on arena items",
                    scored(fit_of(name, seed), route, rows),
                )
        for route, rival in itertools.permutations(sets.VENDORS, 2):
            start, share = int(rng.integers(30, 110)), rng.choice([0.5, 1])
            foreign = (np.arange(sets.ROWS) >= start) & (rng.random(sets.ROWS) < share)
            rows = [
                alpaca[rival if f else route][at] for f, at in zip(foreign, draw(rng), strict=True)
            ]
            report = scored(fit, route, rows, times=1.8e9 + np.arange(sets.ROWS))
            if "onset" in report:
                covered.append(
                    report["onset"].interval[0] <= 1.8e9 + start <= report["onset"].interval[1]
                )
    tabulate("150 responses", found)
    print(
        f"\nThe range of the start held the true one in {sum(covered)} of {len(covered)} archives."
    )
    return []


def family():
    """A relative that is no candidate, with a new reference for each archive."""
    alpaca, route, found = sets.archives("alpaca"), sets.LLAMAS[0], {}
    for seed in range(12):
        numbers, draw = sets.split("vendors", seed)
        fit = fitted({name: alpaca[name] for name in (route, sets.VENDORS[0])}, numbers)
        for writer in (sets.VENDORS[2], route):
            rows = [alpaca[writer][at] for at in draw(np.random.default_rng(seed))]
            found.setdefault(writer, []).append(scored(fit, route, rows)["identity"].verdict)
    tabulate("150 responses credited to Llama 3.1 405B, by", found)
    return []


def twins():
    """References whose routes answer the same prompts, with ids that do not say so."""
    alpaca = sets.archives("alpaca")
    header(
        "250 prompts, 6 splits", ["AUROC", "True: SUBSTITUTED", "True: pass", "25% swapped: pass"]
    )
    for (route, rival), ids in itertools.product(
        (sets.LLAMAS, sets.VERSIONS[:2]), ("of the items", "of each request", "none, and shuffled")
    ):
        aurocs, true, swapped = [], [], []
        for seed in range(6):
            rng = np.random.default_rng(seed)
            seen, later = np.split(rng.permutation(400), [250])
            orders = {route: seen, rival: rng.permutation(seen) if "shuffled" in ids else seen}
            texts = {name: [row["raw_outputs"] for row in alpaca[name]] for name in orders}
            requests = {name: [f"{name} {at}" for at in seen] for name in orders}
            with warnings.catch_warnings(action="ignore"):
                fit = identity.fit(
                    {name: [texts[name][at] for at in order] for name, order in orders.items()},
                    items=requests if "request" in ids else None,
                )
            aurocs.append(identity.describe(fit)["pair"].value)
            for verdicts, count in ((true, 0), (swapped, 38)):
                rows = [texts[rival if n < count else route][at] for n, at in enumerate(later)]
                verdicts.append(identity.score(fit, rows, route=route)["identity"].verdict)
        counts = true.count("FAILS"), true.count("HOLDS"), swapped.count("HOLDS")
        row(f"{route} and {rival}, ids {ids}", [f"{np.mean(aurocs):.2f}", *map(str, counts)])
    return []


def logs():
    """An agent's runs against others of its own, with no rival. The changes are made by rule."""
    path = DATA.parent / "conversations" / "tau-airline.json.gz"
    runs = json.loads(gzip.decompress(path.read_bytes()))

    def reworded(message):
        text = message.get("content") or ""
        return message | {"content": text.replace("**", "").replace("Could you please", "Can you")}

    def respaced(message):
        calls = [call["function"] for call in message.get("tool_calls") or ()]
        again = [own | {"arguments": json.dumps(json.loads(own["arguments"]))} for own in calls]
        return message | {"tool_calls": again}

    def saved(path, chosen, change=dict):
        chats = ([change(m) if m["role"] == "assistant" else m for m in r["traj"]] for r in chosen)
        path.write_text("".join(json.dumps({"traj": chat}) + "\n" for chat in chats))
        return path

    found = {}
    changes = {"unchanged": dict, "no bold type": reworded, "spaces in the calls": respaced}
    with tempfile.TemporaryDirectory() as scratch:
        for split, key in (("the same tasks", id), ("other tasks", lambda run: run["task_id"])):
            for seed in range(PROSE_SPLITS):
                keys = list(dict.fromkeys(map(key, runs)))
                later = set(np.random.default_rng(seed).permutation(keys)[: len(keys) // 2])
                earlier = saved(
                    Path(scratch, "agent.jsonl"), (r for r in runs if key(r) not in later)
                )
                fit = trainer.fit_model(open_references([str(earlier)], Reading()), 1, 0, Watcher())
                for name, change in changes.items():
                    file = saved(
                        Path(scratch, "b.jsonl"), (r for r in runs if key(r) in later), change
                    )
                    verdict = identity.score(fit, file)["identity"].verdict
                    found.setdefault(f"{split}, {name}", []).append(verdict)
    tabulate("50 runs against 50", found)
    return []


if __name__ == "__main__":
    threadpool_limits(1)
    remember_patterns()
    parts = {part.__name__: part for part in (rates, peer, beyond, family, twins, logs)}
    met = [
        own
        for name in sys.argv[1:] or ["rates", "beyond", "family", "twins", "logs"]
        for own in parts[name]()
    ]
    if met:
        conclude(*met)
