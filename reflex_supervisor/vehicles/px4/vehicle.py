"""One PX4 vehicle as a row of the fleet's state: telemetry and a standing command in, messages and news out."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from reflex_supervisor.core.airspace import Airspace, declared_bounds
from reflex_supervisor.core.frames import NEVER_S
from reflex_supervisor.core.geodesy import origin_of
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.table import Row
from reflex_supervisor.core.vocabulary import Verb
from reflex_supervisor.vehicles.px4 import protocol
from reflex_supervisor.vehicles.px4.commander import Circumstances, Commander, Wish
from reflex_supervisor.vehicles.px4.health import Health, News
from reflex_supervisor.vehicles.px4.payload_sender import PayloadSender
from reflex_supervisor.vehicles.px4.pilot import Buttons, Withdrawal
from reflex_supervisor.vehicles.px4.protocol import Command, FlightMode, Message, Result, place_of
from reflex_supervisor.vehicles.px4.takeover import Takeover
from reflex_supervisor.vehicles.px4.telemetry import Echo, Fix, Heartbeat, Telemetry

_HEARTBEAT_S = 1.0  # PX4's period, which cannot be changed
_ARMING_ATTEMPTS = 5
_ARMING_REST_S = 1.0
_NEWS_REPEAT_S = 10.0
_STATE_CHANGES = {Command.ARM_DISARM, Command.SET_MODE, Command.TAKEOFF, Command.LAND, Command.RETURN_TO_LAUNCH}
_REFUSALS = {Result.TEMPORARILY_REJECTED, Result.DENIED, Result.FAILED}  # older PX4 obeys an UNSUPPORTED reposition


class VehicleMemory(NamedTuple):
    """What must outlive a restart of the link."""

    takeover: Takeover
    health: Health
    buttons: Buttons


def new_memory(
    info: RunInfo, index: int, site: Row, pad_height_m: float, mode_channels: Sequence[int]
) -> VehicleMemory:
    takeover = Takeover(float(site.round_trip_s) + _HEARTBEAT_S, is_real=info.settings.link_kind.is_real)
    return VehicleMemory(takeover, Health(info, index, pad_height_m), Buttons(mode_channels))


class Vehicle:
    def __init__(
        self, info: RunInfo, index: int, airspace: Airspace, telemetry: Telemetry, memory: VehicleMemory
    ) -> None:
        site, self._performance = airspace.site, airspace.performance.rows[index]
        self._telemetry, self._origin, self._site = telemetry, origin_of(info.scenario), site
        self._is_real, self._shadow = info.settings.link_kind.is_real, info.settings.px4.shadow
        self.takeover, self.health, self._buttons = memory
        self._limits, gust_m = info.limits[index], declared_bounds(info)["gust_m"]
        self._commander = Commander(
            self._origin, self._limits, site.lifetime_s, gust_m, self.takeover, by_radio=self._is_real
        )
        self.payload = PayloadSender(self._origin)
        self._withdrawal: Withdrawal | None = None
        self._reboots = telemetry.reboots
        telemetry.warnings.clear()  # from its boot; preflight has reported any that still matter
        self._refusals: Counter[int] = Counter()
        self._fix: Fix | None = None
        self._heartbeat_request_s = NEVER_S
        self._news: list[News] = []
        self._told_s: dict[str, float] = {}

    def observe(self, now_s: float, zero_s: float, row: Row) -> None:
        """Bring the row up to date. `zero_s` is the link's clock when the run began."""
        telemetry, was_ours = self._telemetry, self.takeover.reason is None
        heartbeat, fix, offset_s = telemetry.heartbeat, telemetry.fix, telemetry.clock_offset.offset_s
        if heartbeat:
            self.takeover.watch(heartbeat, now_s)
        if (who := self._buttons.pressed(telemetry)) and heartbeat and heartbeat.armed:
            self.takeover.yield_to(who)
        if telemetry.reboots > self._reboots:
            self._reboots = telemetry.reboots
            self.takeover.yield_to("its autopilot restarted")
        if heartbeat and fix and fix is not self._fix and offset_s is not None and telemetry.airborne is not None:
            self._fix = fix
            row.time_s = max(row.time_s, min(now_s, fix.boot_s + offset_s - zero_s))
            row.x, row.y, row.z = place_of(self._origin, fix.spot)
            row.vx, row.vy, row.vz = fix.velocity
            row.airborne = telemetry.airborne
            attitude = telemetry.attitude_at(fix)
            row.has_attitude, (row.roll, row.pitch, row.yaw) = attitude is not None, attitude or (0, 0, 0)
            row.sigma_m, row.vertical_sigma_m = telemetry.estimate or (0, 0)
            if heartbeat.armed and (echo := telemetry.echo_by(fix.boot_s)):
                self._confirm(row, heartbeat.mode, echo, echo.boot_s + offset_s - zero_s)
        if self.takeover.reason and not self._shadow:
            if was_ours:
                self._withdrawal = Withdrawal(self._origin, self._limits, self._commander.ledger.spots(), now_s)
                self._news.append(News(f"{self.takeover.reason}; it gets no command until re-admitted", "TAKEOVER"))
            self._commander.ledger.clear()
        row.piloted = self.takeover.reason is not None and not self._shadow
        self._news += self.health.update(now_s, row, telemetry, self._performance, self._site)

    def command(self, now_s: float, zero_s: float, row: Row, wish: Wish) -> list[Message]:
        telemetry, heartbeat = self._telemetry, self._telemetry.heartbeat
        mode_may_differ = self._read_answers(now_s)
        if self._shadow or heartbeat is None or row.time_s == NEVER_S:
            return []
        round_trip_s = telemetry.clock_offset.round_trip_s
        heartbeat_age_s = now_s - (heartbeat.heard_s - zero_s)
        current = not self.health.is_silent and heartbeat_age_s < 1.5 * _HEARTBEAT_S
        messages: list[Message] = []
        position, velocity = (row.x, row.y, row.z), (row.vx, row.vy, row.vz)
        seen = Circumstances(
            row.time_s,
            position,
            velocity,
            bool(row.airborne),
            heartbeat.armed,
            heartbeat.mode,
            current,
            round_trip_s,
            telemetry.home,
            bool(telemetry.firmware and telemetry.firmware.flies_slopes),
        )
        echo, offset_s = telemetry.echo_by(math.inf), telemetry.clock_offset.offset_s
        if not row.piloted:
            messages += filter(None, [self._commander.step(now_s, wish, seen)])
            self._confirm_stay(row, heartbeat, wish)
        elif self._withdrawal and echo and offset_s is not None and not heartbeat.failsafe:
            messages += filter(None, [self._withdrawal.step(now_s, seen, echo.spot, echo.boot_s + offset_s - zero_s)])
        if current:  # under a pilot too, since the camera must then be paused
            messages += self.payload.step(now_s, round_trip_s)
        for trouble in self.payload.take_troubles():
            self.tell(now_s, trouble, "PAYLOAD")
        overdue = not current and now_s - self._heartbeat_request_s > round_trip_s + 0.3
        if mode_may_differ or overdue:
            self._heartbeat_request_s = now_s
            messages.append(protocol.request_heartbeat())
        return messages

    def readmit(self, now_s: float, row: Row) -> None:
        if self.takeover.reason is None:
            return
        refusal = (
            "it is not heard" if self.health.is_silent else self.takeover.readmit(math.hypot(row.vx, row.vy, row.vz))
        )
        self._refusals.clear()
        self.tell(now_s, f"not re-admitted: {refusal}" if refusal else "re-admitted")

    def take_news(self) -> list[News]:
        news, self._news = self._news, []
        return news

    def _confirm(self, row: Row, mode: int, echo: Echo, echo_s: float) -> None:
        ledger = self._commander.ledger
        before = ledger.obeyed
        ledger.match(echo.spot, mode, echo_s)
        if ledger.obeyed and (confirmed_s := ledger.confirmed_s(echo_s)) is not None:
            row.confirmed_s = confirmed_s
            row.target_x, row.target_y, row.target_z = ledger.obeyed.target
        elif ledger.obeyed is None and row.airborne and mode == FlightMode.HOLD:
            row.target_x, row.target_y, row.target_z = place_of(self._origin, echo.spot)
            if before and before.mode == FlightMode.HOLD and self.takeover.settled:
                self.takeover.yield_to("someone else gave it a target")

    def _confirm_stay(self, row: Row, heartbeat: Heartbeat, wish: Wish) -> None:
        ledger = self._commander.ledger
        if not heartbeat.armed and not row.airborne and ledger.all_expired(row.time_s):
            ledger.clear()
            if wish.verb == Verb.STAY:
                row.confirmed_s = wish.issued_s
                row.target_x, row.target_y, row.target_z = wish.target

    def _read_answers(self, now_s: float) -> bool:
        """Report refusals and warnings. True if an answer hints at a mode that the last heartbeat did not show."""
        telemetry, mode_may_differ = self._telemetry, False
        while telemetry.warnings:
            self.tell(now_s, f"PX4: {telemetry.warnings.popleft()}")
        while telemetry.acknowledgements:
            command, result = telemetry.acknowledgements.popleft()
            self.payload.answer(command, result)
            if command not in _STATE_CHANGES and command != Command.REPOSITION:
                continue
            in_hold = telemetry.heartbeat is not None and telemetry.heartbeat.mode == FlightMode.HOLD
            mode_may_differ |= command in _STATE_CHANGES or result in _REFUSALS or not in_hold
            self._refusals[command] = self._refusals[command] + 1 if result in _REFUSALS else 0
            if result in _REFUSALS:
                self._refused(now_s, Command(command), Result(result))
        return mode_may_differ

    def _refused(self, now_s: float, command: Command, result: Result) -> None:
        self.tell(now_s, f"PX4 refused {command.name}: {result.name}")
        if command == Command.ARM_DISARM:
            self._commander.rest_until_s = now_s + _ARMING_REST_S * min(self._refusals[command], _ARMING_ATTEMPTS)
            # A real vehicle must not start its motors minutes later, when someone has walked up to see what is wrong.
            if self._is_real and self._refusals[command] >= _ARMING_ATTEMPTS and self.takeover.reason is None:
                self.takeover.yield_to("it would not arm")
                self._news.append(News("it would not arm; it gets no command until re-admitted", "TAKEOVER"))

    def tell(self, now_s: float, message: str, alarm: str | None = None) -> None:
        self._told_s = {text: at_s for text, at_s in self._told_s.items() if now_s - at_s < _NEWS_REPEAT_S}
        if message not in self._told_s:
            self._told_s[message] = now_s
            self._news.append(News(message, alarm))
