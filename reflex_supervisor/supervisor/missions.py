"""The life of a flight under either rulebook: launch, laps, the operator's orders, and the end."""

import math

from reflex_supervisor.core.precedence import Party
from reflex_supervisor.core.records import Event, alarm, not_obeyed
from reflex_supervisor.core.vocabulary import WAYPOINT_RADIUS_M, ZONE_RADIUS_M, Mode, Standing
from reflex_supervisor.supervisor.actions import go_and_land
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.parts import return_as_planned
from reflex_supervisor.supervisor.plans import Stop
from reflex_supervisor.supervisor.progress import CHARGED, Milestone
from reflex_supervisor.supervisor.rules.recharging import without_landing
from reflex_supervisor.supervisor.rules.rulebook import Rulebook, where
from reflex_supervisor.supervisor.tasks import Bookmark, Task

LAUNCH_RETRY_S = 1.0
EASY_LAP_LOSES_S = 8.0


class Missions:
    def __init__(self, fleet: Fleet, rulebook: Rulebook) -> None:
        self._fleet, self._rulebook = fleet, rulebook
        self._real = fleet.info.settings.link_kind.is_real
        self._set_aside: dict[int, list[Stop]] = {}  # what was left of a lap when its drone was ordered home

    def handle(self, milestone: int, index: int) -> list[Event]:
        match milestone:
            case Milestone.READY:
                return self._launch(index)
            case Milestone.ORDER:
                return self.follow_order(index)
            case Milestone.FOUND_ALOFT:
                self._adopt(index)
                return self.follow_order(index) if self._fleet.plans.standing.item(index) != Standing.FLY else []
            case Milestone.DOWN:
                return self._touch_down(index)
            case Milestone.LAST_LEG if self._flies_laps(index):
                self._rulebook.before_lap_end(self._fleet, index)
            case Milestone.LAP_DONE:
                self._end_lap(index)
            case Milestone.UNDER_WAY:
                self._recall(index)
        return []

    def stand_down_the_finished(self) -> None:
        """Once they need no longer make room for anyone."""
        fleet, plans = self._fleet, self._fleet.plans
        for index in where((plans.finished == 1) & (plans.mode == Mode.CHARGING.value)):
            if fleet.is_done_flying(index):
                fleet.set_mode(index, Mode.LANDED)

    def _launch(self, index: int) -> list[Event]:
        fleet, plans, name = self._fleet, self._fleet.plans, self._fleet.scenario.drones[index].name
        if (task := fleet.task(index)) and not (plans.stops_done[index] or (plans.laps[index] and task.later_laps)):
            plans.steps_done[index] = 0  # of the flight before
        if (stop := next(iter(fleet.work_left(index)), None)) and self._has_landed_at(index, stop):
            return self._land_on_the_way(index, stop)
        route = self._rulebook.first_route(fleet, index)
        if plans.mode.item(index) == Mode.TAKEOFF:  # it has been sent to a charger instead
            return []
        was_grounded, plans.grounded[index] = plans.grounded[index], not route
        if not route and (plans.awaits_turn[index] or plans.walled_in[index] or not self._real):
            plans.launch_at_s[index] = max(plans.launch_at_s[index], fleet.now_s + LAUNCH_RETRY_S)
            if not was_grounded:
                self._park(index)
            return []
        # Nothing recharges a real drone on a hop, and a hop would use up an approval's only takeoff.
        if (self._real or plans.one_takeoff[index]) and not without_landing(route):
            plans.finished[index] = gives_up = self._real or fleet.state.battery[index] >= CHARGED
            self._park(index)
            message = f"{name} cannot fly its mission" + ("; swap its battery" if self._real else " on one charge")
            return [alarm(fleet.now_s, "TOO_LITTLE_CHARGE", message, name)] if gives_up else []
        plans.turn_s[index], plans.lost_s[index] = fleet.now_s if without_landing(route) else plans.turn_s[index], 0
        fleet.lift_off(index, route)
        return []

    def _touch_down(self, index: int) -> list[Event]:
        fleet, plans, name = self._fleet, self._fleet.plans, self._fleet.scenario.drones[index].name
        if (stop := fleet.last_stop(index)) and self._has_landed_at(index, stop):
            return self._land_on_the_way(index, stop)
        cut_short = plans.one_takeoff[index] and not plans.finished[index] and plans.mode.item(index) != Mode.TAKEOFF
        self._park(index)
        failed = plans.lost_s[index] > EASY_LAP_LOSES_S and plans.turn_s[index] > plans.lap_began_s[index]
        plans.failed_laps[index] += failed
        if failed:
            fleet.turns.note_failed_lap(index, fleet.now_s)
        message = f"{name} has used its one takeoff with its mission unfinished; it stays down until launched again"
        return [alarm(fleet.now_s, "LAUNCH_USED", message, name)] if cut_short else []

    def _has_landed_at(self, index: int, stop: Stop) -> bool:
        """As a step of its task."""
        fleet = self._fleet
        is_due = stop.lands and fleet.plans.stops_done[index] == stop.done - 1
        return bool(is_due and math.dist(fleet.position(index), stop[:2]) <= ZONE_RADIUS_M + fleet.airspace.site.error)

    def _land_on_the_way(self, index: int, stop: Stop) -> list[Event]:
        fleet, plans, task = self._fleet, self._fleet.plans, self._fleet.task(index)
        fleet.mark(index, Bookmark(plans.laps[index], stop.done, stop.step))
        if stop.ends_lap and task:
            self._close_lap(index, task)
            plans.finished[index] = not task.loops and task.end != "hover"
        self._park(index, keeps_its_place=True)
        plans.launch_at_s[index], plans.ready_battery[index] = fleet.now_s + stop.wait_s, 0
        return []

    def _recall(self, index: int) -> None:
        fleet, reached = self._fleet, self._fleet.state.step[index]
        stops = task.stops if (task := fleet.task(index)) and task.resumes else []
        if stop := next((stop for stop in stops if stop.step == reached and not stop.ends_lap), None):
            fleet.mark(index, Bookmark(0, stop.done, stop.step))

    def _park(self, index: int, keeps_its_place: bool = False) -> None:
        fleet, plans, task = self._fleet, self._fleet.plans, self._fleet.task(index)
        if task and not (task.resumes or keeps_its_place) and plans.has_work[index]:
            fleet.mark(index, Bookmark(plans.laps[index]))
        plans.ready_battery[index] = CHARGED
        recharges = plans.standing.item(index) == Standing.FLY
        is_done = fleet.is_done_flying(index) if recharges else plans.finished[index]
        fleet.set_mode(index, Mode.LANDED if is_done else Mode.CHARGING if recharges else Mode.IDLE)
        fleet.set_route(index, [])
        for column in (plans.emergency, plans.vertical_speed, plans.chosen_until_s, plans.yielding):
            column[index] = 0
        plans.least_level[index] = plans.settles_aside[index] = plans.failed_searches[index] = 0
        plans.has_spot[index], plans.clears_the_way[index] = 1, 0
        self._set_aside.pop(index, None)

    def _adopt(self, index: int) -> None:
        """A drone in the air that we have no plan for, as after a restart, takes up its task."""
        fleet, plans = self._fleet, self._fleet.plans
        plans.last_x[index], plans.last_y[index] = fleet.position(index)
        plans.level[index] = min(fleet.airspace.levels.tolist(), key=lambda level: abs(level - fleet.state.z[index]))
        if fleet.state.mode.item(index) in (Mode.DIVERT, Mode.LANDING):
            go_and_land(fleet, index, fleet.nearest_zone(index), Mode.DIVERT)
        elif fleet.state.mode.item(index) == Mode.RETURN_HOME:
            self._go_home(index)
        else:
            fleet.set_mode(index, Mode.MISSION if plans.has_work[index] else Mode.HOLD)
            fleet.set_route(index, fleet.work_left(index))
            plans.lap_end_planned[index] = 0

    def follow_order(self, index: int) -> list[Event]:
        fleet, plans = self._fleet, self._fleet.plans
        standing, ahead = plans.standing.item(index), fleet.remaining(index)
        holds = plans.finished[index] and (task := fleet.task(index)) and task.end == "hold"
        plans.epoch[index] += 1
        plans.awaits_turn[index] = plans.grounded[index] = 0
        if not fleet.state.airborne[index]:
            plans.finished[index] *= standing == Standing.STANDBY  # a new START flies the mission again
            if plans.mode.item(index) == Mode.LANDED and not plans.finished[index]:
                fleet.set_mode(index, Mode.IDLE)
        elif plans.mode.item(index) == Mode.LANDING or (standing == Standing.FLY and (not ahead or holds)):
            pass
        elif standing == Standing.RETURN_HOME:
            if without_landing(ahead):
                self._set_aside[index] = without_landing(ahead)
            self._go_home(index)
            if not fleet.is_free(index, fleet.pad(index)):
                name, reason = fleet.scenario.drones[index].name, "lands at the nearest free zone: its pad is taken"
                return [not_obeyed(fleet.now_s, name, Standing.RETURN_HOME, Party.BACKSTOP, reason, None)]
        elif standing == Standing.FLY:
            # One takeoff is also what a restarted backstop allows, which cannot know that the return is cancelled.
            if (lap := self._set_aside.pop(index, None)) and not plans.one_takeoff[index]:
                ahead, plans.lap_end_planned[index] = lap, 0
                fleet.set_route(index, lap)
            fleet.set_mode(index, Mode.MISSION if without_landing(ahead) else Mode.DIVERT)
        else:
            fleet.set_mode(index, Mode.HOLD)
            plans.hold_until_s[index], plans.assess_at_s[index] = math.inf, 0
        return []

    def _close_lap(self, index: int, task: Task) -> None:
        fleet, plans = self._fleet, self._fleet.plans
        laps, stops_done = plans.laps[index] + task.loops, plans.stops_done[index] * (task.end == "hover")
        fleet.mark(index, Bookmark(laps, stops_done, plans.steps_done[index]))
        plans.epoch[index] += 1
        plans.lap_end_planned[index], plans.lap_began_s[index] = 0, fleet.now_s
        if plans.lost_s[index] < EASY_LAP_LOSES_S:
            fleet.turns.note_easy_lap(index)
        plans.turn_s[index], plans.lost_s[index], plans.failed_laps[index] = fleet.now_s, 0, 0

    def _end_lap(self, index: int) -> None:
        fleet, plans, task = self._fleet, self._fleet.plans, self._fleet.task(index)
        assert task, "only a task has a lap"
        self._close_lap(index, task)
        if plans.standing.item(index) == Standing.FLY:
            fleet.set_mode(index, Mode.MISSION)
        if self._flies_laps(index):
            self._rulebook.after_lap(fleet, index)
            return
        if task.loops:
            self._go_home(index)
            return
        plans.finished[index] = task.end != "hover"
        match task.end:
            case "hover" if plans.standing.item(index) == Standing.FLY:
                fleet.set_mode(index, Mode.HOLD)
                fleet.set_route(index, [])
            case "return_home":
                self._go_home(index)
                if task.transit.climbs or task.home_speed < math.inf:
                    return_as_planned(fleet, index, task)
            case "land":
                go_and_land(fleet, index, task.site, Mode.DIVERT)
            case "hold":
                fleet.set_mode(index, Mode.HOLD)
                self._rulebook.while_holding(fleet, index)

    def _flies_laps(self, index: int) -> bool:
        """A looping mission that is all in one place makes no lap: it is flown from home each time."""
        task, site = self._fleet.task(index), self._fleet.airspace.site
        if not (task and task.loops):
            return False
        near_m, route = (
            site.arrival_radius + WAYPOINT_RADIUS_M + 2 * site.error,
            [stop for stop in task.lap if stop.step],
        )
        return bool(task.later_laps) or any(math.dist(stop[:2], route[-1][:2]) > near_m for stop in route)

    def _go_home(self, index: int) -> None:
        fleet = self._fleet
        pad = fleet.pad(index)
        if fleet.is_free(index, pad):
            go_and_land(fleet, index, pad, Mode.RETURN_HOME)
        else:
            go_and_land(fleet, index, fleet.cheapest_zone(index, (*pad, fleet.airspace.site.floor)), Mode.RETURN_HOME)
