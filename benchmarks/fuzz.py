"""Fuzz the parsers that are ours: check rules, layouts of every kind of input, and the ledger.

python -m benchmarks.fuzz FOLDER [--minutes 60] [--seed 0] [--only NAME]

It mangles the samples under tests/ and examples/ by their structure, so that most of them get past
the library that parses their bytes. A failure is any error that is not one of ours, or a case that
takes over 20 processor seconds. The first case of each is left in FOLDER.
"""

import argparse
import csv
import gzip
import io
import json
import random
import shutil
import signal
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

import yaml

from trueplumb import registry
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import TrueplumbError
from trueplumb.evidence.bundle import Bundle
from trueplumb.evidence.ledger import Ledger
from trueplumb.identity.archives.reader import open_archive
from trueplumb.identity.options import Reading
from trueplumb.judge.checks.reader import read_checks
from trueplumb.judge.transcripts.reader import read_transcripts
from trueplumb.runs.damage import blaming_damage
from trueplumb.runs.options import Asking
from trueplumb.runs.outcome import derived
from trueplumb.runs.runner import resume

ROOT = Path(__file__).parents[1]
ODD = [None, True, 0, -1, 1, 2, 0.5, 1e308, 10**30, "", " ", "x", "nan", "\ud800", "(", "9" * 400]
ODD += [[], {}, [[]], [None], [1, 2], ["a"], [{}], {"a": 1}, {"": None}, "[]", "{}", '{"a": 1}']
LONGEST, MOST_RECORDS = 20, 40


def mangled(value, rng):
    """Change one place of some JSON, or the same place in each record of a list."""
    value, places = json.loads(json.dumps(value)), []
    for path, node in (nodes := [((), value)]):
        if isinstance(node, dict | list):
            keys = [*node] if isinstance(node, dict) else [*range(len(node))]
            places += [(node, (*path, key)) for key in keys]
            nodes += [((*path, key), node[key]) for key in keys]
    if not places:
        return rng.choice(ODD)
    # Each shape of path is as likely as any other, however many records have it.
    shapes = {}
    for holder, path in places:
        shapes.setdefault(tuple(k for k in path if isinstance(k, str)), []).append((holder, path))
    alike, roll = rng.choice([*shapes.values()]), rng.random()
    chosen = rng.choice(alike)
    other = json.dumps(rng.choice(ODD) if rng.random() < 0.7 else rng.choice(nodes[1:])[1])
    twins = [own for own in alike if len(own[1]) == len(chosen[1]) and own[1][-1] == chosen[1][-1]]
    for holder, (*_, key) in twins if rng.random() < 0.4 else [chosen]:
        old = holder[key]
        if roll < 0.2:
            del holder[key]
        elif roll < 0.28 and isinstance(holder, dict):
            holder[str(rng.choice(places)[1][-1])] = holder.pop(key)
        elif roll < 0.35:
            holder[key] = rng.choice([[old], json.dumps(old), {"value": old}])
        elif roll < 0.55 and isinstance(old, str):
            at = rng.randrange(len(old) + 1)
            holder[key] = (
                old[:at]
                + rng.choice(["", *"()[]{}*.:\\\"'|$-"])
                + old[at + rng.choice([0, 1, 99]) :]
            )
        else:
            holder[key] = json.loads(other)
    return value


def sample_of(path):
    """Return a file's suffix, its content as JSON, and a function that writes such content."""
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    suffix, text = Path(path.name.removesuffix(".gz")).suffix, data.decode()
    if suffix == ".jsonl":
        records = [json.loads(line) for line in text.splitlines()]
        most = None if path.name == "answers.jsonl" else MOST_RECORDS
        return suffix, records[:most], lambda own: "".join(f"{json.dumps(r)}\n" for r in own)
    if suffix == ".csv":
        return suffix, [*csv.reader(io.StringIO(text))][:MOST_RECORDS], as_csv
    if suffix == ".yaml":
        return suffix, json.loads(json.dumps(yaml.safe_load(text), default=str)), yaml.safe_dump
    return suffix, json.JSONDecoder().raw_decode(text)[0], json.dumps


def as_csv(rows):
    csv.writer(text := io.StringIO()).writerows(r if isinstance(r, list) else [r] for r in rows)
    return text.getvalue()


def predictions(file, _):
    instrument = registry.instrument("calibration")
    plan = instrument.plan(instrument.options(file=str(file)))
    return derived(instrument, plan, Ledger()).document


def conversations(file, _):
    return read_transcripts(str(file), registry.instrument("judge").options())


def archives(file, _):
    return [*open_archive(f"route={file}", Reading()).rows]


def checks(file, _):
    return read_checks([str(file)])


def ledger(file, source):
    """Do what `resume` does with the entries of an unfinished run, but for asking."""
    bundle = Bundle(file.with_name(f"{source.parents[2].name}-{source.parent.name}"))
    if not bundle.path.exists():
        shutil.copytree(source.parent, bundle.path)
        bundle.unfinish()
    shutil.copy(file, bundle.path / source.name)
    instrument = registry.instrument(bundle.record().instrument)
    resume(instrument, bundle, Asking(dry_run=True), Watcher(), trusted=True)
    with blaming_damage(instrument, bundle):
        return derived(instrument, bundle.plan(), bundle.ledger()).document


def files(*patterns):
    paths = (path for pattern in patterns for path in sorted(ROOT.glob(pattern)))
    return [path for path in paths if {".csv", ".json", ".jsonl", ".yaml"} & {*path.suffixes[-2:]}]


TALKS = files("tests/traces/samples/*", "tests/judge/transcripts/cases/*", "examples/judge/*.jsonl")
PARSERS = {
    predictions: files("tests/predictions/**/samples/**/*", "examples/calibration/*"),
    conversations: TALKS,
    archives: [*TALKS, *files("examples/identity/*")],
    checks: files("src/trueplumb/judge/packs/*/checks/**/*", "examples/judge/**/*.yaml"),
    ledger: files("tests/*/frozen/*/answers.jsonl"),
}


class TooSlow(BaseException):
    """No handler of the code under test may catch it."""


def too_slow(*_):
    raise TooSlow


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=float, default=60, help="of processor time")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", action="append")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGPROF, too_slow)
    rng, failures, counts = random.Random(args.seed), set(), Counter()
    spent = {own: 0.0 for own in PARSERS if own.__name__ in (args.only or [own.__name__])}
    samples = {path: sample_of(path) for own in spent for path in PARSERS[own]}
    while sum(spent.values()) < 60 * args.minutes:
        read, started = min(spent, key=spent.get), time.process_time()
        suffix, content, write = samples[source := rng.choice(PARSERS[read])]
        for _ in range(rng.choice([1, 1, 2, 4])):
            content = mangled(content, rng) if content else content
        (file := args.folder / f"case{suffix}").write_text(write(content), errors="replace")
        signal.setitimer(signal.ITIMER_PROF, LONGEST)
        try:
            read(file, source)
            counts[read.__name__, "read"] += 1
        except TrueplumbError:
            counts[read.__name__, "refused"] += 1
        except (Exception, TooSlow) as error:
            counts[read.__name__, "failed"] += 1
            ours = [
                f for f in traceback.extract_tb(error.__traceback__) if "trueplumb" in f.filename
            ]
            place = f"{ours[-1].filename.rpartition('trueplumb/')[2]}:{ours[-1].lineno}"
            if (read, place) not in failures:
                failures.add((read, place))
                kept = file.rename(file.with_stem(f"{read.__name__}-{args.seed}-{len(failures)}"))
                print(kept.name, source.relative_to(ROOT), place, repr(error)[:150], flush=True)
        signal.setitimer(signal.ITIMER_PROF, 0)
        spent[read] += time.process_time() - started
    for (name, outcome), count in sorted(counts.items()):
        print(f"{name}: {count:,} {outcome}")
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    main()
