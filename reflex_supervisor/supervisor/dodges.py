"""What a drone sees of the contacts around it, and the clearance that each way of dodging them would give."""

import math
from typing import Any

import numpy as np

from reflex_supervisor.core.contacts import ContactKind, contacts_near, least_gap, project
from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.table import Rows
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.guidance import DODGE_M, cruise_speed

PROJECTION_S = 8.0
DODGE_S = 3.0
DESCRIBED = 6


def course_of(fleet: Fleet, index: int) -> float:
    """The bearing of the next stop. Turns are taken from it, so that no run of turns can lead a drone in circles."""
    stop, (x, y) = fleet.routes[index, int(fleet.plans.step[index])], fleet.position(index)
    return math.atan2(stop["y"] - y, stop["x"] - x)


class Outlook:
    """Each clearance is the least gap to any contact, in metres, over the next `PROJECTION_S`."""

    def __init__(self, fleet: Fleet, index: int, near: Rows) -> None:
        self._router, self._near, self._drone = fleet.router, near, fleet.drone(index)
        self._performance, plan = fleet.airspace.performance.rows[index], fleet.plans.rows[index]
        stop = fleet.routes[index, int(plan["step"])]
        self._here, self._stop, self._course = fleet.position(index), (stop["x"], stop["y"]), course_of(fleet, index)
        self.speed = cruise_speed(fleet.now_s, plan, self._performance)
        self.top_speed = float(self._performance["speed"])
        self.ahead = self.flying_on(self.speed)
        self.has_unknown = bool((near["kind"] == ContactKind.UNKNOWN).any())

    @property
    def contacts(self) -> list[dict[str, Any]]:
        """Nearest first, as the model is told them."""
        near, (x, y) = self._near, self._here
        nearest = near[np.argsort(np.hypot(near["x"] - x, near["y"] - y) - near["radius"], kind="stable")[:DESCRIBED]]
        return [_describe(contact, self._drone, self._course) for contact in nearest]

    def flying_on(self, speed: float) -> float:
        return self._clearance(self._stop, speed)

    def hovering(self) -> float:
        return self._clearance(self._here, self.speed)

    def turning(self, angle: float) -> float:
        return self._clearance(self._point(angle, DODGE_M), self.speed)

    def may_turn(self, angle: float) -> bool:
        """Whether the fence leaves room for it."""
        return self._router.ways.allows(self._point(angle, DODGE_S * self.speed))

    def _point(self, angle: float, distance_m: float) -> Point:
        (x, y), bearing = self._here, self._course + angle
        return x + distance_m * math.cos(bearing), y + distance_m * math.sin(bearing)

    def _clearance(self, goal: Point, speed: float) -> float:
        return least_gap(project(self._drone, *goal, speed, PROJECTION_S, self._performance), self._near)


def look_ahead(fleet: Fleet, index: int) -> Outlook | None:
    """None without a contact in range."""
    if not len(fleet.state.contacts):
        return None
    top = fleet.airspace.site["ceiling"] + fleet.airspace.site["vertical_separation"]
    near = contacts_near(fleet.drone(index), top, fleet.state.contacts.rows, 2 * PROJECTION_S)
    return Outlook(fleet, index, near) if len(near) else None


def _describe(contact: Any, drone: Any, course: float) -> dict[str, Any]:
    dx, dy, vx, vy = (float(contact[name] - drone[name]) for name in ("x", "y", "vx", "vy"))
    seconds = max(0.0, -(dx * vx + dy * vy) / max(vx * vx + vy * vy, 1e-9))
    return {
        "contact": int(contact["number"]) + 1,
        "kind": ContactKind(int(contact["kind"])).name,
        "distance_m": round(math.hypot(dx, dy)),
        "degrees_right_of_course": round(math.degrees(math.remainder(course - math.atan2(dy, dx), math.tau))),
        "radius_m": round(float(contact["radius"])),
        "closest_approach_m": round(math.hypot(dx + vx * seconds, dy + vy * seconds)),
        "seconds_to_closest_approach": round(min(seconds, 999), 1),
    }
