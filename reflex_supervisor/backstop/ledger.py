"""The backstop's record of who holds which air."""

import math
from typing import NamedTuple

import numpy as np

from reflex_supervisor.backstop.grants import MAX_LIVE_TARGETS, Replaced
from reflex_supervisor.backstop.volumes import EAST, EMPTY, FACES, FAR_M, NORTH, SOUTH, WEST, Paddings, cover
from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.frames import NEVER_S
from reflex_supervisor.core.sweep import overlapping_pairs, partners
from reflex_supervisor.core.table import Floats, Ints, Row, Rows, Table
from reflex_supervisor.core.vocabulary import CONTACT_M, PARKED_GAP_M

WALL_PIECE_M = 8.0  # a longer piece's outline would bulge by more than 0.4 m
BOX_SLACK_M = 1.0


class Accounts(Table):
    """A row per drone."""

    live_targets: Floats  # how many replaced ones
    sampled_s: Floats  # the last telemetry used
    confirmed_s: Floats  # the newest command ever confirmed
    suspect: Floats  # 1 from leaving its volume until it is seen at rest
    unruly: Floats  # 1 while its volume is a guess, not a grant; others give it room
    recovering: Floats  # the Cause for which the backstop lands it, or 0
    claimed: Floats  # 1 once a column is claimed for that, over:
    claim_x: Floats
    claim_y: Floats


class Ledger(NamedTuple):
    """Volumes come in this order: one per drone, one per drone for a claimed column, then the fence's walls."""

    reach: Floats
    paddings: Rows
    accounts: Rows
    replaced: Rows  # drones x MAX_LIVE_TARGETS
    scratch: Floats  # room for two outlines


def open_ledger(airspace: Airspace, walls: Floats) -> Ledger:
    performance, site = airspace.performance, airspace.site
    drones = len(performance)
    reach, paddings = np.full((2 * drones + len(walls), FACES), EMPTY), Paddings.zeros(2 * drones + len(walls))
    paddings.margin[: 2 * drones] = np.tile(performance.margin, 2)
    paddings.vertical_margin[: 2 * drones] = np.tile(performance.vertical_margin, 2)
    paddings.minimum[: 2 * drones], paddings.vertical_minimum[: 2 * drones] = site.separation, site.vertical_separation
    for volume, wall in zip(reach[2 * drones :], walls, strict=True):
        for x, y in wall.reshape(2, 2):
            cover(volume, x, y, -2 * FAR_M, 2 * FAR_M)
    accounts = Accounts.zeros(drones)
    accounts.sampled_s[:] = accounts.confirmed_s[:] = NEVER_S
    replaced = Replaced.zeros(drones * MAX_LIVE_TARGETS).rows.reshape(drones, MAX_LIVE_TARGETS)
    return Ledger(reach, paddings.rows, accounts.rows, replaced, np.empty((2, FACES)))


@kernel
def set_parked(padding: Row, parked: bool, site: Row) -> None:
    """A parked drone must only not be touched."""
    padding.minimum = PARKED_GAP_M if parked else site.separation
    padding.vertical_minimum = CONTACT_M if parked else site.vertical_separation


@kernel
def find_obstacles(ledger: Ledger, wishes: Rows, extra_m: Floats, site: Row) -> tuple[Ints, Ints]:
    """For each volume, as `partners`, all that it could meet if it grew by its wish and its `extra_m`."""
    reach, paddings, accounts = ledger.reach, ledger.paddings, ledger.accounts
    boxes = np.empty((len(reach), 4))
    for index in range(len(reach)):
        west, south, east, north = -reach[index, WEST], -reach[index, SOUTH], reach[index, EAST], reach[index, NORTH]
        padding = paddings[index].margin + site.separation / 2 + BOX_SLACK_M
        if index < len(wishes) and math.isfinite(east):
            wish, padding = wishes[index], padding + extra_m[index]
            west, south, east, north = min(west, wish.x), min(south, wish.y), max(east, wish.x), max(north, wish.y)
        boxes[index, 0], boxes[index, 1] = west - padding, south - padding
        boxes[index, 2], boxes[index, 3] = east + padding, north + padding
    for index in range(len(wishes)):
        if accounts[index].recovering:  # it may claim a column anywhere in its box, in this very tick
            boxes[len(wishes) + index] = boxes[index]
    pairs, kept = overlapping_pairs(boxes), 0
    for pair in range(len(pairs)):
        one, other = pairs[pair, 0], pairs[pair, 1]
        pairs[kept, 0], pairs[kept, 1] = one, other
        kept += min(one, other) >= len(wishes) or abs(one - other) != len(wishes)  # not a drone and its own claim
    starts, others = partners(pairs[:kept], len(boxes))
    return starts, others
