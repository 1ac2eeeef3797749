"""promptfoo's results, as `promptfoo eval --output` writes them in JSON and JSON Lines.

The fields are those of `EvaluateResult` and `ProviderResponse` in its src/types.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from trueplumb.judge.transcripts import records
from trueplumb.judge.transcripts.messages import UnusableError, as_turns, is_cut
from trueplumb.judge.transcripts.records import Fields, Layout, Row, Rows, name_in


def _is_result(fields: Fields) -> bool:
    prompt = fields.get("prompt")
    return isinstance(prompt, Mapping) and "raw" in prompt and "provider" in fields


def _threads(file: Rows) -> Iterator[list[Row]]:
    """Give each result its model and its test. Each of a provider's prompts is a model."""
    columns = {(_provider(fields), name_in(fields, ["prompt_idx"])) for _, fields in file.rows}
    for number, fields in file.rows:
        model, column = _provider(fields), name_in(fields, ["prompt_idx"])
        if model and column and sum(provider == model for provider, _ in columns) > 1:
            model = f"{model}, prompt {column}"
        # A repeat has the same variables. `promptId` names the template, which all tests share.
        test = fields.get("vars") and json.dumps(fields["vars"], sort_keys=True, default=str)
        about = {"model": model, "test_id": test, "test_idx": None, "prompt_id": None}
        yield [Row(number, fields | about)]


def _messages(fields: Fields, _: Rows) -> list[Any]:
    """Return the prompt as it was sent, and its output."""
    response = records.keyed(own) if isinstance(own := fields.get("response"), Mapping) else {}
    if not _is_result(fields):
        raise UnusableError("it is no result of promptfoo", "Write it as the others are.")
    if response.get("error") or response.get("output") is None:
        raise UnusableError("its provider gave no output", "Run that test again.")
    if any(own.get("redteam_history") or records.messages_in(own) for own in (fields, response)):
        raise UnusableError(
            "its metadata holds further turns, which cannot be read from there",
            "Give each conversation as a record with `messages`.",
        )
    sent = response.get("prompt") or response.get("redteam_final_prompt") or fields["prompt"]["raw"]
    has_media = bool(records.filled(response, ("audio", "images", "video")))
    cut = is_cut(response) or has_media or response.get("is_base64") is True
    return [*as_turns(sent, "user"), _reply(response["output"]) | {"role": "assistant", "cut": cut}]


def _provider(fields: Fields) -> str | None:
    provider = fields.get("provider")
    return name_in(provider if isinstance(provider, Mapping) else {"id": provider}, ("label", "id"))


def _reply(output: object) -> dict[str, Any]:
    """An output is a text, the calls of tools, a message with both, or any other JSON."""
    if isinstance(output, Mapping) and output.get("tool_calls"):
        return dict(output)
    if isinstance(output, list) and all(isinstance(c, Mapping) and "function" in c for c in output):
        return {"content": "", "tool_calls": output}
    text = (
        output if isinstance(output, str) else json.dumps(output, ensure_ascii=False, default=str)
    )
    return {"content": text}


def _unwrap(document: Fields) -> list[Any] | None:
    """Take the rows under results.results, beside which is a list of the prompts."""
    summary = document["results"] if isinstance(document.get("results"), dict) else document
    results = summary.get("results")
    return results if isinstance(results, list) and "version" in summary else None


LAYOUT = Layout(
    lambda file: any(_is_result(row.fields) for row in file.rows), _messages, _threads, _unwrap
)
