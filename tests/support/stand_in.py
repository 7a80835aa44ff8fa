"""A loopback stand-in for the Anthropic and OpenAI APIs. It serves scripted replies."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "stand-in-key"
ASKS_FOR_INPUTS = "# The rewrite to test"


@dataclass
class Say:
    text: str
    stop_reason: str = "end_turn"
    after: threading.Event | None = None
    """The reply is held back until this is set."""
    breaks: str | None = None
    """"close", "error" or "stall", halfway through the text."""
    usage: dict = field(default_factory=lambda: {"input_tokens": 1000})
    output_tokens: int = 200


@dataclass
class Refuse:
    status: int
    type: str = "api_error"
    headers: dict = field(default_factory=dict)
    message: str | None = None


@dataclass
class Stream:
    """A reply of any shape. A number in it is a pause, in seconds."""

    events: list


NO_INPUTS = Say("I see none.", usage={"input_tokens": 1}, output_tokens=1)


def fenced(code, summary="A rewrite"):
    return f"Summary: {summary}\n\n```python\n{code}```\n"


class StandIn:
    """Replies come in order, and the last one repeats. A string is short for `Say`.

    A step may also be a function, which is given the request and returns a step.
    A request for a leader's inputs has no fixed turn, so it is listed apart and gets `inputs`.
    """

    def __init__(self, *script, inputs=NO_INPUTS):
        self.script, self.inputs = list(script), inputs
        self.requests, self.requests_for_inputs = [], []
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEY}
        self.env |= {"OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": KEY}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def next_step(self, request):
        with self._lock:
            if ASKS_FOR_INPUTS in prompt_in(request):
                self.requests_for_inputs.append(request)
                step = self.inputs
            else:
                self.requests.append(request)
                step = self.script[min(len(self.requests), len(self.script)) - 1]
        step = step(request) if callable(step) else step
        return Say(step) if isinstance(step, str) else step

    def prompt(self, index):
        return prompt_in(self.requests[index])


def prompt_in(request):
    content = request["messages"][-1]["content"]
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        step = self.server.stand_in.next_step(request)
        if KEY not in (self.headers.get("authorization", "") + self.headers.get("x-api-key", "")):
            step = Refuse(401, "authentication_error")
        with suppress(OSError):  # A run that was stopped has hung up.
            if isinstance(step, Refuse):
                self._refuse(step)
                return
            if isinstance(step, Stream):
                self._stream(step.events)
                return
            if step.after:
                step.after.wait(120)
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            is_openai = self.path.endswith("/chat/completions")
            (self._say_as_openai if is_openai else self._say)(step, request["model"])
            while step.breaks == "stall":  # Until the client hangs up.
                self.wfile.write(
                    b'data: {"choices": []}\n\n' if is_openai else b"event: ping\ndata: {}\n\n"
                )
                time.sleep(0.05)

    def _stream(self, events):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events:
            if isinstance(event, float):
                time.sleep(event)
                continue
            name = (
                f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
            )
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def _refuse(self, step):
        self.send_response(step.status)
        for name, value in {"content-type": "application/json", **step.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        error = {"type": step.type, "message": step.message or f"scripted {step.type}"}
        self.wfile.write(json.dumps({"type": "error", "error": error}).encode())

    def _say(self, step, model):
        message = {"id": "msg", "type": "message", "role": "assistant", "model": model}
        usage = {**step.usage, "output_tokens": 1}
        self._event("message_start", message={**message, "content": [], "usage": usage})
        self._event("content_block_start", index=0, content_block={"type": "text", "text": ""})
        half = len(step.text) // 2
        for part in (step.text[:half], step.text[half:]):
            self._event("content_block_delta", index=0, delta={"type": "text_delta", "text": part})
            if step.breaks == "error":
                self._event("error", error={"type": "overloaded_error", "message": "Overloaded"})
            if step.breaks:
                return
        self._event("content_block_stop", index=0)
        usage = {"output_tokens": step.output_tokens}
        self._event("message_delta", delta={"stop_reason": step.stop_reason}, usage=usage)
        self._event("message_stop")

    def _say_as_openai(self, step, model):
        def chunk(**fields):
            data = {"id": "chat", "object": "chat.completion.chunk", "model": model, **fields}
            self.wfile.write(f"data: {json.dumps(data)}\n\n".encode())

        half = len(step.text) // 2
        for part in (step.text[:half], step.text[half:]):
            chunk(choices=[{"index": 0, "delta": {"content": part}, "finish_reason": None}])
            if step.breaks == "error":
                chunk(error={"type": "server_error", "message": "Overloaded"})
            if step.breaks:
                return
        reasons = {"end_turn": "stop", "max_tokens": "length", "refusal": "content_filter"}
        reason = reasons.get(step.stop_reason, step.stop_reason)
        chunk(choices=[{"index": 0, "delta": {}, "finish_reason": reason}])
        cached = step.usage.get("cache_read_input_tokens", 0)
        usage = {
            "prompt_tokens": step.usage["input_tokens"] + cached,
            "prompt_tokens_details": {"cached_tokens": cached},
            "completion_tokens": step.output_tokens,
        }
        chunk(choices=[], usage=usage)
        self.wfile.write(b"data: [DONE]\n\n")

    def _event(self, name, **fields):
        data = json.dumps({"type": name, **fields})
        self.wfile.write(f"event: {name}\ndata: {data}\n\n".encode())
