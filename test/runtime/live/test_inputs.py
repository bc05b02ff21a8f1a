import pytest

from reflex_supervisor.core.frames import FleetState, Header, Intents
from reflex_supervisor.core.records import Event, EventKind
from reflex_supervisor.core.topics import EVENTS, INTENT, STATE
from reflex_supervisor.core.vocabulary import Standing
from reflex_supervisor.runtime.live.inputs import Newest, is_down, is_landing, obeys_another
from reflex_supervisor.runtime.live.sequencer import HOLD_S, Sequencer


def frame(generation, seq, time_s, kind=FleetState):
    made = kind.zeros(1)
    made.header = Header(1, generation, seq, time_s)
    return made


@pytest.mark.parametrize(
    ("offered", "taken"),
    [((7, 51, 5.1), True), ((7, 50, 5.0), False), ((7, 3, 0.3), False), ((8, 0, 5.9), False), ((8, 0, 6.0), True)],
)
def test_a_sender_keeps_its_place_until_it_is_silent(offered, taken):
    newest = Newest()
    newest.offer(frame(7, 50, 5.0, Intents))
    assert newest.offer(frame(*offered, Intents)) == taken
    assert newest.frame.header[1:4] == (offered if taken else (7, 50, 5.0))


def test_a_restarted_vehicle_node_is_heard_at_once_but_no_recording_of_the_last():
    newest = Newest()
    assert [newest.offer(frame(*header)) for header in [(7, 50, 5.0), (8, 0, 5.1), (7, 50, 5.0)]] == [True, True, False]


@pytest.mark.parametrize(
    ("obeyed", "age_s", "rival"), [(8, 0.1, True), (8, 1.0, False), (7, 0.1, False), (0, 0, False), (-1, -1, False)]
)
def test_only_a_live_rival_makes_a_node_stand_by(obeyed, age_s, rival):
    assert obeys_another(Header(time_s=5, peer_generation=obeyed, peer_age_s=age_s), 7, now_s=5) == rival


@pytest.mark.parametrize(
    ("drone", "down", "landing"),
    [
        ({}, True, True),
        ({"standing": Standing.FLY}, False, False),
        ({"standing": Standing.HOLD, "airborne": 1}, False, False),
        ({"standing": Standing.LAND, "airborne": 1}, False, True),
        ({"standing": Standing.LAND}, True, True),
        ({"standing": Standing.FLY, "airborne": 1, "piloted": 1}, True, True),
    ],
)
def test_when_an_interrupted_graph_may_end(drone, down, landing):
    state = FleetState.of({}, drone)
    assert (is_down(state), is_landing(state)) == (down, landing)


def test_the_recorder_restores_the_order_of_a_tick_and_takes_each_message_once():
    sequencer, event = Sequencer(), Event(EventKind.MISSION, 0.1, ("D1",))
    states, intents = [frame(1, seq, seq / 10) for seq in range(3)], frame(2, 0, 0.1, Intents)
    for topic, message in [(EVENTS, event), (INTENT, intents), *((STATE, state) for state in states)] * 2:
        sequencer.add(topic, message, 0)
    assert not list(sequencer.release(HOLD_S / 2))
    assert [message for _, message in sequencer.release(HOLD_S)] == [*states[:2], intents, event, states[2]]
    assert sequencer.missed == 0


def test_the_recorder_counts_gaps_but_not_restarts():
    sequencer = Sequencer()
    for header in [(1, 2, 0.2), (1, 4, 0.4), (2, 0, 3), (2, 1, 3.1)]:
        sequencer.add(STATE, frame(*header), 0)
    assert sequencer.missed == 3


@pytest.mark.parametrize(("heard", "missed"), [(11, 0), (8, 3), (0, 10)])
def test_the_recorder_counts_states_missing_from_the_end(heard, missed):
    sequencer = Sequencer()
    for seq in range(heard):
        sequencer.add(STATE, frame(1, seq, seq / 10), 0)
    sequencer.end(1.0)
    assert sequencer.missed == missed
