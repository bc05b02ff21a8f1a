"""Aircraft heard over ADS-B, as the fleet's state shows them."""

import pytest
from vehicles.px4.rig import aircraft, by_radio, field

from reflex_supervisor.core.contacts import ContactKind
from reflex_supervisor.vehicles.px4.adsb import FORGOTTEN_AFTER_S, MOST_AIRCRAFT


def contacts_after(*reports, settings=()):
    link, radio = by_radio(settings=settings)
    for report in reports:
        radio.hear(report)
    link.run(0.3)
    return link.state.contacts


def test_two_receivers_give_one_contact_that_flies_on_until_it_is_forgotten():
    link, radio = by_radio(field(2))
    radio.hear(aircraft(0x4B1234, (1000, 500, 40), heading=270, speed=50, tslc=1), 0)
    radio.hear(aircraft(0x4B1234, (1200, 900, 40), heading=270, speed=50, tslc=5), 1)
    link.run(3)
    (contact,) = link.state.contacts.rows
    assert (contact.kind, contact.time_s, contact.radius) == (ContactKind.AIRCRAFT, link.now_s, 100)
    assert (contact.x, contact.y, contact.z, contact.vx, contact.vy) == pytest.approx((800, 500, 40, -50, 0), abs=6)
    assert sum("aircraft 0x4B1234 is heard" in message for message in link.messages) == 1
    link.run(FORGOTTEN_AFTER_S - 4.5)
    assert len(link.state.contacts) == 1
    link.run(1)
    assert len(link.state.contacts) == 0


@pytest.mark.parametrize(
    ("changes", "settings"),
    [
        ({"flags": 14}, {}),
        ({"tslc": 11}, {}),
        ({"emitter_type": 18}, {}),
        ({"lat": 2**31 - 1, "lon": 2**31 - 1}, {}),
        ({"lat": -473977420, "lon": -1714544060}, {}),  # the antipode
        ({}, {"px4.adsb_ignore": [7]}),
        ({}, {"px4.adsb": False}),
    ],
)
def test_what_is_no_traffic_is_left_out(changes, settings):
    assert len(contacts_after(aircraft(7, (300, 0, 50), **changes), settings=settings)) == 0


@pytest.mark.parametrize(
    ("changes", "lowest_m"),
    [({}, 450), ({"altitude_type": 0}, 250), ({"ver_velocity": -500}, 300), ({"flags": 13}, -1e4)],
)
def test_doubt_about_its_height_makes_it_reach_lower(changes, lowest_m):
    (contact,) = contacts_after(aircraft(7, (300, 0, 500), **changes)).rows
    assert contact.z - contact.half_height == pytest.approx(lowest_m)


def test_a_crowded_sky_keeps_the_nearest():
    airliners = [aircraft(number, (number, 0, 10_000)) for number in range(1, 50)]
    contacts = contacts_after(*airliners, aircraft(99, (3000, 0, 60)))
    assert (len(contacts), contacts.number[0]) == (MOST_AIRCRAFT, 99)


@pytest.mark.parametrize(("geoid_m", "reach_m"), [(48, (402, 550)), (-30, (450, 580))])
def test_a_geometric_altitude_may_be_above_the_ellipsoid_or_the_sea(geoid_m, reach_m):
    link, radio = by_radio()
    radio.autopilots[0].geoid_m = geoid_m
    link.run(1.5)
    radio.hear(aircraft(7, (300, 0, 500)))
    link.run(0.3)
    (contact,) = link.state.contacts.rows
    assert (contact.z - contact.half_height, contact.z + contact.half_height) == pytest.approx(reach_m)


def test_switched_off_the_stream_is_stopped_at_the_vehicle():
    link, radio = by_radio(settings={"px4.adsb": False})
    radio.autopilots[0].streams_aircraft = True  # as on a stock port
    link.run(4)
    assert not radio.autopilots[0].streams_aircraft
