"""A scripted MCP server on standard input and output: child.py SCRIPT.json [ARGUMENT...]

It records its start and every request in SCRIPT.log, one JSON object a line.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SCRIPT: Json = json.loads(Path(sys.argv[1]).read_text())


def record(**event: object) -> None:
    with Path(sys.argv[1]).with_suffix(".log").open("a") as log:
        log.write(json.dumps(event) + "\n")


def list_tools(cursor: str | None) -> Json:
    tools, paging = SCRIPT["tools"], SCRIPT.get("paging")
    if paging == "endless":
        return {"tools": tools, "nextCursor": "again"}
    if paging == "one by one":
        page = int(cursor or 0)
        return {"tools": [tools[page]], "nextCursor": str(page + 1) if page + 1 < len(tools) else None}
    return {"tools": tools}


def answer(method: str, params: Json) -> Json:
    if method == "initialize":
        identity = {"name": "scripted", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": identity}
    if method == "tools/list":
        return list_tools(params.get("cursor"))
    text = SCRIPT["replies"][params["name"]]
    return {"content": [{"type": "text", "text": text}], "isError": SCRIPT.get("is_error", False)}


def main() -> None:
    helper = subprocess.Popen(["sleep", "600"], stdout=subprocess.DEVNULL).pid if SCRIPT.get("has_child") else None
    record(method="start", pid=os.getpid(), helper=helper, cwd=os.getcwd(), arguments=sys.argv[2:], at=time.time())
    if "dies_saying" in SCRIPT:
        sys.exit(SCRIPT["dies_saying"])
    if "banner" in SCRIPT:
        print(SCRIPT["banner"], flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        method, params = request.get("method"), request.get("params") or {}
        record(method=method, params=params)
        if "id" in request and method and method != SCRIPT.get("hangs_on"):
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": answer(method, params)}), flush=True)


if __name__ == "__main__":
    main()
