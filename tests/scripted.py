"""A loopback server that speaks the vendors' formats, and does whatever a test scripts."""

import hashlib
import json
import math
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TEAMS = ("billing", "delivery", "returns")
DROP = object()
# The findings that time and chance faults change.
TIMED = ("request_time", "spend", "cost", "latency")


def tickets(rows):
    return "text,label\n" + "".join(f"ticket {at},{TEAMS[at % 3]}\n" for at in range(rows))


def entries(bundle, kind):
    path = bundle / "answers.jsonl"
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return [entry for entry in map(json.loads, lines) if entry["kind"] == kind]


def unsealed(bundle):
    """Take away the marks of a run's end, which a kill would not have left."""
    for name in ("findings.json", "SHA256SUMS"):
        (bundle / name).unlink(missing_ok=True)
    return bundle


def lasting(findings):
    return [finding for finding in findings if finding["id"] not in TIMED]


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict
    number: int
    open: int
    time: float

    @property
    def ticket(self):
        return int(re.search(r"ticket (\d+)", json.dumps(self.body))[1])


@dataclass
class Reply:
    content: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def shares(state, count):
    """A distribution that follows from the state alone."""
    weights = [1 + byte**2 for byte in hashlib.shake_128(json.dumps(state).encode()).digest(count)]
    return [weight / sum(weights) for weight in weights]


def jev(body):
    answers = {}
    for name, question in body["questions"].items():
        criteria = question.get("criteria")
        if question["type"] == "noul":
            answers[name] = {"type": "noul", "noul": shares(body["state"], 2)[1]}
            continue
        keys = (
            list(criteria) if question["type"] == "choice" else list(map(str, range(len(criteria))))
        )
        stated = dict(zip(keys, shares(body["state"], len(keys)), strict=True))
        answers[name] = {"type": question["type"], "confidence": 0.5, "probabilities": stated}
        if question["type"] == "choice":
            answers[name]["choice"] = max(stated, key=stated.get)
        else:
            answers[name] |= {"score": 0.5, "legend": dict(zip(keys, criteria, strict=True))}
    return {
        "model": body["model"],
        "answers": answers,
        "usage": {"input_tokens": 100, "output_tokens": 5},
    }


def decisions(body):
    answers = []
    for question in body["questions"]:
        answer = {"type": question["type"], "name": question["name"]}
        offered = question.get("choices") or question.get("levels") or "ny"
        stated = shares(body["input"], len(offered))
        if question["type"] == "predicate":
            answer["probability"] = stated[1]
        elif question["type"] == "choice":
            listed = [
                {"value": o["value"], "probability": p}
                for o, p in zip(offered, stated, strict=True)
            ]
            answer |= {
                "choice": offered[stated.index(max(stated))]["value"],
                "confidence": 0.5,
                "probabilities": listed,
            }
        else:
            listed = [
                {"value": at, "label": o["label"], "probability": stated[at]}
                for at, o in enumerate(offered)
            ]
            answer |= {"score": 0.5, "confidence": 0.5, "probabilities": listed}
        answers.append(answer)
    usage = {"input_tokens": 100, "output_tokens": 5, "total_tokens": 105}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    return {"model": body["model"], "answers": answers, "usage": usage}


def token(written, top):
    listed = [{"token": t, "logprob": math.log(p), "bytes": None} for t, p in top.items()]
    return {
        "token": written,
        "logprob": math.log(top[written]),
        "bytes": None,
        "top_logprobs": listed,
    }


def chat(body, tokens=None, text=None):
    prompt = body["messages"][-1]["content"]
    if body.get("logprobs") and tokens is None and text is None:
        marks = re.findall(r"^([A-Z]+)\. ", prompt, re.MULTILINE)
        top = dict(zip(marks, shares(prompt, len(marks)), strict=True))
        tokens = [token(max(top, key=top.get), top)]
    elif tokens is None and text is None:
        text = re.search(r"^- ([^:\n]+)", prompt, re.MULTILINE)[1]
    choice = {
        "index": 0,
        "finish_reason": "stop",
        "message": {"role": "assistant", "content": text or "".join(t["token"] for t in tokens)},
        "logprobs": tokens and {"content": tokens},
    }
    usage = {"prompt_tokens": 100, "completion_tokens": 1, "total_tokens": 101}
    return {
        "id": "chat-1",
        "object": "chat.completion",
        "created": 0,
        "model": body["model"],
        "choices": [choice],
        "usage": usage,
    }


def messages(body):
    first = body["output_config"]["format"]["schema"]["properties"]["answer"]["enum"][0]
    return {
        "id": "msg-1",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": [{"type": "text", "text": json.dumps({"answer": first})}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 100, "output_tokens": 8},
    }


def usual(seen):
    routes = {
        "systemone": jev,
        "alpha/decisions": jev,
        "decisions": decisions,
        "completions": chat,
        "messages": messages,
    }
    answer = next((answer for end, answer in routes.items() if seen.path.endswith(end)), None)
    return answer(seen.body) if answer else Reply({"error": "no such route"}, 404)


class ScriptedServer(ThreadingHTTPServer):
    """`script(seen)` returns JSON, a `Reply`, `DROP`, or None for the usual answer."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.delay, self.seen, self.open = lambda _: None, 0.0, [], 0
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that was killed is no error."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body, server = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server
        with server.lock:
            server.open += 1
            headers = {name.lower(): value for name, value in self.headers.items()}
            seen = Seen(self.path, headers, body, len(server.seen), server.open, time.monotonic())
            server.seen.append(seen)
        try:
            reply = server.script(seen)
            time.sleep(0 if isinstance(reply, Reply) else server.delay)
            reply = usual(seen) if reply is None else reply
        finally:
            with server.lock:
                server.open -= 1
        if reply is DROP:
            self.close_connection = True
            return
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        content = (
            reply.content
            if isinstance(reply.content, bytes)
            else json.dumps(reply.content).encode()
        )
        self.send_response(reply.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **reply.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
