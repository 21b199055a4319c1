"""An embedding model and an LLM on loopback, whose answers can be held back."""

import hashlib
import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import Json
from stress_rig import WAIT_SECONDS


class FakeModels(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests: list[str] = []
        self.may_answer = threading.Event()
        self.may_answer.set()

    def config(self) -> str:
        settings = f'provider = "openai"\nbase_url = "http://127.0.0.1:{self.server_port}/v1"\nmodel = "fake"\n'
        return f"[embedding]\n{settings}[llm]\n{settings}"

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Also starts the list of requests afresh."""
        self.may_answer.clear()
        self.requests.clear()
        try:
            yield
        finally:
            self.may_answer.set()


def embeddings(request: Json) -> Json:
    vectors = (list(hashlib.sha256(text.encode()).digest()) for text in request["input"])
    return {"data": [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]}


def completion(request: Json) -> Json:
    """A plan, a guide or edits, as the schema asks. Each repeats the last word like `job1` in the prompt."""
    job = re.findall(r"job\d+", request["messages"][-1]["content"])[-1]
    answers = {
        "tasks": {"key": "1", "title": f"Planned {job}"},
        "steps": {"title": "Begin", "text": f"Guided {job}", "citations": []},
        "edits": {"path": f"{job}.py", "action": "create", "new": f"implemented = '{job}'\n"},
    }
    (field,) = request["response_format"]["json_schema"]["schema"]["properties"]
    return {"choices": [{"message": {"content": json.dumps({field: [answers[field]]})}, "finish_reason": "stop"}]}


class Handler(BaseHTTPRequestHandler):
    server: FakeModels

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(self.path)
        self.server.may_answer.wait(WAIT_SECONDS)
        body = json.dumps(embeddings(request) if "input" in request else completion(request)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Keeps requests out of the table."""


@contextmanager
def fake_models() -> Iterator[FakeModels]:
    with FakeModels() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
