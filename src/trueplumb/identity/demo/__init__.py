"""The demo: three small models' real responses, and a swap that is planted among them."""

import gzip
import hashlib
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from trueplumb.identity.archives.rows import Archive, Origin, Row
from trueplumb.identity.text.features import digest

FOLDER = Path(__file__).parent
MODEL = FOLDER / "smol.model"
ROUTE, SUBSTITUTE = "HuggingFaceTB/SmolLM2-360M-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct"
ITEMS = 150
_SWAPPED_FROM, _SECONDS_APART = 0.6, 4 * 3600
_NOTE = (
    f"The responses are real; the dates and the swap are the demo's own. Both windows answer the "
    f"same {ITEMS} prompts, which the fit never saw. In February, the last two fifths are by "
    f"{SUBSTITUTE}."
)


def demo_archives(limit: int | None = None) -> Iterator[Archive]:
    """Yield a month of the route's own responses, and a month in which it is swapped."""
    written = responses()
    scored = prompts(written)[:ITEMS][:limit]
    for month, swapped_from in ((1, 1.0), (2, _SWAPPED_FROM)):
        start, rows = datetime(2026, month, 1, tzinfo=UTC).timestamp(), []
        for at, prompt in enumerate(scored):
            text = written[SUBSTITUTE if at >= swapped_from * len(scored) else ROUTE][prompt]
            time = start + at * _SECONDS_APART
            rows.append(Row(at + 1, (text,), prompt, prompt=prompt, time=time))
        sha256 = hashlib.sha256(json.dumps(rows).encode()).hexdigest()
        origin = Origin(name=f"demo-month-{month}", sha256=sha256, unit="row", route=ROUTE)
        origin.window, origin.notes = f"2026-{month:02}-01/2026-{month:02}-25", [_NOTE]
        yield Archive(origin, rows)


def responses() -> dict[str, dict[str, str]]:
    """Return what each route wrote to each prompt."""
    written: dict[str, dict[str, str]] = {}
    for line in gzip.decompress((FOLDER / "responses.jsonl.gz").read_bytes()).splitlines():
        record = json.loads(line)
        written.setdefault(record["route"], {})[record["prompt"]] = record["response"]
    return written


def prompts(written: dict[str, dict[str, str]]) -> list[str]:
    """Return the prompts, the scored ones first: three in eight of each topic and of each form."""
    scored = {prompt: at // 10 * 3 + at % 10 for at, prompt in enumerate(written[ROUTE])}
    return sorted(scored, key=lambda prompt: (scored[prompt] % 8 >= 3, digest(prompt)))
