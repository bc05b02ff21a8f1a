"""A run's constants as tables for the kernels, with every margin derived from the declared bounds."""

import math
from typing import TypeAlias

import numpy as np

from reflex_supervisor.core.bounds import bounds_for
from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.core.ground import Cover, cover_at, height_at, note_heights
from reflex_supervisor.core.ground_survey import ground_of
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.scenario import Site
from reflex_supervisor.core.table import Floats, Row, Rows, Table
from reflex_supervisor.core.vocabulary import CONTACT_M, PARKED_GAP_M, ROUNDNESS, TICK_S

LEVEL_STEP_M = 10.0  # unless the error bounds ask for more
FENCE_SLACK_M = 2.0  # routes keep this much farther from a fence than the backstop insists
OVER_TERRAIN_M = 1.5  # the floor is raised to keep this much, beyond every declared error
STALE_S = 0.5  # on a perfect link
_FALSE_STALE_RATE = 1e-3  # how often mere loss may look like silence


class Constants(Table):
    """One row. Floor, ceiling and cruise count from the terrain."""

    floor: Floats
    ceiling: Floats
    cruise: Floats
    ground: Floats  # how low a landing may end, from the terrain's height
    level_step: Floats
    over_parked: Floats  # the least height at which a drone may pass over a parked one
    fenced: Floats
    has_relief: Floats  # 1 with terrain or obstacles
    has_cover: Floats  # 1 with obstacles or no-landing areas
    cover_margin: Floats  # the margin that `ground.cover` allows for
    over_obstacles: Floats  # the least height above one
    terrain_x: Floats  # the south-west corners of the ground's two grids
    terrain_y: Floats
    terrain_spacing: Floats
    cover_x: Floats
    cover_y: Floats
    arrival_radius: Floats
    separation: Floats
    vertical_separation: Floats
    error: Floats  # of a reported position
    vertical_error: Floats
    lifetime_s: Floats  # of a command
    round_trip_s: Floats  # from a measurement until the command based on it takes effect
    stale_s: Floats  # a measurement or a command older than this counts as silence
    unconfirmed_s: Floats  # a drone whose last confirmed command is older than this may not be hearing us
    link_loss_s: Floats  # the fleet's shortest


class Performance(Table):
    """A row per drone: its VehicleLimits and Energy, and the padding that its volume needs."""

    speed: Floats
    acceleration: Floats
    climb: Floats
    descent: Floats
    lag_s: Floats
    vertical_lag_s: Floats
    takeoff_s: Floats
    landing_s: Floats
    tracking_m: Floats
    vertical_tracking_m: Floats
    return_height_m: Floats
    link_loss_s: Floats
    failsafe_hold_s: Floats
    confirming_s: Floats
    empty_battery: Floats
    hover_drain: Floats
    distance_drain: Floats
    charge_rate: Floats
    margin: Floats  # how far its true position may lie outside its volume
    vertical_margin: Floats
    wait_s: Floats  # the longest from the decision to land until the descent begins, should the link fail just then


class Winds(Table):
    """From west to east, so that a search need not look at all."""

    west: Floats
    south: Floats
    east: Floats
    north: Floats
    speed_limit: Floats
    drain_factor: Floats
    east_so_far: Floats  # of this row and those before it

    def widened(self, by_m: float) -> "Winds":
        outwards = {"west": -1, "south": -1, "east": 1, "north": 1, "east_so_far": 1}
        return Winds(self.matrix + [by_m * outwards.get(column, 0) for column in self.columns])


Physics: TypeAlias = tuple[Row, Row, Rows]  # one drone's Performance, the site's Constants, and its Winds


def _winds(site: Site) -> Winds:
    zones = sorted(
        [*np.min(zone.corners, axis=0), *np.max(zone.corners, axis=0), zone.speed_limit, zone.drain_factor, 0]
        for zone in site.wind_zones
    )
    winds = Winds(np.array(zones, np.float64).reshape(-1, len(Winds.columns)))
    winds.east_so_far[:] = np.maximum.accumulate(winds.east)
    return winds


def _performance(info: RunInfo) -> Performance:
    kinds = list(zip(info.limits, info.scenario.drones, strict=True))
    rows = {(limits, drone.airframe): drone for limits, drone in kinds}
    numbers = {kind: number for number, kind in enumerate(rows)}
    table = Performance.of(
        *(dict(limits) | dict(info.scenario.energy_of(drone)) for (limits, _), drone in rows.items())
    )
    for row, drone in zip(table.rows, rows.values(), strict=True):  # an autopilot may allow more than its airframe
        row.speed = min(row.speed, info.scenario.airframe_of(drone).speed or math.inf)
    return Performance(table.matrix[[numbers[limits, drone.airframe] for limits, drone in kinds]])


def declared_bounds(info: RunInfo) -> dict[str, float]:
    return bounds_for(info.settings)


class Airspace:
    def __init__(self, info: RunInfo) -> None:
        scenario, site, bounds = info.scenario, info.scenario.map, declared_bounds(info)
        self.performance = _performance(info)
        swing_m = 2 * bounds["gust_m"]  # measured at one end of a push, it can end up at the other
        self.performance.margin[:] = self.performance.tracking_m + bounds["horizontal_error_m"] + swing_m
        self.performance.vertical_margin[:] = self.performance.vertical_tracking_m + bounds["vertical_error_m"]
        vertical_gap = site.separation.vertical + 2 * self.performance.vertical_margin.max()
        lost_in_a_row = math.log(_FALSE_STALE_RATE) / math.log(bounds["loss"]) if bounds["loss"] else 0
        hops_s = 2 * TICK_S if info.live else 0
        margin_m, vertical_margin_m = float(self.performance.margin.max()), self.performance.vertical_margin.max()
        lowest_m = -site.terrain.error if site.terrain else info.ground_m
        over_terrain_m = OVER_TERRAIN_M + bounds["vertical_error_m"] / 2  # with the floor's tolerance
        self.ground, placing = ground_of(site, margin_m)
        self.constants = Constants.of(
            {
                **placing,
                "has_relief": bool(site.terrain or site.obstacles),
                "has_cover": bool(site.obstacles or site.no_landing_areas),
                "cover_margin": margin_m,
                "over_obstacles": site.clearance + vertical_margin_m,
                "floor": max(site.floor, vertical_margin_m - lowest_m + over_terrain_m) if site.terrain else site.floor,
                "ceiling": site.ceiling,
                "cruise": scenario.cruise_altitude,
                "ground": lowest_m - (site.terrain.filled if site.terrain else 0),
                "level_step": max(LEVEL_STEP_M, math.ceil(vertical_gap + 0.25)),
                "over_parked": (-lowest_m if site.terrain else lowest_m) + CONTACT_M + 2 * vertical_margin_m + 1,
                "fenced": site.is_fenced,
                "arrival_radius": site.arrival_radius,
                "separation": site.separation.horizontal,
                "vertical_separation": site.separation.vertical,
                "error": bounds["horizontal_error_m"],
                "vertical_error": bounds["vertical_error_m"],
                "lifetime_s": bounds["command_delay_s"] + hops_s,
                "round_trip_s": bounds["telemetry_delay_s"] + bounds["command_delay_s"] + hops_s,
                "stale_s": STALE_S + bounds["telemetry_delay_s"] + lost_in_a_row * TICK_S,
            }
        )
        self.site = constants = self.constants.rows[0]
        constants.unconfirmed_s = constants.stale_s + constants.round_trip_s + self.performance.confirming_s.max()
        constants.link_loss_s = self.performance.link_loss_s.min()
        failsafe_s = self.performance.link_loss_s + self.performance.failsafe_hold_s
        self.performance.wait_s[:] = constants.unconfirmed_s + constants.lifetime_s + 3 * TICK_S + failsafe_s
        if site.terrain and info.settings.link_kind.is_kinematic:  # an autopilot's counts from its pad
            self.performance.return_height_m[:] += [self.height_at(*drone.pad) for drone in scenario.drones]
        self.winds = _winds(site)
        self.fence_margin_m = margin_m + FENCE_SLACK_M
        # What one drone's target keeps from a parked drone, and from a flying one's target.
        self.parked_gap_m = ROUNDNESS * (PARKED_GAP_M + 2 * margin_m)
        self.flying_gap_m = ROUNDNESS * (site.separation.horizontal + 2 * margin_m)
        self.pad_gap_m = max(site.separation.horizontal, self.parked_gap_m)
        self.zones: Floats = np.array(
            [
                zone
                for number, zone in enumerate(scenario.landing_zones())
                if number < len(scenario.drones) or not self.cover_at(*zone)
            ]
        )
        step = self.site.level_step
        self.relief = float(self.ground.heights.min()), float(self.ground.heights.max())
        below, above = (
            self.site.cruise - self.site.floor - self.relief[0],
            site.ceiling + self.relief[1] - self.site.cruise,
        )
        self.levels: Floats = self.site.cruise + step * np.arange(-(below // step), above // step + 1)

    def physics(self, index: int) -> Physics:
        return self.performance.rows[index], self.site, self.winds.rows

    def height_at(self, x: float, y: float) -> float:
        """Of the terrain."""
        return height_at(float(x), float(y), self.ground, self.site) if self.site.has_relief else 0.0

    def note_ground(self, state: FleetState) -> None:
        if self.site.has_relief:
            note_heights(state.rows, self.ground, self.site)

    def cover_at(self, x: float, y: float, within_m: float = 0.0) -> Cover:
        return (
            Cover(cover_at(float(x), float(y), within_m, self.ground, self.site)) if self.site.has_cover else Cover.OPEN
        )
