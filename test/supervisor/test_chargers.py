"""Chargers that are few and shared, for drones with missions of their own."""

import math

import numpy as np
import pytest
from support import BAD_LINK, HARM, Sortie, scenario_of

from reflex_supervisor.core.vocabulary import Mode

CHARGER = (150, 60)
ONE_CHARGER = {"landing_sites": {"C": CHARGER}, "chargers": ["C"], "land_at_waypoints": False}
ENERGY = {"hover_drain": 0.3, "distance_drain": 0.01, "charge_rate": 3}


def looping(drones=3, **more):
    laps = (((60 + 60 * at, 20), [(40 + 70 * at, 150), (60 + 70 * at, 320)], more) for at in range(drones))
    return scenario_of(*laps, loop=True, site=ONE_CHARGER, energy=ENERGY)


def assert_unharmed(flight):
    assert not flight.of_kind(*HARM, "off_site_landing", "recovery")
    assert not flight.alarms()


def missions(flight):
    return [sum(event.drones == (name,) for event in flight.of_kind("mission")) for name in flight.names]


@pytest.mark.parametrize("options", [{"model": "none"}, {"model": "hostile"}, {"model": "none", "faults": BAD_LINK}])
def test_three_looping_drones_share_one_charger_and_wait_for_it_on_the_ground(options):
    flight, charges, waited = Sortie(looping(battery=70), **options), np.zeros(3), np.zeros(3, bool)
    for _ in range(750):
        before = flight.battery
        flight.fly(1)
        gained = flight.battery > before
        assert all(math.dist(place[:2], CHARGER) < 7 for place in flight.position[gained])
        charges += gained
        waited |= gained.any() & (flight.mode == Mode.LANDED) & (flight.battery < 60)
    assert_unharmed(flight)
    assert charges.min() > 20
    assert waited.any()
    assert options["model"] == "hostile" or min(missions(flight)) >= 5


def test_a_mission_that_is_flown_in_parts_charges_between_them():
    strips = [(20 + 30 * (at // 2), 120 + 300 * ((at + 1) // 2 % 2)) for at in range(16)]
    drones = (((100 + 100 * at, 20), [(x + 15 * at, y) for x, y in strips], {"resume": True}) for at in range(2))
    flight = Sortie(scenario_of(*drones, site=ONE_CHARGER, energy=ENERGY), model="none")
    flight.until(lambda: flight.is_over, 1500)
    assert_unharmed(flight)
    assert missions(flight) == [1, 1]
    assert len(flight.of_kind("landing")) >= 4


def test_a_drone_that_has_finished_on_the_charger_clears_it():
    ends_there = (100, 20), [(150, 120)], {"end": "land", "lands_at": "C", "once": True}
    scenario = scenario_of(
        ends_there, ((200, 20), [(200, 150), (260, 320)]), loop=True, site=ONE_CHARGER, energy=ENERGY
    )
    flight = Sortie(scenario, model="none").fly(500)
    assert_unharmed(flight)
    assert missions(flight)[0] == 1
    assert missions(flight)[1] > 8
    assert math.dist(flight.position[0, :2], CHARGER) > 10
    assert not flight.airborne[0]


def test_a_pad_may_be_the_charger():
    laps = (CHARGER, [(100, 150), (100, 320)], {"battery": 25}), ((220, 20), [(200, 150), (260, 320)], {"battery": 40})
    flight = Sortie(scenario_of(*laps, loop=True, site=ONE_CHARGER, energy=ENERGY), model="none").fly(500)
    assert_unharmed(flight)
    assert min(missions(flight)) >= 4


def test_a_drone_that_can_reach_no_charger_stays_down_and_says_so():
    far = (900, 900), [(900, 800), (800, 800)], {"battery": 15}
    flight = Sortie(scenario_of(far, loop=True, site=ONE_CHARGER, energy=ENERGY), model="none").fly(20)
    assert flight.alarms() == ["STRANDED"]
    assert not flight.of_kind("landing")
    assert not flight.airborne.any()


def test_a_charger_under_a_drone_that_the_operator_has_landed_is_passed_over():
    site = ONE_CHARGER | {"landing_sites": {"C": CHARGER, "C2": (250, 60)}, "chargers": ["C", "C2"]}
    laps = (CHARGER, [(100, 150), (100, 320)]), ((120, 20), [(140, 150), (160, 320)])
    flight = Sortie(scenario_of(*laps, loop=True, site=site, energy=ENERGY), model="none", start=False).fly(1)
    flight.order("start", "D2")
    flight.fly(500)
    assert_unharmed(flight)
    assert missions(flight)[0] == 0
    assert missions(flight)[1] > 8
