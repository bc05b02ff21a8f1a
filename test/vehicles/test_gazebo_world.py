import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.resources import shared_folder
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.vehicles.sim.gazebo_world import world_sdf

AWKWARD = ["a::b", "a__b", "__world__", '"/><include><uri>x</uri></include>', "Ünï", "{{ 7*7 }}"]
SITE = Scenario(
    name="--> <plugin/>",
    map={
        "size": (400, 300),
        "waypoints": {name: (10 * number, 50) for number, name in enumerate(AWKWARD)},
        "landing_sites": {"world": (70, 80)},
        "wind_zones": [{"corners": [(100, 90), (40, 10)], "speed_limit": 5, "drain_factor": 2}],
        "origin": {"latitude": -35.3632621, "longitude": 149.1652374, "altitude": 585},
        "fence": {"exclusions": [{"polygon": [(200, 200), (260, 200), (260, 280)]}]},
    },
    drones=[{"name": "ground", "pad": (-3500, 2500), "mission": AWKWARD}],
)


def numbers(element, path):
    return [float(word) for word in element.findtext(path).split()]


def marks(layer):
    return ElementTree.fromstring(world_sdf(SITE)).findall(f"world/model[@name='{layer}']/link/visual")


def test_the_shipped_world_is_current():
    shipped = (shared_folder("worlds") / "stress.sdf").read_text(encoding="utf-8")
    fix = "run: reflex-supervisor world stress --out worlds/stress.sdf --force"
    assert shipped == world_sdf(load_scenario("stress", Settings())), fix


def test_marks_stand_where_the_scenario_says():
    assert numbers(marks("pads")[0], "pose")[:2] == [-3500, 2500]
    assert numbers(marks("landing_sites")[0], "pose")[:2] == [70, 80]
    assert numbers(marks("wind_zones")[0], "pose")[:2] == [70, 50]
    assert numbers(marks("wind_zones")[0], "geometry/box/size") == [60, 80, 75]
    assert sorted(numbers(wall, "geometry/box/size")[0] for wall in marks("fence")) == [60, 80, 100]


def test_the_world_lies_at_the_origin_and_only_its_ground_can_be_hit():
    world = ElementTree.fromstring(world_sdf(SITE)).find("world")
    assert numbers(world, "spherical_coordinates/latitude_deg") == [-35.3632621]
    assert numbers(world, "spherical_coordinates/elevation") == [585]
    (collision,) = world.iter("collision")
    centre, size = np.array(numbers(world, "model/pose")[:3]), np.array(numbers(collision, "geometry/box/size"))
    assert centre[2] + size[2] / 2 == 0
    assert (abs(centre[:2] - (-3500, 2500)) < size[:2] / 2).all()


def test_names_stay_text_and_nothing_is_fetched():
    names = [mark.get("name") for mark in marks("waypoints")]
    assert len(set(names)) == len(AWKWARD)
    assert not any("::" in name or name.startswith("__") for name in names)
    assert "<uri" not in world_sdf(SITE)


@pytest.mark.skipif(not shutil.which("gz"), reason="Gazebo's `gz` is not on PATH")
def test_gazebo_accepts_the_world(tmp_path):
    (tmp_path / "site.sdf").write_text(world_sdf(SITE), encoding="utf-8")
    check = subprocess.run(["gz", "sdf", "--check", tmp_path / "site.sdf"], capture_output=True, text=True, check=True)
    assert (check.stdout.strip(), check.stderr) == ("Valid.", "")
