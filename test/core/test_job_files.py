import pytest
import yaml
from job_days import day

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.settings import Settings

CLEAN = "name,at_s,due_s,value,mission,wait_s\nCafé,0,90,2.5,A > B,\nroof,30,,,120 340.5,4\n"


def jobs_in(tmp_path, text, encoding="utf-8"):
    (tmp_path / "day.csv").write_bytes(text.encode(encoding))
    (tmp_path / "site.yaml").write_text(yaml.safe_dump(day({"file": "day.csv"})))
    return load_scenario(str(tmp_path / "site.yaml"), Settings()).jobs


def test_a_point_between_semicolons_may_group_thousands(tmp_path):
    with pytest.raises(InputError, match=r"line 2: at_s: '1\.200' may mean 1200 or"):
        jobs_in(tmp_path, "name;at_s;mission\nlate;1.200;A\n")


def test_a_scenario_takes_its_jobs_from_a_file_beside_it(tmp_path):
    cafe, roof = jobs_in(tmp_path, CLEAN)
    assert (cafe.name, cafe.due_s, cafe.value, cafe.mission) == ("Café", 90, 2.5, ("A", "B"))
    assert (roof.at_s, roof.due_s, roof.value, roof.mission[0].to, roof.mission[0].wait_s) == (
        30,
        None,
        1,
        (120, 340.5),
        4,
    )


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace("\n", ",Remarks\n"), "utf-8"),
        ("sep=;\n" + CLEAN.replace(",", ";").replace(".", ","), "utf-8"),
        ("Jobs for Monday,,\n\n" + CLEAN.replace("name,at_s", "Name, At (s)") + ",,,,,\n", "utf-8"),
        (CLEAN.replace("é", "e\N{COMBINING ACUTE ACCENT}").replace("120 340.5", '"120, 340.5"'), "utf-8"),
        (CLEAN.replace("120 340.5,4", '"[{to: [120, 340.5], wait_s: 4}]",'), "utf-8"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_jobs(tmp_path, text, encoding):
    assert jobs_in(tmp_path, text, encoding) == jobs_in(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("due_s", "due", "line 1: due: unknown column; did you mean 'due_s'"),
        ("A > B", "A > BB", "line 2: there is no waypoint 'BB'; did you mean 'B'"),
        ("roof", "Café", "line 3: two jobs are named"),
        ("2.5", '"1,250"', "line 2: value: '1,250' may mean 1250 or 1.250"),
        ("120 340.5", "120, 340.5", "line 3: has more cells than the header"),
        (",4", ",soon", "line 3: .*wait_s: should be a valid number"),
        (",90,", ",10:30,", "line 2: due_s: should be a valid number"),
        ("30,,", "30,20,", "line 3: due_s: must be later"),
        ("A > B", "", "line 2: mission: must begin with a place"),
        ("mission", "route", "no header found"),
    ],
)
def test_each_mistake_is_named_with_its_line(tmp_path, right, wrong, message):
    with pytest.raises(InputError, match=rf"day\.csv.*{message}"):
        jobs_in(tmp_path, CLEAN.replace(right, wrong))
