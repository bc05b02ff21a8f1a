"""What the kinematic mode does wrong on purpose: position errors, gusts, a bad link, and incidents."""

import math

import numpy as np

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.frames import NEVER_S, Commands, FleetState
from reflex_supervisor.core.geometry import braking_point
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.settings import Incident
from reflex_supervisor.core.table import Floats, Rows
from reflex_supervisor.core.vocabulary import TICK_S, Verb
from reflex_supervisor.vehicles.sim.channel import SimulatedRadio
from reflex_supervisor.vehicles.sim.hazards import Hazards

BIAS_SHARE = 0.7  # of the error bound; the rest is noise
BIAS_SWING_S = 20.0  # about how long the bias takes to cross its whole range
GUST_SWING_S = 3.0
GROUND_EFFECT_M = 10.0  # gusts and height errors fade below this, since a landed drone is where it is


class FaultInjector:
    def __init__(self, info: RunInfo, hazards: Hazards) -> None:
        self._faults = faults = info.settings.faults
        airspace = Airspace(info)
        self._hazards, self._performance = hazards, airspace.performance
        self._rng = rng = np.random.default_rng([info.settings.seed, 1])
        names = info.scenario.names
        self._up = SimulatedRadio(len(names), len(Commands.columns), faults.command_delay_s, faults, rng)
        self._down = SimulatedRadio(len(names), len(FleetState.columns), faults.telemetry_delay_s, faults, rng)
        self._incidents = [(names.index(incident.drone), incident) for incident in faults.incidents]
        self._begun: set[tuple[int, Incident]] = set()
        self._bounds = np.array([faults.horizontal_error_m, faults.vertical_error_m, faults.gust_m])
        self._bias, self._gust = np.zeros((2, 2, len(names), 3))  # each: where it is, and where it is heading
        self._linked_s = np.zeros(len(names))  # when each drone last heard anything
        self._jump = np.zeros((len(names), 3))
        self._reported = np.zeros((len(names), 3))
        self._heard = FleetState.zeros(len(names))
        self._heard.x[:], self._heard.y[:] = np.array([drone.pad for drone in info.scenario.drones]).T
        self._heard.z[:] = [airspace.height_at(*drone.pad) for drone in info.scenario.drones]
        self._heard.time_s[:] = self._heard.confirmed_s[:] = NEVER_S

    def uplink(
        self, now_s: float, commands: Commands | None, believed: FleetState, standing: Commands
    ) -> tuple[Commands, Floats]:
        """The commands that reach the drones now, and when each was issued. Verb NONE where nothing does."""
        if commands:
            self._up.send(commands.matrix, commands.header.time_s)
        rows, issued_s = self._up.receive()
        arrived = Commands(rows)
        for index, incident in self._incidents:
            if now_s >= incident.at_s:
                self._strike(now_s, index, incident, believed, arrived, standing)
            if _is_blacked_out(now_s, incident):
                issued_s[index] = NEVER_S
        self._linked_s[issued_s > NEVER_S] = now_s
        return arrived, issued_s

    def displace(self, now_s: float, believed: FleetState) -> FleetState:
        """The truth behind what the drones believe."""
        truth, draws = believed.copy(), self._rng.uniform(-1, 1, (len(believed), 3, 3))
        _displace(truth.rows, self._reported, self._bias, self._gust, self._jump, self._bounds, draws)
        return truth

    def downlink(self, now_s: float, truth: FleetState) -> FleetState:
        """The newest report that has arrived from each drone."""
        report = truth.copy()
        report.x[:], report.y[:], report.z[:] = self._reported.T
        self._down.send(report.matrix, now_s)
        rows, sent_s = self._down.receive()
        for index, incident in self._incidents:
            if _is_blacked_out(now_s, incident):
                sent_s[index] = NEVER_S
        newer = sent_s > self._heard.time_s
        self._heard.matrix[newer] = rows[newer]
        heard = self._heard.copy()
        heard.contacts = truth.contacts
        return heard

    def _strike(
        self, now_s: float, index: int, incident: Incident, believed: FleetState, arrived: Commands, standing: Commands
    ) -> None:
        drone, command, elapsed_s = believed.rows[index], standing.rows[index], now_s - incident.at_s
        begins, lasts = (index, incident) not in self._begun, elapsed_s < incident.seconds
        self._begun.add((index, incident))
        if incident.kind == "battery_sag" and begins:
            self._hazards.set_battery(index, max(0.0, drone.battery - incident.size))
        elif incident.kind == "gps_jump" and (begins or (not lasts and self._jump[index].any())):
            # The estimate leaps while the drone stays put; its controller then flies the error into the truth.
            bearing = self._rng.uniform(0, math.tau)
            leap = incident.size * np.array([math.cos(bearing), math.sin(bearing), 0]) if begins else -self._jump[index]
            self._jump[index] += leap
            drone.x, drone.y = drone.x + leap[0], drone.y + leap[1]
        elif incident.kind == "ignore_commands" and lasts:
            arrived.verb[index] = Verb.NONE
            if command.verb == Verb.GOTO:  # flies on, as PX4 does through an acknowledged hold
                command.x, command.y = drone.x + 10 * drone.vx, drone.y + 10 * drone.vy
        elif incident.kind == "blackout" and lasts:
            arrived.verb[index] = Verb.NONE
            performance = self._performance.rows[index]
            silent_s = now_s - self._linked_s[index]
            if drone.airborne and silent_s >= performance.link_loss_s and command.verb != Verb.LAND:
                # Like PX4's failsafe, it knows nothing of its target or of what is below.
                command.verb, (command.x, command.y, _) = Verb.LAND, braking_point(drone, performance, 0.0)


def _is_blacked_out(now_s: float, incident: Incident) -> bool:
    return incident.kind == "blackout" and 0 <= now_s - incident.at_s < incident.seconds


@kernel
def _onto_rim(draw: Floats) -> Floats:
    """Errors spend their time near the bound, where they do the most harm."""
    across = max(math.hypot(draw[0], draw[1]), 1e-9)
    return np.array([draw[0] / across, draw[1] / across, math.copysign(1.0, draw[2])])


@kernel
def _wander(place: Floats, goal: Floats, draw: Floats, swing_s: float) -> None:
    """Drift between points on the rim of the unit cylinder, and so always within it."""
    step = 2 * TICK_S / swing_s
    remaining = math.sqrt((goal[0] - place[0]) ** 2 + (goal[1] - place[1]) ** 2 + (goal[2] - place[2]) ** 2)
    if remaining <= step:
        goal[:] = _onto_rim(draw)
    else:
        for axis in range(3):
            place[axis] += (goal[axis] - place[axis]) * step / remaining


@kernel
def _displace(
    fleet: Rows, reported: Floats, bias: Floats, gust: Floats, jump: Floats, bounds: Floats, draws: Floats
) -> None:
    error_m, vertical_error_m, gust_m = bounds
    for index in range(len(fleet)):
        drone, noise, drift = fleet[index], draws[index, 2], bias[0, index]
        if drone.airborne:
            _wander(drift, bias[1, index], draws[index, 0], BIAS_SWING_S)
            _wander(gust[0, index], gust[1, index], draws[index, 1], GUST_SWING_S)
        aloft = min(1.0, max(0.0, drone.z - drone.ground) / GROUND_EFFECT_M)
        drone.x += aloft * gust_m * gust[0, index, 0]
        drone.y += aloft * gust_m * gust[0, index, 1]
        noise_m = (1 - BIAS_SHARE) * error_m / max(1.0, math.hypot(noise[0], noise[1]))
        reported[index, 0], reported[index, 1] = drone.x + noise_m * noise[0], drone.y + noise_m * noise[1]
        reported[index, 2] = drone.z + (1 - BIAS_SHARE) * vertical_error_m * noise[2]
        drone.x -= BIAS_SHARE * error_m * drift[0] + jump[index, 0]
        drone.y -= BIAS_SHARE * error_m * drift[1] + jump[index, 1]
        drone.z -= BIAS_SHARE * vertical_error_m * drift[2] * aloft
