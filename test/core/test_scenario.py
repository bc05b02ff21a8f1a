import unicodedata

import pytest

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.settings import Settings

SCENARIO = """\
name: field
map:
  size: [400, 300]
  waypoints:
    NO: [40, 100]
    Église: [120, 150]
    007: [200, 100]
  fence:
    exclusions:
      - {centre: [300, 250], radius: 20}
drones:
  - name: on
    pad: [30, 30]
    mission: [NO, Église, 007]
  - name: 1.10
    pad: [45, 30]
    mission: [007]
"""


def load(folder, text):
    path = folder / "field.yaml"
    path.write_text(text, encoding="utf-8")
    return load_scenario(str(path), Settings())


def test_names_stay_as_typed_and_survive_writing(tmp_path):
    scenario = load(tmp_path, SCENARIO)
    assert (scenario.names, scenario.drones[0].mission) == (["on", "1.10"], ("NO", "Église", "007"))
    assert load(tmp_path, scenario.to_yaml()) == scenario


def test_an_accent_matches_however_it_is_stored(tmp_path):
    mixed = SCENARIO.replace("Église", unicodedata.normalize("NFD", "Église"), 1)
    assert load(tmp_path, mixed) == load(tmp_path, SCENARIO)


def test_a_section_left_blank_is_empty(tmp_path):
    assert load(tmp_path, SCENARIO.replace("  fence:", "  wind_zones:\n  fence:")).map.wind_zones == ()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("waypoints:", "waypionts:", "line 4: map.waypionts: .*did you mean 'waypoints'"),
        ("pad: [45", "pads: [45", r"line 16: drones\[1\].pads: .*did you mean 'pad'"),
        ("centre", "center", r"line 10: map.fence.exclusions\[0\].center: .*did you mean 'centre'"),
        ("radius: 20", "radius: -20", r"exclusions\[0\].radius: should be greater than 0"),
        (", radius: 20", "", r"exclusions\[0\].radius: is required"),
        ("centre: [300, 250], radius: 20", "polygon: [[0, 0], [9, 9]]", r"exclusions\[0\].polygon: .*at least 3"),
        ("centre: [300, 250], radius: 20", "polygon: [[0, 0], [9, 9], [9, 0], [0, 9]]", "line 10: .*crosses itself"),
        ("007: [200", "NO: [200", "line 7: 'NO' is given twice"),
        ("007: [200", "'NO ': [200", "line 7: 'NO' is given twice"),
        ("name: 1.10", "name: on", "line 15: .*two drones are named 'on'"),
        ("[45, 30]", "[NaN, 30]", r"line 16: drones\[1\].pad\[0\]: .*finite"),
        ("[45, 30]", "[45,5, 30]", "line 16: .*at most 2 items"),
        ("[45, 30]", "45, 30", "line 16: .*should be a list"),
        ("[45, 30]", "[45]", r"line 16: .*pad\[1\]: is required"),
        ("[45, 30]", "[44.9, 30]", "line 16: .*pads of on and 1.10 are too close"),
        ("[NO, Église,", "[NO, Eglise,", "line 14: .*no waypoint 'Eglise'; did you mean 'Église'"),
        ("[007]", "[]", "line 17: .*is required"),
        ("[120, 150]", "[120, 9000]", "line 14: no battery can fly on's mission"),
        ("[120, 150]", "[300, 250]", "Église is outside the fence"),
        ("[007]", "[007]\n    heights: [30, 40]", "line 18: .*one height for each"),
        ("[007]", "[007]\n    heights: [300]", "line 18: .*ceiling"),
        ("name: field", "name: field\nversion: 2", "line 2: .*version 1, not 2"),
    ],
)
def test_each_mistake_is_named(tmp_path, right, wrong, message):
    with pytest.raises(InputError, match=rf"field\.yaml.*{message}"):
        load(tmp_path, SCENARIO.replace(right, wrong))
