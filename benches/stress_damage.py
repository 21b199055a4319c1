"""The index's files are overwritten, cut short or deleted, under a stopped daemon and under a running one."""

import itertools
import os
import random
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path

import stress_corpus as corpus
from stress_load import TaskWriter, running
from stress_rig import Figure, RefusedError, Rig, check, wait_until

FILES = 2_000


def overwrite(file: Path) -> None:
    """The middle only, so that its header and footer still look right."""
    size = file.stat().st_size
    with file.open("r+b") as opened:
        opened.seek(size // 10)
        opened.write(random.randbytes(size * 8 // 10))


def cut_short(file: Path) -> None:
    os.truncate(file, file.stat().st_size // 3)


HARMS: dict[str, Callable[[Path], None]] = {"overwritten": overwrite, "cut short": cut_short, "deleted": Path.unlink}
TARGETS = {"`index.db`": "index.db", "`keywords/`": "keywords/*"}


def wait_for_right_answers(rig: Rig, repo: Path, files: list[str]) -> None:
    """Until then, an answer may say that it is incomplete or that the index is being rebuilt, but may not be wrong."""

    def is_right(path: str) -> bool:
        try:
            explored = client.call("explore_code", repo=str(repo), target=path)
            reply = client.call("search_code", repo=str(repo), query=corpus.marker(path, 0))
        except RefusedError as error:
            check("being rebuilt" in str(error), f"a call on a damaged index was refused with: {error}")
            return False
        check(not explored["complete"] or corpus.marker(path, 0) in str(explored), f"{path} is not {explored}")
        check(not reply["complete"] or corpus.found(reply) == [path], f"a search for the word of {path} gave {reply}")
        return bool(explored["complete"] and reply["complete"])

    with closing(rig.client()) as client:
        wait_until("right answers", lambda: all(map(is_right, random.sample(files, 50))))


def run(rig: Rig) -> Iterator[Figure]:
    repo, files = rig.base / "shop", corpus.paths("steady", rig.scaled(FILES, at_least=200))
    corpus.write(repo, files)
    rig.configure()
    rig.start()
    corpus.wait_until_read(rig, repo)
    writer, revisions = TaskWriter(rig.bridge(), repo), itertools.count()

    def damage(pattern: str, harm: Callable[[Path], None]) -> None:
        harmed = list(rig.data.glob(pattern))
        check(harmed, f"there is no {pattern} to damage")
        for file in harmed:
            # A merge may have replaced it meanwhile.
            with suppress(FileNotFoundError):
                harm(file)

    for (target, pattern), is_running in itertools.product(TARGETS.items(), [False, True]):
        seconds = []
        for harm in HARMS.values():
            # Also for a running daemon: all data is then in the file, not in its log or in SQLite's memory.
            rig.shut_down()
            if is_running:
                rig.start()
                corpus.wait_until_read(rig, repo)
            damage(pattern, harm)
            started, pid = time.monotonic(), rig.pid
            rig.start()
            with running([writer]):
                wait_for_right_answers(rig, repo, files)
                seconds.append(time.monotonic() - started)
                corpus.write(repo, corpus.paths("saved", 20), next(revisions))
                corpus.check_agreement(rig, repo)
            check(not is_running or rig.call("get_status")["pid"] == pid, "the daemon did not outlive the damage")
        measure = f"{target} {', '.join(HARMS)} while {'running' if is_running else 'stopped'}"
        yield measure, f"right again in {', '.join(f'{one:.1f}' for one in seconds)} s"
    yield "Task writes meanwhile, none refused or lost", f"{writer.verify(rig):,}"
