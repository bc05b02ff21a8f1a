import json
import re

import numpy as np
import pytest
from staged import decision, event, frames, record, score, staged_info, straight

from reflex_supervisor.analysis.report import story
from reflex_supervisor.cli.report import report
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.records import EventKind
from reflex_supervisor.core.vocabulary import Action, Mode, Verdict
from reflex_supervisor.recording.reader import open_run

NAMES = ("<script>alert(1)</script>", '_$\\frac{$ "二')
INFO = staged_info(NAMES)
CRASH = [
    *frames(INFO, [straight(0, 100, vx=10, battery=40), straight(100, 100, mode=Mode.HOLD)], 12),
    *(decision(t, NAMES[0], traffic_conflict=t / 20, collision_risk=1.0) for t in range(1, 12)),
    decision(9, NAMES[1], Action.HOLD, Verdict.OVERRIDDEN, choice=Action.CONTINUE, rule="NOUL_YIELD"),
    event(9.7, EventKind.COLLISION, *NAMES, x=97, y=100),
    event(11, EventKind.ALARM, NAMES[0], alarm="nonconforming", message="<img src=x>"),
]


def test_a_report_recounts_the_run_and_writes_one_inert_page(tmp_path, capsys):
    report(record(tmp_path, INFO, CRASH), as_json=True)
    assert json.loads(capsys.readouterr().out) == score(INFO, CRASH) | {"complete": True, "problems": []}
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page
    assert "<img src=x" not in page
    assert "incomplete</h2>" not in page
    assert re.findall(r'(?:src|href)="(\w+)', page) == ["data"] * 5
    assert "cause: priority into holding" in page
    assert "Overridden by NOUL_YIELD" in page


def test_an_incident_keeps_the_six_decisions_before_it(tmp_path):
    told = story.Story(INFO)
    story.study_run(open_run(record(tmp_path, INFO, CRASH)), told)
    (incident,) = told.incidents
    assert [[made.time_s for made in side] for side in incident.acts] == [[4, 5, 6, 7, 8, 9], [9]]
    assert incident.approach[-1, :, 0].tolist() == [96, 100]


@pytest.mark.parametrize("messages", [CRASH, []])
def test_a_killed_run_is_reported_as_incomplete(tmp_path, capsys, messages):
    report(record(tmp_path, INFO, messages, killed=True))
    assert "(incomplete)" in capsys.readouterr().out
    assert "This recording is incomplete" in (tmp_path / "report.html").read_text()


def test_the_page_cannot_replace_a_recording(tmp_path):
    with pytest.raises(InputError, match=r"ends in \.html"):
        report(record(tmp_path, INFO, CRASH), out=tmp_path / "summary.json")


def test_a_long_series_keeps_its_size_and_its_lows():
    lows = story.Lows(1)
    for tick in range(10 * story.TIME_BUCKETS):
        lows.add(tick / 10, (3 if tick == 777 else 50,))
    times_s, values = lows.series()
    assert story.TIME_BUCKETS / 2 <= len(values) <= story.TIME_BUCKETS
    assert (values.min(), times_s[np.argmin(values)]) == (3, pytest.approx(77.7, abs=lows.bucket_s))


def test_a_story_has_every_rule_that_acted_and_harm_comes_in_order(tmp_path):
    info = staged_info()
    flight = [
        *frames(info, [straight(0, 100, vx=2), straight(100, 100)], 50),
        event(1, EventKind.RULE, "A", rule="OF_AN_EARLIER_FLIGHT", executed="HOLD"),
        event(2, EventKind.LANDING, "A"),
        event(5, EventKind.RULE, "A", rule="RESERVE_LAND", executed="LAND_AT_SITE"),
        *(decision(t, "A") for t in range(30, 42)),
        *(event(t, EventKind.RULE, "B", rule="STANDOFF", executed="HOLD") for t in (20, 40, 41)),
        event(42, EventKind.RECOVERY, "B", cause="ENERGY"),
        event(42.6, EventKind.SEPARATION_LOSS, "A", "B"),
        event(48.1, EventKind.COLLISION, "A", "B"),
    ]
    report(record(tmp_path, info, flight))
    stories, _, acts = (tmp_path / "report.html").read_text().partition("When each rule acted")
    assert re.findall("<time>(.*?)</time>", stories) == ["0:42.6", "0:48.1"]
    told = ["RESERVE_LAND", "STANDOFF", "STANDOFF", "ENERGY"]
    assert re.findall(r"(?:Ruled by|Backstop, for) (\w+)", stories) == told * 2
    assert re.findall(r">([\d:.]+)</td><td>[AB]<", acts) == ["0:20.0", "0:40.0", "0:41.0", "0:01.0", "0:05.0"]
