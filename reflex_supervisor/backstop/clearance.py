"""From one drone's wish to its command: asks for the wish, and failing that for the nearest thing to it."""

import math

from reflex_supervisor.backstop import reservations
from reflex_supervisor.backstop.ledger import Ledger
from reflex_supervisor.backstop.relief import cover_beneath, lowest_ground, way_out_seconds
from reflex_supervisor.backstop.stopping_places import free_air_share, free_ground_share
from reflex_supervisor.core.airspace import Physics
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.frames import UNKNOWN
from reflex_supervisor.core.geometry import length
from reflex_supervisor.core.ground import Cover
from reflex_supervisor.core.journeys import plan_journey
from reflex_supervisor.core.table import Floats, Ints, Row
from reflex_supervisor.core.vocabulary import NOBODY, Cause, Verb

SHORTER_STEPS = 3
SHORTEST_STEP_M = 0.01
ON_KEPT_LINE = 2  # in `on_line`
AT_REST_MPS = 0.2


@kernel
def keep(wish: Row, target: Row, cause: float) -> None:
    wish.verb, wish.x, wish.y, wish.z, wish.cause = target.verb, target.x, target.y, target.z, cause


@kernel
def _ask(
    now_s: float, index: int, drone: Row, wish: Row, near: Ints, ledger: Ledger, physics: Physics
) -> tuple[int, int]:
    (performance, site, winds), account, target = physics, ledger.accounts[index], ledger.targets[index]
    if wish.x == target.x and wish.y == target.y:
        if not account.arrived:  # any slower, it would break the time that it was given
            wish.speed = max(wish.speed, account.speed)
        if wish.verb == target.verb and wish.z == target.z:
            return Cause.NONE.value, NOBODY
    journey_s, lands_by_s = 0.0, math.inf
    if drone.airborne:
        padding, top = ledger.paddings[index], max(drone.z, target.z, wish.z)
        top -= lowest_ground(wish.x, wish.y, padding, ledger.ground, site)
        journey_s, lands_by_s = plan_journey(drone, wish, top, performance, site, winds)
        if account.recovering and account.way_out_s:  # this is the way out
            lands_by_s = account.lands_by_s if drone.battery == UNKNOWN else lands_by_s
        elif cover_beneath(wish.x, wish.y, padding, ledger.ground, site) == Cover.STOPPING:
            lands_by_s -= way_out_seconds(wish.x, wish.y, padding, ledger.ground, physics)
    cause, blocker = reservations.grant(now_s, index, wish, journey_s, lands_by_s, near, ledger, site)
    if cause == Cause.NONE:
        account.speed = wish.speed
    return cause, blocker


@kernel
def _ask_for_place(
    now_s: float, index: int, drone: Row, wish: Row, near: Ints, ledger: Ledger, physics: Physics
) -> int:
    """With the change of level, else without: a drone stopped between two levels would block both."""
    cause, z, level = _ask(now_s, index, drone, wish, near, ledger, physics)[0], wish.z, ledger.targets[index].z
    if cause and z != level:
        wish.z = level
        cause = _ask(now_s, index, drone, wish, near, ledger, physics)[0]
        wish.z = z if cause else level
    return cause


@kernel
def _is_brief(drone: Row, wish: Row, speed: float, physics: Physics) -> bool:
    site = physics[1]
    return bool(length(wish.x - drone.x, wish.y - drone.y) < speed * (site.link_loss_s - site.lifetime_s) / 2)


@kernel
def _jump(
    now_s: float,
    index: int,
    drone: Row,
    wish: Row,
    goal: Floats,
    near: Ints,
    ledger: Ledger,
    physics: Physics,
) -> bool:
    """Over taken ground in one grant, to the first free place on the way to the goal."""
    x, y, speed = wish.x, wish.y, wish.speed
    share = free_ground_share(index, x, y, goal[0], goal[1], near, ledger, physics[1])
    account = ledger.accounts[index]
    account.jumping, account.jump_x, account.jump_y = share > 0, x, y
    if not 0 < share <= 1:
        return False
    wish.x, wish.y, wish.speed = x + share * (goal[0] - x), y + share * (goal[1] - y), physics[0].speed
    if wish.on_line == ON_KEPT_LINE and (
        length(drone.vx, drone.vy) > AT_REST_MPS or _is_brief(drone, wish, speed, physics)
    ):
        wish.speed = speed  # the line's. Only once that has stopped it does a drone go faster, to be over in time
    if length(wish.x - x, wish.y - y) < physics[0].speed * physics[1].link_loss_s:
        account.jump_x, account.jump_y = wish.x, wish.y
    if _ask_for_place(now_s, index, drone, wish, near, ledger, physics) == Cause.NONE:
        return True
    wish.x, wish.y, wish.speed = x, y, speed
    return False


@kernel
def _stop_short(now_s: float, index: int, drone: Row, wish: Row, near: Ints, ledger: Ledger, physics: Physics) -> bool:
    """As far from the present target towards the wish as is granted."""
    x, y, wish_x, wish_y = ledger.targets[index].x, ledger.targets[index].y, wish.x, wish.y
    share = free_air_share(index, wish_x, wish_y, near, ledger)
    for _ in range(SHORTER_STEPS + 1):
        end_x, end_y = x + share * (wish_x - x), y + share * (wish_y - y)
        share *= 1 - free_ground_share(index, end_x, end_y, x, y, near, ledger, physics[1])
        if share < 1 and share * length(wish_x - x, wish_y - y) < SHORTEST_STEP_M:
            break
        wish.x, wish.y = (wish_x, wish_y) if share == 1 else (x + share * (wish_x - x), y + share * (wish_y - y))
        cause = _ask_for_place(now_s, index, drone, wish, near, ledger, physics)
        if cause == Cause.NONE:
            return True
        if cause == Cause.UNAFFORDABLE:
            break
        share /= 2
    wish.x, wish.y = x, y
    return False


@kernel
def clear(
    now_s: float,
    index: int,
    drone: Row,
    wish: Row,
    goal: Floats,
    near: Ints,
    ledger: Ledger,
    physics: Physics,
) -> int:
    """Turn any wish but a landing into a granted command, and return the Cause that cut it. It lies towards `goal`."""
    target, z = ledger.targets[index], wish.z
    ledger.accounts[index].jumping = 0
    cause, blocker = _ask(now_s, index, drone, wish, near, ledger, physics)
    if cause == Cause.NONE:
        return cause
    if wish.verb == Verb.GOTO and _jump(now_s, index, drone, wish, goal, near, ledger, physics):
        cause = cause if wish.z != z else Cause.NONE.value
    elif wish.verb == Verb.GOTO and _stop_short(now_s, index, drone, wish, near, ledger, physics):
        cause = cause if cause != Cause.OUT_OF_REACH else Cause.NONE.value  # that is only its pace
    elif wish.verb != Verb.GOTO or _ask(now_s, index, drone, wish, near, ledger, physics)[0]:
        keep(wish, target, wish.cause)
        wish.speed = max(wish.speed, ledger.accounts[index].speed)
    if cause == Cause.UNAFFORDABLE or (cause and (wish.cause == Cause.NONE or wish.cause == Cause.HEIGHT_LIMIT)):
        wish.cause, wish.blocker = cause, blocker if blocker < len(ledger.accounts) else NOBODY
    return cause


@kernel
def clear_landing(now_s: float, index: int, wish: Row, blind: bool, near: Ints, ledger: Ledger, site: Row) -> bool:
    """At the present target. If it must wait, nobody else may begin to pass beneath."""
    target = ledger.targets[index]
    blocker = reservations.grant_landing(now_s, index, wish, blind, near, ledger, site)
    if blocker != NOBODY:
        keep(wish, target, wish.cause or Cause.TRAFFIC.value)
        wish.blocker = blocker
    return blocker == NOBODY
