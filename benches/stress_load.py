"""Clients that keep working while a scenario does its harm, and that check what they are told."""

import random
import statistics
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import stress_corpus as corpus
from stress_rig import Client, RefusedError, Rig, check, wait_until

# Between one client's requests. With none, the clients would mostly measure Python.
THINKING_SECONDS = 0.02
TASKS_IN_A_PLAN = 200


class Worker:
    """Repeats one step on a connection of its own."""

    def __init__(self, client: Client, repo: Path) -> None:
        self.client, self.repo = client, repo
        # Of each step that succeeded.
        self.seconds: list[float] = []
        self.refusals = 0

    def step(self) -> None:
        raise NotImplementedError


class Searcher(Worker):
    """Looks for files that never change, so every answer must have the right one first."""

    def __init__(self, client: Client, repo: Path, files: list[str]) -> None:
        super().__init__(client, repo)
        self._files = files
        self.incomplete = 0

    def step(self) -> None:
        path = random.choice(self._files)
        reply = self.client.call("search_code", repo=str(self.repo), query=f"{corpus.marker(path, 0)} invoice total")
        check(corpus.found(reply)[:1] == [path], f"a search for the word of {path} gave {reply}")
        self.incomplete += not reply["complete"]


class TaskWriter(Worker):
    """Creates and changes tasks, and remembers what it was told is stored."""

    def __init__(self, client: Client, repo: Path) -> None:
        super().__init__(client, repo)
        self._attempts = 0
        # By plan and task: the description last acknowledged, and any sent since whose fate is unknown.
        self._plans: dict[str, dict[str, set[str]]] = {}

    def step(self) -> None:
        self._attempts += 1
        text = f"Write {self._attempts} of {id(self)}"
        plan, tasks = next(reversed(self._plans.items()), ("", {}))
        if not plan or len(tasks) == TASKS_IN_A_PLAN:
            made = self.client.call("create_plan", repo=str(self.repo), objective=text, tasks=[])
            self._plans[made["plan"]["id"]] = {}
        elif tasks and self._attempts % 2:
            task = random.choice(list(tasks))
            tasks[task].add(text)
            self.client.call("save_task", task=task, description=text)
            tasks[task] = {text}
        else:
            tasks[self.client.call("save_task", plan=plan, title=text, description=text)["task"]["id"]] = {text}

    def verify(self, rig: Rig) -> int:
        """Returns the number of acknowledged writes, none of which was lost."""
        for plan, tasks in self._plans.items():
            stored = {task["id"]: task["description"] for task in rig.http("GET", f"/api/v1/plans/{plan}")["tasks"]}
            for task, allowed in tasks.items():
                check(stored.get(task) in allowed, f"task {task} holds {stored.get(task)!r}, not one of {allowed}")
        return len(self.seconds)


class Editor(Worker):
    """Moves three files to their next revision in each change, so that a half-made change shows."""

    FILES = corpus.paths("edited", 3)

    def __init__(self, client: Client, repo: Path) -> None:
        super().__init__(client, repo)
        self._allowed = {0}
        self._changes: list[str] = []

    def step(self) -> None:
        revision = self._revision_on_disk()
        edits = [
            {"path": path, "old": corpus.source(path, revision), "new": corpus.source(path, revision + 1)}
            for path in self.FILES
        ]
        self._allowed = {revision, revision + 1}
        change = self.client.call("implement_task", repo=str(self.repo), edits=edits)["change"]
        check(change["state"] == "applied", f"a change was not applied: {change}")
        self._allowed = {revision + 1}
        self._changes.append(change["id"])

    def _revision_on_disk(self) -> int:
        # A daemon that answers has put back whatever its predecessor left half made.
        self.client.call("get_status", repo=str(self.repo))
        on_disk = {f"{file.relative_to(self.repo)}": file.read_text() for file in self.repo.glob("edited/*/*")}
        whole = [n for n in self._allowed if on_disk == {path: corpus.source(path, n) for path in self.FILES}]
        starts = {path: text[:40] for path, text in on_disk.items()}
        check(whole, f"the edited files are not all of one revision among {self._allowed}: {starts}")
        return whole[0]

    def verify(self, rig: Rig) -> int:
        """Returns the number of acknowledged changes, none of which was lost."""
        self._revision_on_disk()
        for change in self._changes:
            check(rig.http("GET", f"/api/v1/changes/{change}")["state"] == "applied", f"change {change} was undone")
        return len(self._changes)


class Load:
    def __init__(self, workers: Sequence[Worker], excuse: str | None) -> None:
        self._workers, self._excuse = workers, excuse
        self._failures: list[Exception] = []
        self.must_end = threading.Event()

    def work(self, worker: Worker) -> None:
        try:
            while not self.must_end.wait(random.uniform(0, 2 * THINKING_SECONDS)):
                started = time.monotonic()
                try:
                    worker.step()
                    worker.seconds.append(time.monotonic() - started)
                except RefusedError as error:
                    if self._excuse is None or self._excuse not in str(error):
                        raise
                    worker.refusals += 1
        except Exception as error:
            self._failures.append(error)

    def raise_failure(self) -> None:
        if self._failures:
            raise self._failures[0]

    def wait_for_progress(self, steps: int = 1) -> None:
        """Until every worker has succeeded so many more times."""
        goals = [(worker, len(worker.seconds) + steps) for worker in self._workers]
        wait_until("every client", lambda: self._failures or all(len(one.seconds) >= goal for one, goal in goals))
        self.raise_failure()


@contextmanager
def running(workers: Sequence[Worker], excuse: str | None = None) -> Iterator[Load]:
    """Any refusal is a failure, unless its message holds `excuse`."""
    load = Load(workers, excuse)
    threads = [threading.Thread(target=load.work, args=[worker], daemon=True) for worker in workers]
    for thread in threads:
        thread.start()
    try:
        load.wait_for_progress()
        yield load
    finally:
        load.must_end.set()
    for thread in threads:
        thread.join()
    load.raise_failure()


def times(workers: Sequence[Worker]) -> str:
    samples = sorted(seconds * 1000 for worker in workers for seconds in worker.seconds)
    median, tail = statistics.median(samples), samples[len(samples) * 95 // 100]
    return f"median {median:,.0f} ms, p95 {tail:,.0f} ms, slowest {samples[-1]:,.0f} ms"
