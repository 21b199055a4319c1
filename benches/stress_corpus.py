"""Generated source files that each hold a word of their own, and the check that an index agrees with them."""

import hashlib
import random
import re
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from harness import Json
from stress_rig import Client, Rig, check, wait_until

SEARCHED_FILES = 100
WORDS = ["order", "invoice", "parcel", "ledger", "refund", "basket", "tariff", "route", "stock", "receipt", "quota"]


def marker(path: str, revision: int) -> str:
    """A word that is in no other file or revision, and that spelling correction takes for no other."""
    digest = hashlib.sha256(f"{path} {revision}".encode()).digest()
    return "".join("bcdfghjklmnpqrtvwxz"[byte % 19] for byte in digest[:14])


def source(path: str, revision: int) -> str:
    """About 1 KB of Python."""
    word = marker(path, revision)
    rng = random.Random(word)
    functions = [f"def {word}():\n    return {revision}\n"]
    for _ in range(5):
        a, b, c = rng.sample(WORDS, 3)
        functions.append(
            f'def {a}_of_{b}_{rng.randrange(1000)}({c}):\n    """Works out the {a} for each {b} of a {c}."""\n'
            f"    total = sum(item.{a} for item in {c}.{b}s)\n    return round(total * {rng.random():.4f}, 2)\n"
        )
    return "\n\n".join(functions)


def paths(folder: str, count: int) -> list[str]:
    return [f"{folder}/part{number // 100}/module{number}.py" for number in range(count)]


def write(root: Path, files: Iterable[str], revision: int = 0) -> None:
    for path in files:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(source(path, revision))


def found(reply: Json) -> list[str]:
    return [hit["path"] for hit in reply["results"]]


def wait_until_read(rig: Rig, root: Path) -> None:
    wait_until(f"{root.name} to be read", lambda: rig.call("search_code", repo=str(root), query="order")["complete"])


def check_absent(client: Client, root: Path, word: str) -> None:
    reply = client.call("search_code", repo=str(root), query=word)
    check(reply["complete"] and not found(reply), f"{word} is in no file, but a search gave {reply}")


def check_agreement(rig: Rig, root: Path) -> int:
    """The index lists just the files on disk, with their hashes, and finds a sample of them. Returns their number."""
    wait_until_read(rig, root)
    files = (file for file in root.rglob("*") if file.is_file() and ".git" not in file.parts)
    on_disk = {str(file.relative_to(root)): file.read_bytes() for file in files if "node_modules" not in file.parts}
    expected = {(path, hashlib.sha256(content).hexdigest()) for path, content in on_disk.items()}
    route = f"/api/v1/code/repositories/{rig.status(root)['id']}/files?limit=1000"
    listed: set[tuple[str, str]] = set()
    cursor = ""
    while cursor is not None:
        page = rig.http("GET", f"{route}&cursor={cursor}")
        listed |= {(item["file_path"], item["content_hash"]) for item in page["items"] if not item["is_directory"]}
        cursor = page["next_cursor"]
    check(listed == expected, f"index and disk differ in {len(listed ^ expected)}: {sorted(listed ^ expected)[:4]}")

    words = [(path, match[1]) for path in sorted(on_disk) if (match := re.match(rb"def (\w{14})\(", on_disk[path]))]
    check(words, f"{root} holds nothing to search for")
    with closing(rig.client()) as client:
        for path, word in random.sample(words, min(SEARCHED_FILES, len(words))):
            reply = client.call("search_code", repo=str(root), query=word.decode())
            check(found(reply)[:1] == [path], f"a search for the word of {path} gave {reply}")
    return len(listed)
