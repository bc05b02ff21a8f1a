"""Which drones the model is asked about: all that it steers, or only those that have something to choose."""

import math
from enum import IntFlag, auto

import numpy as np

from reflex_supervisor.core.table import Floats, Ints, Mask
from reflex_supervisor.core.vocabulary import Mode, Standing
from reflex_supervisor.supervisor.actions import CLEAR_M
from reflex_supervisor.supervisor.choices.manoeuvres import HELD_UP_S
from reflex_supervisor.supervisor.choices.recharge import has_lost_its_zone, is_ending_a_lap, spare_battery
from reflex_supervisor.supervisor.choices.work_facts import NEARLY_FULL, WORK_REMINDER_S
from reflex_supervisor.supervisor.dispatch.desk import JobDesk
from reflex_supervisor.supervisor.dodges import look_ahead
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.rules.rulebook import TICKS_PER_FORECAST, where

REMINDER_S = 6.0  # a choice that is still open is put again after this long
DETOUR_LEAD_S = 2.0  # before it would have to brake: time for a question and its answer


class Occasion(IntFlag):
    CONFLICT = auto()
    JAM = auto()
    HOLDING = auto()
    BLOCKAGE = auto()
    CONTACT = auto()
    STOP_TAKEN = auto()
    LAP_ENDS = auto()
    BATTERY_TIGHT = auto()
    BATTERY_SHORT = auto()
    ZONE_LOST = auto()
    CHARGING = auto()
    FREE_FOR_WORK = auto()
    HOVERING_IDLE = auto()
    NEARLY_FULL = auto()


# These change by the second, so they are put in every period.
_PRESSING = int(
    Occasion.CONFLICT | Occasion.JAM | Occasion.HOLDING | Occasion.BLOCKAGE | Occasion.CONTACT | Occasion.HOVERING_IDLE
)
_FREE_FOR_WORK = Occasion.FREE_FOR_WORK.value


class Agenda:
    def __init__(self, fleet: Fleet, is_in_charge: bool) -> None:
        self._fleet, self._is_in_charge = fleet, is_in_charge
        self._asks_always = fleet.info.settings.decisions.ask == "always"
        drones = len(fleet.plans)
        self._occasions, self._put = np.zeros(drones, np.int64), np.zeros(drones, np.int64)
        self._remind_at_s, self._wanted = np.zeros(drones), np.zeros(drones, np.bool_)
        self._charger_spares, self._spares_due_s = np.full(drones, math.inf), np.zeros(drones)
        self._jobs_seen, self._reviewed = 0, -TICKS_PER_FORECAST

    def wanted(self, tick: int) -> Mask:
        plans = self._fleet.plans
        if self._asks_always and not self._is_in_charge:
            steered: Mask = plans.consulted == 1
            return steered
        if tick - self._reviewed >= TICKS_PER_FORECAST:
            self._reviewed = tick - tick % TICKS_PER_FORECAST
            self._review()
        return self._wanted

    def is_steered(self, index: int) -> bool:
        """Whether an answer about this drone would count now."""
        plans = self._fleet.plans
        if plans.consulted.item(index) or not self._is_in_charge:
            return bool(plans.consulted.item(index))
        is_ours = plans.standing.item(index) == Standing.FLY and (
            plans.fresh.item(index) or not plans.airborne.item(index)
        )
        return bool(is_ours and plans.mode.item(index) not in (Mode.TAKEOFF, Mode.LANDING, Mode.CRASHED))

    def note_asked(self, index: int) -> None:
        after_s = WORK_REMINDER_S if self._occasions.item(index) & _FREE_FOR_WORK else REMINDER_S
        self._put[index], self._remind_at_s[index] = self._occasions[index], self._fleet.now_s + after_s
        self._wanted[index] = self._asks_always and self._fleet.plans.airborne.item(index)

    def note_unsettled(self, index: int) -> None:
        """Its question got no answer that could be carried out."""
        self._put[index] = 0

    def _review(self) -> None:
        fleet, plans = self._fleet, self._fleet.plans
        aloft = plans.consulted == 1
        if self._is_in_charge:
            aloft = (plans.fresh == 1) & (plans.standing == Standing.FLY.value)
            aloft &= (plans.mode != Mode.TAKEOFF.value) & (plans.mode != Mode.LANDING.value)
        occasions = np.zeros(len(plans), np.int64) if self._asks_always else self._in_the_air(aloft) * aloft
        if self._is_in_charge:
            charging = (
                (plans.mode == Mode.CHARGING.value) & (plans.has_work == 1) & (plans.standing == Standing.FLY.value)
            )
            occasions |= Occasion.CHARGING.value * charging
            if fleet.dispatch:
                self._note_work(fleet.dispatch, occasions)
        self._put &= occasions
        self._put[self._remind_at_s <= fleet.now_s] = 0
        self._occasions, self._wanted = occasions, (occasions & (~self._put | _PRESSING)) != 0
        if self._asks_always:
            self._wanted |= aloft

    def _note_work(self, desk: JobDesk, occasions: Ints) -> None:
        """A new job is put at once to the drones that are waiting for nothing else."""
        plans, chargers = self._fleet.plans, self._fleet.chargers
        has_news, self._jobs_seen = len(desk.board.released) > self._jobs_seen, len(desk.board.released)
        for index in desk.idle():
            if plans.mode.item(index) != Mode.DIVERT and not plans.finished.item(index):
                is_full = self._fleet.state.battery.item(index) >= NEARLY_FULL
                occasions[index] = (
                    Occasion.HOVERING_IDLE if plans.airborne.item(index) else Occasion.FREE_FOR_WORK
                ).value
                occasions[index] |= Occasion.NEARLY_FULL.value * is_full
                if has_news and (is_full or not (chargers and index in chargers.booked)):
                    self._put[index] = 0

    def _spares(self, aloft: Mask) -> Floats:
        """The way to a charger is dear to price, and changes slowly."""
        fleet = self._fleet
        if not (self._is_in_charge and fleet.chargers):
            return fleet.plans.spare
        unbound = aloft & (fleet.plans.has_spot == 0) & (fleet.plans.has_work == 1)
        self._charger_spares[~unbound], self._spares_due_s[~unbound] = math.inf, 0
        for index in where(unbound & (self._spares_due_s <= fleet.now_s)):
            self._charger_spares[index] = spare = spare_battery(fleet, index)
            self._spares_due_s[index] = fleet.now_s + min(max(spare, 2), 30)
        spares: Floats = np.minimum(fleet.plans.spare, self._charger_spares)
        return spares

    def _conflicts(self) -> Mask:
        """For a model in charge, only those that another level would ease."""
        plans, outlooks = self._fleet.plans, self._fleet.level_outlooks
        conflicts: Mask = plans.in_conflict == 1
        if self._is_in_charge and conflicts.any():
            conflicts &= np.minimum(outlooks.conflicts_above, outlooks.conflicts_below) < outlooks.conflicts
        return conflicts

    def _in_the_air(self, aloft: Mask) -> Ints:
        fleet, plans, reserve = self._fleet, self._fleet.plans, self._fleet.thresholds.reserve
        jammed, spares = plans.stuck_s > HELD_UP_S, self._spares(aloft)
        jammed[plans.blocker[jammed & (plans.blocker >= 0)].astype(int)] = True
        notice_m = plans.detour_notice_m + DETOUR_LEAD_S * fleet.airspace.performance.speed
        occasions: Ints = (
            Occasion.CONFLICT.value * self._conflicts()
            | Occasion.JAM.value * jammed
            | Occasion.HOLDING.value * (plans.hold_until_s < math.inf)
            | Occasion.BLOCKAGE.value * (plans.blocked_within_m <= notice_m)
            | Occasion.BATTERY_TIGHT.value * (spares < reserve)
            | Occasion.BATTERY_SHORT.value * (spares < reserve / 2)
        )
        if self._is_in_charge:
            for index in fleet.turns_on_offer:
                occasions[index] |= Occasion.STOP_TAKEN.value
            for index in where(aloft & (plans.lap_end_planned == 1) & (plans.has_spot == 0)):
                occasions[index] |= Occasion.LAP_ENDS.value * is_ending_a_lap(fleet, index)
            for index in where(aloft & (plans.zone_in_doubt + plans.failed_searches > 0)):
                occasions[index] |= Occasion.ZONE_LOST.value * has_lost_its_zone(fleet, index)
        for index in where(plans.consulted == 1) if len(fleet.state.contacts) else ():
            if (outlook := look_ahead(fleet, index)) and (outlook.ahead < CLEAR_M / 2 or outlook.has_unknown):
                occasions[index] |= Occasion.CONTACT.value
        return occasions
