"""Inspect's logs, as JSON or `.eval`. The fields are those of its `EvalLog` and `EvalSample`."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from trueplumb.judge.transcripts.records import Layout, Rows, Thread, read_at_once, refusal
from trueplumb.judge.transcripts.replies import as_turns
from trueplumb.judge.transcripts.subagents import ATTACHED, resolved, with_subagents
from trueplumb.traces.bodies import replies_of
from trueplumb.traces.fields import Fields, UnusableError, by_key, list_in, map_in, name_in
from trueplumb.traces.messages import Said, read_messages

_FULLER = (
    "Inspect's events hold replies or calls of agents that its messages lack. Those are judged as "
    "the assistant's."
)


def _is_sample(fields: Fields) -> bool:
    return fields.keys() >= {"epoch", "target", "input"} and "id" in fields


def _threads(file: Rows) -> Iterator[Thread]:
    """A sample's epochs are trials of one task, and each scorer's value is a field."""
    spec = map_in(file.header.get("eval"))
    task, model, seen, number = name_in(spec, ["task"]), name_in(spec, ["model"]), set(), 0
    for number, fields in file:
        id_, epoch = name_in(fields, ["id"]), name_in(fields, ["epoch"])
        seen.add((id_, epoch))
        scores = {
            name: map_in(own).get("value") for name, own in map_in(fields.get("scores")).items()
        }
        parts = {
            f"{n} {k}": v
            for n, own in scores.items()
            if isinstance(own, dict)
            for k, v in own.items()
        }
        about = {
            "model": model or name_in(map_in(fields.get("output")), ["model"]),
            "category": name_in(fields, ["category"]) or task,
            "task_id": f"{task}/{id_}" if task else id_,
            "trial": fields.get("epoch"),
            "id": None,
        }
        own = {**fields, **scores, **by_key(parts)} | about
        own = {key: value for key, value in own.items() if not isinstance(value, dict | list)}
        given = resolved(list_in(fields.get("messages")) or [], fields)
        whole = with_subagents(given, fields, model) if given else given
        if whole != given and not file.notes:
            file.notes.append(_FULLER)
        messages = read_at_once(_messages, fields | {"messages": whole})
        yield Thread(number, own, messages, id_, task=task)
    # An eval that was stopped lacks some samples, which may be the ones that went wrong.
    if file.header.get("status") not in (None, "success"):
        ids = list_in(map_in(spec.get("dataset")).get("sample_ids")) or []
        epochs = name_in(map_in(spec.get("config")), ["epochs"]) or "1"
        planned = product(
            map(str, ids), map(str, range(1, int(epochs) + 1 if epochs.isdecimal() else 2))
        )
        for at, (id_, epoch) in enumerate((own for own in planned if own not in seen), number + 1):
            cause = f"the eval stopped before the sample {id_}, epoch {epoch}"
            lost = refusal(cause, "Run `inspect eval-retry`.")
            yield Thread(at, {"model": model}, lost, task=task)


def _messages(fields: Fields) -> list[Any]:
    if not _is_sample(fields):
        raise UnusableError("it is no sample of Inspect", "Write it as the others are.")
    given = fields["messages"] or resolved(as_turns(fields["input"], "user"), fields)
    output = fields.get("output") if isinstance(fields.get("output"), dict) else {}
    output = resolved(output, fields)
    said = read_messages(given, strict=False)
    replies = replies_of({"choices": choices}) if (choices := map_in(output).get("choices")) else []
    for last in (own for reply in replies[:1] for own in reply):
        # A solver may leave its last output out of the messages.
        if not any(own.text == last.text and last.calls in ((), own.calls) for own in said):
            said.append(last)
        elif last.cut and said[-1].role == "assistant":
            said[-1] = said[-1]._replace(cut=True)
    if not any(own.role == "assistant" for own in said):
        raise UnusableError("the sample ended before any reply", "Run `inspect eval-retry`.")
    said = [own._replace(cut=True) if own.text.startswith(ATTACHED) else own for own in said]
    is_stopped = fields.get("error") or fields.get("limit")
    return [*said, Said("assistant", cut=True)] if is_stopped else said


def _unwrap(document: Fields) -> list[Any] | None:
    if isinstance(document.get("eval"), dict) and "status" in document:
        return list_in(document.get("samples")) or []
    return [document] if _is_sample(document) else None


LAYOUT = Layout("Inspect's log", 0, _is_sample, _threads, _unwrap)
