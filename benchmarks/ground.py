"""What a large terrain, many obstacles and a long fence cost: to load, and in each tick. Times are processor time."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio
import shapely
import yaml

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.geodesy import points_to_global
from reflex_supervisor.core.scenario import Origin, Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.geodata.site_files import site_box
from reflex_supervisor.runtime.simulation import Simulation
from reflex_supervisor.runtime.warm_up import warm_up

CELLS, OBSTACLES = 4000, 1000  # a cell is 1 m, and the site is as large as the file
ORIGIN = Origin(latitude=46, longitude=9, altitude=500)
FILE_CRS, FILE_CORNER = "EPSG:32632", (499_700, 5_097_750)  # its north-west one
MINUTES = {10: 15, 100: 5}
ROUNDS = 3
LOAD = """
import re, sys, time
from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.settings import Settings
load_scenario(sys.argv[1], Settings())
peak_kb = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(f"{time.process_time():.1f} s, {peak_kb / 1000:.0f} MB, from the start of Python")
"""


def write_terrain(path: Path) -> None:
    north, east = np.ogrid[:CELLS, :CELLS]
    heights = (500 + 40 * np.sin(east / 310) * np.cos(north / 270) + 5 * np.sin(east / 47 + north / 61)).astype("f4")
    heights += np.random.default_rng(1).normal(0, 0.05, heights.shape)
    placing = rasterio.Affine(1, 0, FILE_CORNER[0], 0, -1, FILE_CORNER[1])
    options = {"crs": FILE_CRS, "transform": placing, "dtype": "float32", "compress": "deflate", "tiled": True}
    with rasterio.open(path, "w", "GTiff", CELLS, CELLS, 1, **options) as file:
        file.write(heights, 1)


def write_site(folder: Path, flat: Scenario) -> Path:
    """The flat site on that terrain, with buildings evenly over all of it but its pads and waypoints."""
    detours = [point for drone in flat.drones if drone.corridor for way in drone.corridor.alternates for point in way]
    rng, places = np.random.default_rng(2), shapely.MultiPoint([*flat.landing_zones(), *detours])
    boxes = (shapely.box(*at, *at + rng.uniform(5, 25, 2)) for at in rng.uniform(-250, 3650, (2 * OBSTACLES, 2)))
    features = [
        {
            "type": "Feature",
            "properties": {"height": rng.uniform(5, 60)},
            "geometry": shapely.transform(box, lambda points: points_to_global(ORIGIN, points)).__geo_interface__,
        }
        for box in [box for box in boxes if box.distance(places) > 20][:OBSTACLES]
    ]
    (folder / "buildings.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    content = flat.model_dump(mode="json", exclude_defaults=True)
    content["map"] |= {"size": [3400, 3400], "origin": ORIGIN.model_dump(), "terrain": {"file": "terrain.tif"}}
    content["map"]["obstacles"] = [{"file": "buildings.geojson"}]
    (folder / "site.yaml").write_text(yaml.safe_dump(content))
    return folder / "site.yaml"


def fenced(flat: Scenario, length_m: float) -> Scenario:
    """In a strip that runs on east, beyond the site."""
    content, (west, south, east, north) = flat.model_dump(), site_box(flat, 30)
    corners = [(west, south), (east + length_m, south), (east + length_m, north), (west, north)]
    content["map"]["fence"] = {"inclusions": [{"polygon": corners}]}
    return Scenario.model_validate(content)


def tick_us(scenario: Scenario, minutes: float) -> tuple[float, int]:
    """With the missions flown."""
    simulation = Simulation(scenario, model="none", minutes=minutes, history=False)
    began = time.process_time()
    summary = simulation.run().summary()
    return 1e5 * (time.process_time() - began) / summary["sim_seconds"], summary["missions"]


def main() -> None:
    warm_up()
    with tempfile.TemporaryDirectory() as scratch:
        write_terrain(Path(scratch, "terrain.tif"))
        for drones, minutes in MINUTES.items():
            flat = load_scenario("generated", settings := Settings(drones=drones))
            path = write_site(Path(scratch), flat)
            sites = {"flat": flat, "terrain and obstacles": load_scenario(str(path), settings)}
            sites |= {"short fence": fenced(flat, 0), "30 km fence": fenced(flat, 30_000)}
            loaded = subprocess.run([sys.executable, "-c", LOAD, path], capture_output=True, text=True, check=True)
            print(f"{drones} drones. Loading: {loaded.stdout.strip()}")
            rounds = [{name: tick_us(site, minutes) for name, site in sites.items()} for _ in range(ROUNDS)]
            best = {name: min(each[name] for each in rounds) for name in sites}
            for name, (cost_us, missions) in best.items():
                print(
                    f"  {name:22}{cost_us:6.0f} us a tick, {cost_us / best['flat'][0]:.2f} x flat, {missions} missions"
                )


if __name__ == "__main__":
    main()
