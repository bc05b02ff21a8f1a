"""Accepts or refuses each goal, sees it to its end, and says how it stands."""

import math
from dataclasses import replace

import numpy as np

from reflex_supervisor.core.frames import Commands, Intents
from reflex_supervisor.core.goals import Goal, GoalKind, GoalState, GoalStatus, flaw_in
from reflex_supervisor.core.input_files import suggest
from reflex_supervisor.core.records import Decision, Event, EventKind
from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.submissions import Submission
from reflex_supervisor.core.vocabulary import CONTINGENCY_S, NOBODY, Action, Cause, Mode, Standing
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.goals.journey import Journey
from reflex_supervisor.supervisor.goals.loans import GOING_DOWN, Loans
from reflex_supervisor.supervisor.goals.pursuit import Progress, Pursuit
from reflex_supervisor.supervisor.goals.stream import STREAM_LASTS_S, VelocityStream
from reflex_supervisor.supervisor.goals.tasks import (
    GOAL_TASK,
    barred_place,
    goal_task,
    stop_at,
    stops_of,
    why_impossible,
)
from reflex_supervisor.supervisor.rules.rulebook import where

REFUSAL_STANDS_S = 0.5  # a stream that repeats a refused goal is not judged, or told, again for this long
_BATTERY_RULES = ("RESERVE_LAND", "NO_REACHABLE_SITE")
_LANDINGS = (Action.LAND_AT_SITE, Action.RETURN_HOME)


class GoalDesk:
    """In each step: `take` for every goal, `plan` before the rules, and `steer` after the guidance."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self.loans, self._names = fleet, Loans(fleet), fleet.scenario.names
        self._indices = {name: index for index, name in enumerate(self._names)}
        self._is_real = fleet.info.settings.link_kind.is_real
        self._allowed = np.full(len(self._names), not self._is_real)
        self.forbidden: tuple[str, ...] = ()  # by the operator
        self._was_airborne = np.zeros(len(self._names), bool)
        self._external = [index for index, drone in enumerate(fleet.scenario.drones) if drone.external]
        self._pursuits: dict[int, Pursuit] = {}
        self._statuses: dict[int, GoalStatus] = {}
        self._refused: dict[int, tuple[Goal, float, str]] = {}  # with when, and why
        self._news: list[GoalStatus] = []
        self._revision: int | None = None

    def take(self, submission: Submission) -> tuple[bool, str]:
        goal, now_s = submission.goal, self._fleet.now_s
        assert goal
        if (index := self._indices.get(goal.drone)) is None:
            return False, f"there is no drone '{goal.drone[:64]}'; {suggest(goal.drone[:64], self._names)}"
        if goal.kind in (GoalKind.CANCEL, GoalKind.ALLOW, GoalKind.FORBID):
            return self._control(index, goal.kind, submission)
        last, refused_s, why = self._refused.get(index, (None, -math.inf, ""))
        if goal == last and now_s - refused_s < REFUSAL_STANDS_S and not submission.id:
            return False, why
        if why := flaw_in(goal) or self._pursue(index, goal, submission.source) or "":
            self._refused[index] = goal, now_s, why
            self._news.append(self._status(index, goal, submission.source, GoalState.REFUSED, why))
        return not why, why or f"{goal.drone} has taken the goal"

    def plan(self) -> None:
        fleet = self._fleet
        if self._revision != fleet.info.revision:
            self._note_revision()
        if self._is_real:
            self._end_permissions()
        self.loans.hand_back()
        self._lift_off_without_goals()
        for index, pursuit in list(self._pursuits.items()):
            if cut := self._interruption(index, pursuit):
                self._end(index, GoalState.CUT_SHORT, cut)
            elif isinstance(pursuit, VelocityStream) and pursuit.is_stale and self._has_lapsed(index, pursuit):
                handed_back = ", and it is handed back" if self.loans.has_work(index) else ""
                self._end(index, GoalState.STALE, f"its velocities have stopped{handed_back}")
            elif self._is_free(index):
                pursuit.plan(self._occupant)

    def steer(
        self, intents: Intents, commands: Commands, events: list[Event], decisions: list[Decision]
    ) -> list[GoalStatus]:
        """Returns the statuses that have changed in this step."""
        plans = self._fleet.plans
        for index, pursuit in list(self._pursuits.items()):
            if self._is_free(index):
                pursuit.has_flown |= plans.mode.item(index) != Mode.TAKEOFF
                pursuit.steer(intents.rows[index])
            pursuit.release_height()
            if pursuit.has_flown and plans.mode.item(index) in GOING_DOWN:
                self._end(index, GoalState.CUT_SHORT, self._who_lands(index, commands, events, decisions))
            else:
                self._tell(index, pursuit, self._progress(index, pursuit, commands))
        news, self._news = self._news, []
        return news

    def _control(self, index: int, kind: GoalKind, submission: Submission) -> tuple[bool, str]:
        name = self._names[index]
        if kind is GoalKind.CANCEL:
            if index not in self._pursuits:
                return True, f"{name} has no goal"
            has_work = self.loans.has_work(index)
            self._end(index, GoalState.CANCELLED, "it is handed back" if has_work else "")
            return (
                True,
                f"{name} {'is handed back' if has_work else 'has given up its goal'}",
            )
        if kind is GoalKind.ALLOW and not submission.trusted:
            return False, "real vehicles need the operator's token for this"
        self._allow(index, kind is GoalKind.ALLOW, "by the operator, who has forbidden goals")
        self.forbidden = (*(other for other in self.forbidden if other != name), *[name] * (kind is GoalKind.FORBID))
        until = ", until it lands" if self._is_real else ""
        return True, f"{name} takes goals{until}" if kind is GoalKind.ALLOW else f"{name} takes no goals"

    def _allow(self, index: int, is_allowed: bool, cut: str) -> None:
        self._allowed[index] = is_allowed
        if index in self._pursuits and not is_allowed:
            self._end(index, GoalState.CUT_SHORT, cut)
        else:
            status = self._statuses.get(index, GoalStatus(self._names[index], GoalState.IDLE))
            self._announce(index, replace(status, takes_goals=is_allowed))

    def _pursue(self, index: int, goal: Goal, source: str) -> str | None:
        """Returns why it is refused."""
        fleet, before = self._fleet, self._pursuits.get(index)
        if isinstance(before, Journey) and before.goal == goal:
            return None
        if why := self._why_unavailable(index):
            return why
        if isinstance(before, VelocityStream) and goal.kind is GoalKind.VELOCITY:
            before.goal, before.source, before.heard_s = goal, source, fleet.now_s
            return None
        height = self._present_height(index)
        if goal.kind is GoalKind.VELOCITY:
            stops = [stop_at(fleet, fleet.position(index), height)]
            why = None if barred_place(fleet, stops) else why_impossible(fleet, index, stops)
            pursuit: Pursuit = VelocityStream(fleet, index, goal, source, height)
        else:
            stops = stops_of(fleet, index, goal, height)
            why, pursuit = why_impossible(fleet, index, stops), Journey(fleet, index, goal, source, height, stops)
        if why:
            return why
        self.loans.borrow(index)
        if isinstance(before, Journey) and isinstance(pursuit, Journey):
            pursuit.succeed(before)
        if before:
            self._news.append(self._status(index, before.goal, before.source, GoalState.REPLACED))
        if not (before and self._is_free(index)):  # else it begins once it is out of the others' way
            pursuit.begin()
        self._pursuits[index] = pursuit
        self._statuses.pop(index, None)
        return None

    def _why_unavailable(self, index: int) -> str | None:
        plan, drone = self._fleet.plans.rows[index], self._fleet.drone(index)
        if drone.piloted:
            return "a pilot or a failsafe has it"
        if not self._allowed[index]:
            return "the operator has not allowed goals for it; see `order allow_goals`"
        if plan.standing == Standing.STANDBY:
            return "it has not been started"
        if plan.standing != Standing.FLY:
            return f"it is under the operator's {Standing(int(plan.standing)).name.lower()}"
        if drone.mode == Mode.CRASHED:
            return "it has crashed"
        if self._is_real and not drone.airborne:
            return "it is on the ground, and a goal never arms a real vehicle"
        was_cut_short = index in self.loans and index not in self._pursuits
        if drone.airborne and (plan.mode == Mode.LANDING or (was_cut_short and plan.mode in GOING_DOWN)):
            return "it must land first"
        return None

    def _present_height(self, index: int) -> float:
        """That of its goal, if traffic or a gust is all that keeps it from there."""
        fleet, drone, before = self._fleet, self._fleet.drone(index), self._pursuits.get(index)
        if before and (before.has_arrived or before.keeps_its_height):
            return before.allowed_height()
        if not drone.airborne:
            return float(drone.ground + fleet.airspace.site.cruise)
        return float(fleet.plans.level[index] if drone.z < fleet.plans.lowest[index] else drone.z)

    def _is_free(self, index: int) -> bool:
        plan = self._fleet.plans.rows[index]
        return bool(plan.fresh and plan.standing == Standing.FLY and plan.mode not in GOING_DOWN)

    def _has_lapsed(self, index: int, stream: VelocityStream) -> bool:
        """A borrowed drone first waits for its planner to come back."""
        waits = self.loans.has_work(index) and self._fleet.state.airborne[index]
        return self._fleet.now_s - stream.heard_s > (CONTINGENCY_S if waits else STREAM_LASTS_S)

    def _interruption(self, index: int, pursuit: Pursuit) -> str | None:
        plan, drone = self._fleet.plans.rows[index], self._fleet.drone(index)
        if drone.piloted:
            return "by a pilot or a failsafe"
        if plan.standing == Standing.STANDBY:
            return "by its return to standby"
        if plan.standing not in (Standing.FLY, Standing.HOLD):
            return f"by the operator's {Standing(int(plan.standing)).name.lower()}"
        if pursuit.has_flown and not drone.airborne:
            return "by a crash" if drone.mode == Mode.CRASHED else "by a landing"
        return None

    def _who_lands(self, index: int, commands: Commands, events: list[Event], decisions: list[Decision]) -> str:
        name, cause = self._names[index], Cause(int(commands.cause[index]))
        acts = (event.detail for event in events if event.kind is EventKind.RULE and name in event.drones)
        rules = [act["rule"] for act in acts if act["executed"] in _LANDINGS]
        rules += [item.rule for item in decisions if item.drone == name and item.executed in _LANDINGS]
        if cause is Cause.ENERGY or any(rule in _BATTERY_RULES for rule in rules):
            return "by its battery"
        if not rules:
            return "by the backstop, which lands it"
        return f"by the rule {rules[0]}" if rules[0] else "by the model"

    def _progress(self, index: int, pursuit: Pursuit, commands: Commands) -> Progress:
        if self._fleet.plans.standing[index] == Standing.HOLD:
            return GoalState.WAITING, "for the operator to resume it", NOBODY
        if isinstance(pursuit, VelocityStream) and pursuit.is_stale:
            return GoalState.STALE, "its velocities have stopped", NOBODY
        return pursuit.progress(commands.rows[index])

    def _occupant(self, index: int, place: Point) -> int:
        """A drone that will not leave that place, being parked or held, or one that is nearer to a goal there."""
        fleet, plans, airspace = self._fleet, self._fleet.plans, self._fleet.airspace
        distances = np.hypot(plans.target_x - place[0], plans.target_y - place[1])
        first = math.dist(fleet.position(index), place), index
        for other in where(distances < first[0] + airspace.flying_gap_m):
            gap_m = airspace.parked_gap_m if plans.parked[other] else airspace.flying_gap_m
            if (
                other != index
                and distances[other] < gap_m
                and (plans.parked[other] or plans.standing[other] == Standing.HOLD)
            ):
                return other
            if other != index and isinstance(rival := self._pursuits.get(other), Journey):
                first = min(first, (rival.last_leg_m(place), other))
        return NOBODY if first[1] == index else first[1]

    def _note_revision(self) -> None:
        """At the first step, and whenever the fence may have changed."""
        fleet, is_first, self._revision = self._fleet, self._revision is None, self._fleet.info.revision
        for index in where(fleet.state.task == GOAL_TASK) if is_first else ():
            lost = GoalStatus(self._names[index], GoalState.CUT_SHORT, "by a restart of the supervisor", GoalKind.POSE)
            self._announce(index, replace(lost, takes_goals=bool(self._allowed[index])))
        for index in list(self._pursuits):
            if isinstance(self._pursuits[index], Journey) and (task := fleet.task(index)):
                if barred_place(fleet, task.stops):
                    self._end(index, GoalState.CUT_SHORT, "by a new fence")

    def _end_permissions(self) -> None:
        """A real vehicle is allowed goals for one flight."""
        state = self._fleet.state
        for index in where(self._allowed & ((self._was_airborne & (state.airborne == 0)) | (state.piloted == 1))):
            self._allow(index, False, "by a pilot or a failsafe" if state.piloted[index] else "by a landing")
        self._was_airborne = state.airborne == 1

    def _lift_off_without_goals(self) -> None:
        """For a `takeoff`, and for the start of a real vehicle, which no goal may arm: climb to the floor and hover."""
        fleet, plans = self._fleet, self._fleet.plans
        for index in self._external:
            if index in self.loans or fleet.state.airborne[index]:
                continue
            launches = self._is_real or fleet.state.standing[index] == Standing.TAKEOFF
            is_wanted = launches and plans.standing[index] == Standing.FLY
            if is_wanted and plans.task[index] == NOBODY:
                climb = stop_at(fleet, fleet.position(index), -math.inf)._replace(settles=1)
                fleet.assign(index, goal_task(fleet, [climb]))
            elif not is_wanted and plans.task[index] == GOAL_TASK:
                fleet.assign(index, None)

    def _end(self, index: int, state: GoalState, reason: str) -> None:
        pursuit = self._pursuits.pop(index)
        self._announce(index, self._status(index, pursuit.goal, pursuit.source, state, reason))
        self.loans.end(index)

    def _tell(self, index: int, pursuit: Pursuit, progress: Progress) -> None:
        (state, reason, other), told = progress, self._statuses.get(index)
        if told is None or (told.state, told.reason) != (state, reason):
            status = self._status(index, pursuit.goal, pursuit.source, state, reason)
            self._announce(index, replace(status, waits_for=None if other == NOBODY else self._names[other]))

    def _status(self, index: int, goal: Goal, source: str, state: GoalState, reason: str = "") -> GoalStatus:
        target, has_one = goal.points[-1] if goal.points else None, index in self._pursuits
        return GoalStatus(
            goal.drone, state, reason, goal.kind, target, None, source, has_one, bool(self._allowed[index])
        )

    def _announce(self, index: int, status: GoalStatus) -> None:
        self._statuses[index] = status
        self._news.append(status)
