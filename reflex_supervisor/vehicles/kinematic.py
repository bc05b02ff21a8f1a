"""The kinematic simulator: point-mass drones in the scenario's world, behind a link that may be faulty."""

import numpy as np

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.frames import NEVER_S, Commands, FleetState
from reflex_supervisor.core.ports import VehicleOutput
from reflex_supervisor.core.records import EventKind
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import Faults
from reflex_supervisor.core.table import Rows
from reflex_supervisor.core.vocabulary import Verb
from reflex_supervisor.vehicles.sim import motion
from reflex_supervisor.vehicles.sim.faults import FaultInjector
from reflex_supervisor.vehicles.world import World

_WRECKING = (EventKind.COLLISION, EventKind.CONTACT_COLLISION, EventKind.FLAT_BATTERY, EventKind.GROUND_STRIKE)


class KinematicFleet:
    """Each step is one tick of flight."""

    def __init__(self, info: RunInfo) -> None:
        self._pads = {drone.name: (index, drone.pad) for index, drone in enumerate(info.scenario.drones)}
        self._airspace = Airspace(info)
        self._world = World(info)
        hazards = self._world.hazards
        self._faults = FaultInjector(info, hazards) if hazards and info.settings.faults != Faults() else None
        # Where each drone believes it is, which is what its controller flies.
        self._believed = FleetState.of(
            *(
                {"x": x, "y": y, "target_x": x, "target_y": y, "confirmed_s": NEVER_S}
                for _, (x, y) in self._pads.values()
            )
        )
        self._airspace.note_ground(self._believed)
        self._believed.z[:] = self._believed.target_z[:] = self._believed.ground
        self._truth = self._believed.copy()
        self._standing, self._newest = Commands.zeros(len(self._believed)), Commands.zeros(len(self._believed))
        self._issued_s, self._has_relief = np.empty(len(self._believed)), bool(self._airspace.site.has_relief)

    def step(self, now_s: float, commands: Commands | None) -> VehicleOutput:
        believed, faults, issued_s = self._believed, self._faults, self._issued_s
        issued_s.fill(NEVER_S if commands is None else commands.header.time_s)
        self._newest = self._newest if commands is None else commands
        if faults:
            commands, issued_s = faults.uplink(now_s, commands, believed, self._standing)
        if commands is not None:
            motion.obey(believed.rows, self._standing.matrix, commands.matrix, commands.rows, issued_s)
        flown = self._world.restrict(self._truth, self._standing)
        if faults:  # the steps are followed at our end of the link, where no late command can set them back
            flown.task[:], flown.step[:] = self._newest.task, self._newest.step
        motion.fly(now_s, believed.rows, flown.rows, self._airspace.performance.rows)
        self._truth = truth = faults.displace(now_s, believed) if faults else believed.copy()
        if self._has_relief:
            self._airspace.note_ground(truth)
            believed.ground[:] = truth.ground
            if faults:  # it stands where it truly is, and not where it believes
                np.copyto(truth.z, truth.ground, where=(truth.airborne == 0) & (truth.vz <= 0))
        events = self._world.advance(now_s, truth, flown)
        _note_modes_and_batteries(believed.rows, truth.rows)
        for event in events:
            if event.kind in _WRECKING:
                self._clear_wreck(event.drones)
        if faults:
            return VehicleOutput(faults.downlink(now_s, truth), truth, events)
        return VehicleOutput(truth, None, events)

    def amend(self, scenario: Scenario) -> None:
        self._world.take_missions(scenario)

    def close(self) -> None:
        pass

    def _clear_wreck(self, names: tuple[str, ...]) -> None:
        """Its replacement will start from the pad."""
        for index, pad in map(self._pads.__getitem__, names):
            drone = self._believed.rows[index]
            drone.x, drone.y = pad
            drone.airborne, drone.ground = 0, self._airspace.height_at(*pad)
            self._standing.verb[index] = Verb.STAY


@kernel
def _note_modes_and_batteries(believed: Rows, truth: Rows) -> None:
    for index in range(len(believed)):
        believed[index].mode, believed[index].battery = truth[index].mode, truth[index].battery
