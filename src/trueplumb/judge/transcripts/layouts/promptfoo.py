"""promptfoo's results, as `promptfoo eval --output` writes them in JSON and JSON Lines.

The fields are those of `EvaluateResult` and `ProviderResponse` in its src/types.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from trueplumb.judge.transcripts.layouts.layout import Layout
from trueplumb.judge.transcripts.messages import UnusableError, is_cut
from trueplumb.judge.transcripts.records import Row, is_blank, keyed, messages_in, name_in
from trueplumb.judge.transcripts.replies import as_turns


class Promptfoo(Layout):
    """Each record is one test's result."""

    @staticmethod
    def unwrap(document: dict[str, Any]) -> list[Any] | None:
        """Take the rows under results.results, beside which is a list of the prompts."""
        summary = document["results"] if isinstance(document.get("results"), dict) else document
        results = summary.get("results")
        return results if isinstance(results, list) and "version" in summary else None

    def fits(self) -> bool:
        """Look for any result."""
        return any(_is_result(row.fields) for row in self.file.rows)

    def threads(self) -> list[list[Row]]:
        """Give each result its model and its test. Each of a provider's prompts is a model."""
        columns: dict[str | None, set[str | None]] = {}
        for _, fields in self.file.rows:
            columns.setdefault(_provider(fields), set()).add(name_in(fields, ["prompt_idx"]))
        threads = []
        for number, fields in self.file.rows:
            model, column = _provider(fields), name_in(fields, ["prompt_idx"])
            if model and column and len(columns[model]) > 1:
                model = f"{model}, prompt {column}"
            # A repeat has the same variables. `promptId` names the template, which all tests share.
            test = fields.get("vars") and json.dumps(fields["vars"], sort_keys=True, default=str)
            about = {"model": model, "test_id": test, "test_idx": None, "prompt_id": None}
            threads.append([Row(number, fields | about)])
        return threads

    def messages(self, rows: Sequence[Row]) -> list[Any]:
        """Return the prompt as it was sent, and its output."""
        fields = rows[0].fields
        response = keyed(stated) if isinstance(stated := fields.get("response"), Mapping) else {}
        if not _is_result(fields):
            raise UnusableError("it is no result of promptfoo", "Write it as the others are.")
        if response.get("error") or response.get("output") is None:
            raise UnusableError("its provider gave no output", "Run that test again.")
        if any(own.get("redteam_history") or messages_in(own) for own in (fields, response)):
            raise UnusableError(
                "its metadata holds further turns, which cannot be read from there",
                "Give each conversation as a record with `messages`.",
            )
        sent = response.get("prompt") or response.get("redteam_final_prompt")
        media = any(not is_blank(response.get(key)) for key in ("audio", "images", "video"))
        cut = is_cut(response) or media or response.get("is_base64") is True
        reply = _reply(response["output"]) | {"role": "assistant", "cut": cut}
        return [*as_turns(sent or fields["prompt"]["raw"], "user"), reply]


def _is_result(fields: Mapping[str, Any]) -> bool:
    prompt = fields.get("prompt")
    return isinstance(prompt, Mapping) and "raw" in prompt and "provider" in fields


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
