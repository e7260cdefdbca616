"""An OpenAI-compatible model on loopback that follows a script.

A script is a generator. It yields `(tool, arguments)`, is sent the tool's result, and returns its last words.
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4


@dataclass
class Turn:
    """What happened between one prompt and the model's answer."""

    prompt: str
    script: object
    requests: list = field(default_factory=list)
    results: list = field(default_factory=list)
    error: BaseException | None = None
    finished: bool = False

    @property
    def offered(self):
        return {tool["function"]["name"]: tool["function"] for tool in self.requests[0]["tools"]}

    @property
    def heard(self):
        """The prompt as the model got it, with what plugins added."""
        return _last_prompt(self.requests[0])

    def check(self):
        if self.error:
            raise self.error
        assert self.finished, f"The script stopped early, after {self.results}"
        return self

    def answer(self, request):
        self.requests.append(request)
        result = None
        if len(self.requests) > 1:
            result = _decoded(request["messages"][-1]["content"])
            self.results.append(result)
        try:
            tool, arguments = self.script.send(result)
        except StopIteration as end:
            self.finished = True
            return {"content": end.value or "Done."}
        except BaseException as error:
            self.finished, self.error = True, error
            return {"content": "The script failed."}
        function = {"name": tool, "arguments": json.dumps(arguments)}
        return {"tool_calls": [{"index": 0, "id": uuid4().hex, "type": "function", "function": function}]}


def calls(*steps):
    """The script that makes these calls whatever they return."""
    for step in steps:  # noqa: UP028 (a tuple's iterator cannot be sent a result)
        yield step


class ScriptedModel:
    def __init__(self):
        self._turn = None
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.answer = self._answer
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def expect(self, prompt, script):
        self._turn = Turn(prompt, script)
        return self._turn

    def _answer(self, request):
        turn = self._turn
        if turn and not turn.finished and request.get("tools") and turn.prompt in _last_prompt(request):
            return turn.answer(request)
        # Hermes also asks for titles and background reviews.
        return {"content": "Nothing to add."}


def _last_prompt(request):
    return next((str(m["content"]) for m in reversed(request["messages"]) if m["role"] == "user"), "")


def _decoded(text):
    try:
        return json.JSONDecoder().raw_decode(text)[0]
    except ValueError:
        return text


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.path.endswith("/chat/completions"):
            return self.send_error(404)
        message = {"role": "assistant", **self.server.answer(request)}
        head = {"id": uuid4().hex, "created": 0, "model": "scripted"}
        end = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        usage = {"prompt_tokens": 1000, "completion_tokens": 20, "total_tokens": 1020}
        if request.get("stream"):
            chunks = [
                {**head, "choices": [{"index": 0, "delta": message}]},
                {**head, "choices": [{**end, "delta": {}}], "usage": usage},
            ]
            kind = "text/event-stream"
            body = "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
        else:
            kind = "application/json"
            body = json.dumps({**head, "choices": [{**end, "message": message}], "usage": usage})
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        return self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
