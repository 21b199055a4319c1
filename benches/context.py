"""gather_context on a copy of Flask, with the real context7 and serena: size, recall and time.

    tests/peers/install-upstreams
    python3 benches/context.py FLASK

FLASK is the source distribution of Flask 3.1.2. context7 calls a loopback mock, which ranks the sections of
Flask's docs/ by BM25. The copy has no docs/, so that those answers must come through context7.
"""

import argparse
import importlib
import json
import math
import os
import re
import shutil
import statistics
import sys
import threading
import time
import tomllib
from collections import Counter
from pathlib import Path

from harness import KEYWORDS_ONLY, Daemon, Json, report, scratch_daemon, scratch_folder

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "tests/peers"))
upstreams = importlib.import_module("upstreams")

FLASK = {"id": "/pallets/flask", "title": "Flask", "description": "A web framework.", "versions": ["3.1.2"]}
SECTIONS_PER_REPLY = 10
BYTES_PER_TOKEN = 4


def words(text: str) -> list[str]:
    return [word.removesuffix("s") for word in re.findall(r"[a-z0-9]+", text.lower())]


class Manual:
    """What the mock serves."""

    def __init__(self, folder: Path) -> None:
        self.sections = []
        for page in sorted(folder.rglob("*.rst")):
            parts = re.split(r"^(\S.*)\n[-=~`]{4,}\n", page.read_text(), flags=re.MULTILINE)
            for title, body in zip(parts[1::2], parts[2::2], strict=True):
                self.sections.append(f"### {title}\n\nSource: docs/{page.relative_to(folder)}\n\n{body.strip()}")
        self.counts = [Counter(words(section)) for section in self.sections]
        self.holders = Counter(word for counts in self.counts for word in counts)
        self.mean_length = statistics.mean(counts.total() for counts in self.counts)
        self.is_answering = threading.Event()
        self.is_answering.set()

    def search(self, query: str) -> list[str]:
        self.is_answering.wait()

        def score(position: int) -> float:
            counts = self.counts[position]
            damping = 0.3 + 0.9 * counts.total() / self.mean_length
            return sum(
                math.log(len(self.counts) / self.holders[word]) * counts[word] / (counts[word] + damping)
                for word in words(query)
                if word in counts
            )

        best = sorted(range(len(self.sections)), key=score, reverse=True)[:SECTIONS_PER_REPLY]
        return [self.sections[position] for position in best]


def gather(daemon: Daemon, repo: Path, prompt: str) -> tuple[Json, str, float]:
    """The structured reply, its text, and the seconds that it took."""
    started = time.perf_counter()
    result = daemon.mcp.result("gather_context", prompt=prompt, repo=str(repo))
    return result["structuredContent"], result["content"][0]["text"], time.perf_counter() - started


def late(reply: Json) -> list[str]:
    return [source["name"] for source in reply["sources"] if source["status"] == "timeout"]


def p90_of(samples: list[float]) -> float:
    return statistics.quantiles(samples, n=10, method="inclusive")[-1]


def report_size(name: str, sent: list[int], raw: list[int]) -> bool:
    """A few huge raw replies flatter the total, so the median prompt must meet the target too."""
    total = 1 - sum(sent) / sum(raw)
    median = statistics.median(1 - ours / theirs for ours, theirs in zip(sent, raw, strict=True))
    figure = f"{total:.1%} smaller ({sum(sent)} of {sum(raw)} tokens), median prompt {median:.1%}"
    return report(name, figure, "50% smaller", min(total, median) >= 0.5)


def measure(daemon: Daemon, repo: Path, manual: Manual, labels: list[Json]) -> bool:
    daemon.command("index", "--wait", str(repo))
    if all(late(gather(daemon, repo, "Flask blueprint class")[0]) for _ in range(30)):
        sys.exit("the servers did not start")
    kept, raw, sent, structured, times, statuses = 0, [], [], [], [], Counter[str]()
    for label in labels:
        reply, text, seconds = gather(daemon, repo, label["prompt"])
        raw.append(reply["metrics"]["raw_tokens"])
        sent.append(math.ceil(len(text.encode()) / BYTES_PER_TOKEN))
        structured.append(math.ceil(len(json.dumps(reply, separators=(",", ":"))) / BYTES_PER_TOKEN))
        times.append(seconds)
        statuses.update(f"{source['name']} {source['status']}" for source in reply["sources"])
        if any(label["best"] in result["text"] for result in reply["results"]):
            kept += 1
        else:
            print(f"     not kept: {label['prompt']} (late: {late(reply)})")
    print(f"     sources: {dict(sorted(statuses.items()))}; load average {os.getloadavg()[0]:.1f}")
    # serena parses a file when it is first asked about it.
    again = [gather(daemon, repo, label["prompt"])[2] for label in labels]
    print(f"     the same prompts again: p90 {p90_of(again):.2f} s, median {statistics.median(again):.2f} s")

    manual.is_answering.clear()
    hanging = [gather(daemon, repo, label["prompt"]) for label in labels[-5:]]
    manual.is_answering.set()
    if not all("context7" in late(reply) for reply, _, _ in hanging):
        sys.exit("context7 did not hang")

    p90 = p90_of(times)
    worst = max(seconds for _, _, seconds in hanging)
    outcomes = [
        report_size("reply as text", sent, raw),
        report_size("reply as JSON", structured, raw),
        report("best item kept", f"{kept} of {len(labels)}", "90%", kept >= 0.9 * len(labels)),
        report("warm", f"p90 {p90:.2f} s, median {statistics.median(times):.2f} s", "p90 under 2 s", p90 < 2),
        report("one server hanging", f"worst {worst:.2f} s of {len(hanging)}", "5 s", worst <= 5),
    ]
    return all(outcomes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("flask", type=Path)
    flask = parser.parse_args().flask
    labels = tomllib.loads((HERE / "context_prompts.toml").read_text())["prompts"]
    manual = Manual(flask / "docs")
    with scratch_folder() as folder, upstreams.serving(upstreams.Context7Api(FLASK, manual.search)) as api:
        repo = shutil.copytree(flask, folder / "flask", ignore=shutil.ignore_patterns("docs"))
        with scratch_daemon(KEYWORDS_ONLY + upstreams.context7(api) + upstreams.serena(folder / "serena")) as daemon:
            return 0 if measure(daemon, repo, manual, labels) else 1


if __name__ == "__main__":
    sys.exit(main())
