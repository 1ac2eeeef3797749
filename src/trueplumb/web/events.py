"""A run as server-sent events: its plan, each line of its ledger, its verdicts, and its end.

A ledger line's event has its `seq` as its id. The others are sent again on each connection.
"""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from fastapi.sse import format_sse_event
from starlette.concurrency import run_in_threadpool

from trueplumb.errors import InputError
from trueplumb.evidence.bundle import LEDGER_FILE, Bundle
from trueplumb.evidence.findings import Captions
from trueplumb.phrases import quoted, shortened
from trueplumb.runs.history import summary_of
from trueplumb.runs.page import Page
from trueplumb.web.jobs import Jobs
from trueplumb.web.results import checked_summary, page_of
from trueplumb.web.site import RefusalError

Event = dict[str, Any]

_POLL_SECONDS, _POLLS_A_HEARTBEAT, _BYTES_AT_ONCE = 0.1, 100, 2**18
_ID = re.compile(r"(end-)?(\d{1,15})")


class Tail:
    """Follows a ledger from the entry after the one whose id is given."""

    def __init__(self, bundle: Bundle, last_id: str | None) -> None:
        if last_id and not (found := _ID.fullmatch(last_id)):
            raise RefusalError(422, f"{quoted(last_id)} is not the id of an event.")
        self.saw_the_end = bool(last_id and found and found[1])
        self.first = int(found[2]) + (not self.saw_the_end) if last_id and found else 0
        self._path, self._offset, self.lines = bundle.path / LEDGER_FILE, 0, 0
        self.page = page_of(bundle)

    def read(self) -> bytes | None:
        """Return the events of the next whole lines; None if there are none yet."""
        if not self._path.exists():
            return None
        with self._path.open("rb") as file:
            file.seek(self._offset)
            lines = [line for line in file.readlines(_BYTES_AT_ONCE) if line.endswith(b"\n")]
        numbered = list(enumerate(lines, self.lines))
        self._offset, self.lines = self._offset + sum(map(len, lines)), self.lines + len(lines)
        new = ((seq, line) for seq, line in numbered if seq >= self.first)
        sent = (_framed(_of_line(line, seq, self.page), str(seq)) for seq, line in new)
        return b"".join(sent) if lines else None


async def stream(
    bundle: Bundle, tail: Tail, jobs: Jobs, closing: Callable[[], bool]
) -> AsyncIterator[bytes]:
    """Yield a run's events until nobody is writing it. It breaks off if the server is `closing`."""
    summary = await run_in_threadpool(summary_of, bundle, running=True)
    about = summary.model_dump(include={"run", "instrument", "subject", "model"})
    yield _framed({"kind": "plan"} | about, retry=1000)
    told, idle = list[str](), 0
    while not closing():
        # Asked first, so that the last lines are read after the writer has gone.
        running = await run_in_threadpool(jobs.is_running, bundle)
        while (events := await run_in_threadpool(tail.read)) is not None and not closing():
            idle = 0
            yield events
        job = jobs.of(bundle.name)
        if running and job and job.notes != told and job.ended is None:
            yield _framed({"kind": "notes", "notes": (told := list(job.notes))})
        if not running and events is None:
            error = job.error if job else None
            *verdicts, end = await run_in_threadpool(list, _ending(bundle, tail.page, error))
            yield b"".join(map(_framed, verdicts)) + _framed(end, f"end-{tail.lines}")
            return
        if (idle := idle + 1) % _POLLS_A_HEARTBEAT == 1:
            yield _framed({"kind": "live"})
        await asyncio.sleep(_POLL_SECONDS)


def _framed(event: Event, id_: str | None = None, retry: int | None = None) -> bytes:
    return format_sse_event(data_str=json.dumps(event, separators=(",", ":")), id=id_, retry=retry)


def _ending(bundle: Bundle, page: Page, error: str | None) -> Iterator[Event]:
    summary, findings = checked_summary(bundle), None
    try:
        findings = bundle.findings(checked=False)
        if summary.status == "unreadable":
            bundle.require_whole()
    except (InputError, OSError) as damage:
        findings, error = None, str(damage)
    for finding in findings.findings if findings else ():
        if finding.verdict and page.is_watched(finding):
            text = Captions.of(finding).lead or finding.text
            ruled = finding.model_dump(include={"id", "scope", "verdict"})
            yield {"kind": "verdict", **ruled, "text": text}
    error = None if summary.status == "finished" else error
    yield {"kind": "end", "status": summary.status, "verdict": summary.verdict, "error": error}


def _of_line(line: bytes, seq: int, page: Page) -> Event:
    """Cut a ledger's entry down to what can be watched. The raw replies stay in the file."""
    try:
        entry = json.loads(line)
        event = {"kind": entry["kind"], "seq": seq}
        event |= {key: entry[key] for key in ("model", "request", "cause", "usd") if key in entry}
        if entry["kind"] == "answer":
            answers = [_of_answer(name, answer) for name, answer in entry["answers"].items()]
            return event | {"answers": answers, "cached": "cached" in entry}
        return event | (_of_stage(entry, page) if entry["kind"] == "stage" else {})
    except (ValueError, LookupError, TypeError, AttributeError):
        return {"kind": "damaged", "seq": seq}


def _of_answer(name: str, answer: dict[str, Any]) -> Event:
    if "failure" in answer:
        return {"question": name, "failure": answer["failure"], "cause": answer.get("cause")}
    top = max(filter(None, answer.get("probabilities") or ()), default=None)
    said = shortened(answer.get("chosen") or answer.get("text") or "", 120)
    return {"question": name, "answer": said, "top": top and round(top, 4)}


def _of_stage(entry: dict[str, Any], page: Page) -> Event:
    event: Event = {"stage": entry["stage"]}
    if entry["stage"] == "terms":
        return event | {"max_cost_usd": entry["terms"]["max_cost_usd"]}
    if entry["stage"] == "model":
        return event | {"title": entry["card"]["title"], "requests": entry.get("requests")}
    return event | page.stage_event(entry)
