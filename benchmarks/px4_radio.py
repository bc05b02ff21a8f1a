"""Flies stock PX4 instances as real vehicles, through a bad radio: python benchmarks/px4_radio.py --out runs/radio

Three crossing plans are imported and flown with `--link mavlink`. D1's link is cut for 10 s. Another ground station
then lands D2 part of the way and holds it, and the operator takes it back. Needs PX4's default ports.
"""

import argparse
import contextlib
import heapq
import itertools
import json
import os
import random
import secrets
import select
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from live_graph import COMMAND_LINE, LiveGraph, until
from plan_files import HOME, degrees, item, plan_text, waypoint
from pymavlink.dialects.v20 import common as mavlink
from vehicles.px4.udp_autopilot import pack

from reflex_supervisor.core.link_settings import Px4Settings
from reflex_supervisor.vehicles.px4 import protocol
from reflex_supervisor.vehicles.px4.installation import find_px4
from reflex_supervisor.vehicles.px4.processes import ProcessGroup

DELAY_S, LOSS, CUT_S = 0.3, 0.1, 10
PADS = ((0, 0), (50, 0), (100, 0))
ROUTES = (
    ((100, 120), (0, 120), (100, 40)),
    ((50, 160), (-20, 70), (120, 70)),
    ((0, 120), (100, 120), (0, 40)),
)
API_PORT, STATION_PORT, RADIO_PORT = 14540, 18570, 15540
LOOPBACK = "127.0.0.1"
# PX4's timer battery is slowed to a quarter of an hour; its failsafe waits out the cut.
PARAMETERS = {"SIM_BAT_DRAIN": 900, "SIM_BAT_MIN_PCT": 0, "COM_DL_LOSS_T": 20, "COM_RC_IN_MODE": 4}


class Relay(threading.Thread):
    """Between one instance and the link. Each datagram is delayed, or lost."""

    def __init__(self, instance: int) -> None:
        super().__init__(daemon=True)
        self.cut, self._instance, self._random = False, instance, random.Random(instance)

    def run(self) -> None:
        air, ground = (socket.socket(socket.AF_INET, socket.SOCK_DGRAM) for _ in range(2))
        air.bind((LOOPBACK, API_PORT + self._instance))
        ground.bind((LOOPBACK, 0))
        onward = {air: (ground, RADIO_PORT + self._instance), ground: (air, API_PORT + 40 + self._instance)}
        in_flight, order = [], itertools.count()
        while True:
            wait_s = max(0, in_flight[0][0] - time.monotonic()) if in_flight else None
            for source in select.select([air, ground], [], [], wait_s)[0]:
                data = source.recv(4096)
                if not self.cut and self._random.random() >= LOSS:
                    heapq.heappush(in_flight, (time.monotonic() + DELAY_S, next(order), data, *onward[source]))
            while in_flight and in_flight[0][0] <= time.monotonic():
                *_, data, sender, port = heapq.heappop(in_flight)
                sender.sendto(data, (LOOPBACK, port))


@contextlib.contextmanager
def stock_px4(folder: Path, first_instance: int) -> Iterator[None]:
    px4 = find_px4(Px4Settings())
    with contextlib.closing(ProcessGroup(os.getpid())) as processes:
        for instance, pad in enumerate(PADS, first_instance):
            (own := folder / f"instance_{instance}").mkdir()
            home = zip(("LAT", "LON", "ALT"), (*degrees(*pad), HOME.altitude), strict=True)
            environment = {"PX4_SIM_MODEL": "sihsim_quadx", **{f"PX4_HOME_{key}": str(value) for key, value in home}}
            environment |= {f"PX4_PARAM_{name}": str(value) for name, value in PARAMETERS.items()}
            command = [str(px4.executable), "-d", "-i", str(instance), "-w", str(own), str(px4.startup_files)]
            processes.start(own.name, command, os.environ | environment, own / "px4.log")
        time.sleep(20)  # as an operator waits for the vehicles to be ready
        processes.share_the_processor()
        yield


def write_site(folder: Path, first_instance: int) -> list[str]:
    """Returns the arguments of `up`."""
    plans = [folder / f"D{number}.plan" for number in (1, 2, 3)]
    for path, pad, route in zip(plans, PADS, ROUTES, strict=True):
        path.write_text(plan_text([item(22, altitude=30), *(waypoint(*point, 30) for point in route), item(20)], pad))
    subprocess.run([*COMMAND_LINE, "import-plan", *plans, "--out", folder / "site.yaml"], check=True)
    vehicles = [
        {"name": path.stem, "system_id": instance + 1, "url": f"udpin://{LOOPBACK}:{RADIO_PORT + instance}"}
        for instance, path in enumerate(plans, first_instance)
    ]
    (folder / "fleet.yaml").write_text(json.dumps({"energy": {"hover_drain": 0.115}, "vehicles": vehicles}))
    return [folder / "site.yaml", "--link", "mavlink", "--fleet", folder / "fleet.yaml"]


def from_another_station(instance: int, message: protocol.Message) -> None:
    fields = message.fields | {"target_system": instance + 1, "target_component": 1}
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.sendto(pack(mavlink.MAVLink(None, 255, 190), message.name, fields), (LOOPBACK, STATION_PORT + instance))


def drill(graph: LiveGraph, relay: Relay, second_instance: int, token: str) -> None:
    def note(text: object) -> None:
        print(f"{graph.now_s:6.1f} s  {text}", flush=True)

    def speed(index: int) -> float:
        return float(abs(complex(graph.state.vx[index], graph.state.vy[index])))

    graph.fly_on(5)
    note(graph.order("start", token=token)["message"])
    until(lambda: graph.state.y[0] > 30 and speed(0) > 4)
    relay.cut = True
    note("D1's link is cut")
    graph.fly_on(CUT_S)
    relay.cut = False
    note("D1's link is back")
    until(lambda: graph.now_s - graph.state.time_s[0] < 1 and speed(0) > 2)
    note("D1 flies on")
    until(lambda: speed(1) > 4)
    height_m = graph.state.z[1]
    from_another_station(second_instance, protocol.set_mode(protocol.FlightMode.LAND))
    note("another station lands D2")
    until(lambda: graph.state.piloted[1])
    note("D2 counts as piloted")
    until(lambda: graph.state.z[1] < height_m - 8)
    from_another_station(second_instance, protocol.set_mode(protocol.FlightMode.HOLD))
    graph.fly_on(8)
    note(graph.order("readmit", "D2", token)["message"])
    until(lambda: not graph.state.piloted[1])
    note(graph.order("resume", "D2", token)["message"])
    until(lambda: not graph.state.airborne.any(), 600)
    note("all are down")
    graph.fly_on(15)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--first-instance", type=int, default=0, choices=range(8))
    given = parser.parse_args()
    folder, first, token = given.out.resolve(), given.first_instance, secrets.token_hex(16)
    folder.mkdir(parents=True)
    arguments = [*write_site(folder, first), "--set", "px4.fix_parameters=true"]
    relays = [Relay(first + number) for number in range(len(PADS))]
    for relay in relays:
        relay.start()
    with stock_px4(folder, first), LiveGraph(folder, *arguments, environment={"REFLEX_OPERATOR_TOKEN": token}) as graph:
        drill(graph, relays[0], first + 1, token)
        summary = graph.finish()
    print(json.dumps({key: summary[key] for key in ("missions", "separation_losses", "nearest_m", "alarms")}))


if __name__ == "__main__":
    main()
