"""The tools that only look. Each docstring is what the agent reads."""

from abc import ABC, abstractmethod
from typing import Any

from pydantic import Field

from reflex_supervisor.core.amendments import fence_centre
from reflex_supervisor.core.frames import NEVER_S, UNKNOWN
from reflex_supervisor.core.input_files import Strict
from reflex_supervisor.core.records import Event
from reflex_supervisor.core.scenario import Name
from reflex_supervisor.core.vocabulary import Cause, Mode, Standing
from reflex_supervisor.mcp.fleet_view import Snapshot

Json = dict[str, Any]

EVENTS_SHOWN = 10
# Not the request or the reply: a model's free text is no business of another model.
_DECISION_FIELDS = ("time_s", "drone", "confidence", "verdict", "rule", "executed", "latency_s")


class Read(Strict, ABC):
    @abstractmethod
    def answer(self, fleet: Snapshot) -> Json: ...


class FleetStatus(Read):
    """The site, its fence, each drone in brief, and the latest events."""

    def answer(self, fleet: Snapshot) -> Json:
        info, scenario = fleet.info, fleet.info.scenario
        return {
            "scenario": scenario.name,
            "link": info.settings.link,
            "real_vehicles": info.settings.link_kind.is_real,
            "shadow": info.settings.px4.shadow,
            "time_s": round(fleet.state.header.time_s, 1),
            "revision": info.revision,
            "cruise_altitude": scenario.cruise_altitude,
            "site": fleet.original.scenario.map.model_dump(mode="json", exclude={"no_landing"}),
            "geofence": {"centre": fence_centre(scenario), "radius_m": fleet.amendment.fence_radius_m},
            "drones": [_brief(fleet, index) for index in range(len(scenario.drones))],
            "events": _latest(fleet.events),
        }


class VehicleStatus(Read):
    """One drone in full: where it is, its battery, its mission, what restrains it, and its latest events."""

    drone: Name

    def answer(self, fleet: Snapshot) -> Json:
        index, scenario = fleet.index_of(self.drone), fleet.info.scenario
        state, command, drone = fleet.state.rows[index], fleet.commands.rows[index], scenario.drones[index]
        waypoints = [
            {"x": x, "y": y, "z": step.above_ground or step.height}
            | step.model_dump(mode="json", exclude={"to", "height", "above_ground", "keep_line"}, exclude_defaults=True)
            | ({"keep_line": True} if step.keep_line else {})
            for (x, y), step in zip(scenario.route_of(drone), scenario.steps_of(drone), strict=True)
        ]
        heard = state.time_s > NEVER_S
        return _brief(fleet, index) | {
            "velocity": [round(float(state[name]), 1) for name in ("vx", "vy", "vz")],
            "telemetry_age_s": round(float(fleet.state.header.time_s - state.time_s), 1) if heard else None,
            "restrained_by": Cause(int(command.cause)).name if command.cause else None,
            "pad": drone.pad,
            "steps_reached": int(state.step) if state.task == 0 else None,
            "mission": {"waypoints": waypoints, "end": "repeat" if scenario.loops(index) else drone.end},
            "events": _latest([event for event in fleet.events if self.drone in event.drones]),
        }


class RecentDecisions(Read):
    """What the decision model chose lately, and what the rules made of it. Newest first."""

    drone: Name | None = Field(default=None, description="default: every drone")
    limit: int = Field(default=20, ge=1, le=200)

    def answer(self, fleet: Snapshot) -> Json:
        if self.drone:
            fleet.index_of(self.drone)
        wanted = [decision for decision in reversed(fleet.decisions) if self.drone in (None, decision.drone)]
        return {
            "model": fleet.info.model_name,
            "decisions": [
                {name: getattr(decision, name) for name in _DECISION_FIELDS}
                | {"choice": decision.choice if decision.choice in decision.offered else None}
                for decision in wanted[: self.limit]
            ],
        }


def _brief(fleet: Snapshot, index: int) -> Json:
    state, standing = fleet.state.rows[index], Standing(int(fleet.commands.standing[index]))
    goal = fleet.goals.get(fleet.info.scenario.drones[index].name)
    return {
        "drone": fleet.info.scenario.drones[index].name,
        "position": [round(float(state[axis]), 1) for axis in "xyz"] if state.time_s > NEVER_S else None,
        "battery": None if state.battery == UNKNOWN else round(float(state.battery), 1),
        "airborne": bool(state.airborne),
        "mode": Mode(int(state.mode)).name,
        "order": (Standing.FLY if standing is Standing.FLY_ONCE else standing).name,
        "piloted": bool(state.piloted),
        "goal": {"state": goal.state, "message": goal.message, "target": goal.target} if goal and goal.kind else None,
    }


def _latest(events: list[Event]) -> list[Json]:
    return [
        {"time_s": event.time_s, "kind": event.kind, "drones": event.drones, "message": event.detail.get("message")}
        for event in events[: -EVENTS_SHOWN - 1 : -1]
    ]
