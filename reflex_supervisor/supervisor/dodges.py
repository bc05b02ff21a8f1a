"""The actions that a model may take among contacts, each with the clearance that it would give."""

import math
from typing import Any, NamedTuple

import numpy as np

from reflex_supervisor.core.contacts import ContactKind, contacts_near, least_gap, project
from reflex_supervisor.core.vocabulary import Action
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.guidance import DODGE_M, SLOW_MPS, cruise_speed

PROJECTION_S = 8.0
DODGE_S = 3.0
CLEAR_M = 40.0  # with this much ahead, there is nothing to turn from
DESCRIBED = 6
TURNS = {Action.TURN_LEFT: math.radians(30), Action.TURN_RIGHT: -math.radians(30), Action.RETREAT: math.pi}


class Outlook(NamedTuple):
    contacts: list[dict[str, Any]]  # nearest first, as the model is told them
    clearances: dict[Action, float]  # for CONTINUE, HOLD, and each of this file's actions that applies


def bearing_of(fleet: Fleet, index: int, action: Action) -> float:
    """A turn is taken from the way to the next stop, so that no run of turns can lead a drone in circles."""
    stop, (x, y) = fleet.routes[index, int(fleet.plans.step[index])], fleet.position(index)
    return math.atan2(stop["y"] - y, stop["x"] - x) + TURNS.get(action, 0.0)


def look_ahead(fleet: Fleet, index: int) -> Outlook | None:
    """None without a contact in range."""
    if not len(fleet.state.contacts):
        return None
    drone, airspace, plan = fleet.drone(index), fleet.airspace, fleet.plans.rows[index]
    top = airspace.site["ceiling"] + airspace.site["vertical_separation"]
    near = contacts_near(drone, top, fleet.state.contacts.rows, 2 * PROJECTION_S)
    if not len(near):
        return None
    performance, (x, y) = airspace.performance.rows[index], fleet.position(index)
    stop, top_speed = fleet.routes[index, int(plan["step"])], float(performance["speed"])
    speed = cruise_speed(fleet.now_s, plan, performance)

    def clearance(to_x: float, to_y: float, at_speed: float) -> float:
        return least_gap(project(drone, to_x, to_y, at_speed, PROJECTION_S, performance), near)

    ahead = clearance(stop["x"], stop["y"], speed)
    clearances = {Action.CONTINUE: ahead, Action.HOLD: clearance(x, y, speed)}
    if speed < top_speed:
        clearances[Action.SPEED_UP] = clearance(stop["x"], stop["y"], top_speed)
    elif ahead < CLEAR_M and speed > SLOW_MPS:
        clearances[Action.SLOW_DOWN] = clearance(stop["x"], stop["y"], SLOW_MPS)
    if (near["kind"] == ContactKind.UNKNOWN).any():
        clearances[Action.SCAN] = ahead
    for action in TURNS if ahead < CLEAR_M else ():
        cornered = all(gap < 0 for option, gap in clearances.items() if option is not Action.HOLD)
        east, north = math.cos(bearing := bearing_of(fleet, index, action)), math.sin(bearing)
        inside = fleet.router.allows((x + DODGE_S * speed * east, y + DODGE_S * speed * north))
        if inside and (cornered or action is not Action.RETREAT):
            clearances[action] = clearance(x + DODGE_M * east, y + DODGE_M * north, speed)
    course, distances = bearing_of(fleet, index, Action.CONTINUE), np.hypot(near["x"] - x, near["y"] - y)
    nearest = near[np.argsort(distances - near["radius"], kind="stable")[:DESCRIBED]]
    return Outlook([_describe(contact, drone, course) for contact in nearest], clearances)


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
