"""What happens in the fleet that puts a request, or its approval, out of date."""

from collections.abc import Iterable
from dataclasses import dataclass

from reflex_supervisor.core.records import Event, EventKind, OrderKind
from reflex_supervisor.gate.audit import AuditLog
from reflex_supervisor.gate.audit_state import AuditState, HeldRequest, Status


@dataclass(frozen=True)
class Change:
    id: str
    time_s: float  # of the run
    drone: str | None  # None for the whole fleet
    of_plan: bool  # a mission or the fence changed; else a person took charge
    reason: str

    def concerns(self, hold: HeldRequest) -> bool:
        if self.time_s < hold.asked_s or self.id in hold.known_changes:
            return False
        asked_for = hold.arguments.get("drone")
        if self.of_plan:
            return hold.quotes_plan and self.drone in (None, asked_for)
        return hold.tool != "set_geofence" and (None in (self.drone, asked_for) or self.drone == asked_for)


def change_in(event: Event) -> Change | None:
    detail = event.detail
    if event.kind is EventKind.ALARM and detail.get("alarm") == "TAKEOVER" and event.drones:
        drone = event.drones[0]
        return Change(f"{drone} {event.time_s}", event.time_s, drone, False, f"a pilot or a failsafe took {drone} over")
    if event.kind is not EventKind.ORDER or not detail.get("accepted"):
        return None
    order, kind, addressed = str(detail.get("order")), detail.get("kind"), detail.get("drone")
    if kind == OrderKind.AMEND:
        reason = f"the mission of {addressed} has changed" if addressed else "the fence or a mission has changed"
        return Change(order, event.time_s, addressed, True, reason)
    reason = f"the operator has since ordered {kind} for {addressed or 'the fleet'}"
    return None if detail.get("agent") else Change(order, event.time_s, addressed, False, reason)


def enter_changes(log: AuditLog, audit_state: AuditState, run_id: int, changes: Iterable[Change], now_s: float) -> None:
    """Inside `log.locked`, by whichever process hears of them first.

    A request that is still undecided outlives a person's order: approving it afterwards is the later word.
    """
    for change in changes:
        own = (hold for hold in audit_state.holds.values() if hold.run_id == run_id and hold.is_open(now_s))
        if concerned := [hold for hold in own if change.concerns(hold)]:
            log.append(
                "change",
                change_id=change.id,
                run_id=run_id,
                run_time_s=change.time_s,
                reason=change.reason,
                holds=[hold.id for hold in concerned],
                outdated=[hold.id for hold in concerned if change.of_plan or hold.recorded is Status.APPROVED],
            )
