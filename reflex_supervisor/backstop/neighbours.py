"""Finds the drones and the pieces of fence that each drone's next grant could meet."""

import math
from typing import NamedTuple

import numpy as np

from reflex_supervisor.backstop.ledger import Ledger
from reflex_supervisor.backstop.volumes import EAST, NORTH, SOUTH, WEST
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.sweep import overlapping_pairs, partners
from reflex_supervisor.core.table import Floats, Ints, Row
from reflex_supervisor.core.vocabulary import ROUNDNESS

WALL_PIECE_M = 8.0  # a longer piece's outline would bulge by more than 0.4 m
CELL_M = 32.0
CELLS_IN_A_STRIP = 2**24
BOX_SLACK_M = 1.0


class Walls(NamedTuple):
    """A fence in short pieces, sorted by the grid cell of their middles, so that far ones cost nothing."""

    pieces: Floats  # x1, y1, x2, y2
    cells: Ints


def walls_of(fence: Geofence) -> Walls:
    pieces = fence.walls(WALL_PIECE_M).reshape(-1, 4)
    strips, rows = ((pieces[:, :2] + pieces[:, 2:]) / 2 // CELL_M).astype(np.int64).T
    cells = strips * CELLS_IN_A_STRIP + rows
    order = np.argsort(cells, kind="stable")
    return Walls(pieces[order], cells[order])


@kernel
def look_at(index: int, x: float, y: float, around_m: float, ledger: Ledger) -> None:
    """Widen the area in which a drone may be granted something in this tick."""
    account = ledger.accounts[index]
    account.west, account.east = min(account.west, x - around_m), max(account.east, x + around_m)
    account.south, account.north = min(account.south, y - around_m), max(account.north, y + around_m)


@kernel
def look_at_volume(index: int, around_m: float, ledger: Ledger) -> None:
    """Start that area afresh."""
    account, reach, target = ledger.accounts[index], ledger.reach[index], ledger.targets[index]
    account.west, account.east = -reach[WEST] - around_m, reach[EAST] + around_m
    account.south, account.north = -reach[SOUTH] - around_m, reach[NORTH] + around_m
    if math.isfinite(account.east):
        look_at(index, target.x, target.y, 0.0, ledger)


@kernel
def find_neighbours(ledger: Ledger, cells: Ints, site: Row) -> tuple[Ints, Ints]:
    """As `partners`: for each drone the other drones, and then the walls unless it is on its way back in."""
    drones = len(ledger.accounts)
    boxes = np.empty((drones, 4))
    for index in range(drones):
        account, padding = ledger.accounts[index], ledger.paddings[index]
        beyond = ROUNDNESS * (padding.flying_margin + site.separation / 2) + BOX_SLACK_M
        boxes[index, 0], boxes[index, 1] = account.west - beyond, account.south - beyond
        boxes[index, 2], boxes[index, 3] = account.east + beyond, account.north + beyond
    starts, others = partners(overlapping_pairs(boxes), drones)
    if not len(cells):
        return starts, others
    found, ends = [0][:0], np.zeros(drones + 1, np.int64)
    for index in range(drones):
        for other in others[starts[index] : starts[index + 1]]:
            found.append(other)
        if not ledger.accounts[index].returning and math.isfinite(boxes[index, 0]):
            west, south, east, north = boxes[index]
            lowest, highest = int((south - WALL_PIECE_M) // CELL_M), int((north + WALL_PIECE_M) // CELL_M)
            for strip in range(int((west - WALL_PIECE_M) // CELL_M), int((east + WALL_PIECE_M) // CELL_M) + 1):
                first = np.searchsorted(cells, strip * CELLS_IN_A_STRIP + lowest)
                for piece in range(first, np.searchsorted(cells, strip * CELLS_IN_A_STRIP + highest + 1)):
                    found.append(drones + piece)
        ends[index + 1] = len(found)
    return ends, np.array(found)
