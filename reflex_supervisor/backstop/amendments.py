"""Accepts or refuses amendments, between two steps of the backstop. Only it knows where each drone may yet go."""

import math
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reflex_supervisor.backstop.ledger import Ledger
from reflex_supervisor.backstop.orders import REMEMBERED_ORDERS
from reflex_supervisor.backstop.volumes import COMPASS, EASTWARD, EMPTY, NORTHWARD, UP
from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.amendments import Revisions, fence_centre, revise
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.frames import Commands, FleetState, Intents
from reflex_supervisor.core.ground import way_out
from reflex_supervisor.core.input_files import MisplacedError
from reflex_supervisor.core.records import Amendment, Event, EventKind, Order, OrderKind, order_detail
from reflex_supervisor.core.scenario import Circle, Fence
from reflex_supervisor.core.table import Floats, Mask
from reflex_supervisor.core.vocabulary import Cause, Mode, Standing, Verb

_GOING_TO_LAND = (Mode.RETURN_HOME, Mode.DIVERT, Mode.LANDING)


class Scene(NamedTuple):
    """What the backstop knows before a step."""

    now_s: float
    state: FleetState
    intents: Intents | None
    commands: Commands | None  # of its last step
    ledger: Ledger | None


class Clerk:
    """Its answers name no step: a replay takes each amendment from the headers that cite it."""

    def __init__(self, revisions: Revisions) -> None:
        self._revisions, self._names = revisions, revisions.original.scenario.names
        self._airspace = Airspace(revisions.original)
        self._answered: OrderedDict[str, tuple[bool, str] | None] = OrderedDict()

    def vet(self, orders: list[Order], scene: Scene) -> tuple[list[Order], list[Event]]:
        """The orders that the backstop's step is to serve, and the answers to the others. A repeat fares alike."""
        passed, answers = [], []
        # Amendments first, so that a launch in the same tick is seen to be for the old mission.
        for order in sorted(orders, key=lambda order: order.kind is not OrderKind.AMEND):
            if order.id not in self._answered:
                self._answered[order.id] = self._answer(order, scene)
            if answer := self._answered[order.id]:
                answers.append(acknowledge(order, scene.now_s, *answer))
            else:
                passed.append(order)
        while len(self._answered) > REMEMBERED_ORDERS:
            self._answered.popitem(last=False)
        return passed, answers

    def _answer(self, order: Order, scene: Scene) -> tuple[bool, str] | None:
        present, amendment = self._revisions.newest, order.amendment
        if present.order == order.id:  # accepted before a restart
            return True, f"revision {present.revision} is in force"
        if order.revision not in (None, present.revision):
            return False, "a mission or the fence has changed meanwhile; look again"
        if order.kind is not OrderKind.AMEND:
            return None
        if amendment is None or amendment.revision != present.revision + 1:
            return False, f"the next amendment is revision {present.revision + 1}"
        try:
            Geofence(revise(self._revisions.original, amendment).scenario.map.fence)  # as the next step will
            problem = next(self._problems(amendment, scene), None)
        except (InputError, MisplacedError) as error:
            problem = str(error)
        if problem:
            return False, problem
        news = [f"{self._names[index]} has a new mission" for index in self._changed(amendment)]
        if amendment.fence_radius_m not in (None, present.fence_radius_m):
            news.append(f"the fence's radius is {amendment.fence_radius_m:g} m")
        self._revisions.offer(replace(amendment, order=order.id, time_s=scene.now_s))
        return True, f"revision {amendment.revision}: {'; '.join(news) or 'the plan is amended'}"

    def _changed(self, amendment: Amendment) -> list[int]:
        before, after = self._revisions.newest.missions, amendment.missions
        return [index for index, name in enumerate(self._names) if before.get(name) != after.get(name)]

    def _problems(self, amendment: Amendment, scene: Scene) -> Iterator[str]:
        state, commands, radius_m = scene.state, scene.commands, amendment.fence_radius_m
        if commands is None or (commands.cause == Cause.REBUILDING).any():
            yield "the backstop is still taking over; try again in a moment"
            return
        flying = (state.airborne == 1) | (commands.verb == Verb.TAKEOFF)
        for index in self._changed(amendment):
            if flying[index] or commands.standing[index] != Standing.STANDBY:
                yield f"{self._names[index]} is flying or cleared to; land it before changing its mission"
            elif scene.now_s - state.time_s[index] > self._airspace.site.stale_s:
                yield f"{self._names[index]} is silent, so it may not be on the ground"
        if radius_m is not None and radius_m != self._revisions.newest.fence_radius_m:
            yield from self._cut_off(radius_m, scene, commands, flying)

    def _cut_off(self, radius_m: float, scene: Scene, commands: Commands, flying: Mask) -> Iterator[str]:
        centre = fence_centre(self._revisions.original.scenario)
        walls = Geofence(Fence(inclusions=(Circle(centre=centre, radius=radius_m),))).walls()
        nearest_wall_m = np.hypot(*((walls[:, :2] + walls[:, 2:]) / 2 - centre).T).min()  # the circle is a polygon
        for index, name in enumerate(self._names):
            for what, points in self._needs(index, scene, commands, bool(flying[index])):
                if (far_m := np.hypot(*(points - centre).T).max()) + self._airspace.fence_margin_m > nearest_wall_m:
                    yield f"that fence would cut off {what.format(name)}, which lies {far_m:.0f} m from its centre"

    def _needs(self, index: int, scene: Scene, commands: Commands, flying: bool) -> Iterator[tuple[str, Floats]]:
        """The places that must stay inside a fence, for one drone."""
        drone, zones = scene.state.rows[index], self._airspace.zones
        here = np.array([(drone.x, drone.y)])
        yield "{}", here
        yield "the pad of {}", zones[[index]]
        if not flying:
            return
        if commands.verb[index] != Verb.NONE:
            yield "the target of {}", np.array([(commands.x[index], commands.y[index])])
        if scene.ledger and scene.ledger.reach[index, UP] != EMPTY:
            yield "the air reserved for {}", _corners(scene.ledger.reach[index])
        if scene.ledger and 0 < scene.ledger.accounts[index].way_out_s < math.inf:
            target, present = scene.ledger.targets[index], Airspace(self._revisions.info)
            place = way_out(float(target.x), float(target.y), 0.0, 0, present.ground, present.site)
            yield "the way out of the no-landing area beneath {}", np.array([place])
        yield "the landing zone nearest to {}", zones[[np.hypot(*(zones - here).T).argmin()]]
        if scene.intents and scene.intents.mode[index] in _GOING_TO_LAND:
            yield "the landing of {}", np.array([(scene.intents.x[index], scene.intents.y[index])])


def acknowledge(order: Order, now_s: float, accepted: bool, message: str) -> Event:
    """For an order that never reaches the backstop's step, so it names none."""
    detail = order_detail(order, accepted, message)
    detail |= {"exceptions": {}, "generation": None, "tick": None}
    return Event(EventKind.ORDER, now_s, (), detail)


def _corners(reach: Floats) -> Floats:
    """Of a volume's ground plan: where each face meets the next."""
    own, step = reach[:COMPASS], math.tau / COMPASS
    along = (np.roll(own, -1) - own * math.cos(step)) / math.sin(step)
    return np.column_stack((own * EASTWARD - along * NORTHWARD, own * NORTHWARD + along * EASTWARD))
