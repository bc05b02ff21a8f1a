import numpy as np
import pytest

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.contacts import ContactKind
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.frames import Commands, FleetState
from reflex_supervisor.core.scenario import ContactField
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.topics import STATE
from reflex_supervisor.recording.wire import ARRAY_TYPE, deserialize, from_cdr, to_cdr, typestore
from reflex_supervisor.vehicles.sim.contact_field import MovingContacts


def field_of(**contact):
    contact = {"kind": "debris", "position": (90, 50), "radius": 10} | contact
    field = MovingContacts(ContactField(corners=((0, 0), (100, 100)), contacts=[contact]))
    look(field, 0, x=1000)
    return field


def look(field, now_s, x, scan=0, airborne=1):
    state = FleetState.of({"x": x, "y": 50, "z": 500, "airborne": airborne})
    return state, field.advance(now_s, state, Commands.of({"scan": scan}))


def test_a_contact_turns_back_at_the_edges():
    field = field_of(velocity=(5, 0))
    seen = [look(field, now_s, x=150)[0].contacts.rows[0] for now_s in (1, 4, 23)]
    assert [(contact.x, contact.vx) for contact in seen] == [(95, 5), (90, -5), (5, 5)]


def test_both_sides_of_the_sensing_range_and_of_a_hit():
    field = field_of()
    assert [len(look(field, 1, x)[0].contacts) for x in (299.9, 300.1)] == [1, 0]
    assert [look(field, 1, x)[1] for x in (101.9, 102.1)] == [[(0, 0)], []]
    assert look(field, 1, 90, airborne=0)[1] == []


def test_a_late_contact_waits_for_its_time_and_for_room():
    field = field_of(appears_s=20)
    assert [len(look(field, *when)[0].contacts) for when in ((19, 250), (21, 150), (22, 250), (23, 150))] == [
        0,
        0,
        1,
        1,
    ]


def test_only_a_scan_in_range_reveals_an_unknown():
    field = field_of(unscanned_radius=45)
    look(field, 1, 400, scan=1)
    before, after = (look(field, 2, 250, scan)[0].contacts.rows[0] for scan in (0, 1))
    assert (before.kind, before.radius, after.kind, after.radius) == (ContactKind.UNKNOWN, 45, ContactKind.DEBRIS, 10)


def test_contacts_travel_with_the_state_and_leave_its_rows_a_plain_array():
    field = field_of()
    for x in (250, 250, 400, 250):
        state = look(field, 1, x)[0]
        copy, array = from_cdr(STATE, to_cdr(state)), deserialize(to_cdr(state), ARRAY_TYPE, typestore())
        assert np.array_equal(copy.pack(), state.pack())
        assert np.array_equal(array.data[array.layout.data_offset :], state.matrix[0])


def test_the_field_is_the_same_for_any_fleet_that_fits():
    one, many = (load_scenario("contacts", Settings(drones=drones)) for drones in (1, 60))
    assert one.contacts == many.contacts != load_scenario("contacts", Settings(seed=2)).contacts
    with pytest.raises(InputError, match="room for 60"):
        load_scenario("contacts", Settings(drones=61))
