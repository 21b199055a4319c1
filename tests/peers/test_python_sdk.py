"""The official Python MCP SDK, as a client of `wellread mcp`."""

import asyncio
import json
from typing import Literal

import pytest
from conftest import World
from mcp import Client, StdioServerParameters
from mcp.types import TextContent

Mode = Literal["auto", "legacy"]


def connect(world: World, mode: Mode) -> Client:
    bridge = StdioServerParameters(command=str(world.binary), args=["mcp"], env=world.env, cwd=world.repo)
    return Client(bridge, mode=mode, read_timeout_seconds=180)


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_lists_and_calls_tools(world: World, mode: Mode, revision: str) -> None:
    async def talk() -> None:
        async with connect(world, mode) as client:
            assert client.protocol_version == revision
            listed = await client.list_tools()
            assert {"search_code", "get_status"} <= {tool.name for tool in listed.tools}

            found = await client.call_tool("search_code", {"query": "cart total"})
            assert not found.is_error
            assert isinstance(found.content[0], TextContent)
            assert found.content[0].text.startswith("cart.py:1-2 cart_total")
            assert found.structured_content == json.loads(world.run("search", "--json", "cart total"))

            status = await client.call_tool("get_status", {})
            assert status.structured_content["repos"][0]["total_files"] == 2

            failed = await client.call_tool("search_code", {"query": "cart", "repo": "shopp"})
            assert failed.is_error
            assert failed.structured_content["suggestions"][0]["name"] == "shop"

    asyncio.run(talk())


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_session_outlives_the_daemon(world: World, mode: Mode) -> None:
    async def talk() -> None:
        async with connect(world, mode) as client:
            before = await client.call_tool("get_status", {})
            world.run("shutdown")
            after = await client.call_tool("get_status", {})
            assert after.structured_content["pid"] != before.structured_content["pid"]

    asyncio.run(talk())
