import json
import os
import shutil
import signal
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.resources import shared_folder
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.vehicles.sim.gazebo_world import GazeboWorld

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


def world_sdf(scenario):
    return GazeboWorld(scenario).sdf()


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


HILLY = Scenario(
    name="hilly",
    map={
        "size": (100, 100),
        "waypoints": {"W": (90, 90)},
        "terrain": {"corner": (-100, -100), "spacing": 100, "heights": [[-8, -8, 20, 20], [-8, 0, 20, 20]] * 2},
        "obstacles": [
            {"centre": (50, 20), "radius": 4, "top": 35},
            {"polygon": [(20, 40), (20, 70), (30, 70), (30, 50), (60, 50), (60, 40)], "top": 30},
        ],
    },
    drones=[{"name": "D1", "pad": (10, 0), "mission": ["W"]}],
)
CRATE = """<model name="crate_{0}"><pose>{1} {2} {3} 0 0 0</pose><link name="body"><collision name="shell">
<geometry><box><size>0.4 0.4 0.4</size></box></geometry></collision></link></model>"""


def test_the_mesh_is_the_terrain_and_a_vehicle_starts_above_it(tmp_path):
    (mesh, content), (_, sdf) = GazeboWorld(HILLY).files(tmp_path / "my site.sdf").items()
    assert {uri.text for uri in ElementTree.fromstring(sdf).iter("uri")} == {mesh.name}
    triangles = np.frombuffer(content[84:], "(4,3)<f4, <u2")["f0"]
    assert (triangles[:, 0, 2] > 0).all()
    nodes = np.unique(triangles[:, 1:].reshape(-1, 3), axis=0)
    assert nodes[:, 2].reshape(61, 61).T[::20, ::20].round(3).tolist() == HILLY.map.terrain.grid().tolist()
    assert 2.4 < GazeboWorld(HILLY).start_height_at((10, 0)) < 3


@pytest.mark.skipif(not shutil.which("gz"), reason="Gazebo's `gz` is not on PATH")
def test_what_falls_in_gazebo_rests_on_the_terrain_the_platforms_and_the_obstacles(tmp_path):
    rests = {(150, 50): 20, (50, 20): 35, (25, 60): 30, (50, 60): 7.6, (10, 0): 2.45, (-20, 0): -1.6}
    crates = "".join(CRATE.format(number, *at, z + 2) for number, (at, z) in enumerate(rests.items()))
    for path, content in GazeboWorld(HILLY).files(tmp_path / "site.sdf").items():
        path.write_bytes(content.replace(b"</world>", crates.encode() + b"</world>"))
    own = os.environ | {"GZ_IP": "127.0.0.1", "GZ_PARTITION": f"reflex_test_{os.getpid()}"}
    listen = ["gz", "topic", "-e", "-t", "/world/reflex/dynamic_pose/info", "--json-output"]
    with (
        subprocess.Popen(["gz", "sim", "-r", "-s", tmp_path / "site.sdf"], env=own, start_new_session=True) as server,
        subprocess.Popen(listen, env=own, stdout=subprocess.PIPE, start_new_session=True) as listener,
    ):
        try:
            poses = next(
                one for one in map(json.loads, listener.stdout) if int(one["header"]["stamp"].get("sec", 0)) > 2
            )
        finally:
            for process in server, listener:
                os.killpg(process.pid, signal.SIGKILL)
    heights = {pose["name"]: pose["position"].get("z", 0) - 0.2 for pose in poses["pose"]}
    assert [heights[f"crate_{number}"] for number in range(len(rests))] == pytest.approx(list(rests.values()), abs=0.5)
