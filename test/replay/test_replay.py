import json
import random
import shutil
from dataclasses import replace

import pytest
from recorded import edited_copy, flown, foreign_bag, record

from reflex_supervisor.backstop.backstop import Backstop
from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.records import Decision, EventKind, Order, OrderKind
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.topics import COMMAND, DECISIONS, EVENTS, INTENT, RUN_INFO, STATE, TOPICS
from reflex_supervisor.core.vocabulary import Verdict
from reflex_supervisor.models.links import open_model
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.replay.replay import replay
from reflex_supervisor.replay.text import replay_text
from reflex_supervisor.runtime.loop import Flight
from reflex_supervisor.supervisor.supervisor import Supervisor
from reflex_supervisor.vehicles.kinematic import KinematicFleet

TICKS = 601


@pytest.fixture(scope="module")
def flight(tmp_path_factory):
    return flown(tmp_path_factory.mktemp("flight"))


def decisions_of(folder):
    return list(open_run(folder).stream(DECISIONS, Decision))


def replay_edited(flight, folder, edit):
    return replay(open_run(edited_copy(flight, folder, edit)))


def test_a_run_replays_exactly(flight):
    found = replay(open_run(flight))
    assert (found.identical, found.difference, found.gaps) == (True, None, [])
    assert found.checked == {"decisions": len(decisions_of(flight)), "intents": TICKS, "commands": TICKS}
    assert found.checked["decisions"] > 40


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "hostile", "faults": {"horizontal_error_m": 1, "telemetry_delay_s": 0.3, "loss": 0.1}},
        {"model": "random", "rules": "report", "backstop": "reactive", "decisions": {"deadline_s": 0.55}},
        {"model": "none", "backstop": "off"},
    ],
)
def test_so_does_every_other_arm(settings, tmp_path):
    assert replay(open_run(flown(tmp_path, **settings))).identical


def test_restarts_silences_and_orders_replay_exactly(tmp_path):
    settings = Settings(drones=3)
    info, messages = describe_run(load_scenario("stress", settings), settings), []
    flight = Flight(info, KinematicFleet(info), open_model(info), [lambda *item: messages.append(item)])
    script = {
        5: lambda: flight.orders.append(Order("1", OrderKind.START)),
        120: lambda: flight.orders.extend([Order("2", OrderKind.HOLD, "D1"), Order("3", OrderKind.LAND, "nobody")]),
        150: lambda: setattr(flight, "supervisor", None),
        380: lambda: setattr(flight, "supervisor", Supervisor(info, 2)),
        400: lambda: setattr(flight, "backstop", None),
        420: lambda: setattr(flight, "backstop", Backstop(info, 2)),
    }
    for tick in range(500):
        script.get(tick, lambda: None)()
        flight.tick()
    found = replay(open_run(record(tmp_path, info, messages)))
    assert (found.identical, found.checked["intents"], found.checked["commands"]) == (True, 270, 480)


def test_the_way_another_recorder_interleaves_topics_does_not_matter(flight, tmp_path):
    run, draw = open_run(flight), random.Random(1)
    queues = [list(run.messages(topic)) for topic in TOPICS]
    mixed = []
    while queues := [queue for queue in queues if queue]:
        queue = draw.choice(queues)
        mixed += [queue.pop(0) for _ in range(min(len(queue), draw.randrange(200)))]
    found = replay(open_run(foreign_bag(tmp_path / "b", mixed, "SQLITE3", namespace="/north")))
    assert found == replay(run)


def test_an_altered_reply_shows_at_its_own_decision(flight, tmp_path):
    chosen = next(item for item in decisions_of(flight)[20:] if (item.verdict, item.choice) == ("ACCEPTED", "CONTINUE"))
    reply = json.loads(chosen.reply)
    reply["answers"]["maneuver"]["choice"] = "HOLD"
    found = replay_edited(
        flight, tmp_path, lambda _, item: replace(item, reply=json.dumps(reply)) if item == chosen else item
    )
    difference = found.difference
    assert (difference.kind, difference.decision, difference.drone) == ("decision", chosen.id, chosen.drone)
    assert (difference.tick, found.identical, found.checked["intents"]) == (chosen.tick, False, chosen.tick)
    assert vars(difference.changes[0]) == {"field": "executed", "recorded": "CONTINUE", "replayed": "HOLD"}
    assert f"(decision {chosen.id})" in replay_text(found)


def test_an_altered_state_shows_in_the_first_request_made_from_it(flight, tmp_path):
    chosen = decisions_of(flight)[20]

    def drain(topic, item):
        if topic is STATE and item.header.time_s == chosen.asked_s:
            item.battery[int(chosen.drone[1:]) - 1] -= 2
        return item

    difference = replay_edited(flight, tmp_path, drain).difference
    assert (difference.kind, difference.decision, difference.time_s) == ("request", chosen.id, chosen.asked_s)
    assert "battery" in difference.changes[0].field


def test_an_altered_intent_or_command_is_put_down_to_its_sender(flight, tmp_path):
    for altered, node in ((INTENT, "supervisor"), (COMMAND, "backstop")):

        def nudge(topic, item, altered=altered):
            if topic is altered and item.header.seq == 200:
                item.x[2] += 1e-9
            return item

        difference = replay_edited(flight, tmp_path / node, nudge).difference
        assert (difference.node, difference.tick, difference.drone) == (node, 200, "D3")
        assert [change.field for change in difference.changes] == ["x"]


def test_an_altered_order_shows_in_the_commands(flight, tmp_path):
    def hold_instead(topic, item):
        is_order = topic is EVENTS and item.kind is EventKind.ORDER
        return replace(item, detail=item.detail | {"kind": "hold"}) if is_order else item

    difference = replay_edited(flight, tmp_path, hold_instead).difference
    assert (difference.node, difference.tick, difference.changes[-1].replayed) == ("backstop", 0, "STANDBY")


@pytest.mark.parametrize("edit", [lambda line: line.replace(Verdict.ACCEPTED, Verdict.REJECTED), lambda line: "{"])
def test_the_decision_log_must_say_the_same_as_the_bag(edit, flight, tmp_path):
    log = shutil.copytree(flight, tmp_path / "run") / "decisions.jsonl"
    lines = log.read_text().splitlines()
    place = next(place for place in range(20, 40) if '"ACCEPTED"' in lines[place])
    log.write_text("\n".join([*lines[:place], edit(lines[place]), *lines[place + 1 :]]))
    difference = replay(open_run(log.parent)).difference
    assert (difference.kind, difference.decision) == ("decisions.jsonl", json.loads(lines[place])["id"])


@pytest.mark.parametrize(
    ("is_lost", "gaps"),
    [
        (
            lambda topic, item: topic is STATE and item.header.seq == 100,
            [("supervisor", "fleet/state 100"), ("backstop", "fleet/state 100")],
        ),
        (
            lambda topic, item: topic is INTENT and 100 <= item.header.seq < 105,
            [("supervisor", "fleet/intent 100 to 104"), ("backstop", "fleet/intent 100")],
        ),
        (lambda topic, item: topic is DECISIONS and item.id == 20, [("supervisor", "decision 20")]),
        (lambda topic, item: topic is DECISIONS, [("supervisor", "decision 0")]),
        (lambda topic, item: topic is EVENTS, [("backstop", "an order's acknowledgement")]),
        (
            lambda topic, item: topic not in (RUN_INFO, STATE),
            [("supervisor", "all of fleet/intent"), ("backstop", "all of fleet/command")],
        ),
    ],
)
def test_a_lost_message_is_a_gap_and_no_difference(is_lost, gaps, flight, tmp_path):
    found = replay_edited(flight, tmp_path, lambda topic, item: None if is_lost(topic, item) else item)
    assert (found.identical, found.difference) == (False, None)
    assert [(gap.node, gap.missing) for gap in found.gaps] == gaps
    for gap in found.gaps:
        assert gap.tick + gap.unchecked_ticks in (0, TICKS)
        assert f"lacks {gap.missing}" in replay_text(found)


def test_a_recording_cut_between_an_intent_and_its_decision_replays_as_far_as_it_goes(flight, tmp_path):
    run = open_run(flight)
    messages = list(run.messages())
    changes = (item for item in decisions_of(flight)[20:] if item.verdict is not Verdict.DISCARDED)
    last = next(changes)
    part = record(tmp_path, run.info, messages[: messages.index((DECISIONS, last))]) / "bag" / "bag_0.mcap"
    part.write_bytes(part.read_bytes()[:-1])
    found = replay(open_run(tmp_path))
    assert (found.difference, found.gaps, found.complete, found.checked["commands"]) == (None, [], False, last.tick)
    assert "incomplete" in replay_text(found)
