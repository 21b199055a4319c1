"""Keyword search over a very large repository, beside a small one: time, memory and latency."""

import argparse
import os
import statistics
import sys
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import questions
from harness import Daemon, report, scratch_daemon, time_ms

MAX_FILE_BYTES = 2 << 20


@dataclass
class Reading:
    megabytes: float
    seconds: float


def text_megabytes(folder: Path) -> float:
    """Of the files that are neither too large nor binary. This also warms the page cache."""
    files = (file for file in folder.rglob("*") if file.is_file() and not file.is_symlink())
    texts = (file.read_bytes() for file in files if file.stat().st_size <= MAX_FILE_BYTES)
    return sum(len(text) for text in texts if b"\0" not in text) / 1e6


def read(daemon: Daemon, folder: Path) -> Reading:
    megabytes, started = text_megabytes(folder), time.perf_counter()
    while not daemon.mcp.call("search_code", repo=str(folder), query="main")["complete"]:
        pass
    reading = Reading(megabytes, time.perf_counter() - started)
    files = daemon.settled(folder)["total_files"]
    if files * 2 < sum(len(names) for _, _, names in os.walk(folder)):
        raise SystemExit(f"Only {files} files of {folder} were indexed. See `wellread status` there.")
    print(f"     {folder.name}: {files} files, {megabytes:.0f} MB of text, complete after {reading.seconds:.1f} s")
    return reading


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("small", type=Path, help="Django's source")
    parser.add_argument("large", type=Path, help="Linux's source")
    arguments = parser.parse_args()
    large_folder = arguments.large.resolve()
    queries = questions.from_comments(large_folder, 200)

    def read_small() -> Reading:
        with scratch_daemon() as daemon:
            return read(daemon, arguments.small.resolve())

    before = read_small()
    with scratch_daemon() as daemon:
        large = read(daemon, large_folder)
        search = partial(daemon.mcp.call, "search_code", repo=str(large_folder), limit=10)
        times = [time_ms(partial(search, query=query))[0] for query in queries]
        peak, disk = daemon.peak_megabytes(), daemon.counters()["store_bytes"] / 1e6
    # A slow moment during the short run would flatter the ratio.
    small = min(before, read_small(), key=lambda reading: reading.seconds)
    more_time, more_text = large.seconds / small.seconds, large.megabytes / small.megabytes
    median, tail = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"     on disk: {disk:.0f} MB")
    return all(
        [
            report(
                "time",
                f"{more_time:.1f} times as long",
                f"at most {more_text:.1f}, as the text",
                more_time <= more_text,
            ),
            report("peak memory", f"{peak:.0f} MB", "under 1500 MB", peak < 1500),
            report("query", f"median {median:.1f} ms, p95 {tail:.1f} ms", "p95 under 100 ms", tail < 100),
        ]
    )


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
