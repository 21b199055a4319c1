"""The real context7 and serena as [[servers]], kept off the network, and a mock of context7's API.

`.ci/run` installs them under target/upstreams. benches/context.py uses this too.
"""

import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

INSTALLED = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parents[2] / "target")).resolve() / "upstreams"
SEPARATOR = f"\n\n{'-' * 32}\n\n"
PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy")


@dataclass
class Context7Api:
    """Knows one library. `answer` turns a query into the sections of its documentation."""

    library: dict[str, object]
    answer: Callable[[str], list[str]]
    url: str = ""
    received: list[dict[str, str]] = field(default_factory=list)


@contextmanager
def serving(api: Context7Api) -> Iterator[Context7Api]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            address = urlsplit(self.path)
            asked = dict(parse_qsl(address.query))
            api.received.append({"path": address.path, **asked})
            if address.path == "/api/v2/libs/search":
                body = json.dumps({"results": [api.library]})
            else:
                body = SEPARATOR.join(api.answer(asked["query"]))
            # context7 may have been ended while `answer` kept it waiting.
            with suppress(ConnectionError):
                self.send_response(200)
                self.end_headers()
                self.wfile.write(body.encode())

        def log_message(self, *_: object) -> None:
            """Quiet."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        api.url = f"http://127.0.0.1:{server.server_port}/api"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield api
        finally:
            server.shutdown()


def table(name: str, command: list[str], env: dict[str, str]) -> str:
    variables = ", ".join(f"{key} = {json.dumps(value)}" for key, value in env.items())
    launch = f"command = {json.dumps(command[0])}\nargs = {json.dumps(command[1:])}"
    return f'[[servers]]\nname = "{name}"\n{launch}\nenv = {{ {variables} }}\n'


def context7(api: Context7Api) -> str:
    script = INSTALLED / "node_modules/@upstash/context7-mcp/dist/index.js"
    assert script.is_file(), "run tests/peers/install-upstreams first"
    assert api.url.startswith("http://127.0.0.1:"), "without this it would call the hosted service"
    env = {"CONTEXT7_API_URL": api.url, "OTEL_SDK_DISABLED": "true", "CONTEXT7_API_KEY": ""}
    return table("context7", ["node", str(script)], env | dict.fromkeys(PROXIES, ""))


def serena(home: Path) -> str:
    """Its settings go in the new folder `home`. It writes .serena/ into every project that it is given."""
    program = INSTALLED / "serena/bin/serena"
    assert program.is_file(), "run tests/peers/install-upstreams first"
    # Without a path, it would download a language server.
    python = {"ls_path": str(INSTALLED / "node_modules/.bin/pyright-langserver")}
    settings = {"web_dashboard": False, "ls_specific_settings": {"python": python}, "projects": []}
    home.mkdir()
    (home / "serena_config.yml").write_text(json.dumps(settings))
    flags = ["--project", "${root}", "--agent-interface", "tools", "--context", "ide"]
    command = [str(program), "start-mcp-server", *flags, "--enable-web-dashboard", "false"]
    return table("serena", command, {"SERENA_HOME": str(home), "SERENA_USAGE_REPORTING": "false"})
