"""promptfoo's results, as `promptfoo eval --output` writes them in JSON and JSON Lines.

The fields are those of `EvaluateResult` and `ProviderResponse` in its src/types.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from trueplumb.judge.messages import UnusableError, is_cut
from trueplumb.judge.records import Row, is_blank, keyed, list_in, messages_in, name_in


def is_result(fields: Mapping[str, Any]) -> bool:
    """Say whether a record is one of promptfoo's."""
    prompt = fields.get("prompt")
    return isinstance(prompt, Mapping) and "raw" in prompt and "provider" in fields


def described(rows: Sequence[Row]) -> list[Row]:
    """Give each result its model and its test. Each of a provider's prompts is a model."""
    columns: dict[str | None, set[str | None]] = {}
    for _, fields in rows:
        columns.setdefault(_provider(fields), set()).add(name_in(fields, ["prompt_idx"]))
    described = []
    for number, fields in rows:
        model, column = _provider(fields), name_in(fields, ["prompt_idx"])
        if model and column and len(columns[model]) > 1:
            model = f"{model}, prompt {column}"
        # A repeat has the same variables. `promptId` names the template, which all tests share.
        test = fields.get("vars") and json.dumps(fields["vars"], sort_keys=True, default=str)
        described.append(
            Row(
                number,
                fields | {"model": model, "test_id": test, "test_idx": None, "prompt_id": None},
            )
        )
    return described


def messages_of(fields: Mapping[str, Any]) -> list[Any]:
    """Return the prompt as it was sent, and its output."""
    stated = fields.get("response")
    response = keyed(stated) if isinstance(stated, Mapping) else {}
    if not is_result(fields):
        raise UnusableError("it is no result of promptfoo", "Write it as the others are.")
    if response.get("error") or response.get("output") is None:
        raise UnusableError("its provider gave no output", "Run that test again.")
    if any(own.get("redteam_history") or messages_in(own) for own in (fields, response)):
        raise UnusableError(
            "its metadata holds further turns, which cannot be read from there",
            "Give each conversation as a record with `messages`.",
        )
    sent = response.get("prompt") or response.get("redteam_final_prompt") or fields["prompt"]["raw"]
    turns = list_in(sent)
    if not (turns and all(isinstance(turn, Mapping) and "role" in turn for turn in turns)):
        turns = [{"role": "user", "content": sent}]
    media = any(not is_blank(response.get(key)) for key in ("audio", "images", "video"))
    cut = is_cut(response) or media or response.get("is_base64") is True
    return [*turns, _reply(response["output"]) | {"role": "assistant", "cut": cut}]


def _provider(fields: Mapping[str, Any]) -> str | None:
    provider = fields.get("provider")
    return name_in(provider if isinstance(provider, Mapping) else {"id": provider}, ("label", "id"))


def _reply(output: object) -> dict[str, Any]:
    """An output is a text, the calls of tools, a message with both, or any other JSON."""
    if isinstance(output, str):
        return {"content": output}
    if isinstance(output, Mapping) and output.get("tool_calls"):
        return dict(output)
    if isinstance(output, list) and all(isinstance(c, Mapping) and "function" in c for c in output):
        return {"content": "", "tool_calls": output}
    return {"content": json.dumps(output, ensure_ascii=False, default=str)}
