#!/usr/bin/env python3
"""Checks the grant protocol exhaustively on small models: `check_grants.py [MODEL...]`. docs/safety.md has the results.

The real backstop takes one step a second, and the simulator's motion flies each second between. At every step, each
drone's link does everything that it could: it delivers any command or report that is young enough, for the first time
or again, or none. A link that delivers nothing from some step on has been cut, so every cut is among the cases.

Given what the backstop has heard and said, the drones are independent. So a state is one state of the backstop, with
the set of states that each drone may be in, and every combination of those is checked. Sets that meet the same state of
the backstop are merged, which can add combinations but loses none.
"""

import dataclasses
import functools
import itertools
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, Self

import numpy as np

from reflex_supervisor.backstop.backstop import Backstop
from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.frames import Commands, FleetState, Header, Intents
from reflex_supervisor.core.geometry import braking_point
from reflex_supervisor.core.limits import VehicleLimits
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.vocabulary import CONTACT_M, TICK_S, Mode, Standing, Verb
from reflex_supervisor.vehicles.sim import motion

LOW, HIGH = 10, 20  # the two levels
LINK_LOSS_S = 6
COMMAND_DELAY_S, TELEMETRY_DELAY_S = 2, 1
SETTLING_STEPS = 12  # with perfect links, before the search begins
LONGER_STEPS = 5
MOST_LIVE_TARGETS = 24
# So quick that a flight, a silence and a landing all fit into a few steps.
QUICK = VehicleLimits(speed=120, acceleration=600, climb=20, descent=12, link_loss_s=LINK_LOSS_S)
SLOWER = QUICK.model_copy(update={"speed": 25, "acceleration": 25, "lag_s": 0.1})  # it is often heard from on its way


class Link(Enum):
    PERFECT = auto()
    ONLY_CUT = auto()
    ANY = auto()


class Command(NamedTuple):
    verb: float
    x: float
    y: float
    z: float
    speed: float = 0
    issued_s: float = 0

    def __str__(self) -> str:
        return f"{Verb(int(self.verb)).name} ({self.x:.1f}, {self.y:.1f}, {self.z:.1f})"


class Report(NamedTuple):
    """Named as FleetState's columns."""

    time_s: float
    x: float
    y: float
    z: float
    vx: float
    vy: float
    vz: float
    airborne: float
    confirmed_s: float


class Drone(NamedTuple):
    reports: tuple[Report, ...]  # those that may yet arrive; the last is the truth now
    obeying: Command
    linked_s: float  # when it last heard anything
    sent: tuple[Command, ...]  # those that may yet arrive

    @property
    def is_linked(self) -> bool:
        return self.linked_s >= self.reports[-1].time_s - 1


@dataclass(frozen=True)
class Model:
    starts: tuple[tuple[float, float, float], ...]  # hovering, or parked at z = 0
    wishes: tuple[dict[int, tuple[Verb, float, float, float]], ...]  # for each drone, by the step from which they stand
    steps: int  # after these, every link is cut
    only_cut: tuple[int, ...] = ()  # drones whose links are perfect until they are cut, at any step
    vehicle: VehicleLimits = QUICK

    def variants(self) -> Iterator[Self]:
        """Itself; then for longer, with each drone's link in turn doing anything while the others' are only cut."""
        yield self
        drones = range(len(self.starts))
        for unruly in drones:
            others = tuple(index for index in drones if index != unruly)
            yield dataclasses.replace(self, steps=self.steps + LONGER_STEPS, only_cut=others)


@dataclass
class Result:
    backstop_states: int = 0
    states: int = 0  # combinations of one of those with a state of each drone
    least_gap_m: float = np.inf  # between two drones on the ground at the end
    arrivals: set[int] = field(default_factory=set)  # drones that, in some case, got where they last wished to be
    harm: str | None = None


GOTO, LAND, TAKEOFF = Verb.GOTO, Verb.LAND, Verb.TAKEOFF
MODELS = {
    # One is sent to a place and called back, while the other wants that place on the same level.
    "called-back": Model(
        ((-40, 0, LOW), (40, 0, LOW)), ({0: (GOTO, 0, 0, LOW), 1: (GOTO, -40, 0, LOW)}, {1: (GOTO, 0, 0, LOW)}), 5
    ),
    # Both want to hover over one place, on different levels.
    "one-place": Model(((-40, 0, HIGH), (40, 0, LOW)), ({0: (GOTO, 0, 0, HIGH)}, {0: (GOTO, 0, 0, LOW)}), 5),
    # One hovers, and its link may fail at any time. The other wants to pass beneath it, later.
    "beneath": Model(((0, 0, HIGH), (-30, 0, LOW)), ({}, {3: (GOTO, 30, 0, LOW)}), 6),
    # One is told to land as the other wants to pass beneath it.
    "landing": Model(((0, 0, HIGH), (-30, 0, LOW)), ({1: (LAND, 0, 0, HIGH)}, {0: (GOTO, 30, 0, LOW)}), 5),
    # One takes off while two want to fly over its pad, from opposite sides and on different levels.
    "takeoff": Model(
        ((-30, 0, LOW), (0, 0, 0), (0, 30, HIGH)),
        ({0: (GOTO, 30, 0, LOW)}, {1: (TAKEOFF, 0, 0, HIGH)}, {0: (GOTO, 0, -30, HIGH)}),
        3,
    ),
    # Two meet head on, on one level, and must brake.
    "head-on": Model(((-30, 0, LOW), (30, 0, LOW)), ({0: (GOTO, 30, 0, LOW)}, {0: (GOTO, -30, 0, LOW)}), 5, (), SLOWER),
}


class Checker:
    def __init__(self, model: Model) -> None:
        self._model, self._result = model, Result()
        drones = [{"name": f"D{n}", "pad": start[:2], "mission": ["W"]} for n, start in enumerate(model.starts)]
        site = {"size": (100, 100), "waypoints": {"W": (0, 0)}, "floor": LOW, "ceiling": HIGH}
        scenario = Scenario.model_validate({"name": "model", "cruise_altitude": LOW, "map": site, "drones": drones})
        bounds = {"command_delay_s": COMMAND_DELAY_S, "telemetry_delay_s": TELEMETRY_DELAY_S}
        self._info = describe_run(scenario, Settings(bounds=bounds), [model.vehicle] * len(drones))
        self._minima, self._performance = scenario.map.separation, Airspace(self._info).performance.rows
        self._backstop = Backstop(self._info, generation=1)
        self._paths: list[np.ndarray] = []
        self._path_numbers: dict[bytes, int] = {}
        self._came_from: dict[tuple[int, Drone], Drone] = {}
        self._histories: dict[tuple, tuple] = {}  # one way to each state of the backstop: (earlier, reports, commands)
        self._history: tuple | None = None  # of the state being checked
        for name in "_move", "_flights", "_hearings", "_conflict", "_intents", "_descent":
            setattr(self, name, functools.cache(getattr(self, name)))

    def run(self) -> Result:
        start = [
            Drone((Report(0, x, y, z, 0, 0, 0, z > 0, 0),), Command(GOTO if z else Verb.STAY, x, y, z), 0, ())
            for x, y, z in self._model.starts
        ]
        states = {(self._save(), tuple(drone.reports[-1] for drone in start)): [{drone} for drone in start]}
        for now_s in range(SETTLING_STEPS + self._model.steps):
            states = self._step(now_s, states)
            if self._result.harm:
                return self._result
        for fleet, state in {tuple(map(frozenset, fleet)): state for state, fleet in states.items()}.items():
            self._history = self._histories[state]
            self._cut_all(fleet)
        return self._result

    def _step(self, now_s: int, states: dict) -> dict:
        result, following, histories = self._result, {}, {}
        links = [
            Link.ONLY_CUT if index in self._model.only_cut else Link.ANY for index in range(len(self._model.starts))
        ]
        links = links if now_s >= SETTLING_STEPS else [Link.PERFECT] * len(links)
        for (saved, heard), fleet in states.items():
            if now_s >= SETTLING_STEPS:
                result.backstop_states += 1
                result.states += int(np.prod([len(drones) for drones in fleet]))
            for news in itertools.product(*map(self._hearings, heard, map(frozenset, fleet), links)):
                reports, senders = zip(*news, strict=True)
                commands, after = self._decide(now_s, saved, reports)
                moved, paths = zip(*map(self._flights, range(len(fleet)), senders, commands, links), strict=True)
                self._history = (self._histories.get((saved, heard)), reports, commands)
                if self._is_harm(paths):
                    return {}
                histories.setdefault((after, reports), self._history)
                for known, new in zip(
                    following.setdefault((after, reports), [set() for _ in fleet]), moved, strict=True
                ):
                    known |= new
        self._histories = histories
        return following

    def _hearings(self, heard: Report, drones: frozenset[Drone], link: Link) -> list[tuple[Report, frozenset[Drone]]]:
        """Each report that may now be the backstop's newest, with the drone's states in which it may."""
        senders = defaultdict(set)
        for drone in drones:
            intact = (drone.reports[-1],) if drone.is_linked else (heard,)
            for report in (heard, *drone.reports) if link == Link.ANY else intact:
                senders[max(report, heard)].add(drone)
        return [(report, frozenset(states)) for report, states in senders.items()]

    def _decide(self, now_s: int, saved: tuple[bytes, ...], reports: tuple[Report, ...]) -> tuple[list[Command], tuple]:
        for array, content in zip(self._memory(), saved, strict=True):
            array[:] = np.frombuffer(content, array.dtype).reshape(array.shape)
        state = FleetState.zeros(len(reports))
        state.matrix[:, _REPORTED] = reports
        state.battery[:], state.standing[:], state.mode[:] = 100, Standing.FLY, Mode.MISSION
        state.target_x[:], state.target_y[:], state.target_z[:] = state.x, state.y, state.z  # read only at start-up
        state.header = Header(self._info.run_id, 1, now_s, float(now_s), peer_generation=1)
        rows = (
            self._backstop.step(float(now_s), state, self._intents(now_s), []).commands.matrix[:, _COMMANDED].tolist()
        )
        return [Command(*row, now_s) for row in rows], self._save()

    def _memory(self) -> list[np.ndarray]:
        """All that one step of the backstop leaves for the next."""
        ledger = self._backstop.ledger
        live = ledger.live[:, :MOST_LIVE_TARGETS]
        return [ledger.reach, ledger.paddings, ledger.accounts, ledger.targets, live, self._backstop._memory.matrix]

    def _save(self) -> tuple[bytes, ...]:
        ledger = self._backstop.ledger
        for live, count in zip(ledger.live, ledger.accounts["live_targets"].tolist(), strict=True):
            assert count < MOST_LIVE_TARGETS
            live[int(count) : MOST_LIVE_TARGETS] = 0  # leftovers, which would tell equal states apart
        return tuple(array.tobytes() for array in self._memory())

    def _intents(self, now_s: int) -> Intents:
        rows = []
        for (x, y, z), wishes in zip(self._model.starts, self._model.wishes, strict=True):
            due = [wish for step, wish in wishes.items() if SETTLING_STEPS + step <= now_s]
            verb, x, y, z = due[-1] if due else (GOTO if z else Verb.STAY, x, y, z)
            rows.append(
                {"verb": verb, "x": x, "y": y, "z": z, "speed": self._model.vehicle.speed, "mode": Mode.MISSION}
            )
        intents = Intents.of(*rows)
        intents.header = Header(self._info.run_id, 1, now_s, float(now_s), peer_generation=1, peer_age_s=0.0)
        return intents

    def _flights(
        self, index: int, drones: frozenset[Drone], command: Command, link: Link
    ) -> tuple[frozenset[Drone], frozenset[tuple[int, int]]]:
        """One drone's states a step later, and its ways there."""
        following, paths = set(), set()
        for drone in drones:
            sent = (*drone.sent, command)
            until_cut = [None, command] if drone.is_linked else [None]
            for arrived in {Link.PERFECT: [command], Link.ONLY_CUT: until_cut, Link.ANY: [None, *sent]}[link]:
                after, path = self._fly(drone, arrived, sent[-COMMAND_DELAY_S:])
                following.add(after)
                paths.add(path)
                self._came_from.setdefault((index, after), drone)
                self._came_from.setdefault((index, path, after.reports[-1].time_s), after)
                wishes = self._model.wishes[index]
                if wishes and after.reports[-1][1:3] == wishes[max(wishes)][1:3]:
                    self._result.arrivals.add(index)
        return frozenset(following), frozenset((path, command.issued_s + 1) for path in paths)

    def _fly(self, drone: Drone, arrived: Command | None, sent: tuple[Command, ...]) -> tuple[Drone, int]:
        """Of several commands that arrive together, only the last that the drone accepts matters."""
        truth, obeying, linked_s = drone.reports[-1], drone.obeying, drone.linked_s
        confirmed_s = truth.confirmed_s
        if arrived:
            linked_s = truth.time_s
            if arrived.verb == TAKEOFF or (arrived.verb != Verb.NONE and (arrived.verb != Verb.STAY) == truth.airborne):
                obeying, confirmed_s = arrived._replace(issued_s=0), arrived.issued_s
        body, obeying, path = self._move(truth[1:-1], obeying, truth.time_s - linked_s >= LINK_LOSS_S)
        reports = (*drone.reports[-TELEMETRY_DELAY_S:], Report(truth.time_s + 1, *body, confirmed_s))
        return Drone(reports, obeying, linked_s, sent), path

    def _move(self, body: tuple[float, ...], obeying: Command, unlinked: bool) -> tuple[tuple, Command, int]:
        """One second of flight, to the millimetre."""
        state = FleetState.of(dict(zip(Report._fields[1:-1], body, strict=True)))
        if unlinked and state.airborne[0] and obeying.verb != LAND:  # the failsafe: it stops, and lands there
            obeying = Command(LAND, *braking_point(state.rows[0], self._performance[0], 0.0), self._model.vehicle.speed)
        commands, path = Commands.of(dict(zip(Command._fields[:-1], obeying, strict=False))), []
        for _ in range(round(1 / TICK_S)):
            motion.move(state.rows, commands.rows, self._performance)
            path.append([state.x[0], state.y[0], state.z[0], state.airborne[0]])
        number = self._path_numbers.setdefault(np.array(path).tobytes(), len(self._paths))
        self._paths += [np.array(path)] * (number == len(self._paths))
        return tuple((state.matrix[0, _REPORTED[1:-1]].round(3) + 0.0).tolist()), obeying, number

    def _is_harm(self, paths: tuple[frozenset[tuple[int, int]], ...]) -> bool:
        for (one, ours), (other, theirs) in itertools.combinations(enumerate(paths), 2):
            if conflict := self._conflict(ours, theirs):
                kind, *ways = conflict
                stories = [self._story(index, *way) for index, way in zip((one, other), ways, strict=True)]
                self._result.harm = "\n".join([f"{kind} of D{one} and D{other}", *self._backstops_story(), *stories])
        return self._result.harm is not None

    def _conflict(self, ours: frozenset[tuple[int, int]], theirs: frozenset[tuple[int, int]]) -> tuple | None:
        ways = sorted(ours), sorted(theirs)
        a, b = (np.array([self._paths[path] for path, _ in side]) for side in ways)
        offset = np.abs(a[:, None] - b)
        across, above, aloft = np.hypot(offset[..., 0], offset[..., 1]), offset[..., 2], a[:, None, :, 3] + b[..., 3]
        self._result.least_gap_m = min(self._result.least_gap_m, across[aloft == 0].min(initial=np.inf))
        for kind, breach in {
            "a collision": (across < CONTACT_M) & (above < CONTACT_M),
            "a separation loss": (across < self._minima.horizontal) & (above < self._minima.vertical) & (aloft == 2),
        }.items():
            for first, second, _ in np.argwhere(breach)[:1]:
                return kind, ways[0][first], ways[1][second]
        return None

    def _cut_all(self, fleet: tuple[frozenset[Drone], ...]) -> None:
        for paths in zip(*map(self._descent, range(len(fleet)), fleet), strict=True):
            if self._result.harm or self._is_harm(paths):
                return

    def _descent(self, index: int, drones: frozenset[Drone]) -> list[frozenset[tuple[int, int]]]:
        """Step by step, the ways that a drone may go once nothing more is sent, until it is down."""
        steps = []
        for _ in range(COMMAND_DELAY_S + LINK_LOSS_S + round(HIGH / self._model.vehicle.descent) + 2):
            following, paths = set(), set()
            for drone in drones:
                for arrived in (None, *drone.sent):
                    after, path = self._fly(drone, arrived, drone.sent[1:])
                    following.add(after)
                    paths.add((path, after.reports[-1].time_s))
                    self._came_from.setdefault((index, after), drone)
                    self._came_from.setdefault((index, path, after.reports[-1].time_s), after)
            drones = frozenset(following)
            steps.append(frozenset(paths))
        assert not any(drone.reports[-1].airborne for drone in drones)
        return steps

    def _backstops_story(self) -> list[str]:
        lines, history = [], self._history
        while history[2][0].issued_s >= SETTLING_STEPS:
            history, reports, commands = history
            exchanges = [
                f"D{index} was at ({report.x:g}, {report.y:g}, {report.z:g}) at {report.time_s - SETTLING_STEPS:g}, "
                f"confirming {report.confirmed_s - SETTLING_STEPS:g}; sent {command}"
                for index, (report, command) in enumerate(zip(reports, commands, strict=True))
            ]
            lines.append(f"  step {commands[0].issued_s - SETTLING_STEPS:g}, backstop: {' | '.join(exchanges)}")
        return lines[::-1]

    def _story(self, index: int, path: int, time_s: int) -> str:
        """One way for a drone to come to a path, whatever the others did meanwhile."""
        lines, drone = [], self._came_from[index, path, time_s]
        while (truth := drone.reports[-1]).time_s > SETTLING_STEPS:
            lines.append(
                f"  step {truth.time_s - SETTLING_STEPS:g}: D{index} is at ({truth.x:g}, {truth.y:g}, {truth.z:g}), "
                f"after {drone.obeying}; it confirms step "
                f"{truth.confirmed_s - SETTLING_STEPS:g}, and last heard at {drone.linked_s - SETTLING_STEPS:g}"
            )
            drone = self._came_from[index, drone]
        return "\n".join(lines[::-1])


_REPORTED = [FleetState.columns.index(name) for name in Report._fields]
_COMMANDED = [Commands.columns.index(name) for name in Command._fields[:-1]]


def main(names: list[str]) -> int:
    if unknown := set(names) - set(MODELS):
        print(f"there is no model {unknown.pop()}; choose from {', '.join(MODELS)}", file=sys.stderr)
        return 2
    backstop_states = states = 0
    for name in names or MODELS:
        for model in MODELS[name].variants():
            result = Checker(model).run()
            links = ", ".join("cut" if index in model.only_cut else "any" for index in range(len(model.starts)))
            counts = f"{result.backstop_states:,} states of the backstop, {result.states:,} in all"
            verdict = result.harm or f"no harm, and landings at least {result.least_gap_m:.1f} m apart"
            print(f"{name}, {model.steps} steps, links {links}: {counts}; {verdict}", flush=True)
            if result.harm:
                return 1
            backstop_states, states = backstop_states + result.backstop_states, states + result.states
    print(f"No harm in {backstop_states:,} states of the backstop, {states:,} in all.")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
