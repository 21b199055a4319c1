"""Each stated limit admits what is just within it, and refuses the rest quickly, in bounded memory."""

import json
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import stress_corpus as corpus
from harness import Json
from stress_rig import Client, Figure, Rig, check, refusal

MIB = 1 << 20
REQUEST_BYTES, QUERY_BYTES, FILE_BYTES = 16 * MIB, 64 << 10, 2 * MIB
FILES, TASKS, DEPTH = 500_000, 5_000, 16
MEMORY_CAP_MB = 256
QUICK_SECONDS = 5


class Limits:
    def __init__(self, rig: Rig) -> None:
        self.rig, self.repo = rig, rig.base / "shop"

    def refused(self, measure: str, figure: str, *actions: Callable[[], object]) -> Figure:
        """Each action in turn must be refused with `figure`. A fresh daemon follows, so that peaks do not add up."""
        slowest = 0.0
        for action in actions:
            started = time.monotonic()
            error = refusal(action)
            slowest = max(slowest, time.monotonic() - started)
            check(error and error.code == "too_large" and figure in str(error), f"{measure}: {error or 'admitted'}")
        peak = self.rig.peak_megabytes()
        check(slowest < QUICK_SECONDS, f"{measure}: the refusal took {slowest:.1f} s")
        check(peak < MEMORY_CAP_MB, f"{measure}: the daemon took {peak} MB")
        check(self.rig.call("get_status")["pid"] == self.rig.pid, f"{measure}: the daemon was replaced")
        self.rig.shut_down()
        self.rig.start()
        return measure, f"refused in {slowest * 1000:,.0f} ms, peak {peak} MB"

    def tool(self, name: str, **arguments: object) -> Callable[[], Json]:
        return partial(self.rig.call, name, **{"repo": str(self.repo), **arguments})

    def requests(self) -> Iterator[Figure]:
        def on_a_line(open_session: Callable[[], Client], size: int) -> None:
            with closing(open_session()) as client:
                try:
                    client.call("search_code", query="x" * size)
                finally:
                    # The session goes on.
                    client.call("get_status")

        def eight_at_once() -> None:
            with ThreadPoolExecutor(8) as senders:
                errors = list(senders.map(refusal, [partial(on_a_line, self.rig.client, REQUEST_BYTES)] * 8))
            check(len(set(map(str, errors))) == 1, f"eight equal requests were answered with {errors}")
            if errors[0]:
                raise errors[0]

        sessions, sizes = [self.rig.client, self.rig.bridge], [REQUEST_BYTES, 4 * REQUEST_BYTES]
        lines = [partial(on_a_line, session, size) for session in sessions for size in sizes]
        yield self.refused("16 and 64 MiB on the MCP socket and the bridge", "16 MiB", *lines)
        yield self.refused("Eight of 16 MiB at once", "16 MiB", eight_at_once)

        search = json.dumps({"identifier": self.repo.name, "query": "order"}).encode()
        check(self.rig.http("POST", "/search_code", search.ljust(REQUEST_BYTES))["results"], "16 MiB found nothing")
        posts = [
            partial(self.rig.http, "POST", route, body)
            for route in ("/search_code", "/mcp")
            for body in (search.ljust(REQUEST_BYTES + 1), iter([b" " * MIB] * 512))
        ]
        yield self.refused("16 MiB and a byte, and 512 MiB chunked, on REST and `/mcp`", "16 MiB", *posts)

    def queries(self) -> Iterator[Figure]:
        longest = " ".join(corpus.marker("query", number) for number in range(QUERY_BYTES // 15)).ljust(QUERY_BYTES)
        self.tool("search_code", query=longest)()
        arguments = {
            "search_code": "query",
            "search_docs": "query",
            "explore_code": "target",
            "gather_context": "prompt",
            "create_plan": "objective",
            "write_guide": "topic",
        }
        calls = [self.tool(tool, **{argument: longest + "x"}) for tool, argument in arguments.items()]
        yield self.refused(f"A query or prompt of 64 KiB and a byte, in {len(calls)} tools", "64 KiB", *calls)

    def plans(self) -> Iterator[Figure]:
        def plan(count: int, is_nested: bool) -> Callable[[], Json]:
            parents = [{"parent": str(number)} if is_nested and number else {} for number in range(count)]
            tasks = [{"title": f"Task {number + 1}", **parent} for number, parent in enumerate(parents)]
            return self.tool("create_plan", objective=f"{count} tasks", tasks=tasks)

        full = plan(TASKS, is_nested=False)()["plan"]["id"]
        one_more = self.tool("save_task", plan=full, title="One more")
        yield self.refused("Task 5,001, in a new plan and in a full one", "5000", plan(TASKS + 1, False), one_more)
        # The most that is parsed, and the most that fits in a request.
        for count in (99_000, 650_000):
            body = json.dumps({"objective": "Too many", "tasks": [{"title": "A task"}] * count}).encode()
            on_mcp = self.tool("create_plan", **json.loads(body))
            on_rest = partial(self.rig.http, "POST", "/api/v1/plans", body)
            yield self.refused(f"A plan of {count:,} tasks, on both sockets", "5000", on_mcp, on_rest)
        deepest = plan(DEPTH, is_nested=True)()["tasks"][-1]["id"]
        one_more = self.tool("save_task", parent=deepest, title="One deeper")
        yield self.refused("Tasks 17 and 5,000 deep", "16 deep", plan(DEPTH + 1, True), plan(TASKS, True), one_more)
        stored = self.rig.http("GET", "/api/v1/plans")["total"], self.rig.http("GET", "/api/v1/tasks")["total"]
        check(stored == (2, TASKS + DEPTH), f"refusals left {stored} plans and tasks")

    def large_files(self) -> Iterator[Figure]:
        text = "order invoice parcel\n" * (FILE_BYTES // 20)
        (self.repo / "largest.txt").write_text(text[:FILE_BYTES])
        (self.repo / "over.txt").write_text(text[: FILE_BYTES + 1])
        # Sparse, and far over the memory cap if it were read.
        (self.repo / "huge.txt").touch()
        os.truncate(self.repo / "huge.txt", 4096 * MIB)
        corpus.wait_until_read(self.rig, self.repo)
        check(self.tool("get_status", path="largest.txt")()["file"]["indexed"], "a file of 2 MiB was not indexed")
        for path in ("over.txt", "huge.txt"):
            file = self.tool("get_status", path=path)()["file"]
            check(file["state"] == "skipped" and str(FILE_BYTES) in file["reason"], f"{path} is {file}")
        edit = self.tool("implement_task", edits=[{"path": "new.txt", "content": text[: FILE_BYTES + 1]}])
        yield self.refused("An edit over 2 MiB, after such files were skipped", str(FILE_BYTES), edit)

    def many_files(self) -> Iterator[Figure]:
        crowded = self.rig.base / "crowded"
        self.rig.mount_tmpfs(crowded, f"nr_inodes={2 * FILES}")
        for number in range(FILES + 1):
            if number % 1000 == 0:
                (crowded / f"part{number // 1000}").mkdir()
            os.mknod(f"{crowded}/part{number // 1000}/module{number}.py")
        calls = [self.tool("search_code", repo=str(crowded), query="order"), self.tool("index_repo", repo=str(crowded))]
        yield self.refused("A repository of 500,001 files", str(FILES), *calls)
        check(self.rig.call("get_status")["total"] == 1, "the refused repository was registered")


def run(rig: Rig) -> Iterator[Figure]:
    limits = Limits(rig)
    corpus.write(limits.repo, corpus.paths("steady", 50))
    rig.configure(editable=limits.repo)
    rig.start()
    corpus.wait_until_read(rig, limits.repo)
    for cases in (limits.queries, limits.plans, limits.large_files, limits.requests, limits.many_files):
        yield from cases()
