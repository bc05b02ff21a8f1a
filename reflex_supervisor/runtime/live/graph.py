"""The one description of the process graph. `up` and the launch files both start it from here."""

import signal
from collections import deque
from dataclasses import dataclass
from enum import Enum, auto

EXIT_BAD_INPUT = 2
EXIT_CANNOT_RUN = 3  # as opposed to a crash, which a restart may cure
GRACE_S = 15.0  # from a request to stop until a launcher uses force
LONGEST_LANDING_S = 900.0  # how long an interrupted graph stays up to land real vehicles
_RESTARTS, _RESTART_WINDOW_S = 5, 60.0


@dataclass(frozen=True)
class NodeSpec:
    name: str
    shell: str  # "module:class", a subclass of nodes.shell.Shell
    essential: bool = True  # the run waits for it at the start, and ends if it cannot be kept alive
    watchdog_s: float = 5.0  # a node whose loop stands still this long is killed, and so restarted


VEHICLE = NodeSpec("vehicle", "reflex_supervisor.nodes.vehicle:VehicleNode")
RECORDER = NodeSpec("recorder", "reflex_supervisor.nodes.recorder:RecorderNode", watchdog_s=15)
DASHBOARD = NodeSpec("dashboard", "reflex_supervisor.nodes.dashboard:DashboardNode", essential=False, watchdog_s=30)
GRAPH = (
    VEHICLE,
    NodeSpec("supervisor", "reflex_supervisor.nodes.supervisor:SupervisorNode"),
    NodeSpec("backstop", "reflex_supervisor.nodes.backstop:BackstopNode"),
    RECORDER,
    NodeSpec("viewer", "reflex_supervisor.nodes.viewer:ViewerNode", essential=False, watchdog_s=15),
    DASHBOARD,
)
NODES = {spec.name: spec for spec in GRAPH}


class Sequel(Enum):
    """What a launcher does when a node's process has ended."""

    NOTHING = auto()
    RESTART = auto()
    STOP_ALL = auto()


class RestartPolicy:
    def __init__(self) -> None:
        self._crashes = {spec: deque[float](maxlen=_RESTARTS + 1) for spec in GRAPH}

    def after_exit(self, spec: NodeSpec, status: int, wall_s: float) -> Sequel:
        if status == 0:
            return Sequel.STOP_ALL if spec is VEHICLE else Sequel.NOTHING
        crashes = self._crashes[spec]
        crashes.append(wall_s)
        hopeless = len(crashes) > _RESTARTS and wall_s - crashes[0] < _RESTART_WINDOW_S
        if hopeless or status in (EXIT_BAD_INPUT, EXIT_CANNOT_RUN):
            return Sequel.STOP_ALL if spec.essential else Sequel.NOTHING
        return Sequel.RESTART


def describe_exit(spec: NodeSpec, status: int) -> str:
    how = f"was ended by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
    return f"the {spec.name} node {how}" + (", by hand or by its watchdog" if status == -signal.SIGKILL else "")
