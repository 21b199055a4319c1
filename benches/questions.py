"""Queries made from a folder of C, so that a benchmark needs no labels."""

import random
import re
from pathlib import Path

# A kernel-doc comment's first line: the function, and what it does.
SUMMARY = re.compile(r"^/\*\*\n \* (\w+)(?:\(\))? - ([A-Za-z][\w ,'-]{25,90})\.?$", re.MULTILINE)


def from_comments(folder: Path, count: int) -> list[str]:
    """Seeded and distinct: three sentences for each identifier."""
    files = sorted(folder.rglob("*.c"))
    chooser = random.Random(1)
    chooser.shuffle(files)
    queries: dict[str, None] = {}
    for file in files:
        if found := SUMMARY.findall(file.read_text(errors="replace")):
            name, sentence = chooser.choice(found)
            queries[name if len(queries) % 4 == 3 else sentence] = None
        if len(queries) == count:
            return list(queries)
    raise SystemExit(f"{folder} has too few documented functions: use a part of Linux's source")
