"""The results of tau-bench (`EnvRunResult`) and of tau2-bench (`Results`, `SimulationRun`)."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from trueplumb.judge.transcripts.records import Layout, Rows, Thread, list_of_messages
from trueplumb.traces.fields import Fields, UnusableError, list_in, map_in, name_in
from trueplumb.traces.messages import Said

_ENDED = (None, "user_stop", "agent_stop")


def _is_run(fields: Fields) -> bool:
    keys = fields.keys()
    return keys >= {"task_id", "traj", "reward"} or keys >= {"task_id", "reward_info", "messages"}


def _threads(file: Rows) -> Iterator[Thread]:
    """A file is one agent's. tau2-bench names it, and keeps its system prompt as the policy."""
    info = map_in(file.header.get("info"))
    model, world = (
        name_in(map_in(info.get("agent_info")), ["llm"]),
        map_in(info.get("environment_info")),
    )
    about = {"model": model or file.stem, "category": name_in(world, ["domain_name"])}
    for number, fields in file:
        policy = {"system": fields.get("policy") or world.get("policy")}
        reward = {"reward": map_in(fields.get("reward_info")).get("reward")}
        own = about | reward | policy | fields
        yield Thread(number, own, partial(_messages, fields), task=about["category"])


def _messages(fields: Fields) -> list[Any]:
    if not (messages := list_of_messages(fields)):
        raise UnusableError("the run holds no messages", "Run that task again.")
    is_stopped = fields.get("termination_reason") not in _ENDED
    return [*messages, Said("assistant", cut=True)] if is_stopped else messages


def _unwrap(document: Fields) -> list[Any] | None:
    runs = list_in(document.get("simulations"))
    return runs if isinstance(document.get("info"), dict) else None


LAYOUT = Layout("tau-bench's results", 0, _is_run, _threads, _unwrap)
