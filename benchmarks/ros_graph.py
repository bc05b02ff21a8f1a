"""Measures the live graph from outside: state to command, tick spacing, and each node's CPU and memory.

python benchmarks/ros_graph.py --drones 10 --seconds 60 [-- more options of `up`]
"""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Float64MultiArray

from reflex_supervisor.core.frames import Header
from reflex_supervisor.core.topics import COMMAND, STATE, Topic
from reflex_supervisor.nodes.bus import Bus
from reflex_supervisor.recording.wire import from_cdr
from reflex_supervisor.runtime.live.graph import GRAPH


@contextlib.contextmanager
def flying(arguments: list[str], out: Path) -> Iterator[tuple[Bus, dict]]:
    """A graph that has launched. The mapping holds its summary afterwards."""
    namespace, summary = f"/bench_{uuid.uuid4().hex[:8]}", {}
    command = [sys.executable, "-m", "reflex_supervisor", "up", *arguments, "--start", "--json"]
    with subprocess.Popen([*command, "--out", out, "--namespace", namespace], stdout=subprocess.PIPE) as up:
        try:
            with contextlib.closing(Bus("probe", namespace)) as bus:
                if not bus.join(None, lambda: up.poll() is None):
                    sys.exit("the graph did not start")
                while len(bus.notices) < len(GRAPH) and up.poll() is None:
                    bus.wait(0.1)
                yield bus, summary
        finally:
            up.terminate()
            summary |= json.loads(up.communicate()[0] or "{}")


def spin(bus: Bus, seconds: float) -> None:
    deadline_s = time.monotonic() + seconds
    while time.monotonic() < deadline_s:
        bus.wait(0.1)


def log_sending(bus: Bus, topic: Topic) -> list[tuple[Header, float]]:
    """Fills with each frame's header and the millisecond at which it was sent, so the probe's delay is no part."""
    log = []

    def note(data: bytes, info: dict) -> None:
        log.append((from_cdr(topic, data).header, info["source_timestamp"] / 1e6))

    bus.node.create_subscription(Float64MultiArray, topic.name, note, qos_profile_sensor_data, raw=True)
    return log


def measure(bus: Bus, seconds: float) -> dict:
    sent = {topic: log_sending(bus, topic) for topic in (STATE, COMMAND)}
    nodes = {name: psutil.Process(notice.pid) for name, notice in bus.notices.items()}
    for process in nodes.values():
        process.cpu_percent()
    before_mb = {name: process.memory_info().rss / 2**20 for name, process in nodes.items()}
    spin(bus, seconds)
    state_ms = {header.seq: ms for header, ms in sent[STATE]}
    answers = {header.state_seq: ms for header, ms in reversed(sent[COMMAND]) if header.state_seq in state_ms}
    latency_ms = [ms - state_ms[seq] for seq, ms in answers.items()]
    (first, first_ms), (last, last_ms) = sent[COMMAND][0], sent[COMMAND][-1]
    spacing_ms = np.diff([ms for _, ms in sent[COMMAND]])
    return {
        "rate_hz": round(1000 * (last.seq - first.seq) / (last_ms - first_ms), 2),
        "state_to_command_ms": {f"p{q}": round(np.percentile(latency_ms, q), 1) for q in (50, 99, 100)},
        "ticks_within_120_ms": round(np.mean(spacing_ms <= 120), 4),
        "ticks_with_their_own_intents": round(np.mean([header.peer_age_s == 0 for header, _ in sent[COMMAND]]), 4),
        "cpu_percent": {name: process.cpu_percent() for name, process in nodes.items()},
        "memory_mb": {
            name: [round(before_mb[name]), round(process.memory_info().rss / 2**20)] for name, process in nodes.items()
        },
        "load_average": round(psutil.getloadavg()[0], 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--drones", type=int, default=10, help="up to 10 fly stress, more fly generated")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("more", nargs="*")
    given = parser.parse_args()
    arguments = ["stress" if given.drones <= 10 else "generated", "--drones", str(given.drones), *given.more]
    with tempfile.TemporaryDirectory() as folder, flying(arguments, Path(folder)) as (bus, summary):
        spin(bus, 3)
        figures = measure(bus, given.seconds)
    print(json.dumps({"drones": given.drones, **figures, "frames_missed": summary["frames_missed"]}))


if __name__ == "__main__":
    main()
