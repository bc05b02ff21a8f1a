"""Preflight on vehicles made up for it."""

from vehicles.px4.autopilot import HOLD, STOCK
from vehicles.px4.rig import SAFE_FAILSAFES, field

from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.settings import load_settings
from reflex_supervisor.vehicles.px4.firmware import Firmware
from reflex_supervisor.vehicles.px4.parameters import limits_of
from reflex_supervisor.vehicles.px4.preflight import Preflight, Sighting
from reflex_supervisor.vehicles.px4.telemetry import Accuracy, Gnss, Heartbeat

READY = Heartbeat(0, armed=False, mode=HOLD, failsafe=False, armable=True, is_px4_multicopter=True)
SAFE = STOCK | SAFE_FAILSAFES


RELEASE = Firmware(1, 18, 0, 255)


def gnss(horizontal_m, vertical_m, fix_type=3):
    return Gnss(fix_type, Accuracy(horizontal_m, vertical_m))


def inspect(scenario=None, settings=(), **second):
    """Two sound vehicles, but for these changes to the second."""
    sightings = [Sighting((40 * n, 0, 0), READY, False, 100, gnss(0.5, 0.6), None, SAFE, RELEASE) for n in range(2)]
    sightings[1] = sightings[1]._replace(**second)
    limits = [limits_of(seen.parameters, seen.place[2]) for seen in sightings]
    info = describe_run(scenario or field(2), load_settings(None, {"link": "mavlink", **dict(settings)}), limits)
    return Preflight(info, sightings)
