"""One vehicle's telemetry, as people are shown it."""

from collections.abc import Iterable

from reflex_supervisor.core.frames import UNKNOWN
from reflex_supervisor.core.vehicle_reports import Stage, VehicleReport
from reflex_supervisor.vehicles.px4.health import LOST_M, error_bounds
from reflex_supervisor.vehicles.px4.telemetry import Telemetry

_FIXES = {2: "2D", 3: "3D", 4: "DGPS", 5: "RTK float", 6: "RTK fixed", 7: "static", 8: "PPP"}  # GPS_FIX_TYPE


def report_on(
    name: str, stage: Stage, problems: Iterable[str], telemetry: Telemetry, now_s: float, sigmas: float
) -> VehicleReport:
    """`now_s` is on the link's clock."""
    gnss, flow, offset_s = telemetry.gnss, telemetry.positions.flow(), telemetry.clock_offset.offset_s
    error_m, vertical_m = (None if each >= LOST_M else each for each in error_bounds(gnss, telemetry.estimate, sigmas))
    fix, battery_heard_s = telemetry.fix, telemetry.battery_heard_s
    return VehicleReport(
        name=name,
        stage=stage,
        problems=tuple(problems),
        firmware=str(telemetry.firmware) if telemetry.firmware else None,
        fix=_FIXES.get(gnss.fix_type, "none") if gnss else None,
        error_m=error_m,
        vertical_error_m=vertical_m,
        battery=None if telemetry.battery == UNKNOWN else telemetry.battery,
        battery_age_s=None if battery_heard_s is None else now_s - battery_heard_s,
        position_age_s=None if fix is None or offset_s is None else max(0.0, now_s - fix.boot_s - offset_s),
        position_hz=flow.sent_hz if flow else None,
        loss=flow.loss if flow else None,
        round_trip_s=None if offset_s is None else telemetry.clock_offset.usual_round_trip_s,
    )
