"""Carries out a dispatcher's choices, and keeps track of who has which job. It chooses nothing itself."""

import math
from collections.abc import Callable, Container
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from reflex_supervisor.core.records import Event
from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.timetable import AT_ONCE_S
from reflex_supervisor.core.vocabulary import ZONE_RADIUS_M, Mode, Standing
from reflex_supervisor.supervisor.actions import go_and_land
from reflex_supervisor.supervisor.dispatch.board import JobBoard
from reflex_supervisor.supervisor.dispatch.market import Hands, Market, Visits, survey
from reflex_supervisor.supervisor.dispatch.reach import Reach
from reflex_supervisor.supervisor.dispatch.spacing import Spacing
from reflex_supervisor.supervisor.dispatch.tariff import Tariff
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.plans import Role, Stop
from reflex_supervisor.supervisor.progress import CHARGED
from reflex_supervisor.supervisor.tasks import Bookmark, Task, task_of

DELAY_ALLOWANCE = 1.0  # battery points beyond the reserve; a job can be given up more cheaply than a lap
CHOOSE_EVERY_S = 5.0  # while nothing changes
REFUSAL_S = 15.0
ECHO_WAIT_S = 3.0  # for the vehicles to hear of a job's last step, and give its payload actions
TRIES, ZONES_TRIED = 3, 8
TURNOVER_S = 8.0  # for one drone to leave a stop and the next to come to it


class Errand(NamedTuple):
    kind: Literal["job", "charge", "park", "move"]  # `move`: to where a full battery can fly a job
    number: int | None = None  # of the job, from 1; or of the charger, from 0, with None for the soonest


Dispatcher = Callable[[Fleet], dict[int, Errand]]  # by drone; one that is left out stays as it is


class _Holding(NamedTuple):
    job: int
    begun_s: float  # all three as foreseen
    done_s: float
    battery: float  # at the end
    stay_s: float  # for how long it keeps others from its first stop


class JobDesk:
    def __init__(self, fleet: Fleet, borrowed: Container[int]) -> None:
        self._fleet, self._borrowed, scenario = fleet, borrowed, fleet.scenario
        self.margin = fleet.thresholds.reserve + DELAY_ALLOWANCE
        self.board, self.tariff = JobBoard(scenario), Tariff(scenario, fleet.airspace, self.margin)
        self.end_s = math.inf  # of the run, by the jobs' clock, once it has been started
        self.workers = [index for index, drone in enumerate(scenario.drones) if drone.takes_jobs]
        self._holdings: dict[int, _Holding] = {}
        self._through_s: dict[int, float] = {}
        self._refused_until_s: dict[tuple[int, int], float] = {}  # by drone and job
        self._spacing = Spacing(fleet)
        self.reach = Reach(fleet, self.board, self.tariff, self.margin)
        self._chosen_s = -math.inf
        self._chosen_among: tuple[tuple[int, ...], int, int] = (), 0, 0  # the idle drones, jobs out, and jobs open

    def take_jobs(self) -> None:
        """Those that have been added to the fleet's scenario."""
        self.board.take_jobs(self._fleet.scenario)
        self.tariff.take_jobs(self._fleet.scenario)
        plans = self._fleet.plans
        for index in self.workers:
            if self._fleet.task(index):  # an amendment has given it a mission of its own
                continue
            plans.finished[index] = 0
            if plans.mode.item(index) == Mode.LANDED:
                self._fleet.set_mode(index, Mode.IDLE)

    def step(self, dispatcher: Dispatcher) -> list[Event]:
        fleet, board = self._fleet, self.board
        board.release(fleet.day_s)
        self.tariff.follow_wind(fleet.day_s, board.open)
        if math.isinf(self.end_s) and (fleet.plans.standing == Standing.FLY).any():
            self.end_s = min(fleet.day_s, AT_ONCE_S) + 60 * fleet.info.settings.minutes
        for index in self.workers:
            self._follow(index)
        self._clear_stops()
        idle = self.idle()
        if board.is_cleared and board.jobs and not fleet.scenario.loop:
            self._go_home(idle)
        elif idle:
            among = tuple(idle), len(board.released), len(board.open)
            hovers = any(fleet.plans.mode.item(index) == Mode.HOLD for index in idle)
            if hovers or among != self._chosen_among or fleet.now_s >= self._chosen_s + CHOOSE_EVERY_S:
                for _ in range(TRIES):
                    if self._carry_out(dispatcher(fleet)):
                        break
                self._chosen_s, self._chosen_among = fleet.now_s, (tuple(self.idle()), among[1], len(board.open))
        return self.reach.take_alarms()

    def book_turns(self) -> dict[int, Stop]:
        """Returns where each drone that has come too early to a shared stop would wait."""
        return self._spacing.book_turns(list(self._holdings))

    def idle(self) -> list[int]:
        """The drones that can choose now: parked, charging, hovering after a job, or on their way to park."""
        ours = self._fleet.at_our_disposal().tolist()
        return [
            index for index in self.workers if ours[index] and index not in self._holdings and self._can_choose(index)
        ]

    def market(self, overdue: bool = False) -> Market:
        """With a row for each drone that is idle, or will be after its job or its charge."""
        fleet, demand = self._fleet, self.board.demand(self._fleet.day_s, self.end_s, overdue)
        self.reach.screen(demand.jobs)
        market = survey(self.tariff, self._hands(), demand, self._visits())
        self._refused_until_s = {pair: at_s for pair, at_s in self._refused_until_s.items() if at_s > fleet.now_s}
        for index, job in self._refused_until_s:
            market.spare[np.ix_((market.hands.drones == index) & (market.hands.free_s == 0), demand.jobs == job)] = -1
        return market

    def take_job(self, index: int, number: int) -> bool:
        """False if another has taken it meanwhile, or its real route is too much for the battery."""
        fleet, job, kind = self._fleet, number - 1, self.tariff.kind_of[index]
        if job not in self.board.open or index not in self.idle() or self.board.blocked_s(job, fleet.day_s):
            return False
        task, (work, _) = self._task(index, job), self.tariff.work(np.array([job]))
        if math.isinf(work.seconds[kind, 0]):
            return False
        if not task.resumes and self._spare_after(index, task.stops) < self.margin:
            self._refused_until_s[index, job] = fleet.now_s + REFUSAL_S
            self.reach.judge(job, kind)
            return False
        self._hold(index, job, task)
        return True

    def book_charger(self, index: int, charger: int | None = None) -> None:
        """Where every zone charges, it lands on the nearest."""
        fleet = self._fleet
        if fleet.chargers and (fleet.plans.airborne[index] or not fleet.plans.one_takeoff[index]):
            fleet.chargers.call_for_charge(index, charger)
            fleet.plans.grounded[index] = fleet.state.mode.item(index) == Mode.IDLE and index in fleet.chargers.booked
        elif fleet.plans.airborne[index]:
            self.park(index)
        elif fleet.state.mode.item(index) == Mode.IDLE and fleet.scenario.map.chargers is None:
            self._hop(index, fleet.position(index))  # charging begins with a landing

    def park(self, index: int) -> None:
        fleet = self._fleet
        if fleet.plans.mode.item(index) == Mode.HOLD:
            site = fleet.chargers.parking(index) if fleet.chargers else None
            go_and_land(fleet, index, site or fleet.cheapest_zone(index, fleet.place(index)), Mode.DIVERT)

    def _hop(self, index: int, site: Point) -> None:
        """From the ground. A real vehicle, or one that has a single takeoff, lifts off only for work."""
        fleet, route = self._fleet, [self._fleet.landing_at(index, site)]
        may = not (fleet.info.settings.link_kind.is_real or fleet.plans.one_takeoff[index])
        if may and fleet.is_free(index, site) and fleet.spare_after(index, route) >= 0:
            fleet.lift_off(index, route)

    def resume(self, index: int, number: int, steps_done: int) -> None:
        """A job that a drone had before a restart."""
        if (job := number - 1) in self.board.open and index in self.workers:
            task = self._task(index, job)
            stops_done = max((stop.done for stop in task.stops if stop.step == steps_done), default=0)
            self._hold(index, job, task, Bookmark(0, stops_done * (steps_done > 0), steps_done))

    def _carry_out(self, choices: dict[int, Errand]) -> bool:
        """False if a job was refused, so that the others are chosen anew."""
        jobs = {index: choice.number or 0 for index, choice in choices.items() if choice.kind == "job"}
        taken = [self.take_job(index, number) for index, number in jobs.items()]
        for index, choice in choices.items():
            if choice.kind == "charge":
                self.book_charger(index, choice.number)
            elif choice.kind == "move":
                self._move_near(index, (choice.number or 0) - 1)
            elif choice.kind == "park":
                self.park(index)
        return all(taken)

    def _move_near(self, index: int, job: int) -> None:
        fleet, refuge = self._fleet, self.tariff.refuge_near(self.tariff.starts[job])
        if fleet.chargers and not fleet.plans.one_takeoff[index]:
            fleet.chargers.move(index, fleet.chargers.places.index(refuge))
        elif math.dist(refuge, fleet.position(index)) > 2 * ZONE_RADIUS_M:
            self._hop(index, refuge)

    def _task(self, index: int, job: int) -> Task:
        fleet = self._fleet
        task = task_of(self.board.jobs[job], job + 1, fleet.scenario, fleet.airspace, index)
        return replace(task, resumes=bool(self.tariff.in_parts[job, self.tariff.kind_of[index]]))

    def _spare_after(self, index: int, stops: list[Stop]) -> float:
        fleet = self._fleet
        if fleet.chargers:
            return fleet.chargers.spare_in_reach(index, stops)
        site = fleet.cheapest_zone(index, stops[-1].place) or fleet.pad(index)
        return fleet.spare_after(index, [*stops, fleet.landing_at(index, site)])

    def _hold(self, index: int, job: int, task: Task, mark: Bookmark | None = None) -> None:
        fleet, kind = self._fleet, self.tariff.kind_of[index]
        way = self.tariff.legs(kind, np.array([fleet.position(index)]), self.tariff.starts[job : job + 1])
        work = self.tariff.work(np.array([job]))[0]
        seconds, battery = (leg[0, 0] + rest[kind, 0] for leg, rest in zip(way, work, strict=True))
        stay_s = TURNOVER_S + sum(stop.wait_s + stop.delay_s for stop in task.stops[:2])
        self._holdings[index] = _Holding(
            job, fleet.now_s + way.seconds.item(), fleet.now_s + seconds, fleet.plans.battery[index] - battery, stay_s
        )
        self.board.open.discard(job)
        if fleet.chargers:
            fleet.chargers.book(index, None)
        fleet.assign(index, task, mark)
        fleet.plans.ready_battery[index] = fleet.plans.grounded[index] = 0

    def _follow(self, index: int) -> None:
        fleet, task, holding = self._fleet, self._fleet.task(index), self._holdings.get(index)
        if holding and (task is None or task.number != holding.job + 1):  # a planner has borrowed the drone
            self.board.reopen(self._holdings.pop(index).job)
        elif not holding and task and task.number > 0:  # and has handed it back
            self._let_go(index)
        elif holding and task and not fleet.plans.has_work[index]:
            through_s = self._through_s.setdefault(index, fleet.now_s)
            if fleet.state.step[index] == fleet.plans.steps_done[index] or fleet.now_s > through_s + ECHO_WAIT_S:
                self.board.close(holding.job)
                self._let_go(index)
        elif holding and task and self._has_to_give_up(index, holding.job, task):
            self.board.reopen(holding.job)
            self._refused_until_s[index, holding.job] = fleet.now_s + REFUSAL_S
            self._let_go(index)

    def _clear_stops(self) -> None:
        """An idle drone that is parked where another has to wait or land moves to another zone."""
        fleet, gap_m = self._fleet, self._fleet.airspace.parked_gap_m
        if not any(fleet.plans.stuck_s.item(index) for index in self._holdings):
            return
        stays = [stop[:2] for index in self._holdings for stop in fleet.work_left(index) if stop.wait_s or stop.lands]

        def is_in_the_way(place: Point) -> bool:
            return any(math.dist(place, stay) < gap_m + 1 for stay in stays)

        for index in self.idle():
            if fleet.plans.parked[index] and is_in_the_way(fleet.position(index)):
                zones = [zone for zone in fleet.free_zones(index, ZONES_TRIED) if not is_in_the_way(zone)]
                self._hop(index, zones[0] if zones else fleet.pad(index))

    def _has_to_give_up(self, index: int, job: int, task: Task) -> bool:
        fleet, plans = self._fleet, self._fleet.plans
        if fleet.state.mode.item(index) == Mode.CRASHED or fleet.state.piloted.item(index):
            return True
        mode, airborne = plans.mode.item(index), plans.airborne.item(index)
        if plans.standing.item(index) != Standing.FLY:  # in the air the order may be taken back
            is_under_way = plans.stops_done[index] and (task.resumes or not plans.ready_battery[index])
            return not (airborne or is_under_way)
        blocked_s = self.board.blocked_s(job, fleet.day_s, int(plans.steps_done.item(index)))
        if task.resumes:  # its parts are not flown twice
            plans.launch_at_s[index] = max(plans.launch_at_s[index], fleet.now_s + blocked_s)
            if blocked_s and mode == Mode.MISSION:
                self.book_charger(index)
            return False
        if airborne:
            return bool(blocked_s) or mode in (Mode.DIVERT, Mode.RETURN_HOME)
        return bool(mode != Mode.TAKEOFF and plans.ready_battery[index] > 0)  # it has landed short of the job's end

    def _let_go(self, index: int) -> None:
        """A drone that is on its way down flies on there."""
        fleet, plans = self._fleet, self._fleet.plans
        mode, ahead = Mode(int(plans.mode[index])), fleet.remaining(index)
        self._holdings.pop(index, None)
        self._through_s.pop(index, None)
        launch_at_s = plans.launch_at_s[index]
        fleet.assign(index, None)
        plans.launch_at_s[index], plans.grounded[index], plans.ready_battery[index] = launch_at_s, 0, CHARGED
        plans.awaits_turn[index] = plans.walled_in[index] = 0
        if mode in (Mode.DIVERT, Mode.RETURN_HOME) and ahead and ahead[-1].role == Role.ZONE:
            fleet.set_mode(index, mode)
            fleet.set_route(index, ahead[-1:])
        elif mode == Mode.TAKEOFF:
            fleet.set_route(index, [fleet.landing_at(index, fleet.position(index))])

    def _can_choose(self, index: int) -> bool:
        fleet, plans = self._fleet, self._fleet.plans
        mode = plans.mode.item(index)
        if fleet.task(index) or index in self._borrowed or mode == Mode.TAKEOFF:
            return False
        if not plans.airborne.item(index):
            return bool(fleet.now_s >= plans.launch_at_s.item(index))
        is_booked = fleet.chargers and index in fleet.chargers.booked
        return mode in (Mode.HOLD, Mode.MISSION) or (mode == Mode.DIVERT and not is_booked)

    def _visits(self) -> Visits:
        fleet, visits = self._fleet, []
        for index, holding in self._holdings.items():
            if not fleet.plans.stops_done.item(index) > 1 and holding.begun_s > fleet.now_s - 4 * holding.stay_s:
                visits.append(
                    (*self.tariff.starts[holding.job], max(0.0, holding.begun_s - fleet.now_s), holding.stay_s)
                )
        table = np.array(visits).reshape(-1, 4)
        return Visits(table[:, :2], table[:, 2], table[:, 3])

    def _hands(self) -> Hands:
        fleet, plans, now_s, idle = self._fleet, self._fleet.plans, self._fleet.now_s, self.idle()
        charging = (fleet.state.mode == Mode.CHARGING.value).tolist()
        rows = [(at, fleet.position(at), 0.0, plans.battery[at], not plans.airborne[at], charging[at]) for at in idle]
        for index, (job, _, done_s, battery, _) in self._holdings.items():
            if plans.standing.item(index) == Standing.FLY:
                rows.append((index, tuple(self.tariff.ends[job]), max(done_s - now_s, 1.0), battery, False, False))
        for index, full_s in fleet.chargers.schedule()[1].items() if fleet.chargers else ():
            if fleet.chargers and index in self.workers and index not in idle and index not in self._holdings:
                rows.append(
                    (index, fleet.chargers.places[fleet.chargers.booked[index]], full_s + 1, 100.0, True, False)
                )
        columns = zip(*rows, strict=True) if rows else [()] * len(Hands._fields)
        kinds = (np.int64, np.float64, np.float64, np.float64, np.bool_, np.bool_)
        hands = Hands._make(np.array(column, kind) for column, kind in zip(columns, kinds, strict=True))
        return hands._replace(places=hands.places.reshape(-1, 2))

    def _go_home(self, idle: list[int]) -> None:
        """Every job is over. A drone that is parked already stays where it is."""
        fleet = self._fleet
        for index in idle:
            if fleet.plans.finished[index]:
                continue
            fleet.plans.finished[index], fleet.plans.grounded[index], pad = 1, 0, fleet.pad(index)
            if not fleet.plans.airborne[index]:
                fleet.set_mode(index, Mode.LANDED if fleet.is_done_flying(index) else Mode.CHARGING)
            elif (
                fleet.is_free(index, pad) and self._spare_after(index, [Stop(*pad, fleet.height(index))]) > self.margin
            ):
                go_and_land(fleet, index, pad, Mode.RETURN_HOME)
            elif fleet.chargers:
                go_and_land(fleet, index, fleet.chargers.berth(index, []).site, Mode.DIVERT)
            else:
                self.park(index)
