"""The backstop's record of who holds which air and which ground. Only `reservations` changes what is held."""

from typing import NamedTuple

import numpy as np

from reflex_supervisor.backstop.volumes import COMPASS, EASTWARD, EMPTY, FACES, FAR_M, NORTHWARD, Paddings
from reflex_supervisor.core.frames import NEVER_S, Commands
from reflex_supervisor.core.ground import Ground
from reflex_supervisor.core.table import Floats, Rows, Table

MAX_LIVE_TARGETS = 128


class LiveTargets(Table):
    """The targets that a drone may be flying to, its present one last. It holds the ground beneath each."""

    x: Floats
    y: Floats
    low: Floats  # the heights that the command takes it through
    high: Floats
    dead_s: Floats  # it is dead once the vehicle confirms a command issued this late


class Accounts(Table):
    """A row per drone."""

    live_targets: Floats  # how many
    parked: Floats
    journey_s: Floats  # how long the way to its target may take, from any repeat of the command
    arrives_s: Floats  # by then it is at rest at a live target, even if it hears nothing more
    arrived: Floats  # 1 once it is
    due_s: Floats  # it may start to descend by then, so whoever passes beneath must be gone

    # Where other volumes were looked for in this tick. Nothing is granted beyond.
    west: Floats
    south: Floats
    east: Floats
    north: Floats

    # The monitor's.
    sampled_s: Floats  # the last telemetry used
    confirmed_s: Floats  # the newest command ever confirmed
    silent: Floats
    unheeding: Floats  # Unheeding
    suspect: Floats  # 1 from leaving its volume until it is seen at rest
    uncertain: Floats  # 1 while its position error is more than can be reserved
    unruly: Floats  # 1 while its volume is a guess, not a grant; others give it room
    strayed: Floats  # 1 until it is known to be inside the fence; otherwise it is led back by:
    way_in_x: Floats
    way_in_y: Floats
    returning: Floats  # 1 while it is sent there, through the walls

    # For choosing the next step.
    speed: Floats  # with which the journey was timed
    jumping: Floats  # 1 while the ground ahead is taken, so that it looks beyond, as far as:
    jump_x: Floats
    jump_y: Floats
    lands_by_s: Floats  # the last moment at which its battery allows the decision to land
    recovering: Floats  # the Cause for which the backstop lands it, or 0
    recovering_since_s: Floats
    way_out_s: Floats  # of hovering, that it keeps to leave a no-landing area
    spot_x: Floats  # where it would like to land it
    spot_y: Floats
    entry_x: Floats  # of its corridor; NaN without one
    entry_y: Floats


class Ledger(NamedTuple):
    """Volumes come in this order: one per drone, then the fence's walls."""

    reach: Floats
    paddings: Rows
    accounts: Rows
    targets: Rows  # each drone's present command
    live: Rows  # LiveTargets, drones x MAX_LIVE_TARGETS
    scratch: Floats  # room for two outlines
    ground: Ground


def open_ledger(targets: Commands, walls: Floats, ground: Ground) -> Ledger:
    """No drone holds anything yet."""
    drones = len(targets)
    reach = np.full((drones + len(walls), FACES), EMPTY)
    ends = walls.reshape(-1, 2, 2) @ (EASTWARD, NORTHWARD)
    reach[drones:, :COMPASS], reach[drones:, COMPASS:] = ends.max(axis=1), 2 * FAR_M
    accounts = Accounts.zeros(drones)
    accounts.sampled_s[:] = accounts.confirmed_s[:] = NEVER_S
    accounts.entry_x[:] = accounts.entry_y[:] = np.nan
    live = LiveTargets.zeros(drones * MAX_LIVE_TARGETS).rows.reshape(drones, MAX_LIVE_TARGETS)
    return Ledger(
        reach, Paddings.zeros(len(reach)).rows, accounts.rows, targets.rows, live, np.empty((2, FACES)), ground
    )
