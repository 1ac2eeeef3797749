"""Scripted chat servers that refuse what the real ones refuse, in their words."""

import json
import math

from tests.scripted import TEAMS, Reply, chat, token

THOUGHT = ["A", " ticket", " about", " B", "."]
# How each family marks its reasoning, as tokens.
MARKS = {
    "think": (["<think>", "\n"], ["</think>", "\n\n"]),
    "bedrock": (["<", "reasoning", ">"], ["</", "reasoning", ">"]),
    "mistral": (["[THINK]"], ["[/THINK]"]),
    "harmony": (
        ["<|channel|>", "analysis", "<|message|>"],
        ["<|end|>", "<|start|>", "assistant", "<|channel|>", "final", "<|message|>"],
    ),
    "opened by its template": (["Okay", ","], ["</think>", "\n"]),
}


def refusal(message, status=400):
    return Reply({"error": {"message": message, "type": "invalid_request_error"}}, status)


def sure(*pieces):
    return [token(piece, {piece: 1.0}) for piece in pieces]


def right_letter(seen):
    letter, other = "ABC"[seen.ticket % 3], "ABC"[seen.ticket % 3 - 1]
    return token(letter, {letter: 0.8, other: 0.15, "ABC"[seen.ticket % 3 - 2]: 0.05})


def structured(seen):
    """Answer rightly, 0.8 sure, in whichever way was asked for."""
    team = TEAMS[seen.ticket % 3]
    if "JSON" not in seen.body["messages"][0]["content"]:
        return chat(seen.body, [right_letter(seen)])
    if seen.body.get("logprobs"):
        value = [token(team[:3], {team[:3]: 0.8}), *sure(team[3:])]
        return chat(seen.body, [*sure('{"', "answer", '":"'), *value, *sure('"}')])
    return chat(seen.body, text=json.dumps({"answer": team, "confidence": 0.8}))


def openai_refusal(body, *, can_stop_reasoning=True):
    """What OpenAI's reasoning models answer to a request that they do not take."""
    reasons = body.get("reasoning_effort") != "none"
    refusals = {
        "Unknown parameter: 'chat_template_kwargs'.": "chat_template_kwargs" in body,
        "Unsupported parameter: 'n' is not supported with this model.": "n" in body,
        "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.": "max_tokens" in body,
        "Unsupported value: 'reasoning_effort' does not support 'none' with this model.": not (reasons or can_stop_reasoning),
        "Unsupported value: 'temperature' does not support 0 with this model. Only the default (1) value is supported.": reasons and body.get("temperature", 1) != 1,
        "Unsupported parameter: 'logprobs' is not supported with this model.": reasons and "logprobs" in body,
        "Invalid value for 'top_logprobs': must be less than or equal to 5.": body.get("top_logprobs", 0) > 5,
        "Could not finish the message because max_tokens or model output limit was reached. Please try again with higher max_tokens.": body.get("max_completion_tokens", math.inf) < (300 if reasons else 4),
    }  # fmt: skip
    return next((refusal(message) for message, applies in refusals.items() if applies), None)


def openai(seen):
    return openai_refusal(seen.body) or structured(seen)


def always_reasoning(seen):
    return openai_refusal(seen.body, can_stop_reasoning=False) or structured(seen)


def thinker(marks="think", *, obeys=None, apart=None, lists_thought=True):
    """A model that thinks unless it is sent the field that it `obeys`.

    Its server may put the reasoning `apart`, in a field of that name.
    """
    opening, closing = MARKS[marks] if marks else ([], [])

    def script(seen):
        body = seen.body
        if obeys in body:
            return structured(seen)
        whole = [*sure(*opening, *THOUGHT, *closing), right_letter(seen)]
        tokens = whole[: body["max_tokens"]]
        reply = chat(body, tokens)
        choice, done = reply["choices"][0], len(tokens) == len(whole)
        choice["finish_reason"] = "stop" if done else "length"
        if apart:
            thought = "".join(t["token"] for t in tokens[len(opening) :][: len(THOUGHT)])
            choice["message"] |= {"content": whole[-1]["token"] if done else None, apart: thought}
            choice["logprobs"] = {"content": tokens if lists_thought else tokens[len(whole) - 1 :]}
        return reply

    return script
