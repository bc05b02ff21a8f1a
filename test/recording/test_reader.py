import json

import pytest
from recorded import comparable, foreign_bag, short_flight
from staged import staged_info

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.core.topics import DECISIONS, EVENTS, RUN_INFO, STATE
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.recording.wire import string_cdr


@pytest.mark.parametrize(("storage", "compression"), [("MCAP", "FILE"), ("SQLITE3", "MESSAGE")])
def test_another_recorders_namespaced_bag_is_a_run(storage, compression, tmp_path):
    info, messages = short_flight()
    late_description = [*messages[:5], (RUN_INFO, info), *messages[5:]]
    run = open_run(foreign_bag(tmp_path / "b", late_description, storage, compression, "/site/north"))
    assert comparable(run.messages()) == comparable([(RUN_INFO, info), *messages])
    assert [topic for topic, _ in run.messages(EVENTS, DECISIONS)] == [DECISIONS, DECISIONS, EVENTS]
    assert (run.namespace, run.complete) == ("site/north", True)


def test_a_namespace_picks_one_of_two_fleets(tmp_path):
    fleets = {"/a": short_flight(), "/b": short_flight(staged_info(["X"]), seconds=4)}
    both = [(*item, name) for name, (info, messages) in fleets.items() for item in [(RUN_INFO, info), *messages]]
    folder = foreign_bag(tmp_path / "b", both)
    assert len(list(open_run(folder).messages(STATE))) == 31
    assert len(list(open_run(folder, "b").messages(STATE))) == 41
    with pytest.raises(InputError, match="nothing on c/run_info"):
        open_run(folder, "/c")


def test_a_later_run_in_the_same_bag_adds_nothing_to_the_first(tmp_path):
    (info, messages), (later, its_messages) = short_flight(), short_flight()
    run = open_run(foreign_bag(tmp_path / "b", [(RUN_INFO, info), *messages, (RUN_INFO, later), *its_messages]))
    assert comparable(run.messages()) == comparable([(RUN_INFO, info), *messages])
    assert len(list(run.messages(DECISIONS))) == 2
    assert run.bag.notes == ["it holds several runs, of which the first was read"]


def test_unreadable_messages_are_skipped_and_reported(tmp_path):
    info, messages = short_flight()
    junk = [(STATE, FleetState.zeros(5)), (EVENTS, string_cdr(b"hello"))]
    run = open_run(foreign_bag(tmp_path / "b", [(RUN_INFO, info), *junk, *messages]))
    assert comparable(run.messages())[1:] == comparable(messages)
    assert run.problems == [f"unreadable messages on {name} were skipped" for name in ("fleet/state", "events")]


def test_a_bag_without_a_run_says_what_it_has(tmp_path):
    with pytest.raises(InputError, match=r"holds no reflex-supervisor run.*/decisions, /events, /fleet/state"):
        open_run(foreign_bag(tmp_path / "b", short_flight()[1]))


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    description = staged_info().model_dump(mode="json") | {"version": 99, "novelty": 1}
    with pytest.raises(InputError, match=r"format 99.*upgrade"):
        open_run(foreign_bag(tmp_path / "b", [(RUN_INFO, string_cdr(json.dumps(description).encode()))]))
