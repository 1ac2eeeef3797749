"""Put the engine under load, against loopback servers."""

import asyncio
import json
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import psutil

from benchmarks.tables import print_table
from benchmarks.timers import TRUEPLUMB
from tests.scripted import ScriptedServer, chat, entries, lasting, tickets

DELAY = 0.05
KILLED_ROWS = 1_500
FAULTS = ("recorded", "requests sent with no", "runs that")
MODEL = "openai:gpt-6-luna"


def serve(pipe, delay, padding):
    """Reply after `delay`. It is lighter than the scripted server, so as not to set the pace."""
    asked = {
        "model": "gpt-6-luna",
        "logprobs": True,
        "messages": [{"content": "A. a\nB. b\nC. c"}],
    }
    content = json.dumps(chat(asked) | {"padding": "x" * padding}).encode()
    reply, times = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(content), content), []

    async def handle(reader, writer):
        try:
            while head := await reader.readuntil(b"\r\n\r\n"):
                await reader.readexactly(int(head.lower().split(b"content-length:")[1].split()[0]))
                times.append(time.perf_counter())
                await asyncio.sleep(delay)
                writer.write(reply)
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async def run():
        server = await asyncio.start_server(handle, "127.0.0.1", 0)
        pipe.send(server.sockets[0].getsockname()[1])
        while await asyncio.to_thread(pipe.recv):
            pipe.send((len(times), times[-1] - times[0] + delay if times else 0))

    asyncio.run(run())


@contextmanager
def light_server(delay, padding=0):
    """Yield the address, and a function that gives the count of requests and their span."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=serve, args=(theirs, delay, padding), daemon=True)
    process.start()
    try:
        yield f"http://127.0.0.1:{ours.recv()}", lambda: ours.send(True) or ours.recv()
    finally:
        process.kill()


def job(folder, rows, url, *flags):
    (folder / "rows.csv").write_text(tickets(rows))
    return [
        "calibration",
        str(folder / "rows.csv"),
        "--model",
        MODEL,
        "--base-url",
        url,
        "--results",
        str(folder / "results"),
        *flags,
    ]


def started(args):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([*TRUEPLUMB, *args], **quiet)


def rate(rows=6_400, concurrency=32):
    table, medians = [], []
    for name, flags in (("here", []), ("--cluster local", ["--cluster", "local"])):
        shares = []
        for _ in range(3):
            with tempfile.TemporaryDirectory() as folder, light_server(DELAY) as (url, seen):
                terms = ["--concurrency", str(concurrency), "--max-cost-usd", "100", *flags]
                assert started(job(Path(folder), rows, url, *terms)).wait() == 0
                count, seconds = seen()
                shares.append(count / seconds / (concurrency / DELAY))
        medians.append(statistics.median(shares))
        table.append([name, f"{medians[-1]:.1%}", f"{min(shares):.1%} to {max(shares):.1%}"])
    print_table(["Workers", "Share of the ideal rate", "Range of 3"], table)
    return medians[0] >= 0.8


def memory(rows=20_000, padding=20_000):
    with tempfile.TemporaryDirectory() as folder, light_server(0.002, padding) as (url, seen):
        process, table = started(job(Path(folder), rows, url, "--yes")), []
        for mark in (0.1, 0.5, 0.95):
            while seen()[0] < mark * rows:
                time.sleep(0.02)
            (ledger,) = Path(folder).glob("results/*/answers.jsonl")
            held = psutil.Process(process.pid).memory_info().rss
            table.append(
                [f"{mark:.0%} answered", f"{ledger.stat().st_size / 1e6:.0f}", f"{held / 1e6:.0f}"]
            )
        process.kill()
        process.wait()
        before, process = seen()[0], started(["resume", str(ledger.parent)])
        while seen()[0] < before + 100:
            time.sleep(0.01)
        held = psutil.Process(process.pid).memory_info().rss
        table.append(
            ["resumed after a kill", f"{ledger.stat().st_size / 1e6:.0f}", f"{held / 1e6:.0f}"]
        )
        peak = os.wait4(process.pid, 0)[2].ru_maxrss * 1024
        table.append(
            ["peak, with the report", f"{ledger.stat().st_size / 1e6:.0f}", f"{peak / 1e6:.0f}"]
        )
    print_table(["When", "Ledger, MB", "Memory, MB"], table)
    return float(table[2][2]) <= 1.05 * float(table[0][2])


def quietly(args):
    from trueplumb.cli import main

    with Path(os.devnull).open("w") as sys.stdout, Path(os.devnull).open("w") as sys.stderr:
        main(args)


def kills(wanted=200, rows=KILLED_ROWS):
    """Kill runs at moments from their start to their report, and resume each until it ends."""
    # Each process starts with its imports done, so that no kill is wasted on them.
    context = multiprocessing.get_context("forkserver")
    modules = ["cli", "engine.scheduler", "engine.http", "calibration.instrument", "report.pages"]
    context.set_forkserver_preload(["genai_prices.data", *(f"trueplumb.{m}" for m in modules)])
    rng, tally, expected = random.Random(0), Counter(), None
    with ScriptedServer() as server:
        server.delay = 0.01
        while tally["kills"] < wanted:
            with tempfile.TemporaryDirectory() as name:
                flags = ["--max-cost-usd", "100", *["--no-cache"] * (tally["runs"] % 2)]
                first = job(Path(name), rows, server.url, *flags)
                server.seen.clear()
                found = kill_until_done(
                    context, first, server, rng, tally, wanted if expected else 0
                )
                expected = expected or found
                tally["runs"] += 1
                tally["runs that ended with other findings"] += found != expected
    print_table(["", "Count"], [[name, f"{count:,}"] for name, count in tally.items()])
    return not any(count for name, count in tally.items() if name.startswith(FAULTS))


def kill_until_done(context, first, server, rng, tally, wanted):
    results, recorded, tries = Path(first[first.index("--results") + 1]), {}, 0
    while True:
        bundle = next((plan.parent for plan in results.glob("*/plan.json")), None)
        sent = len(server.seen)
        process = context.Process(
            target=quietly, args=[["resume", str(bundle)] if bundle else first]
        )
        process.start()
        process.join(rng.uniform(0, 0.8 + 0.1 * tries) if tally["kills"] < wanted else None)
        process.kill()
        process.join()
        time.sleep(0.1)
        tries += 1
        bundle = next((plan.parent for plan in results.glob("*/plan.json")), None)
        now = {e["request"]: e for e in entries(bundle, "answer")} if bundle else {}
        again = [str(seen.ticket + 2) in recorded for seen in server.seen[sent:]]
        tally["kills"] += process.exitcode < 0
        tally["kills while asking"] += (
            process.exitcode < 0 and len(server.seen) > sent and len(now) < KILLED_ROWS
        )
        tally["recorded answers lost or changed"] += sum(
            now.get(k) != e for k, e in recorded.items()
        )
        tally["recorded answers bought again"] += sum(again)
        recorded = now
        if process.exitcode >= 0:
            assert process.exitcode == 0
            tally["requests sent with no reservation"] += max(
                len(server.seen) - len(entries(bundle, "reservation")), 0
            )
            tally["open requests that were sent again"] += len(server.seen) - len(recorded)
            return lasting(json.loads((bundle / "findings.json").read_bytes())["findings"])
