import json
import time

import numpy as np
from playwright.sync_api import expect

expect.set_options(timeout=90_000)

HALF = "def half(n: int) -> int:\n    return n // 2\n"
TRUNCATED = "def half(n: int) -> int:\n    return int(n / 2)\n"
HOSTILE = "<img src=x onerror=alert(1)></td><script>alert(2)</script>\u202e"


def predictions(rows, seed=0, power=1.0):
    rng = np.random.default_rng(seed)
    confidence = rng.beta(5, 1.2, rows).round(5)
    return confidence, rng.random(rows) < confidence**power


def as_csv(confidence, right, header="confidence,correct"):
    return "\n".join([header, *(f"{p},{int(r)}" for p, r in zip(confidence, right, strict=True))])


def events_of(site, run, **headers):
    """Read a stream to its end, as pairs of an id and an event."""
    answer = site.http.get(f"/api/runs/{run}/events", headers=headers)
    assert answer.headers["content-type"].startswith("text/event-stream")
    blocks = (
        dict(line.split(": ", 1) for line in b.splitlines()) for b in answer.text.split("\n\n") if b
    )
    return [(block.get("id"), json.loads(block["data"])) for block in blocks]


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def file_of(name, content):
    return {"name": name, "mimeType": "text/plain", "buffer": content.encode()}


def drop(page, name, content):
    page.locator(".drop input").set_input_files(file_of(name, content))


def drag(target, files):
    """Drop files on an element. Each is newer than those after it."""
    target.evaluate(
        """(target, files) => {
            const dataTransfer = new DataTransfer();
            files.forEach(([name, text], at) => dataTransfer.items.add(new File([text], name, {lastModified: 1e12 - 1e6 * at})));
            target.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
        }""",
        [list(file) for file in files.items()],
    )


def run_button(page):
    return page.get_by_role("button", name="Run", exact=True)


def stat(page, name):
    return page.locator(".stat", has=page.get_by_text(name, exact=True)).locator("strong")


def alert(page):
    return page.locator("[role=alert]:visible")
