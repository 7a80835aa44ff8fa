"""A `command:` model that asks the stand-in. It starts far sooner than an SDK is imported."""

import json
import os
import socket
import sys

if __name__ == "__main__":
    body = json.dumps({"model": "relay", "messages": [{"content": sys.stdin.read()}]})
    head = f"x-api-key: {os.environ['ANTHROPIC_API_KEY']}\r\ncontent-length: {len(body)}"
    port = int(os.environ["ANTHROPIC_BASE_URL"].rpartition(":")[2])
    with socket.create_connection(("127.0.0.1", port)) as line:
        line.sendall(f"POST /v1/messages HTTP/1.0\r\n{head}\r\n\r\n{body}".encode())
        events = [json.loads(row[6:]) for row in line.makefile() if row.startswith("data: ")]
    print("".join(event.get("delta", {}).get("text", "") for event in events), end="")
