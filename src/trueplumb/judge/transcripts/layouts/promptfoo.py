"""promptfoo's results, as `promptfoo eval --output` writes them in JSON and JSON Lines.

The fields are those of `EvaluateResult` and `ProviderResponse` in its src/types.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from trueplumb.judge.transcripts.groups import tie
from trueplumb.judge.transcripts.records import Layout, Rows, Thread, list_of_messages, read_at_once
from trueplumb.judge.transcripts.replies import messages_in
from trueplumb.traces.bodies import replies_of
from trueplumb.traces.fields import Fields, UnusableError, filled, keyed, list_in, map_in, name_in
from trueplumb.traces.messages import Said, is_cut, read_messages
from trueplumb.traces.parts import as_text


def _is_result(fields: Fields) -> bool:
    prompt = fields.get("prompt")
    return isinstance(prompt, Mapping) and "raw" in prompt and "provider" in fields


def _threads(file: Rows) -> Iterator[Thread]:
    """Give each result its model and its test. Each of a provider's prompts is a model."""
    threads, columns = [], defaultdict(set)
    for number, fields in file:
        columns[model := _provider(fields)].add(name_in(fields, ["prompt_idx"]))
        # A repeat has the same variables. `promptId` names the template, which all tests share.
        test = fields.get("vars") and json.dumps(fields["vars"], sort_keys=True, default=str)
        about = {"model": model, "test_id": test and tie(test), "test_idx": None, "prompt_id": None}
        flat = {key: own for key, own in fields.items() if not isinstance(own, dict | list)}
        own = {**map_in(fields.get("named_scores")), **flat, **about}
        threads.append(Thread(number, own, read_at_once(_messages, fields)))
    for thread in threads:
        model, column = thread.fields["model"], name_in(thread.fields, ["prompt_idx"])
        if model and column and len(columns[model]) > 1:
            yield thread._replace(fields={**thread.fields, "model": f"{model}, prompt {column}"})
        else:
            yield thread


def _messages(fields: Fields) -> list[Any]:
    """Return any earlier turns of a red team or a simulated user, the prompt, and its output."""
    response = keyed(own) if isinstance(own := fields.get("response"), Mapping) else {}
    if not _is_result(fields):
        raise UnusableError("it is no result of promptfoo", "Write it as the others are.")
    if response.get("error") or response.get("output") is None:
        raise UnusableError("its provider gave no output", "Run that test again.")
    sent = response.get("prompt") or response.get("redteam_final_prompt") or fields["prompt"]["raw"]
    asked = messages_in(sent, transcript=False) or [{"role": "user", "content": sent}]
    turns = [*read_messages(asked, strict=False), *_reply(response)]
    if not (earlier := _earlier(response) or _earlier(fields)):
        return turns
    # The output is the best of those turns, or all of them as one text.
    replies = [said.text for said in earlier if said.role == "assistant"]
    is_new = not any(text and text in turns[-1].text for text in replies)
    system = [said for said in turns if said.role == "system" and said not in earlier]
    return [*system, *earlier, *(said for said in turns if is_new and said not in system)]


def _earlier(fields: Fields) -> list[Said]:
    if messages := list_of_messages(fields):
        return read_messages(messages, strict=False)
    tries = [map_in(own) for own in list_in(fields.get("redteam_history")) or ()]
    roles = {"prompt": "user", "output": "assistant"}
    turns = [
        {"role": role, "content": own.get(key)} for own in tries for key, role in roles.items()
    ]
    return read_messages(turns, strict=False)


def _provider(fields: Fields) -> str | None:
    provider = fields.get("provider")
    return name_in(provider if isinstance(provider, Mapping) else {"id": provider}, ("label", "id"))


def _reply(response: Fields) -> list[Said]:
    """An output is a text, the calls of tools, a message with both, or any other JSON."""
    output = response["output"]
    if isinstance(output, list) and all(isinstance(c, Mapping) and "function" in c for c in output):
        output = {"tool_calls": output}
    is_nested = isinstance(output, dict | list)
    said = next(iter(replies_of(output)), None) if is_nested else None
    *turns, last = said or [Said("assistant", as_text(output))]
    has_media = bool(filled(response, ("audio", "images", "video")))
    cut = is_cut(response) or has_media or response.get("is_base64") is True
    return [*turns, last._replace(cut=cut or last.cut)]


def _unwrap(document: Fields) -> list[Any] | None:
    """Take the rows under results.results, beside which is a list of the prompts."""
    summary = document["results"] if isinstance(document.get("results"), dict) else document
    results = summary.get("results")
    if isinstance(results, list) and "version" in summary:
        return results
    return [document] if _is_result(document) else None


LAYOUT = Layout("promptfoo's results", 0, _is_result, _threads, _unwrap)
