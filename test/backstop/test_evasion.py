import math

import pytest
from support import BAD_LINK, HARM, Sortie, scenario_of

from reflex_supervisor.core.contacts import ContactKind, Contacts
from reflex_supervisor.core.vocabulary import Cause, Mode

SLOW_DRAIN = {"hover_drain": 0.12, "distance_drain": 0}


def crossing(*contacts, goal=(600, 0), end="land"):
    field = {"corners": ((-300, -300), (900, 300)), "contacts": [{"kind": "asteroid"} | each for each in contacts]}
    return scenario_of(((0, 0), [goal], {"end": end}), contacts=field, energy=SLOW_DRAIN)


def land(sortie):
    return sortie.until(lambda: set(sortie.intents.mode) <= {Mode.LANDED, Mode.CRASHED}, within_s=600)


@pytest.mark.parametrize(("backstop", "outcome"), [("authority", "mission"), ("off", "contact_collision")])
def test_a_contact_dead_ahead_is_passed_only_under_the_backstop(backstop, outcome):
    scenario = crossing({"position": (400, 0), "velocity": (-3, 0), "radius": 27})
    sortie = land(Sortie(scenario, model="none", backstop=backstop))
    assert [event.kind for event in sortie.of_kind("mission", "contact_collision")] == [outcome]


@pytest.mark.parametrize(
    "options", [{"model": "hostile"}, {"model": "random"}, {"faults": BAD_LINK}, {"vehicle": "px4"}], ids=str
)
def test_a_fleet_crosses_the_field_whatever_flies_it(options):
    sortie = land(Sortie("contacts", drones=6, seed=3, **options))
    assert len(sortie.of_kind("mission")) == 6
    assert not sortie.of_kind(*HARM, "contact_collision", "off_site_landing")
    assert sortie.truth.x.min() > 975


def test_a_held_drone_steps_out_of_a_contacts_path_and_back():
    sortie = Sortie(crossing({"position": (250, 0), "velocity": (-4, 0), "radius": 20}, goal=(100, 0), end="hold"))
    causes = set()
    sortie.fly(80, lambda: causes.add(sortie.commands.cause[0]))
    assert Cause.CONTACT in causes
    assert sortie.drone().airborne
    assert math.hypot(sortie.drone().x - 100, sortie.drone().y) < 15


def test_neither_a_takeoff_nor_a_landing_is_made_into_a_contacts_path():
    sortie = Sortie(crossing({"position": (25, 0), "radius": 20}), model="none").fly(10)
    assert (sortie.drone().airborne, sortie.commands.cause[0]) == (0, Cause.CONTACT)
    scenario = crossing({"position": (200, 130), "velocity": (0, -3), "radius": 20}, goal=(200, 0))
    assert not land(Sortie(scenario, model="none")).of_kind("contact_collision")


@pytest.mark.parametrize(("height_m", "gives_way"), [(60, True), (300, False)])
def test_an_aircraft_is_avoided_from_afar_unless_it_is_far_above(height_m, gives_way):
    sortie, gaps = Sortie(scenario_of(((0, 0), [(0, 0)], {"end": "hold"})), model="none").fly(15), []
    vehicles, step = sortie.vehicle_side.vehicles, sortie.vehicle_side.vehicles.step

    def step_with_aircraft(now_s, commands):
        output, x = step(now_s, commands), 50 * (60 - now_s)
        aircraft = {"kind": ContactKind.AIRCRAFT, "time_s": now_s, "x": x, "z": height_m, "vx": -50}
        output.state.contacts = Contacts.of(aircraft | {"radius": 100, "half_height": 50})
        gaps.append(math.hypot(output.state.x[0] - x, output.state.y[0]))
        return output

    vehicles.step = step_with_aircraft
    sortie.fly(50)
    assert (min(gaps) > 102) == gives_way


@pytest.mark.parametrize(("seed", "seconds"), [(9008, 60), (9016, 45)])
def test_a_drone_close_behind_another_still_turns_in_time(seed, seconds):
    assert not Sortie("contacts", drones=20, seed=seed, model="none").fly(seconds).of_kind("contact_collision")


def test_a_hovering_aircraft_wider_than_the_sensing_range_is_seen_before_its_edge():
    sortie, gaps = Sortie(scenario_of(((0, 0), [(0, 1200)]), energy=SLOW_DRAIN), model="none"), []
    vehicles, step = sortie.vehicle_side.vehicles, sortie.vehicle_side.vehicles.step

    def step_with_aircraft(now_s, commands):
        output = step(now_s, commands)
        aircraft = {"kind": ContactKind.AIRCRAFT, "time_s": now_s, "x": 5, "y": 600, "z": 50}
        output.state.contacts = Contacts.of(aircraft | {"radius": 300, "half_height": 50})
        gaps.append(math.hypot(output.state.x[0] - 5, output.state.y[0] - 600))
        return output

    vehicles.step = step_with_aircraft
    sortie.fly(45)
    assert 302 < min(gaps) < 400
