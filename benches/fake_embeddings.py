"""An OpenAI-compatible embeddings server on loopback that keeps its own bill."""

import hashlib
import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# Cuts text much as byte-pair tokenizers do, and nothing like the daemon's estimate from its length.
TOKEN = re.compile(r" ?[A-Z]?[a-z]{1,8}| ?[A-Z]{1,4}|\d{1,3}| ?[!-/:-@\[-`{-~]{1,2}|\s{1,16}|.")


class FakeEmbeddings(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.lock = threading.Lock()
        self.texts = 0
        self.tokens = 0

    def config(self) -> str:
        return f'[embedding]\nprovider = "openai"\nbase_url = "http://127.0.0.1:{self.server_port}/v1"\n'


class Handler(BaseHTTPRequestHandler):
    server: FakeEmbeddings

    def do_POST(self) -> None:
        texts: list[str] = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        tokens = sum(len(TOKEN.findall(text)) for text in texts)
        with self.server.lock:
            self.server.texts += len(texts)
            self.server.tokens += tokens
        vectors = (list(hashlib.sha256(text.encode()).digest()) for text in texts)
        data = [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]
        body = json.dumps({"data": data, "usage": {"total_tokens": tokens}}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Keeps requests out of the benchmark's output."""


@contextmanager
def fake_embeddings() -> Iterator[FakeEmbeddings]:
    with FakeEmbeddings() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
