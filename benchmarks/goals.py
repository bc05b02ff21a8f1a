"""Flies the live graph as an outside planner would.

python benchmarks/goals.py latency --drones 10 --seconds 120     from a goal's publication to its first command
python benchmarks/goals.py hostile --drones 20 --seconds 600     bad goals at 50 Hz, and then the planner is killed
"""

import argparse
import contextlib
import json
import math
import multiprocessing
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Twist, TwistStamped, Vector3
from nav_msgs.msg import Path as RosPath
from rclpy.serialization import serialize_message
from ros_graph import flying, spin
from std_msgs.msg import Float64MultiArray, Header

from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.core.goals import compass_heading
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.submissions import Receipt
from reflex_supervisor.core.topics import COMMAND, RECEIPTS, STATE
from reflex_supervisor.nodes.bus import Bus
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.recording.wire import from_cdr

RATE_HZ = 50
COLUMNS = 5
HARM = ("collisions", "separation_losses", "flat_batteries", "fence_crossings", "ground_strikes", "forbidden_landings")
TOPICS = {"goal_pose": PoseStamped, "path": RosPath, "cmd_vel": TwistStamped}


def site(drones: int, spacing_m: float, **more: object) -> Scenario:
    pads = [(spacing_m * (number % COLUMNS), spacing_m * (number // COLUMNS)) for number in range(drones)]
    fleet = [{"name": f"D{number}", "pad": pad, "external": True} for number, pad in enumerate(pads, 1)]
    fence = {"inclusions": [{"centre": (2 * spacing_m, 1.5 * spacing_m), "radius": 5 * spacing_m}]}
    ground = {"size": (5 * spacing_m, 4 * spacing_m), "waypoints": {}, "fence": fence}
    return Scenario.model_validate({"name": "planned", "map": ground, "drones": fleet, **more})


def pose(x: float, y: float, z: float, yaw: float = 0.0, frame: str = "map") -> PoseStamped:
    turn = Quaternion(z=math.sin(yaw / 2), w=math.cos(yaw / 2))
    return PoseStamped(header=Header(frame_id=frame), pose=Pose(position=Point(x=x, y=y, z=z), orientation=turn))


def latency(bus: Bus, seconds: float) -> dict:
    """Each goal has a heading of its own. Its first command has that heading, and a target on the way to it."""
    drones, draw = bus.info.scenario.drones, random.Random(1)
    publishers = [bus.node.create_publisher(PoseStamped, f"{drone.name}/goal_pose", 10) for drone in drones]
    states, commands, goals = [], [], []
    bus.subscribe(STATE, states.append)

    def note(data: bytes, info: dict) -> None:
        commands.append((info["source_timestamp"] / 1e9, from_cdr(COMMAND, data)))

    bus.node.create_subscription(Float64MultiArray, COMMAND.name, note, 100, raw=True)
    while not (states and (states[-1].z > 44).all()):
        for publisher, drone in zip(publishers, drones, strict=True):
            publisher.publish(pose(*map(float, drone.pad), 45.0))
        spin(bus, 1)
    deadline_s = time.monotonic() + seconds
    while time.monotonic() < deadline_s:
        due_s = time.monotonic() + draw.uniform(0.05, 0.15)  # at any phase of the tick
        while time.monotonic() < due_s:
            bus.wait(due_s - time.monotonic())
        index, yaw = len(goals) % len(drones), draw.uniform(-math.pi, math.pi)
        here = states[-1].x[index], states[-1].y[index]
        side = -1 if here[0] > drones[index].pad[0] else 1
        message = pose(drones[index].pad[0] + 30.0 * side, float(drones[index].pad[1]), 45.0, yaw)
        goals.append((time.time(), index, compass_heading(yaw), side))
        publishers[index].publish(message)
    spin(bus, 1)
    by_seq = {state.header.seq: state for state in states}

    def first_command_ms(published_s: float, index: int, heading: float, side: int) -> float:
        for sent_s, frame in commands:
            if sent_s > published_s and abs(frame.heading[index] - heading) < 1e-6:
                if (state := by_seq.get(frame.header.state_seq)) and (frame.x[index] - state.x[index]) * side > 0:
                    return 1000 * (sent_s - published_s)
        return math.inf

    times_ms = [first_command_ms(*goal) for goal in goals]
    figures = {f"p{q}": round(np.percentile(times_ms, q, method="higher"), 1) for q in (50, 99, 100)}
    return {"goals": len(goals), "goal_to_command_ms": figures}


def hostile_message(draw: random.Random, topic: str, state: FleetState) -> object:
    def point() -> tuple[float, float, float]:
        other = state.rows[draw.randrange(len(state))]
        anywhere = draw.uniform(-200, 400), draw.uniform(-200, 400), draw.uniform(-20, 120)
        nonsense = draw.choice((math.nan, math.inf, -1e300, 99_999.0)), 0.0, draw.choice((math.nan, 40.0))
        choices = anywhere, (other.x, other.y, other.z), (80.0, 60.0, 45.0), nonsense
        return draw.choices(choices, (3, 3, 2, 1))[0]

    if topic == "goal_pose":
        return pose(*point(), draw.uniform(-4, 4), draw.choices(("map", "", "odom"), (8, 1, 1))[0])
    if topic == "path":
        return RosPath(poses=[pose(*point()) for _ in range(draw.choices((0, 1, 3, 300), (2, 5, 5, 0.2))[0])])
    x, y, z, turn = (draw.choice((0.01, 5, 30, 900, 1e300, math.nan)) * draw.uniform(-1, 1) for _ in range(4))
    sane = draw.uniform(-20, 20), draw.uniform(-20, 20), draw.uniform(-5, 5), 0.0
    x, y, z, turn = sane if draw.random() < 0.7 else (x, y, z, turn)
    return TwistStamped(twist=Twist(linear=Vector3(x=x, y=y, z=z), angular=Vector3(z=turn)))


def plan_badly(namespace: str, sent: object) -> None:
    """Every drone gets a message 50 times a second: for a spell either one, so that it gets somewhere, or many."""
    with contextlib.closing(Bus("hostile", namespace)) as bus:
        bus.join(None, lambda: True)
        names, draw, states = bus.info.scenario.names, random.Random(1), []
        bus.subscribe(STATE, states.append)
        publishers = {
            (name, topic): bus.node.create_publisher(kind, f"{name}/{topic}", 10)
            for name in names
            for topic, kind in TOPICS.items()
        }
        spin(bus, 2)
        spells, due_s = dict.fromkeys(names, (0.0, [])), time.monotonic()
        while True:
            for name, (until_s, messages) in spells.items():
                if due_s > until_s:
                    topics = draw.choices(list(TOPICS), k=draw.choice((1, 1, 30)))
                    messages = [
                        (topic, serialize_message(hostile_message(draw, topic, states[-1]))) for topic in topics
                    ]
                    spells[name] = due_s + draw.uniform(1, 15), messages
                topic, data = draw.choice(messages)
                publishers[name, topic].publish(data)
            sent.value += len(names)
            del states[:-1]
            due_s += 1 / RATE_HZ
            while time.monotonic() < due_s:
                bus.wait(due_s - time.monotonic())


def hostile(bus: Bus, seconds: float) -> dict:
    context, states = multiprocessing.get_context("spawn"), []
    sent = context.Value("q", 0, lock=False)
    planner = context.Process(target=plan_badly, args=(bus.node.get_namespace(), sent), daemon=True)
    planner.start()
    while not sent.value:
        spin(bus, 0.1)
    nodes = {name: psutil.Process(notice.pid) for name, notice in bus.notices.items()}
    for process in nodes.values():
        process.cpu_percent()
    spin(bus, seconds)
    figures = {
        "hz_per_drone": round(sent.value / seconds / len(bus.info.scenario.drones), 1),
        "cpu_percent": {name: process.cpu_percent() for name, process in nodes.items()},
    }
    planner.kill()
    killed_s = time.monotonic()
    bus.subscribe(STATE, states.append)
    while not (len(states) > 100 and not any(state.airborne.any() for state in states[-100:])) and not bus.end:
        spin(bus, 1)
    return figures | {
        "all_down_after_s": round(time.monotonic() - killed_s - 10),
        "airborne": states[-1].airborne.sum(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trial", choices=("latency", "hostile"))
    parser.add_argument("--drones", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--out", type=Path, help="keep the run here")
    given = parser.parse_args()
    long_battery = {"hover_drain": 0.08, "distance_drain": 0.003}
    scenario = site(given.drones, 100, energy=long_battery) if given.trial == "latency" else site(given.drones, 40)
    with tempfile.TemporaryDirectory() as folder:
        file, out = Path(folder, "site.yaml"), given.out or Path(folder, "run")
        file.write_text(scenario.to_yaml())
        with flying([str(file)], out) as (bus, summary):
            figures = (latency if given.trial == "latency" else hostile)(bus, given.seconds)
        statuses = Counter(
            item.state for receipt in open_run(out).stream(RECEIPTS, Receipt) for item in receipt.statuses
        )
    counts = {name: summary.get(name) for name in (*HARM, "off_site_landings", "alarms", "frames_missed")}
    load = round(psutil.getloadavg()[0], 1)
    print(json.dumps({"drones": given.drones, **figures, **counts, "statuses": statuses, "load_average": load}))


if __name__ == "__main__":
    main()
