"""The kinematic loop's speed as a multiple of real time, start-up excluded, and its memory.

With --baseline, another simulator is timed in each round too. Its command is given the fleet sizes as arguments, and
must print one JSON object from size to speed.
"""

import argparse
import json
import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from report import measure

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.runtime.simulation import Simulation
from reflex_supervisor.runtime.warm_up import warm_up

MINUTES = {10: 30, 100: 10, 1000: 5}  # by fleet size; each is several laps with their landings


def speed(name: str, settings: Settings, record: bool = False) -> float:
    info, began = describe_run(load_scenario(name, settings), settings), []

    def stop() -> bool:  # first asked once everything is built
        began[:] = began or [time.perf_counter()]
        return False

    with tempfile.TemporaryDirectory() as scratch:
        summary = (
            Simulation(info, out=Path(scratch, "run") if record else None, history=False).run(until=stop).summary()
        )
        return summary["sim_seconds"] / (time.perf_counter() - began[0])


def one_round(seed: int, baseline: str | None) -> dict[str, float]:
    speeds = {
        f"generated, {drones} drones": speed(
            "generated", Settings(drones=drones, minutes=long, model="none", seed=seed)
        )
        for drones, long in MINUTES.items()
    }
    speeds["stress, recorded"] = speed("stress", Settings(seed=seed), record=True)
    if baseline:
        printed = subprocess.run([*shlex.split(baseline), *map(str, MINUTES)], capture_output=True, check=True).stdout
        speeds |= {f"baseline, {drones} drones": factor for drones, factor in json.loads(printed).items()}
    return speeds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", metavar="COMMAND")
    parser.add_argument("--rounds", type=int, default=3, help="each on maps of its own")
    parser.add_argument("--memory", action="store_true", help="measure whole commands instead")
    options = parser.parse_args()
    warm_up()
    if options.memory:
        print("--help:", measure("--help"))
        for scenario, drones, minutes in ("stress", 10, 30), ("stress", 10, 300), ("generated", 1000, 5):
            with tempfile.TemporaryDirectory() as scratch:
                flown = measure(
                    "run", scenario, "--drones", drones, "--minutes", minutes, "--out", Path(scratch, "run")
                )
            print(f"{scenario}, {drones} drones, {minutes} min, recorded: {flown}", flush=True)
        return
    rounds = [one_round(7001 + number, options.baseline) for number in range(options.rounds)]
    for name in rounds[0]:
        speeds = [each[name] for each in rounds]
        print(f"{name:24}{statistics.median(speeds):8.1f}x  ({min(speeds):.1f}-{max(speeds):.1f})")


if __name__ == "__main__":
    main()
