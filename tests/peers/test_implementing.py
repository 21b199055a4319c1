"""A task carried out on a copy of toolz, and judged by toolz's own tests."""

import json
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import pytest
import toolz
from conftest import World

TASK = {
    "key": "repeats",
    "title": "Let isdistinct share a helper that finds repeats",
    "description": "Add has_repeats to toolz/itertoolz.py and call it from isdistinct.",
}


def edits(comparison: str) -> list[dict[str, str]]:
    """Right with `>`; with `>=`, every sequence has repeats."""
    helper = f"def has_repeats(seq):\n    return len(seq) {comparison} len(set(seq))\n\n\n"
    path = "toolz/itertoolz.py"
    return [
        {"path": path, "old": "return len(seq) == len(set(seq))", "new": "return not has_repeats(seq)"},
        {"path": path, "old": "def isdistinct(seq):", "new": f"{helper}def isdistinct(seq):"},
    ]


class Model(HTTPServer):
    """Plans, writes a guide, gets the edits wrong, then gets them right."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Completion)
        self.prompts: list[str] = []
        self.answers = [
            {"tasks": [TASK]},
            {"steps": [{"title": "Extract", "text": "Move the length comparison out.", "citations": [1]}]},
            {"edits": edits(">=")},
            {"edits": edits(">")},
        ]


class Completion(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.prompts.append(request["messages"][-1]["content"])
        message = {"role": "assistant", "content": json.dumps(self.server.answers.pop(0))}
        body = json.dumps({"model": "fake", "choices": [{"message": message, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def model() -> Iterator[Model]:
    with Model() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def set_up(world: World, more_config: str = "") -> None:
    shutil.copytree(Path(toolz.__file__).parent, world.repo / "toolz", ignore=shutil.ignore_patterns("__pycache__"))
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "toolz/tests/test_itertoolz.py"]
    with (world.home / "config.toml").open("a") as config:
        config.write(f'[[repos]]\npath = "{world.repo}"\ntest_command = {json.dumps(command)}\n{more_config}')


def ask(world: World, *arguments: str) -> dict[str, Any]:
    return json.loads(world.run("--json", *arguments))


def task(world: World) -> dict[str, Any]:
    return ask(world, "tasks", "--task", "repeats")["tasks"][0]


def files(world: World) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in world.repo.rglob("*") if path.is_file()}


def finds_helper(world: World) -> bool:
    return any("def has_repeats" in hit["snippet"] for hit in ask(world, "search", "has_repeats")["results"])


def check_kept_then_undo(world: World, original: dict[Path, bytes]) -> None:
    done = task(world)
    assert done["status"] == "review", done
    assert done["last_change"]["tests"]["passed"]
    assert finds_helper(world)
    ask(world, "undo", done["last_change"]["id"])
    assert files(world) == original
    assert not finds_helper(world)


def test_the_llm_plans_implements_and_repairs(world: World, model: Model) -> None:
    llm = f'[llm]\nprovider = "openai"\nmodel = "fake"\nbase_url = "http://127.0.0.1:{model.server_port}/v1"\n'
    set_up(world, f"auto_implement = true\n{llm}")
    original = files(world)
    ask(world, "plan", "Share the search for repeats in isdistinct")
    ask(world, "guide", "--task", "repeats")
    ask(world, "task", "repeats", "--status", "in_progress")
    deadline = time.monotonic() + 180
    while task(world)["status"] == "in_progress" and time.monotonic() < deadline:
        time.sleep(0.05)

    check_kept_then_undo(world, original)
    _, _, first, repair = model.prompts
    assert "Move the length comparison out." in first
    assert "return len(seq) == len(set(seq))" in first
    assert "FAILED toolz/tests/test_itertoolz.py::test_isdistinct" in repair


def test_a_caller_implements_and_repairs_without_an_llm(world: World) -> None:
    set_up(world)
    original = files(world)
    ask(world, "plan", "Share the search for repeats", "--tasks", json.dumps([TASK]))
    ask(world, "guide", "--task", "repeats")
    ask(world, "task", "repeats", "--status", "in_progress")
    with pytest.raises(subprocess.CalledProcessError) as failure:
        world.run("implement", "repeats", "--edits", json.dumps(edits(">=")))
    assert "FAILED toolz/tests/test_itertoolz.py::test_isdistinct" in failure.value.output
    assert (files(world), task(world)["status"]) == (original, "blocked")

    ask(world, "implement", "repeats", "--edits", json.dumps(edits(">")))
    check_kept_then_undo(world, original)
