"""Stresses a daemon, and checks that no acknowledged write is lost and no request goes unanswered.

Prints a Markdown table of figures. The exit status is 1 if a check failed. Linux only.
"""

import argparse
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterator

import stress_checkout
import stress_damage
import stress_disk
import stress_kills
import stress_limits
import stress_panics
from harness import scratch_folder
from stress_rig import CheckError, Figure, Rig, check

SCENARIOS: dict[str, Callable[[Rig], Iterator[Figure]]] = {
    "checkout": stress_checkout.run,
    "panics": stress_panics.run,
    "kills": stress_kills.run,
    "disk": stress_disk.run,
    "damage": stress_damage.run,
    "limits": stress_limits.run,
}
MOUNTS_A_TMPFS = {"disk", "limits"}
# Its mounts are seen by nobody else and end with it, and it needs no privilege.
PRIVATE_MOUNTS = ["unshare", "--user", "--map-root-user", "--mount"]
LONGEST_SCENARIO_SECONDS = 600


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def give_up(number: int, _: object) -> None:
    raise CheckError(f"it was ended by {signal.Signals(number).name}")


def run_here(name: str, scale: float) -> bool:
    for number in (signal.SIGALRM, signal.SIGTERM):
        signal.signal(number, give_up)
    signal.alarm(LONGEST_SCENARIO_SECONDS)
    with scratch_folder() as base:
        rig = Rig(base, scale)
        try:
            for measure, figure in SCENARIOS[name](rig):
                print_row(f"`{name}`", measure, figure)
            check(not rig.silences, f"requests went unanswered: {rig.silences[:5]}")
            print_row(
                f"`{name}`", "Requests answered", f"{len(rig.seconds):,}, the slowest in {max(rig.seconds):.1f} s"
            )
        except Exception:
            traceback.print_exc()
            print(f"The end of the daemon's log:\n{rig.log()[-3000:]}", file=sys.stderr)
            return False
        finally:
            rig.close()
    return True


def run_apart(name: str, scale: float) -> bool:
    """In a process of its own, so that a failure leaves no thread or mount to the next scenario."""
    prefix = PRIVATE_MOUNTS if name in MOUNTS_A_TMPFS else []
    done = subprocess.run([*prefix, sys.executable, __file__, "--here", f"--scale={scale}", name], check=False)
    if done.returncode != 0:
        print_row(f"`{name}`", "**FAILED**", "see standard error")
    return done.returncode == 0


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=f"{', '.join(SCENARIOS)} (default: all)")
    parser.add_argument("--scale", type=float, default=1.0, help="share of the files, clients and rounds to use")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.scenarios) - set(SCENARIOS):
        parser.error(f"no scenario is named {', '.join(unknown)}; choose from {', '.join(SCENARIOS)}")
    if options.here:
        return run_here(options.scenarios[0], options.scale)
    started, names = time.monotonic(), options.scenarios or list(SCENARIOS)
    print("| Scenario | Measure | Figure |\n|---|---|---|", flush=True)
    passed = sum(run_apart(name, options.scale) for name in names)
    elapsed = time.monotonic() - started
    print_row("All", f"Scenarios passed at scale {options.scale:g}", f"{passed} of {len(names)}, in {elapsed:.0f} s")
    return passed == len(names)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
