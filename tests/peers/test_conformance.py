"""The official MCP conformance suite, against `/mcp` on loopback.

The scenarios that are left out need its fixture tools, prompts or resources, or sessions, which we do not keep.
"""

import http.client
import json
import re
import socket
import subprocess
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from conftest import TARGET, World

INSTALLED = TARGET / "conformance"
IN_BOTH = ["tools-list", "resources-list", "prompts-list", "dns-rebinding-protection"]
SCENARIOS = {
    "2025-11-25": [*IN_BOTH, "server-initialize", "ping", "logging-set-level"],
    "2026-07-28": [
        *IN_BOTH,
        "caching",
        "http-header-validation",
        "server-sse-multiple-streams",
        "sep-2164-resource-not-found",
    ],
}
# Both need a fixture tool that demands a capability of the client. None of ours does.
EXPECTED_FAILURES = {"sep-2575-server-rejects-undeclared-capability", "sep-2575-missing-capability-http-400"}
# The suite calls these only to watch what else the server sends meanwhile, which any tool shows.
WATCHED_TOOLS = re.compile("test_streaming_elicitation|test_logging_tool")


@pytest.fixture
def port(world: World) -> int:
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port: int = unused.getsockname()[1]
    config = world.home / "config.toml"
    # The suite cannot send a token.
    config.write_text(f'{config.read_text()}[http]\nlisten = "127.0.0.1:{port}"\nauth = "none"\n')
    world.run("status")
    return port


def failed_checks(world: World, port: int, revision: str, scenario: str) -> dict[str, str]:
    """Why each check failed or warned, by its id."""
    program, results = INSTALLED / "node_modules/.bin/conformance", world.home.parent / "results"
    assert program.is_file(), "run tests/peers/install-conformance first"
    command = [INSTALLED / "bin/node", program, "server", "--url", f"http://127.0.0.1:{port}/mcp"]
    command += ["--spec-version", revision, "--scenario", scenario, "--output-dir", results]
    subprocess.run(command, env=world.env, check=False, timeout=180)
    (report,) = results.glob("*/checks.json")
    checks = json.loads(report.read_text())
    assert any(check["status"] == "SUCCESS" for check in checks), "nothing was checked"
    return {check["id"]: check.get("errorMessage") for check in checks if check["status"] in ("FAILURE", "WARNING")}


@contextmanager
def with_a_real_tool_watched(port: int) -> Iterator[int]:
    """A proxy that changes nothing but those tools' names in requests."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = WATCHED_TOOLS.sub("get_status", self.rfile.read(int(self.headers["Content-Length"])).decode())
            headers = {name.lower(): WATCHED_TOOLS.sub("get_status", value) for name, value in self.headers.items()}
            del headers["content-length"]
            with closing(http.client.HTTPConnection("127.0.0.1", port)) as daemon:
                daemon.request("POST", self.path, body.encode(), headers)
                response = daemon.getresponse()
                self.send_response(response.status)
                self.send_header("Content-Type", response.getheader("Content-Type", ""))
                self.end_headers()
                while piece := response.read1():
                    self.wfile.write(piece)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy.server_port
        finally:
            proxy.shutdown()


@pytest.mark.parametrize(
    ("revision", "scenario"), [(revision, name) for revision, names in SCENARIOS.items() for name in names]
)
def test_scenario(world: World, port: int, revision: str, scenario: str) -> None:
    assert failed_checks(world, port, revision, scenario) == {}


def test_stateless_scenario(world: World, port: int) -> None:
    with with_a_real_tool_watched(port) as proxy:
        failed = failed_checks(world, proxy, "2026-07-28", "server-stateless")
    assert failed.keys() == EXPECTED_FAILURES, failed
    assert all(reason.startswith("Not testable") for reason in failed.values()), failed
