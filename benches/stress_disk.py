"""The disk that holds the daemon's data fills up, and later has room again."""

import errno
import time
from collections.abc import Iterator
from pathlib import Path

import stress_corpus as corpus
from stress_load import Editor, Searcher, TaskWriter, running
from stress_rig import Figure, Rig, check, refusal, wait_until

DISK_MB = 96
FILES = 1_000
EXCUSE = "disk is full"


def fill(ballast: Path) -> None:
    with ballast.open("ab", buffering=0) as file:
        try:
            while True:
                file.write(bytes(1 << 20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise


def run(rig: Rig) -> Iterator[Figure]:
    rig.mount_tmpfs(rig.home, f"size={DISK_MB}m")
    repo, ballast = rig.base / "shop", rig.home / "ballast"
    steady, saved = corpus.paths("steady", 50), corpus.paths("saved", rig.scaled(FILES, at_least=100))
    corpus.write(repo, steady + saved + Editor.FILES)
    rig.configure(editable=repo)
    rig.start()
    corpus.wait_until_read(rig, repo)

    writers = [TaskWriter(rig.bridge(), repo) for _ in range(3)]
    editor, searcher = Editor(rig.bridge(), repo), Searcher(rig.bridge(), repo, steady)

    def search() -> dict[str, object]:
        return rig.call("search_code", repo=str(repo), query="order")

    # The daemon frees some of its own files, and its logs have room inside them, so one filling is not enough.
    def is_all_refused() -> bool:
        fill(ballast)
        load.raise_failure()
        return all(worker.refusals >= 10 for worker in [*writers, editor])

    with running([*writers, editor, searcher], excuse=EXCUSE) as load:
        wait_until("every write to be refused", is_all_refused)
        corpus.write(repo, saved, revision=1)
        wait_until("a search to give the cause", lambda: is_all_refused() and EXCUSE in str(search().get("note")))
        check(not search()["complete"], "saves cannot be stored, but a search claims to be complete")
        searches = len(searcher.seconds)
        wait_until("more searches", lambda: is_all_refused() and len(searcher.seconds) >= searches + 10)
        ballast.unlink()
        freed = time.monotonic()
        load.wait_for_progress()
        corpus.wait_until_read(rig, repo)
        recovered = time.monotonic() - freed
    check(rig.call("get_status")["pid"] == rig.pid, "the daemon did not outlive the full disk")
    check(not searcher.refusals, f"{searcher.refusals} searches were refused")
    corpus.check_agreement(rig, repo)
    yield "Writes and edits refused, naming the full disk", f"{sum(one.refusals for one in [*writers, editor]):,}"
    yield "From free space to a complete index, with no restart", f"{recovered:.1f} s"

    for revision, (name, stop) in enumerate([("`kill -9`", rig.kill), ("`shutdown`", rig.shut_down)], start=2):
        stop()
        fill(ballast)
        corpus.write(repo, saved, revision)
        error = refusal(rig.start) or refusal(search)
        check(error is None or EXCUSE in str(error), f"a start on a full disk said: {error}")
        yield f"A start on a full disk after {name}", "refused, naming the full disk" if error else "it answers"
        ballast.unlink()
        rig.start()
        corpus.check_agreement(rig, repo)
    writes, changes = sum(writer.verify(rig) for writer in writers), editor.verify(rig)
    yield "Acknowledged and kept", f"{writes:,} task writes, {changes:,} changes of three files"
