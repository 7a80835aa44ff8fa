"""A loopback stand-in for OpenAI's API that answers at once, and notes when it was asked."""

import json
import random
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

PROGRAM = "# EVOLVE-BLOCK-START\ndef value():\n    return %s\n# EVOLVE-BLOCK-END\n"
# One reply that all three tools can read.
_REWRITE = """\
<NAME>
another_number
</NAME>
<DESCRIPTION>
Returns another number.
</DESCRIPTION>
<CODE>
```python
%s```
</CODE>
"""
_LESSON = "1. Go on returning larger numbers, since nothing else has helped the score so far."
_USAGE = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}


class InstantModel(ThreadingHTTPServer):
    """Its programs are all new, and their scores drift upward."""

    def __init__(self, wants_rewrite: Callable[[str], bool] = lambda _: True) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.asked_at: list[float] = []
        """For rewrites."""
        self.on_rewrite: Callable[[int], None] = lambda _: None
        self._wants_rewrite = wants_rewrite
        self._rng = random.Random(0)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def answer(self, prompt: str) -> str:
        if not self._wants_rewrite(prompt):
            return _LESSON
        self.asked_at.append(time.perf_counter())
        self.on_rewrite(len(self.asked_at))
        return _REWRITE % (PROGRAM % round(len(self.asked_at) + 20 * self._rng.random(), 6))

    def seconds_each(self, first: int, last: int) -> float:
        """The mean time of those iterations, from one request to the next."""
        return (self.asked_at[last] - self.asked_at[first - 1]) / (last - first + 1)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1
    server: InstantModel

    def log_message(self, *_: Any) -> None:
        pass

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        said = {"role": "assistant", "content": self.server.answer(str(request["messages"]))}
        part = "delta" if request.get("stream") else "message"
        choice = {"index": 0, part: said, "finish_reason": "stop"}
        body = json.dumps({"id": "", "model": "instant", "choices": [choice], "usage": _USAGE})
        kind = "application/json"
        if request.get("stream"):
            body, kind = f"data: {body}\n\ndata: [DONE]\n\n", "text/event-stream"
        self.send_response(200)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())
