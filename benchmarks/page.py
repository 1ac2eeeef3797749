"""How long the page takes to open large runs in Chromium, and its longest pause meanwhile.

python -m benchmarks.page
"""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright

from benchmarks.timers import TRUEPLUMB, stopwatch

ROWS = 100_000
PAUSES = """window.longest = 0;
new PerformanceObserver((list) => {
  for (const task of list.getEntries()) longest = Math.max(longest, task.duration);
}).observe({type: "longtask", buffered: true});"""


def make_runs(folder):
    rng = np.random.default_rng(0)
    confidence = rng.beta(5, 1, ROWS)
    right = rng.random(ROWS) < confidence**1.3
    pl.DataFrame({"confidence": confidence, "correct": right}).write_csv(folder / "given.csv")
    texts = {"text": [f"ticket {at}" for at in range(ROWS)], "label": rng.choice([*"abcde"], ROWS)}
    pl.DataFrame(texts).write_csv(folder / "asked.csv")
    for command in (["given.csv"], ["asked.csv", "--model", "mock"]):
        subprocess.run(
            [*TRUEPLUMB, "calibration", *command], cwd=folder, check=True, capture_output=True
        )
    return sorted(path.name for path in folder.glob("results/2*"))


def measure(page, url):
    page.add_init_script(PAUSES)
    elapsed, times = stopwatch(), {}
    page.goto(url)
    steps = {"verdict": ".ruling", "plots": ".pick", "thresholds": ".promise", "ledger": ".ruled"}
    for name, selector in steps.items():
        page.locator(selector).first.wait_for()
        times[name] = elapsed()
    for name, act, selector in (
        ("bin", page.locator(".pick").last.click, ".bin table"),
        (
            "scrub",
            lambda: page.get_by_label("Replay position").fill("2"),
            ".place:has-text('Event 2 ')",
        ),
    ):
        elapsed = stopwatch()
        act()
        page.locator(selector).wait_for()
        times[name] = elapsed()
    said = ", ".join(f"{name} {seconds:.2f} s" for name, seconds in times.items())
    return f"{said}; longest pause {page.evaluate('longest'):.0f} ms (0 is under 50)"


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        runs = make_runs(Path(folder))
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        command = [*TRUEPLUMB, "serve", "--port", "0"]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = re.search(r"http\S+", server.stderr.readline())[0]
                for name, run in zip(("predictions", "asked of the mock"), runs, strict=True):
                    print(
                        f"{ROWS:,} rows, {name}:", measure(browser.new_page(), f"{url}#/runs/{run}")
                    )
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
