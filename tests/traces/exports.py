"""Records as each tool exports them, and the files that the tools themselves wrote.

In samples/, each tool logged one chat by "small", the same through the Responses API by "large"
where it can, and a call that failed. Inspect asked about two orders, twice each.
"""

import csv
import io
import json
from datetime import UTC, datetime
from pathlib import Path

SAMPLES = Path(__file__).parent / "samples"
JUNE = datetime(2026, 6, 1, tzinfo=UTC).timestamp()


def turns(*texts):
    return [{"role": ("user", "assistant")[at % 2], "content": t} for at, t in enumerate(texts)]


def completion(text, model="m", **more):
    message = {"role": "assistant", "content": text}
    choice = {"index": 0, "message": message, "finish_reason": "stop"} | more
    return {"object": "chat.completion", "model": model, "choices": [choice]}


def iso(at):
    return datetime.fromtimestamp(JUNE + at, UTC).isoformat().replace("+00:00", "Z")


def litellm(at, messages, reply, model="m", session=None, returned=None):
    return {
        "id": f"call-{at}",
        "trace_id": session or f"trace-{at}",
        "call_type": "acompletion",
        "status": "failure" if reply is None else "success",
        "startTime": JUNE + at,
        "model": model,
        "model_group": model,
        "metadata": {"user_api_key_hash": "sk-secret"},
        "messages": messages,
        "response": {} if reply is None else completion(reply, returned or model),
    }


def spend(at, messages, reply, model="m", session=None, returned=None):
    return {
        "request_id": f"call-{at}",
        "call_type": "acompletion",
        "api_key": "sk-secret",
        "startTime": iso(at),
        "model": model,
        "metadata": {"status": "failure"} if reply is None else {},
        "messages": {},
        "response": {} if reply is None else completion(reply, returned or model),
        "proxy_server_request": {"model": model, "messages": messages},
        "session_id": session or f"made-up-{at}",
    }


def langfuse(at, messages, reply, model="m", session=None, returned=None):
    return {
        "id": f"call-{at}",
        "traceId": f"trace-{at}",
        "sessionId": session,
        "type": "GENERATION",
        "startTime": iso(at),
        "level": "ERROR" if reply is None else "DEFAULT",
        "promptId": "one-template",
        "model": (reply and returned) or model,
        "input": messages,
        "output": reply and {"role": "assistant", "content": reply},
    }


def helicone(at, messages, reply, model="m", session=None, returned=None):
    failure = {"error": {"message": "Incorrect API key provided: sk-secret"}}
    return {
        "request_id": f"call-{at}",
        "request_created_at": iso(at),
        "request_path": "https://api.openai.com/v1/chat/completions",
        "request_body": {"model": model, "messages": messages},
        "request_properties": {"Helicone-Session-Id": session} if session else {},
        "request_model": model,
        "response_status": 401 if reply is None else 200,
        "response_body": failure if reply is None else completion(reply, returned or model),
        "response_model": reply and (returned or model),
    }


def dashboard(*given, **more):
    own = helicone(*given, **more)
    about = {
        "requestId": own["request_id"],
        "createdAt": own["request_created_at"],
        "status": {"code": own["response_status"]},
        "customProperties": own["request_properties"],
    }
    raw = {"request": own["request_body"], "response": own["response_body"]}
    return {"_type": "openai-chat", "id": own["request_id"], "raw": raw, "heliconeMetadata": about}


TOOLS = (litellm, spend, langfuse, helicone, dashboard)


def as_csv(records):
    writer = csv.DictWriter(text := io.StringIO(), list(records[0]), quoting=csv.QUOTE_ALL)
    writer.writeheader()
    for record in records:
        nested = {k: json.dumps(v) for k, v in record.items() if isinstance(v, dict | list)}
        writer.writerow(record | nested)
    return text.getvalue()


FORMS = {
    "log.jsonl": list,
    "log.csv": as_csv,
    "log.json": json.dumps,
    "page.json": lambda records: json.dumps({"data": records, "meta": {"page": 1}}, indent=1),
}
