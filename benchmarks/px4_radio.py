"""Flies stock PX4 instances as real vehicles, through one bad radio: python benchmarks/px4_radio.py DRILL --out FOLDER

The radio delays by 0.3 s each way and loses 10 %. Only preflight changes a flight parameter. Harm is judged from the
simulators' own positions. Needs PX4's default ports.
"""

import argparse
import contextlib
import json
import math
import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from live_graph import LiveGraph, until
from platformdirs import user_cache_path
from vehicles.px4.observer import Observer
from vehicles.px4.relay import LOOPBACK, Relay

from reflex_supervisor.core.geodesy import DEFAULT_ORIGIN
from reflex_supervisor.core.link_settings import Px4Settings
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.vehicles.px4 import protocol
from reflex_supervisor.vehicles.px4.installation import find_px4
from reflex_supervisor.vehicles.px4.sitl import Sitl

DELAY_S, LOSS, RADIO_PORT = 0.3, 0.1, 15540
PAD_GAP_M, LEG_M = 50, 150
BOOT_S = 15  # as an operator waits for the vehicles to be ready
LONGEST_FLIGHT_S = 900


def site(vehicles: int) -> Scenario:
    """Each flies to the far end of the opposite lane and back, so that all routes cross at one point."""
    lanes = [PAD_GAP_M * number for number in range(vehicles)]
    corners = [[-80, -80], [lanes[-1] + 80, -80], [lanes[-1] + 80, LEG_M + 80], [-80, LEG_M + 80]]
    layout = {
        "size": [lanes[-1] + 100, LEG_M + 100],
        "origin": DEFAULT_ORIGIN,
        "floor": 20,
        "ceiling": 80,
        "waypoints": {f"W{number}": [x, LEG_M] for number, x in enumerate(reversed(lanes))},
        "fence": {"inclusions": [{"polygon": corners}]},
    }
    drones = [{"name": f"D{n + 1}", "pad": [x, 0], "mission": [f"W{n}"]} for n, x in enumerate(lanes)]
    energy = {"hover_drain": 0.1, "distance_drain": 0}
    return Scenario.model_validate(
        {"name": "radio", "cruise_altitude": 30, "map": layout, "drones": drones, "energy": energy}
    )


class Drill:
    """Each public method is one, and begins once the fleet is launched."""

    def __init__(self, graph: LiveGraph, relay: Relay, observer: Observer, given: argparse.Namespace) -> None:
        self._graph, self._relay, self._observer, self._given = graph, relay, observer, given

    def crossing(self) -> None:
        """The missions, undisturbed."""

    def battery(self) -> None:
        """Held in the air until the backstop lands it."""
        self._cruising(0)
        self._order("hold")

    def gnss(self) -> None:
        """D1's estimator comes to doubt its position, and then its receiver loses the sky."""
        self._cruising(0)
        self._set(0, "EKF2_GPS_V_NOISE", 5)
        for name, value, seconds in (("EKF2_GPS_P_NOISE", 10, 30), ("SIM_GPS_USED", 0, 9)):
            self._set(0, name, value)
            lost_at = self._observer.places[0]
            for _ in range(seconds // 3):
                self._graph.fly_on(3)
                self._note(
                    f"D1's error bound is {self._graph.state.error_m[0]:.1f} m, its speed {self._speed(0):.1f} m/s"
                )
        until(lambda: not self._graph.state.airborne[0] or not self._observer.armed[0], LONGEST_FLIGHT_S)
        self._note(
            f"D1 is down, {math.dist(lost_at[:2], self._observer.places[0][:2]):.0f} m from where it lost the sky"
        )
        self._graph.fly_on(20)
        self._order("land")

    def restart(self) -> None:
        """The vehicle node is killed, and its successor finds no compiled code."""
        self._cruising(0)
        shutil.rmtree(self._given.out / "cache")
        pid, killed_s = self._graph.pid("vehicle"), self._graph.now_s
        os.kill(pid, signal.SIGKILL)
        self._note("the vehicle node is killed")
        until(lambda: self._graph.now_s > killed_s + 1, LONGEST_FLIGHT_S)
        self._note("it is back")

    def pilot(self) -> None:
        """D1's link is cut for 8 s. Another ground station then asks D2 for Hold, and the operator takes it back."""
        self._cruising(0)
        self._relay.cut = {0}
        self._note("D1's link is cut")
        self._graph.fly_on(8)
        self._relay.cut = set()
        self._note("D1's link is back")
        self._cruising(1)
        pressed_at = self._observer.places[1]
        while not self._graph.state.piloted[1]:  # the radio may lose PX4's answer
            self._observer.send(1, protocol.set_mode(protocol.FlightMode.HOLD))
            self._note(f"another station asks D2 for Hold, at {self._speed(1):.1f} m/s")
            self._graph.fly_on(1.5)
        self._graph.fly_on(12)
        self._note(f"D2 is {math.dist(pressed_at, self._observer.places[1]):.1f} m on, at {self._speed(1):.1f} m/s")
        self._order("readmit", "D2")
        until(lambda: not self._graph.state.piloted[1])
        self._order("resume", "D2")

    def _order(self, kind: str, drone: str | None = None) -> None:
        self._note(self._graph.order(kind, drone, self._given.token)["message"])

    def _note(self, text: str) -> None:
        print(f"{self._graph.now_s:6.1f} s  {text}", flush=True)

    def _speed(self, index: int) -> float:
        return math.hypot(self._graph.state.vx[index], self._graph.state.vy[index])

    def _cruising(self, index: int) -> None:
        until(lambda: self._observer.places[index][1] > 25 and self._speed(index) > 3, LONGEST_FLIGHT_S)

    def _set(self, index: int, name: str, value: float) -> None:
        client, instance = find_px4(Px4Settings()).executable.with_name("px4-param"), self._given.first_instance + index
        subprocess.run([client, "--instance", str(instance), "set", name, str(value)], check=True, capture_output=True)
        self._note(f"D{index + 1}: {name} is {value}")


@contextlib.contextmanager
def stock_px4(scenario: Scenario, given: argparse.Namespace) -> Iterator[Relay]:
    px4 = Px4Settings(first_instance=given.first_instance)
    sitl = Sitl(scenario, Settings(link="sih", px4=px4), 1, given.out / "px4", os.getpid())
    sitl.parameters = {"SIM_BAT_DRAIN": given.battery_s, "SIM_BAT_MIN_PCT": 0}
    sitl.port_options = f"-r {given.port_rate}" + ("" if given.port_mode == "normal" else f" -m {given.port_mode}")
    instances = range(px4.first_instance, px4.first_instance + given.vehicles)
    relay = Relay([(px4.port + n, px4.port + 40 + n) for n in instances], RADIO_PORT, given.radio_rate, DELAY_S, LOSS)
    relay.start()
    with contextlib.closing(sitl.processes):
        sitl.start()
        time.sleep(BOOT_S)
        yield relay


def write_files(scenario: Scenario, given: argparse.Namespace) -> list[str | Path]:
    """Returns the arguments of `up`."""
    vehicles = [
        {"name": name, "system_id": instance + 1, "url": f"udpin://{LOOPBACK}:{RADIO_PORT}"}
        for instance, name in enumerate(scenario.names, given.first_instance)
    ]
    site_file, fleet_file = given.out / "site.yaml", given.out / "fleet.yaml"
    site_file.write_text(scenario.to_yaml())
    fleet_file.write_text(json.dumps({"energy": {"hover_drain": 103 / given.battery_s}, "vehicles": vehicles}))
    return [
        site_file,
        "--link",
        "mavlink",
        "--fleet",
        fleet_file,
        "--set",
        "px4.fix_parameters=true",
        "--minutes",
        "20",
    ]


def fly(given: argparse.Namespace) -> dict[str, Any]:
    scenario, environment = site(given.vehicles), {"REFLEX_OPERATOR_TOKEN": given.token}
    if given.drill == "restart":
        environment["NUMBA_CACHE_DIR"] = str(shutil.copytree(user_cache_path("reflex_supervisor"), given.out / "cache"))
    instances = range(given.first_instance, given.first_instance + given.vehicles)
    with (
        stock_px4(scenario, given) as relay,
        Observer(DEFAULT_ORIGIN, instances) as observer,
        LiveGraph(given.out, *write_files(scenario, given), environment=environment) as graph,
    ):
        graph.fly_on(5)
        graph.order("start", token=given.token)
        until(lambda: all(observer.armed))
        began_s, before, lowest = time.monotonic(), relay.offered.copy(), [100] * given.vehicles
        getattr(Drill(graph, relay, observer, given), given.drill)()
        deadline_s = began_s + LONGEST_FLIGHT_S
        while any(observer.armed) and time.monotonic() < deadline_s:
            lowest = list(map(min, lowest, observer.batteries))
            time.sleep(0.2)
        flown_s, offered = time.monotonic() - began_s, relay.offered - before
        return {
            "flown_s": round(flown_s),
            "still_armed": sum(observer.armed),
            "nearest_m": round(observer.nearest_m(), 1) if given.vehicles > 1 else None,
            "separation_losses": len(observer.separation_losses(scenario.map.separation)),
            "landed_at": [[round(value, 1) for value in place] for place in observer.places],
            "lowest_batteries": lowest,
            "px4_failsafes": [scenario.names[index] for index in observer.failsafes],
            "bytes_per_vehicle_second": {way: round(size / flown_s / given.vehicles) for way, size in offered.items()},
            "missions": sum(event.kind == "mission" for event in graph.events),
            "alarms": Counter(graph.alarms),
        }


def main() -> None:
    drills = {name: drill.__doc__ for name, drill in vars(Drill).items() if not name.startswith("_")}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("drill", choices=drills, help="\n".join(f"{name}: {text}" for name, text in drills.items()))
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--vehicles", type=int, default=4)
    parser.add_argument("--radio-rate", type=int, default=5760, help="bytes a second, for all vehicles and both ways")
    parser.add_argument("--port-rate", type=int, default=1200, help="as MAV_0_RATE")
    parser.add_argument("--port-mode", choices=("normal", "minimal", "custom"), default="custom", help="as MAV_0_MODE")
    parser.add_argument("--battery-s", type=int, default=1000, help="how long PX4's simulated battery lasts")
    parser.add_argument("--first-instance", type=int, default=0, choices=range(9))
    given = parser.parse_args()
    given.out, given.token = given.out.resolve(), secrets.token_hex(16)
    given.out.mkdir(parents=True)
    print(json.dumps(fly(given)))


if __name__ == "__main__":
    main()
