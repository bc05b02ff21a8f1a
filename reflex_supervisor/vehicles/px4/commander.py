"""Turns a drone's standing command into MAVLink messages, a tick at a time."""

import math
from typing import NamedTuple

from reflex_supervisor.core.frames import NEVER_S
from reflex_supervisor.core.limits import VehicleLimits
from reflex_supervisor.core.scenario import Origin
from reflex_supervisor.core.vocabulary import TICK_S, Verb
from reflex_supervisor.vehicles.px4 import protocol
from reflex_supervisor.vehicles.px4.governor import CREEP_SPEED, govern, slope_height
from reflex_supervisor.vehicles.px4.ledger import SentLegs
from reflex_supervisor.vehicles.px4.protocol import FlightMode, Message, Place, Spot, place_of, spot_of
from reflex_supervisor.vehicles.px4.takeover import ARMED, DISARMED, Takeover

LIFTOFF_M = 1.5  # up to here PX4's Takeoff mode flies, for its care on the ground; then targets can move again
LANDING_RADIUS_M = 0.6
_LANDING_DRIFT_S = 0.8  # at a walking pace, PX4 lands about this far ahead
_SAME_HOME_M = 2.0
_RETRY_S = 0.25  # plus the round trip
_SPEED_REPEATS = 2
_RADIO_GAP_S, _URGENT_GAP_S = 0.5, 0.2  # between two targets
_URGENT_M, _URGENT_SHARE, _URGENT_SLOWING = 2.0, 0.3, 2.0  # the share is of the way left to the last target
_LONGEST_RECKONING_S = 2.0  # a silent vehicle does not keep its velocity for ever


class Wish(NamedTuple):
    verb: Verb
    target: Place
    speed: float
    issued_s: float
    heading: float = 0.0  # degrees from north, up to 360; 0 leaves it to PX4
    vertical_speed: float = 0.0  # along a slope


class Circumstances(NamedTuple):
    time_s: float
    position: Place
    velocity: Place
    airborne: bool
    armed: bool
    mode: int
    current: bool  # whether all this is fresh enough to change a mode on
    round_trip_s: float
    home: Spot | None
    flies_slopes: bool = False


class Commander:
    def __init__(
        self,
        origin: Origin,
        limits: VehicleLimits,
        lifetime_s: float,
        gust_m: float,
        takeover: Takeover,
        *,
        by_radio: bool,
    ) -> None:
        self.ledger = SentLegs()
        self.rest_until_s = NEVER_S  # no arming before then
        self._origin, self._lifetime_s, self._takeover = origin, lifetime_s, takeover
        self._limits, self._landing_radius_m = limits, LANDING_RADIUS_M + gust_m  # or wind could keep it up for ever
        self._by_radio, self._ground_m = by_radio, -math.inf
        self._approach_m: float | None = None  # the height kept on the way to a landing's column
        self._ground_request_s: dict[int, float] = {}
        self._heading = 0.0  # the last one sent

    def step(self, now_s: float, wish: Wish, seen: Circumstances) -> Message | None:
        if not seen.airborne:
            self._ground_m = seen.position[2]
        if wish.verb not in (Verb.LAND, Verb.AUTOPILOT_RETURN):
            self._approach_m = None
        arrives_in_time = now_s + seen.round_trip_s / 2 <= wish.issued_s + self._lifetime_s
        if wish.verb == Verb.LAND and seen.airborne:
            return self._land(now_s, wish, seen, arrives_in_time)
        if not arrives_in_time:
            return None
        match wish.verb, seen.airborne:
            case Verb.TAKEOFF, _:
                return self._take_off(now_s, wish, seen)
            case Verb.GOTO, True:
                return self._reposition(now_s, wish, wish.target, seen)
            case Verb.AUTOPILOT_RETURN, True:
                return self._hand_over(now_s, wish, seen)
            case ((Verb.STAY | Verb.LAND | Verb.AUTOPILOT_RETURN), False) if seen.armed:
                return self._on_ground(now_s, seen, DISARMED, protocol.set_armed(False))
        return None

    def _take_off(self, now_s: float, wish: Wish, seen: Circumstances) -> Message | None:
        height_m = wish.target[2]
        lifting = seen.mode == FlightMode.TAKEOFF or self._last_asked() == FlightMode.TAKEOFF
        if seen.airborne and (not lifting or seen.position[2] > self._ground_m + LIFTOFF_M):
            return self._reposition(now_s, wish, wish.target, seen)
        if not self._retry_is_due(now_s, self._ground_request_s.get(DISARMED, NEVER_S), seen):
            return None
        if seen.armed:
            # Once in Takeoff mode PX4 ignores a new height, so the first one stands until the vehicle is clear.
            newest, spot = self.ledger.newest, spot_of(self._origin, wish.target)
            if seen.mode == FlightMode.TAKEOFF and not (newest and newest.spot == spot):
                return None
            return self._switch(now_s, wish, seen, FlightMode.TAKEOFF, spot, protocol.take_off(spot))
        if height_m < self._ground_m + LIFTOFF_M or now_s < self.rest_until_s:
            return None
        if seen.mode != FlightMode.HOLD:  # it will not arm in Land, and would fly off in Mission or Takeoff
            return self._on_ground(now_s, seen, FlightMode.HOLD, protocol.set_mode(FlightMode.HOLD))
        return self._on_ground(now_s, seen, ARMED, protocol.set_armed(True))

    def _land(self, now_s: float, wish: Wish, seen: Circumstances, arrives_in_time: bool) -> Message | None:
        (x, y, z), (vx, vy, _), (to_x, to_y, _) = seen.position, seen.velocity, wish.target
        newest = self.ledger.newest
        under_way = newest is not None and math.dist(newest.target[:2], (to_x, to_y)) < LANDING_RADIUS_M
        if not (arrives_in_time or self._is_flying(wish)):  # to finish it is the same command, not a late one
            return None
        drift_m = math.hypot(x + vx * _LANDING_DRIFT_S - to_x, y + vy * _LANDING_DRIFT_S - to_y)
        overhead = drift_m < self._landing_radius_m and math.hypot(vx, vy) < 1.5 * CREEP_SPEED
        if overhead or (under_way and newest is not None and newest.mode == FlightMode.LAND):
            self._approach_m = None
            return self._switch(now_s, wish, seen, FlightMode.LAND, None, protocol.land())
        if self._approach_m is None:
            self._approach_m = z
        return self._reposition(now_s, wish, (to_x, to_y, self._approach_m), seen) if arrives_in_time else None

    def _hand_over(self, now_s: float, wish: Wish, seen: Circumstances) -> Message | None:
        """PX4 returns to where it was last armed. If that is not where the reserved path ends, we fly the path."""
        (x, y, z), (to_x, to_y, height_m) = seen.position, wish.target
        if seen.home and math.dist(place_of(self._origin, seen.home)[:2], (to_x, to_y)) < _SAME_HOME_M:
            if seen.mode != FlightMode.RETURN and math.hypot(*seen.velocity[:2]) > 1.5 * CREEP_SPEED:
                return self._reposition(now_s, wish._replace(speed=0), (to_x, to_y, z), seen)  # its turn would be wide
            return self._switch(now_s, wish, seen, FlightMode.RETURN, None, protocol.return_to_launch())
        if math.dist((x, y), (to_x, to_y)) < 2 * _SAME_HOME_M:
            return self._land(now_s, wish, seen, True)
        return self._reposition(now_s, wish._replace(speed=0) if z < height_m - 1 else wish, wish.target, seen)

    def _is_flying(self, wish: Wish) -> bool:
        """Whether the vehicle is known to be flying this command, with nothing sent for any other since."""
        newest, obeyed = self.ledger.newest, self.ledger.obeyed
        return bool(newest and obeyed and newest.issued_s == wish.issued_s and obeyed.target == wish.target)

    def _reposition(self, now_s: float, wish: Wish, place: Place, seen: Circumstances) -> Message | None:
        change_mode = seen.mode != FlightMode.HOLD or self._last_asked() not in (FlightMode.HOLD, None)
        if change_mode and not seen.current:
            return None
        delay_s = min(now_s - seen.time_s + seen.round_trip_s / 2, _LONGEST_RECKONING_S)
        (x, y, z), (vx, vy, vz) = seen.position, seen.velocity
        arrival = x + vx * delay_s, y + vy * delay_s, z + vz * delay_s
        speed, height_m = govern(arrival, seen.velocity, place, wish.speed, self._limits)
        if seen.flies_slopes and 0 < wish.vertical_speed <= self._limits.climb:
            height_m = slope_height(arrival, seen.velocity, place, wish.vertical_speed) or height_m
        height_m = min(max(height_m, min(z, place[2])), max(z, place[2]))  # only these heights are known to be reserved
        spot = spot_of(self._origin, (place[0], place[1], height_m))
        turns = wish.heading != self._heading
        if self._by_radio and not (change_mode or turns) and self._can_wait(now_s, wish, spot, speed, seen):
            return None
        leg = self.ledger.enter(FlightMode.HOLD, spot, wish.issued_s, wish.target)
        is_repeat = leg.speed == speed and not turns
        unmet = leg.repeats > 0 or leg is not self.ledger.obeyed or change_mode
        if is_repeat and not (unmet and self._retry_is_due(now_s, leg.sent_s, seen)):
            return None
        # The echo cannot show that a change of speed or heading alone arrived, or that entering the mode has reset it.
        unseen = change_mode or (not is_repeat and leg.sent_s != NEVER_S)
        leg.speed, leg.repeats = speed, _SPEED_REPEATS if unseen else max(0, leg.repeats - 1)
        leg.sent_s, leg.expires_s = now_s, wish.issued_s + self._lifetime_s
        if change_mode:
            self._takeover.expect(FlightMode.HOLD, now_s)
        self._heading = wish.heading
        return protocol.reposition(spot, speed, change_mode=change_mode, heading=wish.heading)

    def _can_wait(self, now_s: float, wish: Wish, spot: Spot, speed: float, seen: Circumstances) -> bool:
        """To the backstop a target held back is one that was lost: it is not confirmed, and the last stays live."""
        last = self.ledger.newest
        if last is None or wish.verb not in (Verb.GOTO, Verb.TAKEOFF) or (last.spot, last.speed) == (spot, speed):
            return False
        enough_m = max(_URGENT_M, _URGENT_SHARE * math.dist(seen.position, last.target))
        is_urgent = math.dist(wish.target, last.target) > enough_m or speed <= last.speed - _URGENT_SLOWING
        return now_s - last.sent_s < (_URGENT_GAP_S if is_urgent else _RADIO_GAP_S) - TICK_S / 2

    def _switch(
        self, now_s: float, wish: Wish, seen: Circumstances, mode: FlightMode, spot: Spot | None, message: Message
    ) -> Message | None:
        if not seen.current:
            return None
        leg = self.ledger.enter(mode, spot, wish.issued_s, wish.target)
        if seen.mode == mode or not self._retry_is_due(now_s, leg.sent_s, seen):
            return None
        leg.sent_s, leg.expires_s = now_s, max(now_s + seen.round_trip_s, wish.issued_s + self._lifetime_s)
        self._takeover.expect(mode, now_s)
        return message

    def _on_ground(self, now_s: float, seen: Circumstances, change: int, message: Message) -> Message | None:
        if not seen.current or not self._retry_is_due(now_s, self._ground_request_s.get(change, NEVER_S), seen):
            return None
        self._ground_request_s[change] = now_s
        self._takeover.expect(change, now_s)
        return message

    def _last_asked(self) -> FlightMode | None:
        return self.ledger.newest.mode if self.ledger.newest else None

    @staticmethod
    def _retry_is_due(now_s: float, sent_s: float, seen: Circumstances) -> bool:
        return now_s - sent_s >= _RETRY_S + seen.round_trip_s
