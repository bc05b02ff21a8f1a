import json

import pytest
from plan_files import degrees, item, plan_text, waypoint
from typer.testing import CliRunner

from reflex_supervisor.cli.app import app
from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.settings import Settings

PLAN = plan_text([waypoint(100, 0), item(206, frame=2), item(20, frame=2)])


@pytest.fixture(autouse=True)
def in_a_folder_with_a_plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "{a}.plan").write_text(PLAN)


def command(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


def test_options_reach_the_scenario():
    homes = " ".join("--home {},{},500".format(*degrees(0, north)) for north in (0, 30))
    options = f"{homes} --floor 10 --ceiling 90 --separation 20 --vertical-separation 6 --endurance 30"
    account = json.loads(command(f"import-plan {{a}}.plan {{a}}.plan --out site.yaml --json {options}"))
    site = load_scenario("site.yaml", Settings()).map
    assert (site.floor, site.ceiling, site.origin.altitude) == (10, 90, 500)
    assert (site.separation.horizontal, site.separation.vertical, account["endurance_minutes"]) == (20, 6, 30)


def test_the_account_lists_what_was_dropped():
    told = command("import-plan {a}.plan --out site.yaml --drop do_set_cam_trigg_dist --speed 3 --return-height 55")
    assert "dropped: {a}.plan: item 2: DO_SET_CAM_TRIGG_DIST" in told
    assert "1 waypoint at 40 m and 3 m/s, then return_home; 0.6 minutes of work in 1 flight" in told
    assert load_scenario("site.yaml", Settings()).drones[0].return_height == 55


@pytest.mark.parametrize(
    "option",
    [
        "--home 46.9",
        "--home 146,7",
        "--home a,b",
        "--endurance nan",
        "--separation 1",
        "--split 0",
        "--speed 0",
        "--drop x",
        "--terrain-error 1",
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(tmp_path, option):
    with pytest.raises(InputError, match=option.split()[0][2:]):
        command(f"import-plan {{a}}.plan --out site.yaml {option}")
    assert not (tmp_path / "site.yaml").exists()


@pytest.mark.parametrize("line", ["import-plan {a}.plan", "world stress"])
def test_a_file_is_replaced_only_when_asked(tmp_path, line):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(InputError, match="--force"):
        command(f"{line} --out out")
    assert (tmp_path / "out").read_text() == "mine"
    command(f"{line} --out out --force")
    assert "waypoints" in (tmp_path / "out").read_text()


def test_an_input_is_never_replaced(tmp_path):
    with pytest.raises(InputError, match="also an input"):
        command("import-plan {a}.plan --out ./{a}.plan --force")
    assert (tmp_path / "{a}.plan").read_text() == PLAN
