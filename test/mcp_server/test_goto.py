"""An agent's goal passes the gate like any other command."""

from dispatched import Office
from planned import open_field


def test_an_agents_goal_needs_the_pilot_and_a_launch(tmp_path):
    office = Office(tmp_path, open_field((0, 0)))
    sortie, place = office.sortie, {"drone": "D1", "x": -40, "y": 30, "z": 35}
    assert office.call("goto", **place)["status"] == "refused"
    assert office.do("start", drone="D1")["status"] == "done"
    sortie.fly(1)
    assert office.call("goto", **place | {"x": 5000})["status"] == "denied"
    held = office.call("goto", **place)
    assert held["effect"][0] == "D1 takes off and flies to 40 m west, 30 m north, 35 m up."
    assert not sortie.fly(5).airborne.any()

    assert office.do("goto", **place)["status"] == "done"
    sortie.until(lambda: sortie.goals["D1"].state == "arrived")
    assert sortie.goals["D1"].source == "agent:dispatch"
    assert office.call("vehicle_status", drone="D1")["goal"]["state"] == "arrived"
    assert office.do("cancel_goal", drone="D1")["status"] == "done"
    assert office.call("cancel_goal", drone="D1")["status"] == "unchanged"
