"""An OpenAI-compatible server on loopback, whose answers a test scripts."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import plan_of

KEY = "sk-test-0123456789abcdef"


def completion(text, finish_reason="stop", tokens=(100, 10), **fields):
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": text, **fields}}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}}


def error(status, message, param=None):
    return status, {"error": {"message": message, "param": param}}


def written(plan):
    return "\n".join(f"Goal: {goal}" for goal in plan_of(plan))


def every_goal(request):
    """A plan for the report in the request's last question."""
    question = next(m["content"] for m in reversed(request["messages"]) if "Report:" in m["content"])
    colours = re.findall(r"holds a (\w+) key", question.rpartition("Report:")[2])
    return completion("\n".join(f"Goal: Go; {v}({c}); 0.2" for c in colours for v in ("has_key", "door_open")))


class StubServer(ThreadingHTTPServer):
    """`answers` are used in turn, and the last one from then on. One may be a function of the request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answers, self.requests = [every_goal], []
        self.paths, self.authorizations = [], []
        self.reply_headers = {"Content-Type": "application/json", "Retry-After-Ms": 1}
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def hang(self, request):
        self.closing.wait(30)

    def prompts(self):
        return ["\n".join(message["content"] for message in request["messages"]) for request in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answers = self.server.answers
        answer = answers[min(len(self.server.requests), len(answers) - 1)]
        self.server.requests.append(request)
        self.server.paths.append(self.path)
        self.server.authorizations.append(self.headers["Authorization"])
        if answer := answer(request) if callable(answer) else answer:
            status, body = answer
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for header in [*self.server.reply_headers.items(), ("Content-Length", len(data))]:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass
