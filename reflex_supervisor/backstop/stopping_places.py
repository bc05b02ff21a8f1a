"""Suggests where a refused move could end instead: short of what is in the way, or beyond it. It reserves nothing."""

from reflex_supervisor.backstop.ledger import Ledger
from reflex_supervisor.backstop.relief import cover_beneath
from reflex_supervisor.backstop.reservations import ground_gap, live_count
from reflex_supervisor.backstop.volumes import FACES, outline, room, widest_face
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.geometry import chord, length
from reflex_supervisor.core.ground import COVER_CELL_M, Cover
from reflex_supervisor.core.table import Ints, Row

ROUNDING_M = 1e-6
LONGEST_JUMP_M = 1000.0  # that is looked for
CLEAR_OF_EDGE_M = 0.05


@kernel
def free_air_share(index: int, x: float, y: float, near: Ints, ledger: Ledger) -> float:
    """How much of the way from a drone's target to a point, on its level, is clear of other volumes."""
    (start, end), target, reach, paddings = ledger.scratch, ledger.targets[index], ledger.reach, ledger.paddings
    outline(start, target.x, target.y, target.z, target.z)
    outline(end, x, y, target.z, target.z)
    own, least = paddings[index], 1.0
    for other in near:
        widest, slack = widest_face(reach[index], own, reach[other], paddings[other], FACES)
        share = 0.0
        for face in range(FACES):
            limit = room(face, own, reach[other], paddings[other])
            if slack < 0 and face == widest:
                limit = reach[index, face]
            if limit < reach[index, face]:
                continue
            if end[face] <= limit:
                share = 1.0
                break
            share = max(share, (limit - start[face] - ROUNDING_M) / (end[face] - start[face]))
        least = min(least, share)
    return least


@kernel
def _is_barred(index: int, x: float, y: float, ledger: Ledger, site: Row) -> bool:
    return cover_beneath(x, y, ledger.paddings[index], ledger.ground, site) == Cover.PASSING


@kernel
def free_ground_share(
    index: int, x: float, y: float, to_x: float, to_y: float, near: Ints, ledger: Ledger, site: Row
) -> float:
    """How far along a line its first point over free ground lies: 0 at once, more than 1 if there is none."""
    distance = max(length(to_x - x, to_y - y), 1e-9)
    east, north, along_m, moved = (to_x - x) / distance, (to_y - y) / distance, 0.0, True
    while moved and along_m <= distance:
        moved = False
        while along_m <= distance and _is_barred(index, x + along_m * east, y + along_m * north, ledger, site):
            along_m = along_m + COVER_CELL_M / 2 if along_m < LONGEST_JUMP_M else 2 * distance
        for other in near:
            if other >= len(ledger.accounts):
                break
            gap = ground_gap(index, other, ledger)
            for live in ledger.live[other, : live_count(other, ledger)]:
                enters_m, leaves_m = chord(x, y, east, north, live.x, live.y, gap)
                if enters_m < along_m < leaves_m:
                    along_m, moved = leaves_m + CLEAR_OF_EDGE_M, True
    return along_m / distance


@kernel
def share_before_taken_ground(index: int, x: float, y: float, near: Ints, ledger: Ledger, site: Row) -> float:
    """How much of the way from a drone's target to a point needs no jump."""
    target = ledger.targets[index]
    distance = max(length(x - target.x, y - target.y), 1e-9)
    east, north, free_m = (x - target.x) / distance, (y - target.y) / distance, distance
    for other in near:
        if other < len(ledger.accounts) and not ledger.accounts[other].parked:
            gap = ground_gap(index, other, ledger)
            for live in ledger.live[other, : live_count(other, ledger)]:
                enters_m, leaves_m = chord(target.x, target.y, east, north, live.x, live.y, gap)
                if leaves_m > max(enters_m, 0.0):
                    free_m = min(free_m, max(enters_m, 0.0))
    for step in range(1, int(2 * free_m / COVER_CELL_M) + 1 if site.has_cover else 0):
        along_m = step * COVER_CELL_M / 2
        if _is_barred(index, target.x + along_m * east, target.y + along_m * north, ledger, site):
            return (along_m - COVER_CELL_M / 2) / distance
    return free_m / distance
