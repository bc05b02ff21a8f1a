"""ULogs become one run, in one frame and on one clock."""

import json
import math

import numpy as np
import pytest
from logged import EASTWARD, NOON_S, NORTHWARD, TIME_S, px4_topics, table, through, write_ulog

from reflex_supervisor.core.scenario import Origin

BATTERY = 90 - TIME_S / 4


@pytest.fixture
def crossing(tmp_path):
    east = write_ulog(tmp_path / "east.ulg", px4_topics(TIME_S, EASTWARD, boot_s=-300, battery=BATTERY))
    north = write_ulog(tmp_path / "north.ulg", px4_topics(TIME_S[10:], NORTHWARD[10:], -41.37, battery=BATTERY[10:]), 2)
    return east, north


def test_vehicles_with_their_own_origins_and_boot_times_meet_where_and_when_they_did(imported, crossing):
    summary, run = imported(*crossing)
    assert (run.names, run.info.started.timestamp()) == (["east", "north"], pytest.approx(NOON_S, abs=1e-3))
    assert run.position[:, 0] == pytest.approx(EASTWARD - EASTWARD[0], abs=0.02)
    assert run.position[10:, 1] == pytest.approx(NORTHWARD[10:] - EASTWARD[0], abs=0.02)
    assert np.isnan(run.position[:10, 1]).all()
    assert (summary["nearest_m"], summary["separation_losses"], summary["collisions"]) == (6, 1, 0)
    assert (summary["missions"], summary["off_site_landings"], summary["complete"]) == (None, None, True)
    assert run.battery[200, 0] == pytest.approx(85)
    row = run.frames("fleet/state").rows[200, 0]
    assert (row.roll, row.pitch, row.yaw, row.sigma_m, row.vx) == pytest.approx((0, 0.2, math.pi / 2, 0.4, 5), abs=1e-4)


def test_every_command_takes_the_run_and_shows_what_is_unknown(command, crossing, tmp_path):
    write_ulog(crossing[1], px4_topics(TIME_S, NORTHWARD, boot_s=-5), 2)
    assert "Flat batteries     unknown" in command("import-log", *crossing, "--out", "run")[1]
    assert json.loads(command("report", "run", "--json")[1])["nearest_m"] == 6
    assert "The logs cannot say" in (tmp_path / "run" / "report.html").read_text()
    assert json.loads(command("compare", "run", "run", "--json")[1])["counts"]["missions"]["values"] == [None, None]
    exports = "--tracks", "t.csv", "--mission", "m.json", "--scenario", "s.yaml", "--bag", "copy", "--typed"
    assert not command("export", "run", *exports)[0]
    assert "20.000,north,50.000,0.000,36.000,nan,FLYING" in (tmp_path / "t.csv").read_text().replace("-0.000", "0.000")
    assert "no decision to replay" in command("replay", "run")[2]
    assert "already holds a run" in command("import-log", *crossing, "--out", "run")[2]


@pytest.mark.parametrize("step", ["B", {"to": "B", "speed": 5}])
def test_a_scenario_names_the_drones_by_their_pads_and_counts_their_missions(step, imported, crossing, tmp_path):
    site = {"size": [100, 100], "waypoints": {"A": [50, 100], "B": [100, 50], "C": [0, 100]}}
    drones = [{"name": "N", "pad": [50, 0], "mission": ["A", "C"]}, {"name": "E", "pad": [0, 50], "mission": [step]}]
    (tmp_path / "site.yaml").write_text(json.dumps({"name": "site", "map": site, "drones": drones}))
    summary, run = imported(*crossing, "--scenario", "site.yaml")
    assert (summary["missions_by_drone"], summary["off_site_landings"]) == ({"N": 0, "E": 1}, 0)
    assert run.position[:, 1] == pytest.approx(EASTWARD, abs=0.02)


def test_a_plan_is_a_mission_too(imported, crossing, tmp_path):
    items = ["0 1 0 16 0 0 0 0 47.398192 8.545594 488 1", "1 0 3 16 0 0 0 0 47.398192 8.546919 30 1"]
    (tmp_path / "survey.waypoints").write_text("QGC WPL 110\n" + "\n".join(items).replace(" ", "\t"))
    assert imported(crossing[0], "--plan", "survey.waypoints")[0]["missions_by_drone"] == {"survey": 1}


def test_logs_that_cannot_be_aligned_make_up_no_encounter_until_they_are_placed(imported, tmp_path):
    paths = [
        write_ulog(tmp_path / f"{name}.ulg", px4_topics(TIME_S, places, boot_s, gnss=False))
        for name, places, boot_s in (("east", EASTWARD, -9), ("north", NORTHWARD, -70))
    ]
    summary, _ = imported(*paths)
    assert (summary["collisions"], summary["nearest_m"], sum(summary["encounters"].values())) == (None, None, 0)
    assert [word for word in ("--start-at", "--place") if word in " ".join(summary["imported"]["notes"])] == [
        "--start-at",
        "--place",
    ]
    summary, _ = imported(*paths, "--start-at", "north=0", "--place", "east=0,50,0", "--place", "north=50,0,0")
    assert (summary["collisions"], summary["nearest_m"]) == (0, pytest.approx(6, abs=0.05))


def test_a_simulator_that_falls_behind_is_put_on_its_companions_clock(imported, tmp_path):
    own_s = np.interp(TIME_S, (0, 15, 20, 40), (0, 15, 17, 37))
    topics = px4_topics(own_s, EASTWARD, boot_s=-3, gnss=False)
    told = {"remote_timestamp": ((NOON_S + TIME_S) * 1e6).astype("u8"), "round_trip_time": np.uint32(0)}
    topics["timesync_status"] = table(timestamp=topics["vehicle_attitude"]["timestamp"], **told)[::5].copy()
    _, run = imported(write_ulog(tmp_path / "sim.ulg", topics))
    assert run.position[:400, 0] == pytest.approx((EASTWARD - EASTWARD[0])[:400], abs=0.4)


def test_a_cards_logs_are_one_vehicle_that_stands_between_its_flights(imported, tmp_path):
    (tmp_path / "card" / "day").mkdir(parents=True)
    write_ulog(tmp_path / "card" / "day" / "1.ulg", px4_topics(TIME_S, EASTWARD, boot_s=-3), 7)
    write_ulog(tmp_path / "card" / "day" / "2.ulg", px4_topics(TIME_S + 60, EASTWARD[::-1], boot_s=-3), 7)
    write_ulog(tmp_path / "card" / "next week.ulg", px4_topics(TIME_S + 6e5, EASTWARD, boot_s=6e5 - 1), 7)
    (tmp_path / "card" / "empty.ulg").touch()
    summary, run = imported("card")
    assert (run.names, len(run.time_s), len(run.events)) == (["system 7"], 1402, 3)
    assert run.position[500, 0] == pytest.approx((100, 0, 0), abs=0.02)
    assert "empty.ulg" in summary["imported"]["notes"][0]


def test_a_gap_is_unknown_and_no_landing(imported, tmp_path):
    kept = (TIME_S < 15) | (TIME_S > 20)
    summary, run = imported(write_ulog(tmp_path / "gap.ulg", px4_topics(TIME_S[kept], EASTWARD[kept], boot_s=-3)))
    assert np.isnan(run.position[~kept]).all()
    assert [event.time_s for event in run.events] == [38]
    assert "no position for 5.2 s" in summary["imported"]["notes"][0]


def test_a_log_of_heights_alone_has_no_track(imported, tmp_path):
    topics = px4_topics(TIME_S, through(TIME_S, (0, 0, 0, 0), (40, 0, 0, 20)), boot_s=-3, gnss=False)
    topics["vehicle_local_position"]["xy_valid"] = 0
    _, run = imported(write_ulog(tmp_path / "indoors.ulg", topics))
    assert run.position[200, 0] == pytest.approx((np.nan, np.nan, 10), nan_ok=True)


def test_a_cut_or_damaged_log_gives_what_it_holds_or_one_clear_error(command, crossing, tmp_path):
    whole, random, outcomes = crossing[0].read_bytes(), np.random.default_rng(1), []
    for number, place in enumerate([0, 10, 100, *random.integers(1000, len(whole) - 500, 12)]):
        is_cut = number % 2 == 0
        crossing[0].write_bytes(whole[:place] + (b"" if is_cut else random.bytes(300) + whole[place + 300 :]))
        status, output, errors = command("import-log", crossing[0], "--out", number, "--json")
        if status:
            assert (status, errors.count("\n"), (tmp_path / str(number)).exists()) == (2, 1, False)
        else:
            summary = json.loads(output)
            assert 40 * place / len(whole) - 3 < summary["sim_seconds"] <= 40
            assert np.abs(summary["imported"]["corners"]).max() < 101
            outcomes.append(summary["complete"])
    assert len(outcomes) >= 11
    assert sum(outcomes) <= 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["missing.ulg"], "no such file"),
        (["site.yaml"], "not a rosbag2 file"),
        (["east.ulg", "copy.ulg"], "is the same flight as"),
        (["east.ulg", "far.ulg"], "import it alone"),
        (["east.ulg", "--place", "est=1,2,3"], "did you mean 'east'"),
        (["east.ulg", "--place", "east=1,2"], "write NAME=X,Y,Z"),
        (["east.ulg", "--start-at", "east=nan"], "start_at"),
        (["east.ulg", "--topic", "/odom"], "no bag has it"),
        (["east.ulg", "--scenario", "site.yaml", "--plan", "a.plan"], "not both"),
    ],
)
def test_mistakes_are_named_and_leave_nothing(words, message, command, crossing, tmp_path):
    (tmp_path / "copy.ulg").write_bytes(crossing[0].read_bytes())
    (tmp_path / "site.yaml").write_text("name: a site, and no log")
    write_ulog(
        tmp_path / "far.ulg", px4_topics(TIME_S, EASTWARD, -3, Origin(latitude=-33, longitude=151, altitude=9)), 3
    )
    status, _, errors = command("import-log", *words, "--out", "run")
    assert (status, (tmp_path / "run").exists()) == (2, False)
    assert message in errors
