"""Each actor panics while it has work. Other clients must not notice, and it must come back and finish that work."""

import json
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import stress_corpus as corpus
from harness import Json
from stress_fakes import FakeModels, fake_models
from stress_load import Searcher, TaskWriter, running, times
from stress_rig import Figure, Rig, check, wait_until

FILES = 500
PACKAGES = 10
# An actor runs three at once, so two are still in its queue when it panics.
JOBS, JOBS_AT_ONCE = 5, 3
SCRIPTED_SERVER = Path(__file__).absolute().parent.parent / "tests/it/context/child.py"
UPSTREAM_ANSWER = "A kettle boils water."


class Panics:
    """A method for each actor, which returns what work was finished."""

    def __init__(self, rig: Rig, models: FakeModels, calm: Path, busy: Path) -> None:
        self.rig, self.models, self.calm, self.busy = rig, models, calm, busy
        self.files = rig.scaled(FILES, at_least=100)
        self.armed_at = 0.0

    def arm(self, actor: str) -> None:
        """It panics on its next message."""
        self.armed_at = time.monotonic()
        (self.rig.faults / actor).touch()

    def wait_for_panic(self, actor: str) -> None:
        wait_until(f"the {actor} to panic", lambda: not (self.rig.faults / actor).exists())

    def report(self) -> Json:
        """Asks about the calm repository, since a question about the busy one would itself set off reading."""
        return self.rig.call("get_status", repo=str(self.calm))

    def add_folder(self, name: str) -> None:
        """All its files arrive at once."""
        corpus.write(self.rig.base, corpus.paths(name, self.files))
        (self.rig.base / name).rename(self.busy / name)

    def wait_until_processed(self) -> None:
        def is_done() -> bool:
            report = self.rig.status(self.busy)
            return bool(report["complete"] and report["status"] == "completed")

        wait_until("every file to be embedded", is_done)

    def watcher(self) -> str:
        files, parsed = corpus.paths("watched", self.files), self.report()["counters"]["files_parsed"]
        corpus.write(self.busy, files[::3])
        self.arm("watcher")
        corpus.write(self.busy, files[1::3])
        self.wait_for_panic("watcher")
        corpus.write(self.busy, files[2::3])
        wait_until("the saves to be read", lambda: self.report()["counters"]["files_parsed"] >= parsed + len(files))
        self.wait_until_processed()
        return f"{len(files)} saves noticed"

    def indexer(self) -> str:
        before = self.rig.status(self.busy)["total_files"]
        # The lock keeps a slice of reading in flight.
        with closing(sqlite3.connect(self.rig.data / "index.db", timeout=30)) as index:
            index.execute("BEGIN IMMEDIATE")
            self.add_folder("indexed")
            wait_until("reading to begin", lambda: self.rig.status(self.busy)["total_files"] > before)
            self.arm("indexer")
        self.wait_for_panic("indexer")
        self.wait_until_processed()
        return f"{self.files} files read and embedded"

    def batch_runner(self) -> str:
        with self.models.holding():
            self.add_folder("embedded")
            wait_until("a batch", lambda: self.models.requests)
            self.arm("batch_runner")
        self.wait_for_panic("batch_runner")
        self.wait_until_processed()
        return f"{self.files} files embedded"

    def dependency_documenter(self) -> str:
        wanted = {f"kettle{number}": "1.0.0" for number in range(PACKAGES)}
        for name, version in wanted.items():
            folder = self.calm / "node_modules" / name
            folder.mkdir(parents=True)
            (folder / "package.json").write_text(json.dumps({"name": name, "version": version}))
            (folder / "README.md").write_text(f"# {name}\n\nDescale {name} with vinegar.\n")
        locked = {f"node_modules/{name}": {"version": version} for name, version in wanted.items()}
        lock = {"lockfileVersion": 3, "packages": {"": {"dependencies": wanted}, **locked}}
        (self.calm / "package-lock.json").write_text(json.dumps(lock))
        self.arm("dependency_documenter")
        (self.calm / "package.json").write_text(json.dumps({"dependencies": wanted}))
        self.wait_for_panic("dependency_documenter")

        def statuses() -> list[str]:
            return [item["docs_status"] for item in self.rig.http("GET", "/api/v1/dependencies?repo=calm")["items"]]

        wait_until("the packages to be read", lambda: statuses() == ["completed"] * PACKAGES)
        return f"{PACKAGES} packages documented"

    def jobs(self, actor: str, do: Callable[[str], str], expected: str) -> str:
        with ThreadPoolExecutor(JOBS) as callers:
            with self.models.holding():
                calls = {f"job{number}": callers.submit(do, f"job{number}") for number in range(JOBS)}
                wait_until("the LLM to be asked", lambda: len(self.models.requests) >= JOBS_AT_ONCE)
                self.arm(actor)
            self.wait_for_panic(actor)
            for job, call in calls.items():
                check(expected.format(job) in call.result(), f"{job} of the {actor} made {call.result()}")
        check(len(self.models.requests) == JOBS, f"{JOBS} jobs made these requests: {self.models.requests}")
        return f"{JOBS} jobs, each run once"

    def task_manager(self) -> str:
        def plan(job: str) -> str:
            return str(self.rig.call("create_plan", repo=str(self.calm), objective=f"Plan {job}")["tasks"])

        return self.jobs("task_manager", plan, "Planned {}")

    def synthesizer(self) -> str:
        def guide(job: str) -> str:
            return str(self.rig.call("write_guide", repo=str(self.calm), topic=f"Refunds {job}")["guide"]["content"])

        return self.jobs("synthesizer", guide, "Guided {}")

    def implementer(self) -> str:
        def implement(job: str) -> str:
            task = self.rig.call("save_task", repo=str(self.calm), title=f"Write {job}")["task"]["id"]
            self.rig.call("implement_task", repo=str(self.calm), task=task)
            return (self.calm / f"{job}.py").read_text()

        return self.jobs("implementer", implement, "implemented = '{}'")

    def aggregator(self) -> str:
        def gather() -> Json:
            return self.rig.call("gather_context", repo=str(self.calm), prompt="kettle boils water")

        wait_until("the upstream server", lambda: UPSTREAM_ANSWER in str(gather()["results"]))
        self.arm("aggregator")
        failed = [source["name"] for source in gather()["sources"] if source["error"]]
        check(failed == ["scripted"], f"the prompt that met the panic lost the sources {failed}")
        wait_until("the upstream server again", lambda: UPSTREAM_ANSWER in str(gather()["results"]))
        return "its server answers again"


def upstream_config(rig: Rig) -> str:
    schema = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
    script = rig.base / "scripted.json"
    tools = [{"name": "search", "inputSchema": schema}]
    script.write_text(json.dumps({"tools": tools, "replies": {"search": UPSTREAM_ANSWER}}))
    arguments = json.dumps([str(SCRIPTED_SERVER), str(script)])
    return f'[[servers]]\nname = "scripted"\ncommand = {json.dumps(sys.executable)}\nargs = {arguments}\n'


def run(rig: Rig) -> Iterator[Figure]:
    # Only the busy repository is embedded, so the bystanders in the calm one never wait for a held model.
    calm, busy, steady = rig.base / "calm", rig.base / "busy", corpus.paths("steady", 50)
    corpus.write(calm, steady)
    corpus.write(busy, steady)
    with fake_models() as models:
        automatic = f"[[repos]]\npath = {json.dumps(str(busy))}\nauto_process = true\n"
        rig.configure(models.config() + upstream_config(rig) + automatic, editable=calm)
        rig.start()
        panics = Panics(rig, models, calm, busy)
        corpus.wait_until_read(rig, calm)
        panics.wait_until_processed()

        writers = [TaskWriter(rig.client(), calm) for _ in range(2)]
        bystanders = [*writers, *(Searcher(rig.client(), calm, steady) for _ in range(2))]
        restarts = {actor["name"]: 0 for actor in panics.report()["actors"]}
        with running(bystanders) as load:
            for actor in restarts:
                work = getattr(panics, actor)()
                elapsed = time.monotonic() - panics.armed_at
                restarts[actor] += 1
                wait_until(
                    f"the restarts to be {restarts}",
                    lambda: {one["name"]: one["restarts"] for one in panics.report()["actors"]} == restarts,
                )
                load.wait_for_progress()
                yield f"`{actor}`: {work}", f"{elapsed:.1f} s after the fault"
        check(panics.report()["pid"] == rig.pid, "the daemon was replaced")
        for repo in (calm, busy):
            corpus.check_agreement(rig, repo)
        for writer in writers:
            writer.verify(rig)
        rig.shut_down()
    yield f"{sum(len(one.seconds) for one in bystanders):,} other calls, none refused or lost", times(bystanders)
