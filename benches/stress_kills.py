"""100 rounds of `kill -9` amid task writes, edits and indexing. The clients are bridges, which restart the daemon."""

import random
import sqlite3
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import stress_corpus as corpus
from stress_load import Editor, Searcher, TaskWriter, running
from stress_rig import Figure, Rig, check, wait_until

ROUNDS = 100
FILES = 2_000
SAVES_IN_A_ROUND = 200
LONGEST_FUSE_SECONDS = 0.15


def check_integrity(database: Path) -> None:
    with closing(sqlite3.connect(database)) as connection:
        verdict = connection.execute("PRAGMA integrity_check").fetchall()
    check(verdict == [("ok",)], f"{database.name} is damaged: {verdict[:3]}")


def wait_for_a_write(file: Path) -> None:
    """A change spends so little of its time writing that chance alone would seldom cut one in half."""
    before = file.read_bytes()
    wait_until("a change to begin", lambda: file.read_bytes() != before, period=0.0002)


def run(rig: Rig) -> Iterator[Figure]:
    # Apart, because an edit waits until its repository has been read, and would never overlap with indexing.
    edited, churned = rig.base / "edited", rig.base / "churned"
    steady, saved = corpus.paths("steady", 50), corpus.paths("saved", rig.scaled(FILES, at_least=SAVES_IN_A_ROUND))
    corpus.write(edited, steady + Editor.FILES)
    corpus.write(churned, saved)
    rig.configure(editable=edited)
    rig.start()
    for repo in (edited, churned):
        corpus.wait_until_read(rig, repo)

    writers = [TaskWriter(rig.bridge(), edited) for _ in range(3)]
    editor = Editor(rig.bridge(), edited)
    workers = [*writers, editor, Searcher(rig.bridge(), edited, steady)]
    rounds, restarts = rig.scaled(ROUNDS, at_least=10), []
    with running(workers, excuse="The daemon stopped before it answered") as load:
        for revision in range(1, rounds + 1):
            corpus.write(churned, random.sample(saved, SAVES_IN_A_ROUND), revision)
            if revision % 2:
                # Not a wait for anything: it spreads the kills over the phases of reading and of a task's write.
                time.sleep(random.uniform(0, LONGEST_FUSE_SECONDS))
            else:
                wait_for_a_write(edited / Editor.FILES[0])
            killed = time.monotonic()
            rig.kill()
            rig.start()
            restarts.append(time.monotonic() - killed)
            load.wait_for_progress()

    writes, changes = sum(writer.verify(rig) for writer in writers), editor.verify(rig)
    files = sum(corpus.check_agreement(rig, repo) for repo in (edited, churned))
    rig.shut_down()
    for name in ("memory.db", "index.db"):
        check_integrity(rig.data / name)
    log = rig.log()
    check("rebuilding" not in log, "a kill cost a rebuild of the index")
    cut_off, put_back = sum(worker.refusals for worker in workers), log.count("putting back")
    check(put_back, "no kill fell within a change, so recovery was not tried")
    yield f"From each of {rounds} kills to an answer", f"median {statistics.median(restarts) * 1000:.0f} ms"
    yield "Acknowledged and kept", f"{writes:,} task writes, {changes:,} changes of three files"
    yield "Cut off, and told so", f"{cut_off:,} calls; {put_back} half-made changes were put back"
    yield "Index and disk agree on", f"{files:,} files"
