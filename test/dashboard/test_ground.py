"""Relief, obstacles, areas and a picture, in Chromium."""

import numpy as np
import pytest
from geo_files import write_raster, write_site
from served import served
from support import info_for, run_kinematic

from reflex_supervisor.cli.report import report
from reflex_supervisor.dashboard.board import Board
from reflex_supervisor.dashboard.playback import load_recording
from reflex_supervisor.recording.reader import open_run

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

# The map's colour at a place of the site.
COLOUR_AT = """async ([x, y]) => {
  const [{ Camera }, { store }] = await Promise.all([import("./js/camera.js"), import("./js/store.js")]);
  await new Promise(requestAnimationFrame);
  const [canvas, camera] = [document.getElementById("map"), new Camera(store.run.scenario)];
  camera.resize(canvas.clientWidth, canvas.clientHeight);
  return [...canvas.getContext("2d").getImageData(...camera.projection()([x, y]), 1, 1).data];
}"""
SIDE_FILLED = """() => {
  const canvas = document.getElementById("side");
  const column = (x) => canvas.getContext("2d").getImageData(x, 0, 1, canvas.height).data;
  const filled = (x) => column(x).filter((value, index) => index % 4 == 3 && value > 20);
  return [-0.17, 0.17].map((share) => filled(canvas.width * (0.5 + share)).length);
}"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Its files are gone by the time that it is looked at."""
    folder = tmp_path_factory.mktemp("ground")
    write_raster(folder / "dem.tif", lambda east, north: 500 + np.clip(east, 0, 400) / 10)
    write_raster(
        folder / "photo.tif", lambda east, north: [east * 0, 255 * (north > 300), east * 0], cells=30, dtype="uint8"
    )
    path = write_site(
        folder,
        terrain={"file": "dem.tif"},
        image={"file": "photo.tif"},
        obstacles=[{"centre": [370, 100], "radius": 12, "top": 70}],
        no_landing_areas=[{"centre": [30, 200], "radius": 15}],
    )
    run_kinematic(info_for(str(path), minutes=0.1), folder / "run")
    for file in folder.glob("*.tif"):
        file.unlink()
    return folder / "run"


def test_the_map_and_the_side_view_show_the_ground(page, run):
    board = Board()
    load_recording(open_run(run), board)
    with served(board) as address:
        page.goto(address)
        expect(page.locator("#legend")).to_contain_text("Contours every 5 mObstacleNo landing")
        expect(page.locator("#counters")).to_contain_text("0 strikes0 forbidden landings")
        places = (120, 330), (120, 270), (370, 100), (30, 200), (30, 120)
        meadow, dark, obstacle, area, bare = (np.array(page.evaluate(COLOUR_AT, place)) for place in places)
        assert meadow[1] > meadow[0] + 100
        assert max(dark[:3]) < 110
        assert max(obstacle[:3]) < 180 < min(bare[:3])
        assert area[1] < bare[1] - 10
        west, east = page.evaluate(SIDE_FILLED)
        assert east > west + 5


def test_a_report_counts_the_ground(page, run, tmp_path):
    report(run, tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".counts")).to_contain_text("Ground strikes0")
    assert page.evaluate("document.images[0].naturalWidth > 0")
