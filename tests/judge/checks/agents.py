"""Conversations with calls of tools, and their verdicts under one check."""

import json

from trueplumb.engine.watcher import Quiet
from trueplumb.judge.instrument import INSTRUMENT
from trueplumb.judge.options import JudgeOptions


def call(name, result="ok", **arguments):
    return name, arguments.pop("raw") if "raw" in arguments else json.dumps(arguments), result


def agent(*steps, user="Please help.", **fields):
    """A step is a text, a call, or a list of calls that are made at once."""
    messages = [{"role": "user", "content": user}]
    for step in steps:
        if isinstance(step, str | dict):
            messages.append(
                {"role": "assistant", "content": step} if isinstance(step, str) else step
            )
            continue
        own = {
            f"{len(messages)}-{n}": c
            for n, c in enumerate(step if isinstance(step, list) else [step])
        }
        uses = [
            {"id": id_, "function": {"name": c[0], "arguments": c[1]}} for id_, c in own.items()
        ]
        messages.append({"role": "assistant", "content": None, "tool_calls": uses})
        messages += [
            {"role": "tool", "tool_call_id": id_, "content": c[2]}
            for id_, c in own.items()
            if c[2] is not None
        ]
    return {"messages": messages, **fields}


def user(text):
    return {"role": "user", "content": text}


def outcome(check, records, **options):
    return INSTRUMENT.run(
        JudgeOptions(sources=[records], checks=check, no_save=True, **options), Quiet()
    )


def judged(check, *records, **options):
    lines = outcome(check, list(records), **options).attachments["judgments.jsonl"].splitlines()
    return list(map(json.loads, lines))


def verdicts(check, *records, **options):
    return [judgment["verdict"] for judgment in judged(check, *records, **options)]
