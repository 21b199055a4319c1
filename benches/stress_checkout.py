"""50 clients search and write tasks while `git checkout` changes 20,000 files."""

import os
import random
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import stress_corpus as corpus
from stress_load import Searcher, TaskWriter, running, times
from stress_rig import Figure, Rig, check

FILES = 20_000
CLIENTS = 50
MEMORY_CAP_MB = 512


def git(repo: Path, *arguments: str, stdin: str = "") -> str:
    without_settings = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.check_output(["git", "-C", repo, *arguments], input=stdin, text=True, env=without_settings)


def commit(repo: Path, branch: str, revisions: dict[str, int]) -> None:
    texts = ((path, corpus.source(path, revision)) for path, revision in revisions.items())
    files = "".join(f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in texts)
    header = f"commit refs/heads/{branch}\ncommitter stress <stress@example.com> 0 +0000\ndata 0\n"
    git(repo, "fast-import", "--quiet", stdin=header + files)


def run(rig: Rig) -> Iterator[Figure]:
    tenth = rig.scaled(FILES // 10)
    steady, changed = corpus.paths("steady", 200), corpus.paths("changed", 8 * tenth)
    removed, added = corpus.paths("removed", tenth), corpus.paths("added", tenth)
    repo = rig.base / "shop"
    git(rig.base, "init", "--quiet", "--initial-branch=empty", str(repo))
    commit(repo, "before", dict.fromkeys(steady + changed + removed, 0))
    commit(repo, "after", dict.fromkeys(steady + added, 0) | dict.fromkeys(changed, 1))
    git(repo, "checkout", "--quiet", "before")
    differing = len(git(repo, "diff", "--name-only", "--no-renames", "before", "after").splitlines())
    rig.configure()
    rig.start()
    corpus.wait_until_read(rig, repo)

    pairs = rig.scaled(CLIENTS // 2, at_least=2)
    searchers = [Searcher(rig.client(), repo, steady) for _ in range(pairs)]
    writers = [TaskWriter(rig.client(), repo) for _ in range(pairs)]
    with running([*searchers, *writers]) as load:
        started = time.monotonic()
        git(repo, "checkout", "--quiet", "after")
        checked_out = time.monotonic()
        corpus.wait_until_read(rig, repo)
        read = time.monotonic()
        load.wait_for_progress()

    files = corpus.check_agreement(rig, repo)
    with closing(rig.client()) as client:
        for path in random.sample(changed + removed, min(corpus.SEARCHED_FILES, tenth)):
            corpus.check_absent(client, repo, corpus.marker(path, 0))
    writes = sum(writer.verify(rig) for writer in writers)
    searches, incomplete = sum(len(one.seconds) for one in searchers), sum(one.incomplete for one in searchers)
    peak = rig.peak_megabytes()
    check(peak < MEMORY_CAP_MB, f"the daemon took {peak} MB")
    yield f"Checkout of {differing:,} files under {2 * pairs} clients", f"{checked_out - started:.1f} s"
    yield f"From its end until all {files:,} files are searchable", f"{read - checked_out:.1f} s"
    yield f"{searches:,} searches, {incomplete:,} marked incomplete", times(searchers)
    yield f"{writes:,} task writes, none lost", times(writers)
    yield "Peak memory", f"{peak} MB (cap {MEMORY_CAP_MB})"
