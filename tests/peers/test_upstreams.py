"""The real context7 and serena, both at once, as sources of `wellread context`."""

import json
import time
from typing import Any

import upstreams
from conftest import World

BOILING = (
    "### Boiling water\n\nSource: https://kettle.example/boil\n\nBoil the water.\n\n```python\nboil(litres=1)\n```"
)
DESCALING = "### Descaling\n\nSource: https://kettle.example/descale\n\nVinegar removes limescale."
KETTLE: dict[str, object] = {
    "id": "/acme/kettle",
    "title": "Kettle",
    "description": "",
    "versions": ["v4.0.0", "v3.2.1"],
}


def gather(world: World, prompt: str) -> dict[str, Any]:
    """The first reply for which no source was still starting."""
    deadline = time.monotonic() + 180
    while True:
        reply: dict[str, Any] = json.loads(world.run("context", "--json", prompt))
        if reply["complete"] and all(source["status"] != "timeout" for source in reply["sources"]):
            return reply
        assert time.monotonic() < deadline, reply


def test_one_answer_from_context7_serena_and_our_index(world: World) -> None:
    (world.repo / "requirements.txt").write_text("kettle==3.2.1\n")
    (world.repo / "tea.py").write_text("import kettle\n\n\ndef boil_water(litres):\n    return kettle.boil(litres)\n")
    (world.repo / "till.py").write_text(
        "from cart import cart_total\n\n\ndef pay(items):\n    return cart_total(items)\n"
    )
    with upstreams.serving(upstreams.Context7Api(KETTLE, lambda _: [BOILING, DESCALING])) as api:
        config = world.home / "config.toml"
        config.write_text(config.read_text() + upstreams.context7(api) + upstreams.serena(world.home.parent / "serena"))

        gather(world, "kettle water")
        reply = gather(world, "boil water with kettle")
        statuses = {source["name"]: source["status"] for source in reply["sources"]}
        assert statuses == {"context7": "ok", "serena": "ok", "wellread": "ok"}, reply["sources"]
        results = {result["location"]: result for result in reply["results"]}
        docs = results["/acme/kettle/v3.2.1 https://kettle.example/boil"]
        assert docs["title"] == "Boiling water"
        assert docs["text"].endswith("```python\nboil(litres=1)\n```")
        (code,) = (result for result in reply["results"] if "def boil_water" in result["text"])
        assert code["location"].endswith("-5")
        assert {code["source"], *code["also_in"]} == {"serena", "wellread"}
        assert "Vinegar" not in json.dumps(reply)

        assert [asked["libraryName"] for asked in api.received if "libraryName" in asked] == ["kettle"]
        assert api.received[-1]["libraryId"] == "/acme/kettle/v3.2.1"

        callers = json.loads(world.run("context", "--json", "--servers", "serena", "what calls cart_total"))
        assert any(result["location"].startswith("till.py:") for result in callers["results"]), callers

        servers = json.loads(world.run("status", "--json"))["servers"]
        assert [(server["state"], server["restarts"]) for server in servers] == [("running", 0)] * 2
