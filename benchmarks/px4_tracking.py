"""How far real PX4 strays from the air reserved for it: python benchmarks/px4_tracking.py [KEY=VALUE ...]

The settings are those of `--set`; `minutes`, `seed`, `speed`, `link` and `px4.parameters` matter.
"""

import contextlib
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from vehicles.px4.rig import Operator, field
from vehicles.px4.straying import straying

from reflex_supervisor.core.settings import load_settings, parse_assignments
from reflex_supervisor.vehicles.px4.link import open_px4

settings = load_settings(None, {"link": "sih", "minutes": 10, "speed": 4, **parse_assignments(sys.argv[1:])})
with contextlib.closing(open_px4(field(energy={"hover_drain": 1e-6, "distance_drain": 0}), settings, None)) as fleet:
    link, limits = Operator(fleet), fleet.info.limits[0]
    horizontal_m, vertical_m = straying(link, settings.minutes * 60, settings.seed)
print(f"horizontal: {horizontal_m:.2f} m of the declared {limits.tracking_m:.2f} m")
print(f"vertical:   {vertical_m:.2f} m of the declared {limits.vertical_tracking_m:.2f} m")
print(*(event.detail["message"] for event in link.events if "alarm" in event.detail), sep="\n")
