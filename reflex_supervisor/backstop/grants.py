"""Movement authority: the only code that gives a drone more air, or takes it back. docs/safety.md has the argument."""

from reflex_supervisor.backstop.volumes import FACES, FAR_M, cover, outline, room, widest_face
from reflex_supervisor.core.compiled import kernel, lean_kernel
from reflex_supervisor.core.geometry import braking_point
from reflex_supervisor.core.table import Floats, Ints, Row, Rows, Table
from reflex_supervisor.core.vocabulary import NOBODY, Verb

MAX_LIVE_TARGETS = 128
ROUNDING_M = 1e-6


class Replaced(Table):
    """Targets that were replaced, but that the vehicle may still be flying to. MAX_LIVE_TARGETS rows per drone."""

    x: Floats
    y: Floats
    low: Floats
    high: Floats
    dead_s: Floats  # it is dead once the vehicle confirms a command issued this late


@kernel
def heights(target: Row) -> tuple[float, float]:
    """The range of heights that a command takes a drone through."""
    descends = target.verb == Verb.LAND or target.verb == Verb.AUTOPILOT_RETURN
    return (-FAR_M if descends else target.z), target.z


@lean_kernel
def clear_share(
    index: int, start: Floats, end: Floats, reach: Floats, paddings: Rows, obstacles: Ints, strict: bool
) -> tuple[float, int]:
    """How much of the way from one outline to another a volume may grow, and which obstacle ends it.

    `start` lies inside the volume. A volume that is already too close to an obstacle may not grow towards it, and
    with `strict` may not grow at all.
    """
    own, least, blocker = paddings[index], 1.0, NOBODY
    for other in obstacles:
        widest, slack = widest_face(reach[index], own, reach[other], paddings[other], FACES)
        share = 0.0
        for face in range(FACES):
            limit = room(face, own, reach[other], paddings[other])
            if slack < 0 and face == widest and not strict:
                limit = reach[index, face]
            if limit < reach[index, face]:
                continue
            if end[face] <= limit:
                share = 1.0
                break
            share = max(share, (limit - start[face] - ROUNDING_M) / (end[face] - start[face]))
        if share < least:
            least, blocker = share, other
    return least, blocker


@lean_kernel
def grant(index: int, wish: Row, target: Row, reach: Floats, paddings: Rows, obstacles: Ints, scratch: Floats) -> int:
    """Cut a wish down to what is clear, reserve that, and return the obstacle that cut it, or NOBODY."""
    start, end = scratch
    blocker = NOBODY
    # Along the ground, as far as the air is clear.
    if wish.verb == Verb.GOTO:
        outline(start, target.x, target.y, target.z, target.z)
        outline(end, wish.x, wish.y, target.z, target.z)
        share, blocker = clear_share(index, start, end, reach, paddings, obstacles, False)
        if share < 1:
            wish.x, wish.y = target.x + share * (wish.x - target.x), target.y + share * (wish.y - target.y)
        cover(reach[index], wish.x, wish.y, target.z, target.z)
    # Up or down, all of the way or none: a drone stopped between two levels would block both.
    low, high = heights(wish)
    outline(end, wish.x, wish.y, low, high)
    share, above_or_below = clear_share(index, reach[index], end, reach, paddings, obstacles, target.verb == Verb.STAY)
    if share == 1:
        cover(reach[index], wish.x, wish.y, low, high)
        return blocker
    if wish.verb != Verb.GOTO:
        wish.verb, wish.x, wish.y = target.verb, target.x, target.y
    wish.z = target.z
    return above_or_below if blocker == NOBODY else blocker


@lean_kernel
def replace(target: Row, wish: Row, replaced: Rows, count: int, dead_s: float) -> int:
    """Make a granted wish the target, keep the old target live, and return the new count of replaced targets."""
    if wish.verb != target.verb or wish.x != target.x or wish.y != target.y or wish.z != target.z:
        old = replaced[count]
        old.x, old.y, old.dead_s = target.x, target.y, dead_s
        old.low, old.high = heights(target)
        target.verb, target.x, target.y, target.z = wish.verb, wish.x, wish.y, wish.z
        count += 1
    return count


@lean_kernel
def release(
    reach: Floats, drone: Row, performance: Row, target: Row, replaced: Rows, count: int, scratch: Floats
) -> int:
    """Shrink a volume to what fresh telemetry shows is still needed, and return how many replaced targets stay live."""
    needed, _ = scratch
    stop_x, stop_y, stop_z = braking_point(drone, performance, 0.0)
    outline(needed, drone.x, drone.y, drone.z, drone.z)
    cover(needed, stop_x, stop_y, stop_z, stop_z)
    low, high = heights(target)
    cover(needed, target.x, target.y, low, high)
    live = 0
    for old in replaced[:count]:
        if drone.confirmed_s < old.dead_s:
            cover(needed, old.x, old.y, old.low, old.high)
            replaced[live] = old
            live += 1
    for face in range(FACES):
        reach[face] = min(reach[face], needed[face])
    return live
