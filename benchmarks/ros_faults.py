"""Kills and freezes each node of a live graph in turn, each time while the backstop holds one drone off another.

python benchmarks/ros_faults.py --out runs/faults [--nodes backstop,vehicle] [-- options of `up`]
"""

import argparse
import json
import os
import signal
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from ros_graph import flying, spin

from reflex_supervisor.core.topics import COMMAND, STATE
from reflex_supervisor.core.vocabulary import Cause
from reflex_supervisor.nodes.bus import Bus
from reflex_supervisor.runtime.live.inputs import Newest

MOVING_MPS = 3.0
AFTERWARDS_S = 90  # so that a battery which the stops have cost too much would show


class Drill:
    def __init__(self, bus: Bus) -> None:
        self._bus, self._state, self._commands = bus, Newest(), Newest()
        bus.subscribe(STATE, self._state.offer)
        bus.subscribe(COMMAND, self._commands.offer)

    def strike(self, node: str, number: signal.Signals) -> dict:
        self._until(self._in_conflict)
        pid, began_s, struck_s = self._bus.notices[node].pid, time.monotonic(), self._state.frame.header.time_s
        os.kill(pid, number)
        self._until(lambda: self._bus.notices[node].pid != pid)
        back_s, rejoined_s = time.monotonic() - began_s, self._commands.frame.header.time_s
        self._until(lambda: self._commands.frame.header.time_s > rejoined_s + 0.5 and self._flies_on())
        return {
            "node": node,
            "signal": number.name,
            "at_s": round(struck_s, 1),
            "back_after_s": round(back_s, 1),
            "flying_after_s": round(self._state.frame.header.time_s - struck_s, 1),
        }

    def _in_conflict(self) -> bool:
        state, commands = self._state.frame, self._commands.frame
        return bool(state and commands and ((commands.cause == Cause.TRAFFIC) & self._moving()).any())

    def _flies_on(self) -> bool:
        commands = self._commands.frame
        return bool(((commands.cause == Cause.NONE) & (commands.speed > 0) & self._moving()).any())

    def _moving(self) -> np.ndarray:
        return np.hypot(self._state.frame.vx, self._state.frame.vy) > MOVING_MPS

    def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            if self._bus.end:
                raise SystemExit("the run ended before the drill did; give it more --minutes")
            self._bus.wait(0.05)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--nodes", default="vehicle,supervisor,backstop,recorder,viewer")
    parser.add_argument("more", nargs="*")
    given = parser.parse_args()
    with flying(["stress", *given.more], given.out) as (bus, summary):
        drill = Drill(bus)
        for number in (signal.SIGKILL, signal.SIGSTOP):
            for node in given.nodes.split(","):
                print(json.dumps(drill.strike(node, number)), flush=True)
        spin(bus, AFTERWARDS_S)
    shown = ("sim_seconds", "missions", "collisions", "separation_losses", "flat_batteries", "frames_missed", "alarms")
    print(json.dumps({key: summary[key] for key in shown}))


if __name__ == "__main__":
    main()
