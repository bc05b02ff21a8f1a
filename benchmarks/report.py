"""Times `report` and `compare` on a recorded ten-drone run of the usual length, and on one ten times as long."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure(*arguments: object) -> str:
    """One command in a process of its own, start-up included."""
    began_s = time.perf_counter()
    command = [sys.executable, "-m", "reflex_supervisor", *map(str, arguments)]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    cpu_s, wall_s = usage.ru_utime + usage.ru_stime, time.perf_counter() - began_s
    return f"{cpu_s:6.1f} s CPU {wall_s:6.1f} s wall {usage.ru_maxrss / 1024:5.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, nargs="+", default=[30, 300])
    parser.add_argument("--scenario", default="stress")
    parser.add_argument("--drones", type=int, default=10)
    options = parser.parse_args()
    for minutes in options.minutes:
        with tempfile.TemporaryDirectory() as scratch:
            run = Path(scratch, "run")
            measure("run", options.scenario, "--drones", options.drones, "--minutes", minutes, "--out", run)
            print(f"{minutes:5g} min  report ", measure("report", run), flush=True)
            print(f"{minutes:5g} min  compare", measure("compare", run, run, "--out", Path(scratch, "out")), flush=True)


if __name__ == "__main__":
    main()
